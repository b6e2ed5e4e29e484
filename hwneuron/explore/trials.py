"""One candidate of a search: built, costed and judged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import NamedTuple

from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.errors import HwNeuronError
from hwneuron.explore.budget import Budget, Judge, Outcome
from hwneuron.explore.evaluator import Evaluator
from hwneuron.explore.metrics import Truth
from hwneuron.explore.plan import Plan
from hwneuron.explore.points import WIDEST
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit

Cost = Callable[[DesignSpec], float]


class Candidate(NamedTuple):
    plan: Plan
    epochs: int = 0  # of fine-tuning


class Trial(NamedTuple):
    """`size` breaks ties in cost. `widths` are those the plan came to, by (layer index, signal)."""

    candidate: Candidate
    cost: float
    size: int
    widths: dict[tuple[int, str], int]
    outcome: Outcome
    within_budget: bool
    misfits: tuple[str, ...]


@dataclass(frozen=True)
class SearchJob:
    """`taught` labels the evaluator's calibration rows, and `truth` the rows that it scores."""

    evaluator: Evaluator
    taught: Truth
    truth: Truth
    held_out: int
    budget: Budget
    cost: Cost

    @cached_property
    def _judge(self) -> Judge:
        return Judge(
            self.evaluator.network, self.evaluator.wanted, self.truth, self.held_out, self.budget
        )

    def __call__(self, candidate: Candidate) -> Trial | str:
        """The trial, or the reason why there is no such design."""
        try:
            built = self._built(candidate)
        except HwNeuronError as error:
            return str(error)
        design, target = _with_stated_accumulators(built), self.evaluator.target
        if any(Accumulation(layer.mac).can_overflow for layer in design.layers):
            return "its accumulator cannot be proved safe from overflow"
        cost = self.cost(design)
        if not isinstance(cost, Real) or not isfinite(cost):
            raise HwNeuronError(f"the cost function must give a finite number, not {cost!r}")
        outcome = self._judge(self.evaluator.scores(built), trained=candidate.epochs > 0)
        misfits = tuple(fit.misfits(target, design)) if target else ()
        within = self.budget.holds(outcome)
        return Trial(candidate, cost, _size(design), _widths(design), outcome, within, misfits)

    def design(self, candidate: Candidate) -> DesignSpec:
        return _with_stated_accumulators(self._built(candidate))

    def _built(self, candidate: Candidate) -> DesignSpec:
        design = self.evaluator.design(candidate.plan)
        if not candidate.epochs:
            return design
        from hwneuron.training.finetune import fine_tune

        targets = self.taught.targets if self.taught.classes is None else self.taught.classes
        rows = self.evaluator.calibration_rows
        return fine_tune(design, rows, targets, epochs=candidate.epochs, seed=design.seed)


def _with_stated_accumulators(design: DesignSpec) -> DesignSpec:
    """The same bits, with each exact accumulator given the narrowest format that is safe."""

    def stated(layer: Layer) -> Layer:
        if layer.mac.accumulator is not None:
            return layer
        plan = Accumulation(layer.mac)
        if plan.reach.bits > WIDEST:
            return layer
        return replace(layer, mac=layer.mac.replace(accumulator=Format(plan.reach.bits, plan.frac)))

    return design.replace(layers=tuple(map(stated, design.layers)))


def _size(design: DesignSpec) -> int:
    """The bits of every signal's word in the datapath, weighted by how often it is used."""
    return sum(
        layer.mac.weights.size * layer.mac.input.width * layer.mac.weight.width
        + layer.mac.n_out * (layer.mac.output.width + layer.unit.output.width)
        + layer.unit.memory_bits
        for layer in design.layers
    )


def _widths(design: DesignSpec) -> dict[tuple[int, str], int]:
    widths = {(0, "input"): design.input.width}
    for index, layer in enumerate(design.layers):
        mac = layer.mac
        formats = {
            "weight": mac.weight, "bias": mac.bias, "accumulator": mac.accumulator,
            "sum": mac.output, "output": layer.unit.output,
        }  # fmt: skip
        widths |= {(index, name): fmt.width for name, fmt in formats.items() if fmt}
    return widths
