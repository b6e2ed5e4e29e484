"""Runs a plan in float and in fixed point, and makes a design of what the datapath learned."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.units.plain import plain_unit
from hwneuron.fixed.slabs import in_slabs
from hwneuron.training.arithmetic import Arithmetic, Tally
from hwneuron.training.datapath import Datapath, activation_unit
from hwneuron.training.fit import Fit, Run
from hwneuron.training.learner import Learner
from hwneuron.training.plan import Plan


@dataclass(frozen=True, repr=False)
class Outcome:
    plan: Plan
    float_run: Run
    fixed_run: Run


def carry_out(plan: Plan, progress: Callable[[int, int], None] | None = None) -> Outcome:
    """Both arithmetics start from the same weights, and see the same batches in the same order."""
    done, total = 0, 2 * plan.schedule.epochs * len(plan.problem.train)

    def advance(samples: int) -> None:
        nonlocal done
        done += samples
        if progress:
            progress(done, total)

    def run(arithmetic: Arithmetic) -> Run:
        learner = Learner(arithmetic, plan.start, plan.rule)
        with np.errstate(all="ignore"):  # divergence is reported, not warned of
            return Fit(learner, plan.problem, plan.targets, plan.schedule).run(advance)

    fixed = run(Datapath(plan.formats, plan.schedule.seed))
    fixed = replace(fixed, tallies=(_input_tally(plan), *fixed.tallies))
    return Outcome(plan, run(Arithmetic()), fixed)


def _input_tally(plan: Plan) -> Tally:
    fmt = plan.formats.for_inference().input

    def counts(slab: np.ndarray, _: int) -> np.ndarray:
        values = plan.start.standardize(slab)
        lost = fmt.overflows(values)
        events = values != 0, (values != 0) & (fmt.quantize(values) == 0) & ~lost, lost
        return np.stack([np.count_nonzero(event, axis=1) for event in events], axis=1)

    totals = in_slabs(counts, plan.problem.x, plan.start.n_in).sum(axis=0)
    return Tally("inputs", "input", plan.problem.x.size, *totals.tolist())


def learned_design(outcome: Outcome, scale: float) -> DesignSpec:
    """Its reference is the same weights in float. Stochastic rounding becomes half_even."""
    plan, learned = outcome.plan, outcome.fixed_run.network
    assert learned is not None
    formats, units = plan.formats.for_inference(), plan.units
    reference = units.out_of(learned)
    source, layers = formats.input, []
    for dense in reference.layers:
        weight, sums, unit = formats.weight, formats.sum, activation_unit(dense.activation, formats)
        bias = weight
        if dense is reference.layers[-1] and (np.any(units.shift) or np.any(units.offset)):
            weight = units.widened(weight, offset=False)
            bias, sums = units.widened(bias), units.widened(sums)
            unit = plain_unit(dense.activation, sums, sums)
        codes = weight.quantize(dense.weights), bias.quantize(dense.biases)
        layers.append(Layer(MacSpec(*codes, source, weight, bias, sums), unit))
        source = unit.output
    return DesignSpec(tuple(layers), reference, scale)
