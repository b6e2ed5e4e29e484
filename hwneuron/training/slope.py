"""The unit that gives an activation's derivative in the backward pass."""

from functools import lru_cache

import numpy as np

from hwneuron.arithmetic.integers import clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.wire import Wire
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation
from hwneuron.training.formats import reaching

_INDEX_BITS = 12
_PROBES = 2048


@lru_cache(maxsize=256)
def slope_unit(function: Activation, input: Format, width: int) -> UnitSpec:
    """A table over the codes where the derivative changes, with the binary point that suits it."""
    outward = np.geomspace(1, input.span.magnitude, _PROBES).astype(np.int64)
    probes = np.unique(np.r_[-outward, 0, outward].clip(*input.span))
    with np.errstate(over="ignore"):
        slopes = function.derivative(probes * input.step).clip(-(2.0**31), 2.0**31)
    output = reaching(width, max(float(abs(slopes).max()) * 1.001, 2.0**-31))
    changes = np.flatnonzero(np.diff(output.quantize(slopes).astype(np.int64)))
    first, last = (probes[changes[0]], probes[changes[-1] + 1]) if len(changes) else (0, 1)
    shift = max(int(last - first).bit_length() - _INDEX_BITS, 0)
    # One cell more on each side, so that the end entries hold the values that the tails reach.
    low, high = (int(first) >> shift) - (shift > 0), (int(last) >> shift) + (shift > 0)
    centres = (np.arange(low, high + 1) + 0.5) * 2.0**shift - 0.5
    with np.errstate(over="ignore"):
        table = output.quantize(function.derivative(centres * input.step))
    index = clamp(Wire.input(input.span) >> shift, low, high) - low
    circuit = index.lookup(table).circuit()
    return UnitSpec("table", f"table of {len(table)}", None, input, output, circuit)
