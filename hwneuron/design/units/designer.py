"""Designs a unit to an error or to a size, and proves the error over every input code."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.accuracy import Accuracy, measure
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.goal import KINDS, LAYOUTS, Goal
from hwneuron.design.units.search import PIECEWISE, Search
from hwneuron.errors import HwNeuronError

_ATTEMPTS = 5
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
    landmarks: list[int] = []
    for _ in range(_ATTEMPTS):
        if not (unit := Search(curve, tolerance, goal, landmarks).run()):
            break
        accuracy = measure(unit.circuit, curve)
        if accuracy.max_error <= max_error and (accuracy.monotonic or not curve.direction):
            return unit, accuracy
        # The survey of a wide input stepped over something.
        curve = curve.also_at(accuracy.worst_code)
        landmarks.append(accuracy.worst_code)
        floor = least_error(curve)
        tolerance = floor + (tolerance - floor) * 0.9
    nearest = unit_of_least_error(curve, replace(goal, effort=min(goal.effort, 0.25)), 1.25)
    reached = measure(nearest.circuit, curve).max_error
    raise HwNeuronError(
        f"found no unit that errs by at most {max_error:g} with {goal}; the closest errs by "
        f"{rounded_up(reached)} ({nearest.description}). Allow that error, or lift a restriction"
    )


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
            units.append(Search(curve, tolerance, goal).run())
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
