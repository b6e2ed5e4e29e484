"""Numbers as spreadsheets spell them: either decimal mark, and digits in groups."""

import math
import re
from collections.abc import Collection

_TRUTH = {"true": 1.0, "false": 0.0}
_SPACES = " \u00a0\u202f'’"


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+"
    fraction = rf"(?:[{decimal}]\d*)?"
    plain = rf"(?:\d+{fraction}|[{decimal}]\d+)(?:[eE][-+−]?\d+)?"
    return re.compile(rf"[-+−]?(?:{plain}|{grouped}{fraction})", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_PLAIN = {
    ".": str.maketrans("−", "-", f",{_SPACES}"),
    ",": str.maketrans("−,", "-.", f".{_SPACES}"),
}


def is_numeral(cell: str) -> bool:
    """Whether a cell stands where a number does, under either decimal mark."""
    special = cell.lower().lstrip("+-") in ("nan", "inf", "infinity", *_TRUTH)
    return special or any(grammar.fullmatch(cell) for grammar in _GRAMMARS.values())


class Numerals:
    """Reads one file's numbers. `decimal` is None until some cell shows which mark it uses."""

    def __init__(self, decimal: str | None = None, likely: str | None = None) -> None:
        self.decimal, self.likely = decimal, likely

    def settle(self, cells: Collection[str]) -> str | None:
        """Choose the decimal mark from these cells. Returns a cell such as 1,234 if in doubt."""
        if self.decimal is not None:
            return None
        marked = [cell for cell in cells if "," in cell or "." in cell]
        point, comma = ({c for c in marked if _GRAMMARS[mark].fullmatch(c)} for mark in ".,")
        if point != comma:
            self.decimal = "." if len(point) >= len(comma) else ","
        elif doubtful := [cell for cell in marked if cell in comma and "," in cell]:
            self.decimal = self.likely
            return None if self.likely else doubtful[0]
        elif point:
            self.decimal = "."
        return None

    def parse(self, cell: str) -> float:
        """NaN if the cell is not a number."""
        decimal = self.decimal or "."
        if _GRAMMARS[decimal].fullmatch(cell):
            return float(cell.translate(_PLAIN[decimal]))
        return _TRUTH.get(cell.lower(), math.nan)
