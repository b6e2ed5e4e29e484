"""Which designs a search tries. Only whole designs are ever judged.

1. Try uniform widths, and take a roomy one as the base.
2. Change one setting of the base at a time, to learn what each saves and what error it adds.
3. Make those changes cumulatively, the best saving for its error first.
4. From the best design so far, try its neighbours until none is better.
5. Narrow whatever does not affect the cost, as far as that adds almost no error.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hwneuron.explore.choice import best_of, front_of, is_safe, leanest
from hwneuron.explore.knobs import Knob, allowed_widths, curved_layers, knobs_of
from hwneuron.explore.plan import LayerPlan, Plan, Style
from hwneuron.explore.trials import Candidate, Trial
from hwneuron.hardware.targets import Target
from hwneuron.reference.network import Network

_LADDERS = (2, 3, 4, 5, 6, 8, 10, 12), (16, 20), (24, 32), (48,)
_ROOM = 3  # bits that the base has beyond what is accurate enough
_QUICK_UNIT_WIDTH = 16
_MOST_STEPS, _MOST_ROUNDS, _MOST_TUNED = 48, 8, 12

# Runs candidates, and gives the trials of those that can be built, in the same order.
Run = Callable[[Iterable[Candidate]], list[Trial]]


class Strategy:
    def __init__(self, network: Network, target: Target | None, style: Style, run: Run) -> None:
        self._depth, self._target, self._style = len(network.layers), target, style
        self._knobs, self._run = knobs_of(network, target), run
        self._curved = curved_layers(network)
        self._trials: list[Trial] = []
        self._seen: set[Candidate] = set()

    def explore(self, epochs: int) -> None:
        if not (base := self._base()):
            return
        paying = [knob for knob in self._knobs if self._pays(knob, base)]
        self._try(self._path(base, paying))
        for _ in range(_MOST_ROUNDS):
            best = best_of(self._trials)
            self._try(self._neighbours(best, paying))
            if best_of(self._trials).candidate == best.candidate:
                break
        self._trim([k for k in self._knobs if k not in paying and k.name != "accumulator"])
        if epochs:
            cost = best_of(self._trials).cost
            cheaper = [trial for trial in front_of(self._trials) if trial.cost <= cost]
            self._run(Candidate(t.candidate.plan, epochs) for t in thinned(cheaper, _MOST_TUNED))

    def _try(self, plans: Iterable[Plan]) -> list[Trial]:
        trials = self._run(map(Candidate, plans))
        self._trials += [trial for trial in trials if trial.candidate not in self._seen]
        self._seen.update(trial.candidate for trial in trials)
        return trials

    def _uniform(self, bits: int) -> Plan:
        input, weight = (
            next((width for width in widths if width >= bits), widths[-1])
            for widths in (
                allowed_widths(self._target, "input"),
                allowed_widths(self._target, "weight"),
            )
        )
        layers = *[LayerPlan(weight, input)] * (self._depth - 1), LayerPlan(weight)
        return Plan(input, layers, self._style)

    def _base(self) -> Trial | None:
        for ladder in _LADDERS:
            if accurate := [t for t in self._try(map(self._uniform, ladder)) if is_safe(t)]:
                bits = max(accurate[0].widths[0, "weight"] + _ROOM, 8)
                roomy = (self._try([self._uniform(bits)]) or accurate)[0]
                # Left free, the biases' widths would follow every other, and seem its saving.
                plan = roomy.candidate.plan
                for index in range(self._depth):
                    plan = plan.with_layer(index, bias=roomy.widths[index, "bias"])
                return (self._try([self._with_quick_units(plan, roomy)]) or [roomy])[0]
        return None

    def _with_quick_units(self, plan: Plan, roomy: Trial) -> Plan:
        """Narrow wide units that need no such width: each one takes about a second to fit."""
        wide = [
            (i, "output") for i in self._curved if roomy.widths[i, "output"] > _QUICK_UNIT_WIDTH
        ]
        if not wide or self._target:
            return plan
        knob = Knob(tuple(wide), ())
        if any(map(is_safe, self._try([knob.set(plan, _QUICK_UNIT_WIDTH - _ROOM)]))):
            return knob.set(plan, _QUICK_UNIT_WIDTH)
        return plan

    def _pays(self, knob: Knob, base: Trial) -> bool:
        """Whether the setting affects the cost. Large changes show it even in a coarse one."""
        values = knob.below(base)
        if values and knob.name != "unit":
            values = [values[len(values) // 3], values[len(values) // 2]]
        trials = self._try(knob.set(base.candidate.plan, value) for value in values)
        return any(trial.cost < base.cost for trial in trials)

    def _path(self, base: Trial, knobs: Sequence[Knob]) -> list[Plan]:
        plan = base.candidate.plan
        options = {
            (number, value): knob.set(plan, value)
            for number, knob in enumerate(knobs)
            for value in _spaced(knob.below(base))
        }
        tried = {trial.candidate.plan: trial for trial in self._try(options.values())}
        steps = []
        for number, knob in enumerate(knobs):
            own = {v: tried[p] for (n, v), p in options.items() if n == number and p in tried}
            steps += [(price, knob, value) for price, value in _hull(base, own)]
        plans = []
        for _, knob, value in sorted(steps, key=lambda step: step[0]):
            plans.append(plan := knob.set(plan, value, only_narrow=True))
        # Find where the budget runs out on a coarse pass, so that only that stretch is tried whole.
        coarse = self._try(thinned(plans, _MOST_STEPS))
        places = [plans.index(trial.candidate.plan) for trial in coarse if is_safe(trial)]
        return plans[max(places, default=0) :][: len(plans) // _MOST_STEPS + 2]

    def _neighbours(self, best: Trial, knobs: Sequence[Knob]) -> list[Plan]:
        """Each setting one step down; each operand also with all the others one or two steps up."""
        plans, start = [], best.candidate.plan
        for knob in knobs:
            values = knob.below(best)
            plans += [
                knob.set(start, value) for value in (values if knob.name == "unit" else values[:1])
            ]
            if values and knob.name in ("weight", "input"):
                for steps in (1, 2):
                    plan = knob.set(start, values[0])
                    for other in knobs:
                        apart = set(other.places).isdisjoint(knob.places)
                        if apart and (wider := other.above(best)[:steps]):
                            plan = other.set(plan, wider[-1])
                    plans.append(plan)
        return plans

    def _trim(self, knobs: Sequence[Knob]) -> None:
        lean = best = best_of(self._trials)
        for knob in knobs if is_safe(best) else ():
            values = knob.below(lean) if knob.name == "unit" else _spaced(knob.below(lean))[:5]
            self._try(knob.set(lean.candidate.plan, value) for value in values)
            lean = leanest(best, self._trials)


def _spaced(values: Sequence[Any]) -> list[Any]:
    """All of the last eight values, and every other one before them."""
    return [*values[:-8][::2], *values[-8:]]


def thinned(items: Sequence[Any], most: int) -> list[Any]:
    if len(items) <= most:
        return list(items)
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def _hull(base: Trial, options: dict[Any, Trial]) -> list[tuple[float, Any]]:
    """A setting's efficient steps, each with the squared error it adds for each unit it saves."""

    def power(trial: Trial) -> float:
        return min(trial.outcome.distortion / (base.outcome.distortion or 1), 1e100) ** 2

    steps, here = [], base
    while cheaper := {value: t for value, t in options.items() if t.cost < here.cost}:
        prices = {v: (power(t) - power(here)) / (here.cost - t.cost) for v, t in cheaper.items()}
        value = min(prices, key=prices.__getitem__)
        steps.append((prices[value], value))
        here = cheaper[value]
    return steps
