"""The stretch of input that needs fitting at a given tolerance, and the codes allowed along it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.design.units.curve import Codes, Curve, Symmetry
from hwneuron.reference.functions import Floats

_POSITION_BITS = 48  # float64 must hold every position, with bits to spare
_MARGIN = 1 / 64  # of the room, for what a polynomial does between samples
_TRIM = 1 / 32  # of the room, for the bits dropped between a quadratic's two multipliers


class Band(NamedTuple):
    """Values from `low` up to but not including `high` round down to an allowed code."""

    low: Floats
    high: Floats
    centre: Floats


@dataclass(frozen=True, eq=False)
class Frame:
    """A position is an input code without its `drop` lowest bits; if folded, the code is -|x|.

    Below position `first` the output is the constant `tails[0]`, and above `last`, `tails[1]`.
    Folding onto the negative half keeps the most negative code in range, and gives a sigmoid only
    positive coefficients. `landmarks` are positions that a fit always samples. If the function
    ends as y = x, it may go `through`: the upper tail is then the input itself, rounded.
    """

    curve: Curve
    tolerance: float
    fold: Symmetry | None
    drop: int
    first: int
    last: int
    tails: tuple[int, int]
    direction: int
    codes: Span  # what the fitted stretch may give
    landmarks: Codes
    through: bool

    @property
    def room(self) -> float:
        """The error left for approximation, once the output is rounded."""
        return max(self.tolerance - 0.5, 0)

    @property
    def trim(self) -> float:
        return self.room * _TRIM

    @property
    def overshoots(self) -> bool:
        """Whether fits run on past the output's limits, which spares them saturation's corner."""
        return not self.curve.output.limits.holds(self.codes)

    @property
    def base(self) -> int:
        """Fitted values count from here, which saves a monotonic function its sign bits."""
        negative = self.direction and self.codes.low < 0
        return -(1 << (~self.codes.low).bit_length()) if negative else 0

    @property
    def coarsest_grid(self) -> int:
        """Breakpoints any farther apart would leave no room for the tails."""
        return max(self.curve.input.width - self.drop - 2, 0)

    def aligned(self, grid: int) -> tuple[int, int]:
        """The start and the stop of the stretch, widened to multiples of 2**grid."""
        return self.first >> grid << grid, ((self.last >> grid) + 1) << grid

    def band(self, positions: Codes, complete: NDArray[np.bool_], trim: float) -> Band:
        """Rows that are not `complete` are samples, so they allow for the worst of rounding."""
        ideal = self.curve.unclipped if self.overshoots else self.curve.ideal
        least = most = ideal(positions << self.drop)
        if self.drop:
            other = ideal((positions << self.drop) + ((1 << self.drop) - 1))
            least, most = np.minimum(least, other), np.maximum(most, other)
        low, high, margin = most - self.tolerance, least + self.tolerance, self.room * _MARGIN
        low = np.where(complete, np.ceil(low), low + (1 + margin)) + trim
        high = np.where(complete, np.floor(high) + 1, high - margin)
        bottom, top = map(float, self.codes)
        centre = ((least + most) / 2).clip(bottom, top) + 0.5
        ends = low.clip(bottom, top), high.clip(bottom + 1, top + 1), centre
        return Band(*(end - float(self.base) for end in ends))


def frame_for(
    curve: Curve,
    tolerance: float,
    fold: Symmetry | None,
    loss: float,
    landmarks: Codes,
    *,
    may_go_through: bool,
) -> Frame:
    """`loss` is the share of the room that dropping low input bits may take."""
    codes, ideal = curve.survey
    if fold:
        codes, ideal = codes[codes <= 0], ideal[codes <= 0]
    direction = curve.direction_of(ideal)
    nearest = curve.nearest(ideal)
    tails = [int(nearest[0]), int(nearest[-1])]
    if fold and fold.mirror is not None:  # the halves must not cross where they meet
        tails[1] = (fold.mirror + (direction < 0)) // 2
    left, right = (np.flatnonzero(abs(ideal - float(tail)) > tolerance) for tail in tails)
    through = False
    if may_go_through and not fold:
        rounding = 0.5 * (curve.input.frac > curve.output.frac)
        nearly = min(tolerance, 0.25 + tolerance / 2)  # leaves the last segment room to join it
        apart = np.flatnonzero(abs(ideal - curve.itself(codes)) + rounding > nearly)
        if through := bool(apart.size and right.size and apart[-1] < right[-1]):
            right = apart
    # Between surveyed codes nothing is known, so a tail ends at a surveyed one.
    top = -1 if fold else curve.input.max_code
    ends = [
        int(codes[left[0] - 1]) + 1 if left.size else int(codes[-1]),
        int(codes[right[-1] + 1]) - 1 if right.size and right[-1] + 1 < len(codes) else top,
    ]
    first, last = sorted(min(max(end, curve.input.min_code), top) for end in ends)
    last = top if fold else last

    steepest = (abs(np.diff(curve.saturated(ideal))) / np.diff(codes)).max()
    spare = 2 * max(tolerance - 0.5, 0) * loss / max(steepest, 2.0**-80)
    drop = min(int(math.log2(min(spare, 2.0**64) + 1)), max((last - first).bit_length() - 4, 0))
    drop = max(drop, max(abs(first), abs(last)).bit_length() - _POSITION_BITS)
    if direction:
        allowed = Span(*sorted(tails))
    else:
        reach = curve.nearest([ideal.min() - tolerance, ideal.max() + tolerance])
        allowed = Span(*reach.tolist())
    if curve.output.width <= _POSITION_BITS:
        raw, spare = curve.unclipped(codes), (allowed.high - allowed.low) // 4
        allowed = Span(
            allowed.low - spare * bool(raw.min() < curve.output.limits.low - 2),
            allowed.high + spare * bool(raw.max() > curve.output.limits.high + 2),
        )
    marks = np.unique((np.minimum(landmarks, -landmarks) if fold else landmarks) >> drop)
    return Frame(
        curve, tolerance, fold, drop, first >> drop, last >> drop, (tails[0], tails[1]),
        direction, allowed, marks, through,
    )  # fmt: skip
