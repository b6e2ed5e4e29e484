"""Units whose size, range or breakpoints the user gives."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve, Symmetry
from hwneuron.design.units.fit_table import extremes, in_order, knot_values
from hwneuron.design.units.goal import Goal
from hwneuron.design.units.plain import covering, settled_range
from hwneuron.design.units.table import Cells, interpolated_unit, table_unit
from hwneuron.design.wire import without_noise
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.limits import MAX_TABLE_ENTRIES
from hwneuron.reference.functions import Floats

SAMPLINGS = ("centre", "edge", "minimax")
_KNOT_REACH = 2**47  # farther out, a fit would drop low input bits that a knot may need


def required_symmetry(curve: Curve) -> Symmetry:
    if curve.symmetry is None:
        raise HwNeuronError(
            f"folding needs a function that is odd or even about 0 in {curve.input} to "
            f"{curve.output}, and this one is not; leave out fold"
        )
    return curve.symmetry


def cells_for(curve: Curve, size: int, reach: tuple[float, float] | None, fold: bool) -> Cells:
    """The narrowest cells, each a power of two of codes, of which `size` cover the reach."""
    low, high = curve.input.span
    if reach is None:
        start, stop = settled_range(curve)
    else:
        ends = np.clip(np.divide(reach, curve.input.step), float(low), float(high + 1))
        start, stop = math.floor(ends[0]), math.ceil(ends[1])
        if start >= stop:
            raise HwNeuronError(f"the range {reach} holds no code of {curve.input}")
    if fold:
        start, stop = 0, max(-start, stop)
    shift = next(s for s in range(66) if covering(start, stop, s).size <= size)
    return covering(start, stop, shift)._replace(fold=required_symmetry(curve) if fold else None)


def sized_table(curve: Curve, cells: Cells, sample: str, entry: Format | None) -> UnitSpec:
    """Entries are cast into `entry` by its rules, and stored at its width."""
    near, far = cells.ends(curve)
    if sample == "minimax":
        values = np.ldexp(sum(extremes(curve, cells)) / 2, -curve.output.frac)
    else:
        values = curve.values(near if sample == "edge" else (near + far) / 2)
    held = entry or curve.output.replace(overflow="saturate")
    entries = without_noise(held).quantize(values).astype(np.int64)
    return table_unit(curve, cells, entries, held.frac, width=entry.width if entry else 0)


def sized_interpolated(curve: Curve, cells: Cells, guard: int) -> UnitSpec:
    knots, _ = knot_values(curve, cells)
    half = curve.survey[1][curve.survey[0] <= 0]
    knots = in_order(knots, -curve.direction_of(half) if cells.fold else curve.direction)
    if abs(knots).max() * 2.0**guard >= 2**62:
        raise HwNeuronError(f"entries of {curve.output} with {guard} guard bits pass 62 bits")
    return interpolated_unit(curve, cells, np.rint(np.ldexp(knots, guard)).astype(np.int64), guard)


def with_knots(goal: Goal, curve: Curve, breakpoints: Floats) -> Goal:
    """The goal with its segments fixed. Breakpoints from 0 up are those of a folded unit."""
    if breakpoints.ndim != 1 or not 2 <= len(breakpoints) <= MAX_TABLE_ENTRIES // 8:
        raise HwNeuronError("breakpoints is 'free', 'uniform', or a list of two or more values")
    if (np.diff(breakpoints) <= 0).any():
        raise HwNeuronError("breakpoints must ascend")
    fold = goal.fold or bool(goal.fold is None and curve.symmetry and breakpoints[0] >= 0)
    if fold and breakpoints[0] != 0:
        raise HwNeuronError("a folded unit's breakpoints start at 0; add that, or pass fold=False")
    low, high = curve.input.span
    ends = max(low, -_KNOT_REACH), min(high + 1, _KNOT_REACH)
    codes = np.rint((-breakpoints if fold else breakpoints) / curve.input.step).clip(*ends)
    knots = tuple(np.unique(codes).astype(np.int64).tolist())
    if len(knots) < 2:
        raise HwNeuronError(f"the breakpoints all fall on one code of {curve.input}")
    return replace(goal, layouts=("uniform",), knots=knots, fold=fold)
