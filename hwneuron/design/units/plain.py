"""Units that need no fitting."""

from functools import lru_cache

import numpy as np

from hwneuron.arithmetic.integers import clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.wire import Wire
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation


@lru_cache(maxsize=256)
def plain_unit(function: Activation, input: Format, output: Format) -> UnitSpec:
    """The exact unit where there is one, else a lookup table sampled at its cells' centres."""
    x = Wire.input(input.span)
    if function.is_identity or function.name == "relu":
        y = (x if function.is_identity else x.max(0)).cast(input.frac, output)
        return UnitSpec("exact", function.name, function, input, output, y.circuit())
    shift = max(input.width - 12, 0)
    index = clamp((x >> shift) - (input.min_code >> shift), 0, 4095)
    centres = input.min_code + (np.arange(index.span.high + 1) + 0.5) * 2.0**shift - 0.5
    y = index.lookup(output.quantize(function(centres * input.step)))
    return UnitSpec("table", f"table of {len(centres)}", function, input, output, y.circuit())
