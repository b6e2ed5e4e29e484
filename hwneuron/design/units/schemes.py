"""Every scheme by name, at its usual settings."""

from collections.abc import Callable
from functools import lru_cache, partial

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.classics import CLASSICS, classic_unit, hls4ml_unit
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.default import closest_unit, default_unit
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.goal import Goal
from hwneuron.design.units.plain import plain_unit
from hwneuron.errors import one_of
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation

Builder = Callable[[Activation, Format, Format], UnitSpec]

_MOST_MEMORY_BITS = 1 << 20  # of a scheme that is asked for by name alone


@lru_cache(maxsize=256)
def _fitted_unit(kind: str, function: Activation, input: Format, output: Format) -> UnitSpec:
    goal = Goal(kinds=(kind,), memory_bits=_MOST_MEMORY_BITS, effort=0.25)
    return closest_unit(Curve(function, input, output, clipped=True), goal)


# Those whose definition fixes their size and their error.
PUBLISHED: dict[str, Builder] = {
    **{name: partial(classic_unit, name) for name in CLASSICS},
    "hls4ml": hls4ml_unit,
}
SCHEMES: dict[str, Builder] = {
    "default": default_unit,
    "plain": plain_unit,
    **{
        kind: partial(_fitted_unit, kind)
        for kind in ("table", "interpolated", "pwl", "shift_add", "quadratic")
    },
    **PUBLISHED,
}
_ALIASES = {
    "lut": "table",
    "lookup": "table",
    "piecewise_linear": "pwl",
    "piecewise_quadratic": "quadratic",
    "multiplier_free": "shift_add",
    "a_law": "alaw",
    "cri": "cri3",
}


def scheme_name(text: str) -> str:
    """The name in SCHEMES for another spelling of it, else `text` as it is."""
    name = str(text).strip().lower().replace("-", "_").replace(" ", "_")
    name = _ALIASES.get(name, name)
    return name if name in SCHEMES else text


def scheme_unit(name: str, function: Activation, input: Format, output: Format) -> UnitSpec:
    """A function that needs no approximation, such as ReLU, gets its exact unit in any scheme."""
    name = one_of("unit scheme", scheme_name(name), SCHEMES)
    if name != "hls4ml" and exact_unit(function, input, output):
        name = "plain"
    return SCHEMES[name](function, input, output)
