"""The unit that `quantize` and the search use."""

from functools import lru_cache

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.plain import covering, settled_range
from hwneuron.design.units.table import table_unit
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation


@lru_cache(maxsize=256)
def default_unit(function: Activation, input: Format, output: Format) -> UnitSpec:
    if exact := exact_unit(function, input, output):
        return exact
    curve = Curve(function, input, output, clipped=True)
    start, stop = settled_range(curve)
    cells = covering(
        start, stop, max((stop - start - 1).bit_length() - min(output.width + 2, 16), 0)
    )
    return table_unit(
        curve, cells, curve.nearest(curve.ideal(sum(cells.ends(curve)) / 2)), output.frac
    )
