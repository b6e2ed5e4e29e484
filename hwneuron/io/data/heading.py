"""Finds where a table's data starts, below any title and header."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.names import is_label_name, is_no_class
from hwneuron.io.data.numerals import is_numeral
from hwneuron.io.data.sheet import Row
from hwneuron.io.reading import listing
from hwneuron.limits import MAX_LAYER_SIDE, check_limit

MAX_COLUMNS = 2 * MAX_LAYER_SIDE
HEAD_ROWS = 40  # how many filled rows are looked at
_MISSING = {
    "NA",
    "N/A",
    "n/a",
    "na",
    "<NA>",
    "null",
    "NULL",
    "None",
    "missing",
    "?",
    "-",
    "--",
    ".",
}
_MISSING |= {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "\\N"}


class Heading(NamedTuple):
    """`start` is the position, among the rows given, of the first row of data."""

    start: int
    width: int
    header: tuple[str, ...] | None
    notes: list[str]


def find_heading(rows: Sequence[Row], has_header: bool | None) -> Heading:
    """`rows` are the file's first rows that are not blank. `has_header` overrides the guess."""
    if not rows:
        raise HwNeuronError("there are no rows of data")
    check_limit("the number of columns", max(len(row.cells) for row in rows), MAX_COLUMNS)
    spelled = {cell: is_numeral(cell) for cell in {cell for row in rows for cell in row.cells}}
    numerals = [{i for i, cell in enumerate(row.cells) if spelled[cell]} for row in rows]
    most = max(map(len, numerals))
    if not most and max(map(_filled_width, rows)) > 1:
        raise HwNeuronError(
            f"there are no numbers up to row {rows[-1].number}, so there is no data"
        )
    body = [i for i, found in enumerate(numerals) if 2 * len(found) > most] or range(len(rows))
    width = Counter(_filled_width(rows[i]) for i in body).most_common(1)[0][0] or 1
    votes = Counter(column for i in body for column in numerals[i])
    numeric = {column for column, count in votes.items() if 2 * count >= len(body)}

    def is_names(position: int) -> bool:
        cells = rows[position].cells
        words = sum(bool(cells[i]) and not spelled[cells[i]] for i in numeric if i < len(cells))
        return words > len(numerals[position] & numeric)

    def is_under_header(position: int) -> bool:
        return any(sum(map(bool, row.cells)) >= max(width - 1, 2) for row in rows[:position])

    def is_holed(position: int) -> bool:
        """Whether it is a row of data whose numbers are missing, and no title."""
        cells = rows[position].cells
        if len(cells) < width:
            return False
        holes = {cells[i] for i in numeric - numerals[position] if i < width}
        if not holes or not holes <= {"", *_MISSING}:
            return False
        words = {cell for cell in cells if cell and not spelled[cell]}
        recurs = any(words.intersection(rows[i].cells) for i in body)
        if holes <= {"", "-", "--"} and holes != {""}:  # dashes alone are units, or a ruled line
            return recurs or bool(numerals[position])
        return holes != {""} or width == 1 or recurs or is_under_header(position)

    first = body[0]
    while first and is_holed(first - 1):
        first -= 1
    if has_header is None:
        titles = [i for i in range(first) if is_names(i) or not numerals[i]]
        start, above = titles[-1] + 1 if titles else 0, titles
        if not any(sum(map(bool, rows[i].cells)) >= width for i in titles):
            for i in range(start, body[0] + 1):
                cells, below = rows[i].cells, [rows[j].cells for j in body if j > i]
                if _numbers_columns(cells, below) or _heads_labels(cells, below):
                    start, above = i + 1, [i]
                    break
    else:
        above = [i for i in range(first) if 2 * _filled_width(rows[i]) > width]
        above = (above or [first]) if has_header else []
        start = max(first, above[-1] + 1) if above else first
    named = max(above, key=lambda i: (sum(map(bool, rows[i].cells)), -i), default=None)
    header = None if named is None else _header(rows[named], width)
    skipped = [rows[i].number for i in range(start) if header is None or i != named]
    notes = [f"Skipped above the data: row {listing(skipped)}."] if skipped else []
    if header and named is not None and numerals[named]:
        notes.append(f"Row {rows[named].number} is taken as the header (see --no-header).")
    return Heading(start, len(header) if header else width, header, notes)


def _filled_width(row: Row) -> int:
    return max((i for i, cell in enumerate(row.cells, 1) if cell), default=0)


def _header(row: Row, width: int) -> tuple[str, ...] | None:
    """The columns' names, or None if the row is only a title."""
    names = [row.cells[0].lstrip("#% "), *row.cells[1 : max(_filled_width(row), width)]]
    if row.cells[0] in ("#", "%") and len(names) == width + 1:
        del names[0]
    if 2 * sum(map(bool, names)) <= width and not (width == 2 and names[1:] and names[1]):
        return None
    if len(names) == width - 1:  # R leaves its row names' column out of the header
        names.insert(0, "")
    if len(names) < width:
        raise HwNeuronError(
            f"the header in row {row.number} names {len(names)} columns, "
            f"but the rows below it have {width}; correct the header or remove it"
        )
    return tuple(names)


def _heads_labels(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is a header such as 400,410,label, where wavelengths name the inputs."""
    if not any(map(is_numeral, cells)):
        return False
    for place, cell in enumerate(cells):
        if is_label_name(cell):
            column = [row[place] for row in below if place < len(row)]
            if (
                column
                and cell not in column
                and (is_no_class(cell) or all(map(is_numeral, column)))
            ):
                return True
    return False


def _numbers_columns(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is a header such as 0,1,2,...,label, which pandas gives unnamed columns."""

    def counts(row: Sequence[str]) -> bool:
        digits = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
        steps = zip(digits, digits[1:-1] if len(digits) > 3 else digits[1:], strict=False)
        return len(digits) >= max(len(row) - 2, 2) and all(b == a + 1 for a, b in steps)

    if not below or not counts(cells) or counts(below[0]) or not {"0", "1"} & set(cells[:2]):
        return False
    # A short row of data may count up by chance, unless it is unlike all the rows below.
    unlike = any(
        all(i < len(row) and row[i].isdecimal() != cell.isdecimal() for row in below)
        for i, cell in enumerate(cells)
    )
    return len(cells) >= 8 or (unlike and len(below) >= 3 and cells[0] in ("0", "", "label"))
