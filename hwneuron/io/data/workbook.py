"""Reads one sheet of an .xlsx workbook."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hwneuron.errors import HwNeuronError, import_extra, one_of
from hwneuron.io.data.heading import HEAD_ROWS, find_heading
from hwneuron.io.data.numerals import Numerals
from hwneuron.io.data.sheet import Row, Sheet, SheetBuilder, Spelling

_BLOCK_CELLS = 1 << 16


def read_workbook(path: Path, spelling: Spelling) -> Sheet:
    """The named sheet, or else the first with a table of numbers. Formulas give saved values."""
    openpyxl = import_extra("openpyxl", "xlsx")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        pages = {page.title: page for page in book.worksheets}
        if spelling.sheet is None:
            title = next(filter(lambda title: _has_table(pages[title]), pages), next(iter(pages)))
        else:
            title = one_of("sheet", spelling.sheet, pages)
        notes = [f"The data is sheet {title!r} (see --sheet)."] if len(pages) > 1 else []
        try:
            return _read_rows(_rows(pages[title], spelling.decimal or "."), spelling, notes)
        except HwNeuronError as error:
            raise HwNeuronError(f"in sheet {title!r}, {error}") from error


def _has_table(page: Any) -> bool:
    rows = [row.cells for row in islice(_rows(page, "."), HEAD_ROWS)]
    numerals = Numerals()
    counts = [sum(numerals.parse(cell) == numerals.parse(cell) for cell in row) for row in rows]
    return page.sheet_state == "visible" and 2 * sum(counts) >= sum(map(len, rows)) > 0


def _rows(page: Any, decimal: str) -> Iterator[Row]:
    page.reset_dimensions()  # writers often state them wrongly
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        cells = [_text(value, decimal) for value in values]
        if any(cells):
            yield Row(number, cells)


def _text(value: Any, decimal: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value).strip()
    text = repr(value).removesuffix(".0").replace(".", decimal)
    # A fourth decimal keeps 1.234 from ever being taken for a thousand and more.
    return f"{text}0" if text[-4:-3] == decimal else text


def _read_rows(rows: Iterator[Row], spelling: Spelling, notes: list[str]) -> Sheet:
    head = list(islice(rows, HEAD_ROWS))
    start, width, header, skipped = find_heading(head, spelling.header)
    builder = SheetBuilder(
        width, header, notes + skipped, Numerals(spelling.decimal), spelling.verbatim
    )
    # A workbook does not store the empty cells at a row's end.
    body = (
        Row(number, [*cells, *[""] * (width - len(cells))])
        for number, cells in chain(head[start:], rows)
    )
    while block := list(islice(body, _BLOCK_CELLS // width + 1)):
        builder.add_cells(block)
    return builder.finish()
