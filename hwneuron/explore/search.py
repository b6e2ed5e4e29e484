"""Searches on two thirds of the data, and reports on the third that it never saw."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.design.design import DesignSpec
from hwneuron.engine.design import DesignRunner
from hwneuron.errors import HwNeuronError
from hwneuron.explore.budget import Budget, Judge, Outcome, drop_measure
from hwneuron.explore.calibration import MOST_ROWS
from hwneuron.explore.choice import best_of, front_of, leanest, with_pooled_risks
from hwneuron.explore.evaluator import KEPT_ELEMENTS, Evaluator
from hwneuron.explore.executors import workers
from hwneuron.explore.metrics import Truth
from hwneuron.explore.plan import Style
from hwneuron.explore.strategy import Strategy
from hwneuron.explore.trials import Candidate, Cost, SearchJob, Trial
from hwneuron.hardware.targets import Target
from hwneuron.reference.network import Network

FEWEST_SAMPLES = 12
_MOST_SCORED, _MOST_HELD_OUT = 1 << 14, 1 << 17

Progress = Callable[[int, int], None]


class Split(NamedTuple):
    """The positions of the rows that calibrate designs, that judge them, and that check them."""

    calibration: NDArray[np.intp]
    scoring: NDArray[np.intp]
    held_out: NDArray[np.intp]

    @staticmethod
    def of(network: Network, count: int, seed: int) -> "Split":
        if count < FEWEST_SAMPLES:
            raise HwNeuronError(
                f"a search splits the data in three, so it needs at least {FEWEST_SAMPLES} "
                f"samples, not {count}"
            )
        scored = min(max(KEPT_ELEMENTS // sum(network.shape), 256), _MOST_SCORED)
        thirds = np.array_split(np.random.default_rng(seed).permutation(count), 3)
        sizes = MOST_ROWS, scored, min(8 * scored, _MOST_HELD_OUT)
        return Split(*(np.sort(third[:size]) for third, size in zip(thirds, sizes, strict=True)))


class Point(NamedTuple):
    """A design on the front, as it did in tuning and on the held-out rows."""

    design: DesignSpec
    trial: Trial
    held_out: Outcome


@dataclass(frozen=True, repr=False)
class Findings:
    """`measure` is what a drop is a drop in; `evaluated` counts the designs that were run."""

    chosen: Point
    front: list[Point]
    trials: list[Trial]
    split: Split
    budget: Budget
    measure: str
    interrupted: bool

    @property
    def evaluated(self) -> int:
        return len(self.trials)

    @property
    def holds_budget(self) -> bool:
        """Whether the chosen design holds the budget on the held-out rows."""
        return self.budget.holds(self.chosen.held_out)


def run_search(
    network: Network,
    rows: NDArray[Any],
    truth: Truth,
    budget: Budget,
    cost: Cost,
    *,
    target: Target | None,
    style: Style,
    epochs: int,
    seed: int,
    executor: Any,
    scheduler: str | None,
    progress: Progress,
) -> Findings:
    split = Split.of(network, len(rows), seed)
    evaluator = Evaluator(network, rows[split.calibration], rows[split.scoring], target, seed)
    taught, scored = truth.rows(split.calibration), truth.rows(split.scoring)
    job = SearchJob(evaluator, taught, scored, len(split.held_out), budget, cost)
    results: dict[Candidate, Trial | str | None] = {}  # in the order asked, not the order finished

    def trials_of(candidates: Iterable[Candidate]) -> list[Trial]:
        return [trial for each in candidates if isinstance(trial := results[each], Trial)]

    interrupted = False
    with workers(job, executor, scheduler) as mapper:

        def run(candidates: Iterable[Candidate]) -> list[Trial]:
            asked = list(dict.fromkeys(candidates))
            new = [candidate for candidate in asked if candidate not in results]
            results.update(dict.fromkeys(new))
            for done, (candidate, result) in enumerate(mapper(new), len(results) - len(new) + 1):
                results[candidate] = result
                progress(done, max(len(results) + 1, 100 * len(network.layers)))
            return trials_of(asked)

        try:
            Strategy(network, target, style, run).explore(epochs)
        except KeyboardInterrupt:
            if not trials_of(results):
                raise
            interrupted = True
    if not (trials := trials_of(results)):
        raise HwNeuronError(f"no design could be built: {next(reversed(results.values()))}")

    unseen = rows[split.held_out]
    judge = Judge(network, network.scores(unseen), truth.rows(split.held_out), len(unseen), budget)

    def point(trial: Trial) -> Point:
        design = job.design(trial.candidate)
        return Point(design, trial, judge(DesignRunner(design).scores(unseen)))

    best, trials = leanest(best_of(trials), trials), with_pooled_risks(trials)
    others = [trial for trial in front_of(trials) if trial.cost != best.cost]
    chosen = point(best)
    front = sorted([chosen, *map(point, others)], key=lambda each: each.trial.cost)
    measure = drop_measure(network, truth)
    return Findings(chosen, front, trials, split, budget, measure, interrupted)
