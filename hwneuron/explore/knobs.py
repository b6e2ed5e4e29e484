"""The settings of a plan that a search may turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.schemes import SCHEMES
from hwneuron.explore.plan import Plan
from hwneuron.explore.points import WIDEST
from hwneuron.explore.trials import Trial
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target
from hwneuron.reference.network import Network


class Knob(NamedTuple):
    """Sets each of its `places`, a (layer index, signal), to one width or to one unit's name."""

    places: tuple[tuple[int, str], ...]
    values: Sequence[Any]

    @property
    def name(self) -> str:
        return self.places[0][1]

    def set(self, plan: Plan, value: Any, *, only_narrow: bool = False) -> Plan:
        for index, name in self.places:
            now = plan.input if name == "input" else getattr(plan.layers[index], name)
            if only_narrow and isinstance(now, int) and now < value:
                continue
            if name == "input":
                plan = replace(plan, input=value)
            else:
                plan = plan.with_layer(index, **{name: value})
        return plan

    def _width(self, trial: Trial) -> int:
        return max(trial.widths.get(place, 0) for place in self.places)

    def below(self, trial: Trial) -> list[Any]:
        """The values to try instead of the trial's, the nearest first."""
        if self.name == "unit":
            now = trial.candidate.plan.layers[self.places[0][0]].unit
            return [value for value in self.values if value != now]
        width = self._width(trial)
        return [value for value in reversed(self.values) if value < width]

    def above(self, trial: Trial) -> list[Any]:
        width = self._width(trial)
        return [value for value in self.values if value > width] if width else []


def allowed_widths(target: Target | None, signal: str) -> Sequence[int]:
    return fit.operand_widths(target, signal) if target else range(1, WIDEST + 1)


def curved_layers(network: Network) -> list[int]:
    """The indices of the layers whose units must be fitted."""
    probe = Format(8, 4)
    return [i for i, d in enumerate(network.layers) if not exact_unit(d.activation, probe, probe)]


def knobs_of(network: Network, target: Target | None) -> list[Knob]:
    """One for each signal of each layer, then one for each kind of signal in all layers.

    Hardware that layers share is as wide as the widest of them, so only the latter can shrink it.
    """
    layers = range(len(network.layers))
    functions = [dense.activation for dense in network.layers]
    sums = [(i, "sum") for i in layers if not functions[i].is_identity]
    kinds = [
        ([(0, "input"), *((i, "output") for i in layers[:-1])], allowed_widths(target, "input")),
        ([(i, "weight") for i in layers], allowed_widths(target, "weight")),
        ([(i, "bias") for i in layers], allowed_widths(target, "bias")),
        ([*sums, (layers[-1], "output")], allowed_widths(target, "output")),
    ]
    if not (target and target.arithmetic.accumulator_width):
        kinds.append(([(i, "accumulator") for i in layers], range(2, WIDEST + 1)))
    knobs = [Knob((place,), values) for places, values in kinds for place in places]
    if not (target and target.arithmetic.library == "hls4ml"):
        schemes = [name for name in SCHEMES if name != "plain"]
        knobs += [Knob(((i, "unit"),), schemes) for i in curved_layers(network)]
    knobs.sort(key=lambda knob: knob.places[0][0])
    return knobs + [Knob(tuple(places), values) for places, values in kinds if len(places) > 1]
