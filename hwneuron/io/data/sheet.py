"""A table of numbers with some text in it, and how rows of cells become one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError, one_of
from hwneuron.io.data.numerals import Numerals
from hwneuron.io.reading import listing, shorten


@dataclass(frozen=True)
class Spelling:
    """What a user may say about a table, where None leaves it to the reader.

    The cells of the `verbatim` columns are kept as written, even if they are all numbers.
    """

    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    verbatim: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of("decimal mark", self.decimal, (".", ","))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise HwNeuronError(
                f"unknown encoding {self.encoding!r}; try utf-8, cp1251 or cp1252"
            ) from None


class Row(NamedTuple):
    """`number` counts from 1, as an editor or a spreadsheet shows it."""

    number: int
    cells: Sequence[str]


@dataclass(frozen=True, eq=False)
class Sheet:
    """`values` is NaN where a cell is no number; `texts` then has its column's cells as written.

    `rows` holds each row's number in the file. `shape` is that of the array it was, if any.
    """

    values: NDArray[Any]
    rows: NDArray[np.int64]
    texts: dict[int, NDArray[np.object_]] = field(default_factory=dict)
    header: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    shape: tuple[int, ...] | None = None

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def name(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def describe(self, column: int) -> str:
        name = self.name(column)
        return f"column {column + 1}" + (f" ({shorten(name)!r})" if name else "")

    def header_hint(self) -> str:
        """The end of a message whose cause may be a header that was read as data."""
        is_bare = self.header is None and self.shape is None
        return f"; if row {self.rows[0]} names the columns, add --header" * is_bare

    def is_blank(self, column: int) -> bool:
        return column in self.texts and bool((self.texts[column] == "").all())

    def is_text(self, column: int) -> bool:
        """Whether most cells are words. A few words among numbers are mistakes."""
        if column not in self.texts:
            return False
        words = np.isnan(self.values[:, column]) & (self.texts[column] != "")
        return bool(2 * words.sum() > len(words))

    def numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        """The columns, which must hold only finite numbers."""
        return np.ascontiguousarray(self.checked(columns))

    def checked(self, columns: Sequence[int]) -> NDArray[Any]:
        """As `numbers`, but a view where the columns are neighbours."""
        run = range(columns[0], columns[0] + len(columns))
        block = (
            self.values[:, run.start : run.stop]
            if list(columns) == list(run)
            else self.values[:, columns]
        )
        # The extremes are finite only if every value is, and finding them needs no copy.
        if block.size and not np.isfinite([block.min(), block.max()]).all():
            row, place = divmod(int(np.argmin(np.isfinite(block))), len(columns))
            raise self._bad_cell(row, columns[place])
        return block

    def labels(self, columns: Sequence[int], words: Sequence[str] = ()) -> NDArray[Any]:
        """One column of words or numbers, or several of numbers. `words` are known to be text."""
        if len(columns) > 1:
            return self.numbers(columns)
        [column] = columns
        if not self.is_text(column) and not (words and column in self.texts):
            return _whole_if_exact(self.numbers(columns)[:, 0])
        cells = self.texts[column].copy()
        for row in np.flatnonzero(np.equal(cells, np.array(None))):
            cells[row] = f"{self.values[row, column]:.15g}"
        marks = [mark for mark in ("", "nan", "NaN", "<NA>") if mark not in words]
        if (missing := np.isin(cells, marks)).any():
            raise self._bad_cell(int(np.argmax(missing)), column)
        return cells.astype(f"U{_longest(cells)}")

    def _bad_cell(self, row: int, column: int) -> HwNeuronError:
        text = self.texts[column][row] if column in self.texts else None
        shown = str(self.values[row, column]) if text is None else text
        if self.is_text(column) and shown:
            return HwNeuronError(
                f"{self.describe(column)} holds text, such as {shorten(shown)!r} in row "
                f"{self.rows[row]}; make it numbers, or name it with --labels or --ignore"
            )
        problem = f"holds {shorten(shown)!r}, which is not a finite number" if shown else "is empty"
        return HwNeuronError(
            f"row {self.rows[row]}, {self.describe(column)} {problem}; "
            f"correct the cell or remove the row{self.header_hint() * (row == 0 and shown != '')}"
        )


def _whole_if_exact(labels: NDArray[Any]) -> NDArray[Any]:
    whole = labels.dtype.kind == "f" and (labels == np.rint(labels)).all()
    return labels.astype(np.int64) if whole and float(abs(labels).max()) < 2**53 else labels


def _longest(labels: Iterable[str]) -> int:
    """A string array gives each label the longest one's room."""
    longest = max(labels, key=len)
    if len(longest) > 256:
        raise HwNeuronError(f"the label {shorten(longest)!r} is past the limit of 256 characters")
    return len(longest)


class SheetBuilder:
    """Collects a table block by block, so that only the numbers stay in memory."""

    def __init__(
        self,
        width: int,
        header: tuple[str, ...] | None,
        notes: Sequence[str],
        numerals: Numerals,
        verbatim: Sequence[int],
    ) -> None:
        self.empty = Sheet(np.empty((0, width)), np.empty(0, np.int64), {}, header, tuple(notes))
        self.numerals, self.verbatim = numerals, verbatim
        self.blocks: list[Sheet] = []

    def add_cells(self, rows: Iterable[Row]) -> None:
        rows = list(filter(self._is_data, rows))
        if not rows:
            return
        table = [self._fitted(row) for row in rows]
        distinct = dict.fromkeys(chain.from_iterable(table))
        if (doubtful := self.numerals.settle(distinct)) is not None:
            row = next(row for row in rows if doubtful in row.cells)
            raise HwNeuronError(
                f"row {row.number}, {self.empty.describe(row.cells.index(doubtful))} holds "
                f"{doubtful!r}, whose comma may mark decimals or thousands; "
                "say which with --decimal , or --decimal ."
            )
        parsed = {cell: self.numerals.parse(cell) for cell in distinct}
        values = np.array([[parsed[cell] for cell in cells] for cells in table])
        texts = {
            column: np.array([cells[column] for cells in table], np.object_)
            for column in {*np.flatnonzero(np.isnan(values).any(axis=0)).tolist(), *self.verbatim}
        }
        self.blocks.append(Sheet(values, np.array([row.number for row in rows]), texts))

    def _is_data(self, row: Row) -> bool:
        """Not blank, nor a comment, nor the header again where two files were joined."""
        is_comment = row.cells[0].startswith("# ") and len(row.cells) < self.empty.width
        is_blank = self.empty.width > 1 and not any(row.cells)
        return not is_comment and not is_blank and tuple(row.cells) != self.empty.header

    def _fitted(self, row: Row) -> Sequence[str]:
        width, found = self.empty.width, len(row.cells)
        if found < width or any(row.cells[width:]):
            place = (
                f"{self.empty.describe(found)} is missing"
                if found < width
                else f"there is more after {self.empty.describe(width - 1)}"
            )
            raise HwNeuronError(
                f"row {row.number} has {found} cells where the table has {width}: {place}; "
                "correct the row or remove it"
            )
        return row.cells[:width]

    def finish(self) -> Sheet:
        if not self.blocks:
            raise HwNeuronError("there are no rows of data")
        texts = {
            column: np.concatenate(
                [block.texts.get(column, np.full(len(block.rows), None)) for block in self.blocks]
            )
            for column in {column for block in self.blocks for column in block.texts}
        }
        rows = np.concatenate([block.rows for block in self.blocks])
        values = np.concatenate([block.values for block in self.blocks])
        self.blocks.clear()
        notes = self.empty.notes
        gaps = rows[:-1][np.diff(rows) > 1] + 1
        if len(gaps) and not any("\n" in (cell or "") for cell in chain(*texts.values())):
            skipped = listing(gaps[:11].tolist())
            notes += (f"Skipped blank rows, comments or repeated headers at row {skipped}.",)
        return replace(self.empty, values=values, rows=rows, texts=texts, notes=notes)
