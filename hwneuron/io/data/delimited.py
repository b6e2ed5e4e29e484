"""Reads CSV and TSV, plain or compressed. NumPy parses every block that is plain numbers."""

import bz2
import csv
import gzip
import io
import json
import lzma
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from hwneuron.io.data.heading import HEAD_ROWS, MAX_COLUMNS, find_heading
from hwneuron.io.data.numerals import Numerals, is_numeral
from hwneuron.io.data.sheet import Row, Sheet, SheetBuilder, Spelling
from hwneuron.io.reading import check_expansion, first_bytes
from hwneuron.limits import check_limit

MAX_LINE_CHARACTERS = 32 << 20
_BLOCK_CHARACTERS = 1 << 18
_DELIMITERS = ("\t", ";", "|", ",", " ")
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_SWAP_MARKS = str.maketrans(",.", ".,")


def open_expanded(path: Path) -> Any:
    """The file's bytes, decompressed if need be. A bomb is refused before any of it is kept."""
    start = first_bytes(path)
    for magic, module in _COMPRESSIONS.items():
        if start.startswith(magic):
            with module.open(path) as stream:
                while stream.read(1 << 20):
                    check_expansion(stream.tell(), path)
            return module.open(path)
    return path.open("rb")


def read_delimited(stream: Any, spelling: Spelling) -> Sheet:
    # Bytes that are not UTF-8 become escapes: harmless in a header, and still distinct in labels.
    encoding = spelling.encoding or json.detect_encoding(stream.peek(4)[:4])
    with io.TextIOWrapper(stream, encoding, errors="backslashreplace") as text:
        return _read_lines(_lines(text), spelling)


def _lines(text: IO[str]) -> Iterator[str]:
    for line in iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), ""):
        if len(line) > MAX_LINE_CHARACTERS:
            check_limit("a line's length", len(line), MAX_LINE_CHARACTERS)
        yield line


def _read_lines(lines: Iterator[str], spelling: Spelling) -> Sheet:
    blocks = _blocks(lines)
    head: list[str] = []
    for block in blocks:
        head += block
        if sum(not line.isspace() for line in head) > HEAD_ROWS or len(head) > 1 << 16:
            break
    if any("\0" in line for line in head):
        raise ValueError("it is not text")
    delimiter = _delimiter(head)
    if delimiter == spelling.decimal and not any('"' in line for line in head):
        delimiter = ";"  # a single column, whose commas are all decimal marks
    if delimiter != " ":
        check_limit(
            "the number of columns",
            max((line.count(delimiter) + 1 for line in head), default=0),
            MAX_COLUMNS,
        )
    rows = list(islice(_rows(head, delimiter, 1), HEAD_ROWS))
    start, width, header, notes = find_heading(rows, spelling.header)
    numerals = Numerals(spelling.decimal, likely="," if delimiter == ";" else None)
    builder = SheetBuilder(width, header, notes, numerals, spelling.verbatim)
    number = rows[start].number if start < len(rows) else len(head) + 1
    # The first few rows show which columns are text, and which decimal mark the file uses.
    for block in chain(_blocks(iter(head[number - 1 :]), first=1 << 14), blocks):
        if not _add_plain(builder, block, delimiter, number):
            builder.add_cells(_rows(block, delimiter, number))
        number += len(block)
    return builder.finish()


def _blocks(lines: Iterator[str], first: int = _BLOCK_CHARACTERS) -> Iterator[list[str]]:
    """Runs of lines that do not end inside a quoted cell."""
    block: list[str] = []
    room, quotes = first, 0
    for line in lines:
        block.append(line)
        room -= len(line)
        quotes += line.count('"')
        if room <= 0 and (quotes % 2 == 0 or room < -_BLOCK_CHARACTERS):
            yield block
            block, room, quotes = [], _BLOCK_CHARACTERS, 0
    if block:
        yield block


def _rows(lines: list[str], delimiter: str, number: int) -> Iterator[Row]:
    """The rows that are not blank. `number` is the first line's."""
    if delimiter == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    read = 0
    for cells in reader:
        stripped = [cell.strip() for cell in cells]
        if any(stripped) or lines[read].strip() == '""':  # how a lone empty cell is written
            yield Row(number + read, stripped)
        read = reader.line_num


def _delimiter(head: list[str]) -> str:
    """The one that cuts the lines into the most numbers."""
    filled = [line for line in head if not line.isspace()][:HEAD_ROWS]
    sample = [line[:400] for line in filled[len(filled) // 2 :]]

    def merit(delimiter: str) -> int:
        cells = [cell for row in _rows(sample, delimiter, 1) for cell in row.cells if cell]
        return sum(len(cell) + 1 for cell in cells if is_numeral(cell))

    present = [
        d for d in _DELIMITERS if 2 * sum(d in line.strip() for line in sample) > len(sample)
    ]
    return max(present, key=merit, default=",")


def _add_plain(builder: SheetBuilder, lines: list[str], delimiter: str, number: int) -> bool:
    """Add a block whose cells are all plain numbers, but for the columns known to be text."""
    numerals, blank = builder.numerals, f"{delimiter} \t\n"
    kept = [offset for offset, line in enumerate(lines) if line.strip(blank)]
    if not kept:
        return True
    swap = _SWAP_MARKS if numerals.decimal == "," else None
    if swap and delimiter == ",":
        return False
    texts: dict[int, list[str]] = {i: [] for block in builder.blocks[-1:] for i in block.texts}
    texts |= {column: [] for column in builder.verbatim}
    known: dict[str, tuple[str, float]] = {}

    def keep(column: int, cell: str) -> float:
        if cell not in known:
            text = (cell.translate(swap) if swap else cell).strip()
            known[cell] = text, numerals.parse(text)
        texts[column].append(known[cell][0])
        return known[cell][1]

    try:
        values = np.loadtxt(
            [lines[offset].translate(swap) if swap else lines[offset] for offset in kept],
            delimiter=None if delimiter == " " else delimiter,
            converters={column: partial(keep, column) for column in texts},
            comments=None,
            quotechar='"',
            ndmin=2,
        )
    except ValueError:
        return False
    if values.shape != (len(kept), builder.empty.width) or any('"' in cell for cell in known):
        return False
    if numerals.decimal is None and any("." in lines[offset] for offset in kept):
        if delimiter != ",":
            return False  # 1.234 may be a thousand and more, which the cells decide together
        numerals.decimal = "."
    columns = {column: np.array(cells, object) for column, cells in texts.items()}
    builder.blocks.append(Sheet(values, np.array(kept) + number, columns))
    return True
