"""Every scheme by name, at its usual settings."""

from collections.abc import Callable
from functools import partial

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.classics import CLASSICS, classic_unit, hls4ml_unit
from hwneuron.design.units.default import default_unit
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.plain import plain_unit
from hwneuron.errors import one_of
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation

SCHEMES: dict[str, Callable[[Activation, Format, Format], UnitSpec]] = {
    "default": default_unit,
    "plain": plain_unit,
    "table": plain_unit,
    **{name: partial(classic_unit, name) for name in CLASSICS},
    "hls4ml": hls4ml_unit,
}


def scheme_unit(name: str, function: Activation, input: Format, output: Format) -> UnitSpec:
    """A function that needs no approximation, such as ReLU, gets its exact unit in any scheme."""
    build = SCHEMES[one_of("unit scheme", name, SCHEMES)]
    if name != "hls4ml" and exact_unit(function, input, output):
        build = plain_unit
    return build(function, input, output)
