"""Runs a user's own grid of settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from hwneuron.errors import HwNeuronError, one_of
from hwneuron.explore.evaluator import Evaluator
from hwneuron.explore.executors import workers
from hwneuron.explore.metrics import Deviation, Truth
from hwneuron.explore.options import SIGNALS, read_plan
from hwneuron.explore.plan import Plan
from hwneuron.hardware import fit
from hwneuron.limits import check_limit

AXES = ("precision", "bits", "plain", "rounding", "overflow", *SIGNALS)
MAX_POINTS = 100_000


class Figures(NamedTuple):
    """One point, as `compare` would measure it. `problem` says why it cannot be built or fit."""

    accuracy: float | None = None
    agreement: float | None = None
    sqnr_db: float | None = None
    max_error: float | None = None
    weight_bits: int | None = None
    unit_bits: int | None = None
    cost: float | None = None
    cost_unit: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class SweepJob:
    evaluator: Evaluator
    truth: Truth

    def __call__(self, plan: Plan) -> Figures:
        evaluator, network = self.evaluator, self.evaluator.network
        wanted = evaluator.wanted
        try:
            design = evaluator.design(plan)
        except HwNeuronError as error:
            return Figures(problem=str(error))
        scores = evaluator.scores(design)
        deviation, classes = Deviation().add(wanted, scores), network.decide(scores)
        figures = Figures(
            None if self.truth.classes is None else float((classes == self.truth.classes).mean()),
            float((classes == network.decide(wanted)).mean())
            if self.truth.decides(network)
            else None,
            deviation.sqnr_db,
            deviation.largest,
            design.weight_bits,
            sum(layer.unit.memory_bits for layer in design.layers),
        )
        if not (target := evaluator.target):
            return figures
        from hwneuron.hardware.cost import search_cost

        misfits = " ".join(fit.misfits(target, design))
        cost, unit = search_cost(target, design)
        return figures._replace(cost=cost, cost_unit=unit, problem=misfits or None)


class Point(NamedTuple):
    settings: dict[str, Any]
    plan: Plan
    figures: Figures


@dataclass(frozen=True, repr=False)
class Grid:
    """`points` are in the order of `axes`, the last varying fastest. Ctrl-C leaves some out."""

    axes: dict[str, list[Any]]
    points: list[Point]
    float_accuracy: float | None
    samples: int
    interrupted: bool


def grid_axes(options: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A list, tuple, range or array is an axis; any other value is an axis of one."""
    axes = {}
    for name, given in options.items():
        values = given.tolist() if hasattr(given, "tolist") else given
        is_axis = isinstance(values, list | tuple | range)
        if given is not None:
            axes[one_of("option", name, (*AXES, "layers"))] = values if is_axis else [values]
    if empty := [name for name, values in axes.items() if not len(values)]:
        raise HwNeuronError(f"{empty[0]} has no values to sweep")
    check_limit("the number of points", math.prod(map(len, axes.values())), MAX_POINTS)
    return {name: list(values) for name, values in axes.items()}


def run_sweep(
    job: SweepJob,
    axes: dict[str, list[Any]],
    *,
    executor: Any,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> Grid:
    evaluator, network = job.evaluator, job.evaluator.network
    grid = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    plans = [read_plan(network, evaluator.target, **settings) for settings in grid]
    distinct = _sharing_first(plans)
    results: dict[Plan, Figures] = {}
    try:
        with workers(job, executor, scheduler) as mapper:
            for plan, figures in mapper(distinct):
                results[plan] = figures
                progress(len(results), len(distinct))
    except KeyboardInterrupt:
        if not results:
            raise
    points = [
        Point(settings, plan, results[plan])
        for settings, plan in zip(grid, plans, strict=True)
        if plan in results
    ]
    if all(point.figures.weight_bits is None for point in points):
        raise HwNeuronError(f"no design could be built: {points[0].figures.problem}")
    labels = job.truth.classes
    accuracy = (
        None if labels is None else float((network.decide(evaluator.wanted) == labels).mean())
    )
    return Grid(axes, points, accuracy, len(evaluator.rows), len(results) < len(distinct))


def _sharing_first(plans: Sequence[Plan]) -> list[Plan]:
    """The distinct plans, with those that begin alike next to each other."""
    distinct = list(dict.fromkeys(plans))
    return sorted(distinct, key=lambda plan: repr((plan.style, plan.input, plan.layers[0].weight)))
