"""Searches the breakpoints' grid and the coefficients' widths for the cheapest piecewise unit."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Codes
from hwneuron.design.units.fit import Precision
from hwneuron.design.units.frame import Frame
from hwneuron.design.units.piecewise import piecewise_unit
from hwneuron.design.units.segments import Segments, fit_edges, fit_free, uniform_edges

Cost = Callable[[UnitSpec], float]
Settings = tuple[int, ...]

_AMPLE = 4  # spare fraction bits, at which quantising costs next to nothing
_FREE_EFFORT = 400  # segments that a search may fit, one by one
_FIXED_EFFORT = 8192  # and all at once
_HOPELESS = 1.5  # narrowing the coefficients has not been seen to gain this factor


def _fracs(frame: Frame, degree: int, length: int, spare: int) -> Settings:
    """Fraction bits at which each term of a segment this long is rounded to about the room."""
    level = math.ceil(-math.log2(max(frame.room, 1 / 8))) + spare
    bits = (length - 1).bit_length()
    return (level, level + bits - 1, level + 2 * bits - 3)[: degree + 1]


def _descend(
    fit: Callable[[Settings], Segments | None],
    starts: list[Settings],
    cost: Cost,
    ceiling: float,
    effort: int,
) -> Iterator[UnitSpec]:
    """From the first of `starts` that fits, move to neighbouring settings while that costs less."""
    tried: set[Settings] = set()
    best: tuple[float, Settings] | None = None
    queue, size = list(starts), 1
    while queue and (best is None or effort > 0):
        settings = queue.pop(0)
        if settings in tried:
            continue
        tried.add(settings)
        segments = fit(settings)
        size = len(segments.edges) if segments else size
        effort -= size
        unit = segments and piecewise_unit(segments)
        if not unit or (best and cost(unit) >= best[0]):
            continue
        yield unit
        if cost(unit) > _HOPELESS * ceiling:
            return
        moved = best and next(at for at, old in enumerate(best[1]) if old != settings[at])
        best = cost(unit), settings
        places = np.roll(range(len(settings)), -(moved or 0))
        unit_steps = np.eye(len(settings), dtype=int)[places]
        trades = [more - fewer for more, fewer in permutations(unit_steps, 2)]
        moves = [*-unit_steps, *(-2 * unit_steps), *unit_steps, *trades, -unit_steps.sum(0)]
        queue = [tuple((settings + move).tolist()) for move in moves]


def on_edges(
    frame: Frame, edges: Codes, degree: int, terms: int, cost: Cost, ceiling: float, effort: float
) -> Iterator[UnitSpec]:
    """Ever cheaper units on the given segments."""
    length = int(np.diff(edges).max())
    ample = _fracs(frame, degree, length, _AMPLE)
    if not fit_edges(frame, edges, Precision(ample, terms)):
        return
    starts = [_fracs(frame, degree, length, spare) for spare in range(_AMPLE + 1)]
    yield from _descend(
        lambda fracs: fit_edges(frame, edges, Precision(fracs, terms)),
        starts, cost, ceiling, int(effort * min(_FIXED_EFFORT, 20 * len(edges))),
    )  # fmt: skip


def uniform(
    frame: Frame, degree: int, terms: int, most: int, cost: Cost, ceiling: float, effort: float
) -> Iterator[UnitSpec]:
    """Ever cheaper units on the longest equal segments that fit."""
    sizes = 2 if effort >= 1 else 1  # shorter segments have narrower coefficients
    for grid in reversed(range(frame.coarsest_grid + 1)):
        start, stop = frame.aligned(grid)
        if (stop - start) >> grid > most:
            return
        edges = uniform_edges(frame, grid)
        if units := list(on_edges(frame, edges, degree, terms, cost, ceiling, effort)):
            yield from units
            if (sizes := sizes - 1) == 0:
                return


def free(
    frame: Frame, degree: int, terms: int, most: int, cost: Cost, ceiling: float, effort: float
) -> Iterator[UnitSpec]:
    """Ever cheaper units with free breakpoints. The last setting is the breakpoints' bits."""
    ample = _fracs(frame, degree, frame.last - frame.first + 1, _AMPLE)
    if terms:
        ample = ample[0], ample[1] - _AMPLE
    if not (trial := fit_free(frame, 0, Precision(ample, terms), most)):
        return
    lengths = np.diff(trial.edges)
    typical = int(np.percentile(lengths, 25)).bit_length()

    def fit(settings: Settings) -> Segments | None:
        grid = min(max(typical - settings[-1], 0), frame.coarsest_grid)
        longest = min(most, 2 * len(lengths) + 2)
        return fit_free(frame, grid, Precision(settings[:-1], terms), longest)

    longest = int(lengths.max())
    starts = [(*_fracs(frame, degree, longest, spare), 4 + 2 * spare) for spare in (0, 1, 3)]
    starts.append((*ample, typical))
    yield from _descend(fit, starts, cost, ceiling, int(effort * _FREE_EFFORT))
