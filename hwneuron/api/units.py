"""Each scheme of activation unit, built from its own parameters.

A `function` is an activation's name, an `Activation` or, for the fitted schemes, any Python
function. Formats are `Format`s or their spellings.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwneuron.api.unit import Unit, curve_for, named_function, required_exact_unit
from hwneuron.design.units import schemes, sized
from hwneuron.design.units.curve import Curve, Function
from hwneuron.design.units.designer import unit_of_least_error
from hwneuron.design.units.goal import LAYOUTS, Goal
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.fixed.format import Format
from hwneuron.limits import MAX_TABLE_ENTRIES
from hwneuron.reference.network import finite_floats

__all__ = [
    "SCHEMES", "alaw", "alippi", "cri", "exact", "hls4ml", "interpolated", "piecewise_linear",
    "piecewise_quadratic", "plan", "scheme", "table", "zhang",
]  # fmt: skip

SCHEMES = tuple(schemes.SCHEMES)
_MOST_SEGMENTS = 1024

_Function = str | Function
_Format = Format | str
_Range = float | tuple[float, float] | None


def scheme(name: str, function: _Function, input: _Format, output: _Format) -> Unit:
    """The unit that `quantize(..., unit=name)` would use. The names are in `SCHEMES`."""
    curve = curve_for(function, input, output)
    return Unit.of(
        schemes.scheme_unit(name, named_function(curve, name), curve.input, curve.output)
    )


def exact(function: _Function, input: _Format, output: _Format) -> Unit:
    """A step, a line, a ramp, a ReLU or a power in its own arithmetic, then cast to `output`."""
    return Unit.of(required_exact_unit(curve_for(function, input, output)))


def _reach(range: _Range) -> tuple[float, float] | None:
    if range is None:
        return None
    ends = finite_floats(range, "range")
    ends = np.array([-ends, ends]) if ends.ndim == 0 else ends
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise HwNeuronError(f"range is a positive reach, or (low, high), not {range!r}")
    return float(ends[0]), float(ends[1])


def table(
    function: _Function,
    input: _Format,
    output: _Format,
    *,
    size: int = 1024,
    range: _Range = None,
    entry: _Format | None = None,
    sample: str = "centre",
    fold: bool = False,
) -> Unit:
    """A lookup table of at most `size` entries. Inputs outside `range` take the nearest entry.

    `range` is (low, high) or a reach on both sides; by default, where the function still moves.
    `entry` is the entries' own format. `sample` is each cell's "centre", its "edge", or "minimax"
    for the middle of its outputs. `fold` stores one half of an odd or even function.
    """
    curve, size = (
        curve_for(function, input, output),
        whole_number("size", size, 2, MAX_TABLE_ENTRIES),
    )
    sample = one_of("sample", "centre" if sample == "center" else sample, sized.SAMPLINGS)
    cells = sized.cells_for(curve, size, _reach(range), fold)
    held = None if entry is None else Format.parse(entry)
    return Unit.of(sized.sized_table(curve, cells, sample, held), curve.function)


def interpolated(
    function: _Function,
    input: _Format,
    output: _Format,
    *,
    size: int = 256,
    range: _Range = None,
    guard: int = 0,
    fold: bool = False,
) -> Unit:
    """Lines across at most `size` equal cells. Entries have `guard` more bits than the output."""
    curve = curve_for(function, input, output)
    size = whole_number("size", size, 2, MAX_TABLE_ENTRIES - 1)
    cells = sized.cells_for(curve, size, _reach(range), fold)
    spec = sized.sized_interpolated(curve, cells, whole_number("guard", guard, -32, 32))
    return Unit.of(spec, curve.function)


def piecewise_linear(
    function: _Function,
    input: _Format,
    output: _Format,
    *,
    segments: int = 8,
    breakpoints: str | Sequence[float] = "free",
    multiplier_free: bool = False,
    fold: bool | None = None,
) -> Unit:
    """The most accurate unit of at most `segments` lines, beside its constant tails.

    `breakpoints` is "free", "uniform", or the segments' ends as values. If `multiplier_free`, each
    slope is at most two shifted terms. A symmetric function is folded unless `fold` is False or a
    breakpoint is negative; the segments are then those of one half.
    """
    kind = "shift_add" if multiplier_free else "pwl"
    return _piecewise(curve_for(function, input, output), kind, segments, breakpoints, fold)


def piecewise_quadratic(
    function: _Function,
    input: _Format,
    output: _Format,
    *,
    segments: int = 4,
    breakpoints: str | Sequence[float] = "free",
    fold: bool | None = None,
) -> Unit:
    """As `piecewise_linear`, with a parabola on each segment."""
    return _piecewise(curve_for(function, input, output), "quadratic", segments, breakpoints, fold)


def _piecewise(
    curve: Curve, kind: str, segments: int, breakpoints: str | Sequence[float], fold: bool | None
) -> Unit:
    if fold:
        sized.required_symmetry(curve)
    goal = Goal(kinds=(kind,), fold=fold, effort=1)
    if isinstance(breakpoints, str):
        # Equal segments are among the free ones, and need no comparators.
        layouts = LAYOUTS[: LAYOUTS.index(one_of("breakpoints", breakpoints, LAYOUTS)) + 1]
        most = whole_number("segments", segments, 1, _MOST_SEGMENTS)
        goal = replace(goal, layouts=layouts, segments=most)
    else:
        goal = sized.with_knots(goal, curve, finite_floats(breakpoints, "breakpoint"))
    return Unit.of(unit_of_least_error(curve, goal), curve.function)


def plan(function: _Function = "logistic", *, input: _Format, output: _Format) -> Unit:
    """PLAN: three lines with power-of-two slopes. It is not monotonic."""
    return scheme("plan", function, input, output)


def alaw(function: _Function = "logistic", *, input: _Format, output: _Format) -> Unit:
    """A-law: lines between 0, 1, 2, 4 and 8."""
    return scheme("alaw", function, input, output)


def alippi(function: _Function = "logistic", *, input: _Format, output: _Format) -> Unit:
    """Alippi and Storti-Gajani: the input's whole part shifts its fraction."""
    return scheme("alippi", function, input, output)


def zhang(function: _Function = "logistic", *, input: _Format, output: _Format) -> Unit:
    """Zhang's second-order form: one squaring."""
    return scheme("zhang", function, input, output)


def cri(function: _Function = "logistic", *, input: _Format, output: _Format, q: int = 3) -> Unit:
    """Centred recursive interpolation, in `q` rounds."""
    return scheme(f"cri{whole_number('q', q, 0, 3)}", function, input, output)


def hls4ml(function: _Function = "logistic", *, input: _Format, output: _Format) -> Unit:
    """hls4ml's default activation, bit for bit."""
    return scheme("hls4ml", function, input, output)
