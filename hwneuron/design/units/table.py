"""The circuits of lookup tables, plain and interpolated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hwneuron.arithmetic.integers import Span, clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Codes, Curve, Symmetry
from hwneuron.design.wire import Wire
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats


class Cells(NamedTuple):
    """Runs of 2**shift input codes, numbered `first` to `last`. Folded cells are runs of |x|."""

    shift: int
    first: int
    last: int
    fold: Symmetry | None = None

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    def ends(self, curve: Curve) -> tuple[Floats, Floats]:
        """Each cell's first and last code. Folded cells stand for the negative half."""
        starts = np.ldexp(self.first + np.arange(self.size, dtype=np.float64), self.shift)
        ends = starts, starts + (2.0**self.shift - 1)
        low, high = map(float, curve.input.span)
        near, far = (np.clip(-end if self.fold else end, low, high) for end in ends)
        return near, far

    def describe(self, curve: Curve) -> str:
        ends = self.first << self.shift, (self.last + 1) << self.shift
        return describe_range(curve, *ends, folded=bool(self.fold))


def describe_range(curve: Curve, start: int, stop: int, *, folded: bool) -> str:
    low, high = (code * curve.input.step if code else 0 for code in (start, stop))
    return f"folded, to ±{max(abs(low), abs(high)):.4g}" if folded else f"{low:.4g} to {high:.4g}"


def _position(x: Wire, cells: Cells) -> tuple[Wire, Wire]:
    """Whether x is negative, and what the cells are runs of."""
    negative = (x < 0).named("negative")
    if not cells.fold:
        return negative, x
    return negative, negative.select(-x, x).low_bits(x.span.width).named("magnitude")


def table_unit(
    curve: Curve, cells: Cells, entries: Codes, entry_frac: int, *, width: int = 0
) -> UnitSpec:
    """Inputs beyond the cells take the nearest entry. Entries have `entry_frac` fraction bits."""
    x, output, fold = curve.start(), curve.output, cells.fold
    negative, position = _position(x, cells)
    cell = clamp(position >> cells.shift, x.bound(cells.first), x.bound(cells.last))
    index = (cell - cells.first).named("index")
    # An odd function's negative half would spend a bit of each entry on its sign.
    flip = fold == Symmetry(0) and Span(-(2**62), 0).holds(Span(entries.min(), entries.max()))
    entry = index.lookup(-entries if flip else entries, width=width).named("entry")
    y = half = entry.round(entry_frac, output)
    if fold and fold.mirror is not None:
        y = negative.select(-half, half) if flip else negative.select(half, fold.reflect(half))
    description = (
        f"table of {cells.size} × {max(entry.span.width, width)} bits, {cells.describe(curve)}"
    )
    return curve.unit("table", description, y)


def interpolated_unit(
    curve: Curve, cells: Cells, knots: Codes, guard: int, rules: Format | None = None
) -> UnitSpec:
    """Lines between `knots`, which are the cells' edges in steps of 2**-guard output codes.

    The even and the odd knots are separate tables, so each is stored once and read once. The
    result is cast by `rules` if they are given, and else rounded to nearest and saturated.
    """
    x, shift, fold = curve.start(), cells.shift, cells.fold
    negative, position = _position(x, cells)
    start, stop = cells.first << shift, (cells.last + 1) << shift
    place = (clamp(position, start, stop - 1) - start).named("place")
    index, offset = (place >> shift).named("index"), place.low_bits(shift).named("offset")
    even = ((index + 1) >> 1).lookup(knots[::2]).named("even_knot")
    odd = (index >> 1).lookup(knots[1::2]).named("odd_knot")
    swapped = (index & 1).named("swapped")
    left = swapped.select(odd, even).named("left")
    right = swapped.select(even, odd).named("right")
    rises = np.diff(knots.astype(object))
    least, most = rises.min(), rises.max()
    # Neighbours differ by little, which keeps the multiplier narrow.
    if most <= 0:
        line = (left << shift) - (left - right).low_bits(least.bit_length()).named("fall") * offset
    else:
        rise = (right - left).low_bits(most.bit_length()) if least >= 0 else right - left
        line = (left << shift) + rise.named("rise") * offset
    rules = rules or curve.nearest_rules
    line, frac = line.named("line"), rules.frac + guard + shift
    y = line.round(frac, rules) if fold else line.cast(frac, rules)
    if fold and fold.mirror is not None:
        y = negative.select(y, fold.reflect(y))
    width = max(even.span.width, odd.span.width)
    description = f"interpolated table of {len(knots)} × {width} bits, {cells.describe(curve)}"
    return curve.unit("interpolated", description, y)
