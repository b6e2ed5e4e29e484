"""A report as plain data, so that the terminal, HTML and notebooks all show the same one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells are shown with `str`; None is a dash. Columns of figures align right."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def cells(self) -> list[list[str]]:
        return [["-" if cell is None else str(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        cells = self.cells
        return [
            all(row[column].lstrip("+-−<≤ ")[:1] in "0123456789∞" for row in cells)
            for column in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Plot:
    """`draw` fills a matplotlib (sub)figure. It is called only if the plot is shown."""

    title: str
    draw: Callable[[Any], object]
    size: tuple[float, float] = (8, 3.6)


Block = Text | Table | Plot


@dataclass(frozen=True)
class Report:
    """The conclusion comes first, in a sentence or two; the blocks are the evidence."""

    title: str
    conclusion: str
    blocks: Sequence[Block] = ()

    def __str__(self) -> str:
        from hwneuron.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from hwneuron.report.html import html_fragment

        return html_fragment(self)
