"""Every scheme of activation unit side by side, and what each does to a network."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from hwneuron.api.result import Reportable
from hwneuron.api.unit import Unit, checked_error, curve_for, read_goal, unit_for_goal
from hwneuron.design.design import Layer
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve, Function
from hwneuron.design.units.designer import UNDER_ONE_STEP, rivals, trade_offs
from hwneuron.design.units.goal import Goal
from hwneuron.design.units.schemes import PUBLISHED
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.report.document import Report
from hwneuron.report.unit_comparison import comparison_facts, comparison_report

_NETWORK_BITS = 16  # of all but the units, so that the errors shown are the units' own


@dataclass(frozen=True, repr=False)
class UnitComparison(Reportable):
    """`chosen` is what `design_unit` gives. `units` holds it and its rivals, by scheme.

    With a network, `effects` holds each scheme's `Comparison`.
    """

    chosen: Unit
    units: dict[str, Unit]
    effects: dict[str, Any]
    curve: Curve
    goal: Goal

    @cached_property
    def trade_offs(self) -> dict[str, list[tuple[int, float]]]:
        """Each kind's (memory bits, worst error in range) over a range of tolerances."""
        return trade_offs(self.curve, self.chosen.max_error_in_range)

    def report(self) -> Report:
        return comparison_report(self)

    def as_dict(self) -> dict[str, Any]:
        return comparison_facts(self)

    def __repr__(self) -> str:
        return str(self)


def compare_units(
    function: str | Function,
    input: Format | str,
    output: Format | str,
    max_error: float | None = None,
    *,
    network: Any = None,
    x: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    objective: str = "memory",
    kind: str | None = None,
    breakpoints: str | None = None,
    multipliers: int | None = None,
    memory_bits: int | None = None,
) -> UnitComparison:
    """`design_unit`'s choice, beside each scheme's best at that error and the published units.

    With a `network` and samples `x`, each unit is also put in the layers that use the function.
    """
    curve, max_error = curve_for(function, input, output), checked_error(max_error)
    goal = read_goal(objective, kind, breakpoints, multipliers, memory_bits)
    layers = _layers_using(curve, network, x)
    chosen = unit_for_goal(curve, max_error, goal)
    if max_error is None:
        aim = replace(curve, clipped=True)
        tolerance = chosen.max_error_in_range / curve.output.step
        if not memory_bits and kind not in PUBLISHED:
            tolerance = max(tolerance, UNDER_ONE_STEP)
    else:
        aim, tolerance = curve, max_error / curve.output.step
    specs = {**rivals(aim, tolerance, goal.objective), **dict(_published(curve))}
    units = {name: Unit.of(spec, curve.function) for name, spec in specs.items()}
    units[chosen.scheme] = chosen
    effects = _effects(units, layers, network, x, labels) if layers else {}
    return UnitComparison(chosen, units, effects, curve, goal)


def _published(curve: Curve) -> Iterator[tuple[str, UnitSpec]]:
    for name, build in PUBLISHED.items() if curve.activation else ():
        with suppress(HwNeuronError):  # each is for a few functions only
            if (spec := build(curve.activation, curve.input, curve.output)).kind == name:  # type: ignore[arg-type]
                yield name, spec


def _layers_using(curve: Curve, network: Any, x: ArrayLike | None) -> list[int]:
    if network is None and x is None:
        return []
    if network is None or x is None:
        raise HwNeuronError("a unit's effect on accuracy needs both a network and its samples, x")
    from hwneuron.api.quantize import float_network

    used = [layer.activation for layer in float_network(network).layers]
    if curve.activation not in used:
        names = ", ".join(dict.fromkeys(map(str, used)))
        raise HwNeuronError(
            f"no layer of the network uses {curve.activation or 'a Python function'}; "
            f"name one of its activations: {names}"
        )
    return [number for number, own in enumerate(used, 1) if own == curve.activation]


def _effects(
    units: dict[str, Unit], numbers: list[int], network: Any, x: Any, labels: ArrayLike | None
) -> dict[str, Any]:
    from hwneuron.api.compare import compare
    from hwneuron.api.quantize import quantize

    # Plain rounding, or the biases would be corrected for the unit that came first.
    settings = {number: {"unit": next(iter(units.values()))} for number in numbers}
    design = quantize(network, x, bits=_NETWORK_BITS, plain=True, layers=settings)

    def effect(unit: Unit) -> Any:
        layers = [
            Layer(layer.mac, unit) if number in numbers else layer
            for number, layer in enumerate(design.layers, 1)
        ]
        return compare(design.replace(layers=layers), x, labels)

    return {name: effect(unit) for name, unit in units.items()}
