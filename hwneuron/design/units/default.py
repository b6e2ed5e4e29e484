"""The unit that `quantize` and the search use."""

from functools import lru_cache

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.goal import Goal
from hwneuron.design.units.search import Search
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation

# Tolerances in steps, and the bits that a table may take to meet each. A narrow output's steps are
# coarse and its table tiny; 4,096 bits are the smallest block RAM.
_SMALL_TABLES = (0.5, 512), (0.625, 1024), (1, 4096)
_FINEST_ERROR = 2.0**-30  # in values: a finer output is not worth its segments


@lru_cache(maxsize=256)
def default_unit(function: Activation, input: Format, output: Format) -> UnitSpec:
    """The exact unit where there is one, else a small one that errs by at most one output step."""
    if exact := exact_unit(function, input, output):
        return exact
    curve = Curve(function, input, output, clipped=True)
    for tolerance, bits in _SMALL_TABLES:
        if table := Search(curve, tolerance, Goal("logic", ("table",), memory_bits=bits)).run():
            return table
    goal = Goal("logic", ("quadratic", "pwl", "table"), effort=0.25, quick_to_run=True)
    return closest_unit(curve, goal)


def closest_unit(curve: Curve, goal: Goal, steps: float = 1) -> UnitSpec:
    """Within that many output steps, or as few more as the goal's kinds allow."""
    largest = float(abs(curve.survey[1]).max())
    one = min(largest, 2.0 ** min(curve.output.frac, 64))
    tolerance = steps * max(1, one * _FINEST_ERROR, 64 * curve.noise)
    while not (unit := Search(curve, tolerance, goal).run()):
        if tolerance > 2 * largest:
            raise HwNeuronError(f"found no unit with {goal}; lift a restriction")
        tolerance *= 4 if tolerance < 64 else 16
    return unit
