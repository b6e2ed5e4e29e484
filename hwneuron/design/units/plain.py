"""Units that need no fitting."""

import math
from functools import lru_cache

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.table import Cells, interpolated_unit, table_unit
from hwneuron.design.wire import without_noise
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation

_INDEX_BITS = 10  # of a table that is not exact, unless it needs one of:
_MOST_INDEX_BITS = 12
_GUARD_BITS = 2
_GOOD_ENOUGH = 2.0**-12  # an error in values, where the output's steps are much finer


@lru_cache(maxsize=256)
def plain_unit(function: Activation, input: Format, output: Format) -> UnitSpec:
    """The exact unit where there is one, else a table of the function cast into `output`.

    The table spans the inputs over which the function still moves. It is interpolated if 4,096
    entries would leave neighbours more than a step apart.
    """
    if exact := exact_unit(function, input, output):
        return exact
    curve = Curve(function, input, output, clipped=output.overflow != "wrap")
    start, stop = settled_range(curve)
    bits = (stop - start - 1).bit_length()
    cells = covering(start, stop, max(bits - _INDEX_BITS, 0))
    near, far = cells.ends(curve)
    edges = np.append(near, min(far[-1] + 1, float(input.max_code + 1)))
    ideal = curve.ideal(edges)
    finer = min(math.ceil(math.log2(max(abs(np.diff(ideal)).max(), 1))), cells.shift)
    if finer <= _MOST_INDEX_BITS - _INDEX_BITS:
        cells = covering(start, stop, cells.shift - finer)
        entries = without_noise(output).quantize(curve.values(sum(cells.ends(curve)) / 2))
        return table_unit(curve, cells, entries, output.frac)
    guard = _GUARD_BITS if output.width < 56 else 0
    wraps = output.overflow == "wrap" and abs(ideal).max() < 2**60
    knots = ideal if wraps else curve.overshot(edges)
    probes = np.geomspace(0.5, float(input.span.magnitude), 4 * input.width)
    probes = np.concatenate([probes, -probes]).clip(edges[0], edges[-1])
    lines = np.interp(probes, edges, knots)
    sag = abs(curve.saturated(curve.ideal(probes)) - curve.saturated(lines)).max()
    if sag > max(2, _GOOD_ENOUGH / max(output.step, 1e-300)):
        from hwneuron.design.units.default import default_unit

        return default_unit(function, input, output)  # no even spacing can follow it
    return interpolated_unit(
        curve, cells, np.rint(knots * 2**guard).astype(np.int64), guard, output
    )


def covering(start: int, stop: int, shift: int) -> Cells:
    return Cells(shift, start >> shift, (stop - 1) >> shift)


def settled_range(curve: Curve) -> tuple[int, int]:
    """Powers of two, as input codes, beyond which the function stays within half a step."""
    if curve.input.width <= _INDEX_BITS:
        return curve.input.min_code, curve.input.max_code + 1
    powers = 2.0 ** np.arange(curve.input.max_code.bit_length() + 1)

    def reach(sign: int) -> int:
        ideal = curve.ideal(powers - 1 if sign > 0 else -powers)
        moving = np.flatnonzero(abs(ideal - ideal[-1]) > max(0.5, np.ptp(ideal) * 2.0**-24))
        return 2 << int(moving[-1]) if moving.size else 1

    return -reach(-1) if curve.input.signed else 0, reach(1)
