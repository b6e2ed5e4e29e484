"""Designs a unit to an error or to a size, and proves the error over every input code."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.accuracy import Accuracy, measure
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.default import closest_unit
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.goal import KINDS, LAYOUTS, Goal
from hwneuron.design.units.search import PIECEWISE, Search
from hwneuron.errors import HwNeuronError

# Within this, a value that is itself a code has no other code to be given, even if float64 has it
# slightly off. So it also finds exact units, and leaves their fits the room that 0 would not.
UNDER_ONE_STEP = 1 - 2.0**-10

_ATTEMPTS = 5
_TIGHTER_STEPS = 0.75, 0.625, 0.5
_SETTLED_STEPS, _SETTLED_SHARE = 2.0**-6, 16  # it moves this little over 1/16 of the inputs
_POINTS_SHOWN, _FINEST_SHOWN = 7, 2.0**-18
_RESOLUTION = 1.02  # the least error for a size is found to within this factor


def rounded_up(error: float) -> str:
    """Three digits that are no less than `error`, so that asking for them succeeds."""
    text = f"{error:.3g}"
    if float(text) >= error:
        return text
    return f"{float(text) + 10.0 ** (math.floor(math.log10(error)) - 2):.3g}"


def least_error(curve: Curve) -> float:
    """In output steps: what is left when every input gets the nearest output code."""
    ideal, (low, high) = curve.survey[1], map(float, curve.output.limits)
    error = float(abs(np.rint(ideal.clip(low, high)) - ideal).max())
    return error if curve.is_fully_surveyed or not error else max(error, 0.5)


def unit_within(curve: Curve, max_error: float, goal: Goal) -> tuple[UnitSpec, Accuracy]:
    """The cheapest unit whose error, in values, is at most `max_error`."""
    least = least_error(curve)
    tolerance = min(max_error / curve.output.step, 2 * least + 2.0**66)
    if tolerance < least:
        raise _out_of_reach(curve, max_error)
    proved, curve = _proved(curve, tolerance or UNDER_ONE_STEP, max_error, goal)
    if proved:
        return proved
    nearest = unit_of_least_error(curve, replace(goal, effort=min(goal.effort, 0.25)), 1.25)
    reached = measure(nearest.circuit, curve).max_error
    raise HwNeuronError(
        f"found no unit that errs by at most {max_error:g} with {goal}; the closest errs by "
        f"{rounded_up(reached)} ({nearest.description}). Allow that error, or lift a restriction"
    )


def unit_under_one_step(curve: Curve, goal: Goal) -> UnitSpec:
    """The cheapest unit that is under a step from the saturated function, or else the closest."""
    curve = replace(curve, clipped=True)
    max_error = UNDER_ONE_STEP * curve.output.step
    # However fine the output, a function whose values are all codes may have a small exact unit.
    if not least_error(curve) and (exact := _proved(curve, UNDER_ONE_STEP, max_error, goal)[0]):
        return exact[0]
    unit = closest_unit(curve, goal, UNDER_ONE_STEP)
    codes, ideal = curve.survey
    if abs(unit.circuit.outputs(codes) - ideal).max() >= 1:
        return unit
    # Where a function swings by only a few steps, a fit can run on over its settled ends.
    tolerance = UNDER_ONE_STEP
    for steps in _TIGHTER_STEPS:
        if _ends_are_nearest(unit, curve) or not (closer := Search(curve, steps, goal).run()):
            break
        unit, tolerance = closer, steps
    if curve.is_fully_surveyed:
        return unit
    proved, _ = _proved(curve, tolerance, max_error, goal, unit)
    return proved[0] if proved else unit


def _ends_are_nearest(unit: UnitSpec, curve: Curve) -> bool:
    """Whether each end of the input gets the nearest code, if the function has settled there."""
    codes, ideal = curve.survey
    low, high = curve.input.span
    reach = max((high - low) // _SETTLED_SHARE, 1)
    errors = abs(unit.circuit.outputs(codes[[0, -1]]) - ideal[[0, -1]])
    stretches = ideal[codes <= low + reach], ideal[codes >= high - reach]
    return all(
        error <= 0.5 or np.ptp(stretch) > _SETTLED_STEPS
        for error, stretch in zip(errors, stretches, strict=True)
    )


def _proved(
    curve: Curve, tolerance: float, max_error: float, goal: Goal, unit: UnitSpec | None = None
) -> tuple[tuple[UnitSpec, Accuracy] | None, Curve]:
    """Searches, unless `unit` will do, until a unit is within `max_error` at every input code.

    Also gives the curve, its survey now holding the codes at which earlier units failed.
    """
    landmarks: list[int] = []
    for _ in range(_ATTEMPTS):
        if not (unit := unit or Search(curve, tolerance, goal, landmarks).run()):
            break
        accuracy = measure(unit.circuit, curve)
        if accuracy.max_error <= max_error and (accuracy.monotonic or not curve.direction):
            return (unit, accuracy), curve
        # The survey of a wide input stepped over something.
        curve, unit = curve.also_at(accuracy.worst_code), None
        landmarks.append(accuracy.worst_code)
        floor = least_error(curve)
        tolerance = floor + (tolerance - floor) * 0.9
    return None, curve


def _out_of_reach(curve: Curve, max_error: float) -> HwNeuronError:
    codes, ideal = curve.survey
    output, beyond = curve.output, abs(ideal - curve.saturated(ideal))
    at = int(codes[beyond.argmax()])
    remedy = "give the output more fraction bits"
    if beyond.max() > 0.5:
        remedy = (
            f"give the output more range: at {at * curve.input.step:g} the function is "
            f"{float(curve.values(at)):.6g}, outside {output.min_value:g} to {output.max_value:g}"
        )
    return HwNeuronError(
        f"a worst error of {max_error:g} is out of reach in {output}; the best that it can do is "
        f"{rounded_up(least_error(curve) * output.step)}. Allow that error, or {remedy}"
    )


def unit_of_least_error(curve: Curve, goal: Goal, resolution: float = _RESOLUTION) -> UnitSpec:
    """The most accurate unit that the goal's limits allow, by bisection on the tolerance.

    What the output's saturation loses is left out, as no unit can lessen it.
    """
    curve = replace(curve, clipped=True)
    ideal = curve.survey[1]
    trial = replace(goal, objective="memory")
    low, high = max(least_error(curve), 2.0**-10), float(np.ptp(ideal)) + 2
    while not (best := Search(curve, high, trial).run(first=True)):
        high /= 4  # a coarse fit to given segments can fail where a finer one succeeds
        if high < low or not goal.knots:
            raise HwNeuronError(f"found no unit with {goal}; lift a restriction")
    tolerance = low
    while high > low * resolution:
        if unit := Search(curve, tolerance, trial).run(first=True):
            best, high = unit, tolerance
        else:
            low = tolerance
        tolerance = math.sqrt(low * high)
    return Search(curve, high, goal, best=best).run() or best


def scheme_label(unit: UnitSpec) -> str:
    """The unit's kind, with its breakpoints if it has any."""
    layout = next((layout for layout in LAYOUTS if f" {layout} " in unit.description), None)
    return f"{unit.kind}, {layout}" if layout else unit.kind


def _worth_showing(curve: Curve) -> tuple[str, ...]:
    """Segments fitted to a function that is itself a few lines would only repeat its exact unit."""
    function = curve.activation
    if function and function.name != "power" and exact_unit(function, curve.input, curve.output):
        return "exact", "table"
    return KINDS


def rivals(curve: Curve, tolerance: float, objective: str) -> dict[str, UnitSpec]:
    """Each scheme's cheapest unit within a tolerance, for the schemes that reach it."""
    units = []
    for kind in _worth_showing(curve):
        for layout in LAYOUTS if kind in PIECEWISE else LAYOUTS[:1]:
            goal = Goal(objective, (kind,), (layout,), effort=0.5)
            units.append(Search(curve, tolerance or UNDER_ONE_STEP, goal).run())
    ranked = sorted(filter(None, units), key=Goal(objective).cost)
    return {scheme_label(unit): unit for unit in ranked[::-1]}


def trade_offs(curve: Curve, error: float) -> dict[str, list[tuple[int, float]]]:
    """Each kind's memory bits and surveyed error, from a rough unit down to about `error`."""
    curve = replace(curve, clipped=True)
    codes, ideal = curve.survey
    finest = max(min(error / curve.output.step, 1), np.ptp(ideal) * _FINEST_SHOWN, 0.55)
    roughest = max(min(np.ptp(ideal), 2.0**curve.output.frac) / 16, 2 * finest)
    points: dict[str, list[tuple[int, float]]] = {}
    for kind in _worth_showing(curve)[1:]:
        for tolerance in np.geomspace(roughest, finest, _POINTS_SHOWN).tolist():
            if not (unit := Search(curve, tolerance, Goal(kinds=(kind,), effort=0.25)).run()):
                break
            worst = abs(unit.circuit.outputs(codes) - ideal).max() * curve.output.step
            points.setdefault(kind, []).append((unit.memory_bits, float(worst)))
    return points
