"""Writes rows as CSV that a spreadsheet cannot mistake for formulas."""

import csv
from collections.abc import Iterable, Sequence
from typing import Any

from hwneuron.files import StrPath, replacing


def as_text_cell(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def save_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]], path: StrPath) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        csv.writer(file).writerows(map(as_text_cell, row) for row in (columns, *rows))
