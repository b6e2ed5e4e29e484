"""Takes a learner through its epochs, and keeps its learning curve."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.fixed.slabs import in_slabs
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network
from hwneuron.training.arithmetic import Tally
from hwneuron.training.learner import Learner
from hwneuron.training.losses import mean_loss
from hwneuron.training.problem import Problem

_CURVE_POINTS = 100
_CURVE_SAMPLES = 2000  # of the training samples, where others are held out
_KEPT_WEIGHTS = 64  # a network this small has its weights kept at each point of the curve
_SLAB_ELEMENTS = 1 << 18


@dataclass(frozen=True)
class Schedule:
    """With `search_step`, an epoch is one random try of that size, kept if it lowers the loss."""

    epochs: int
    batch: int
    seed: int
    shuffle: bool = True
    search_step: float | None = None


class _Point(NamedTuple):
    epoch: int
    loss: float
    accuracy: float
    test_loss: float
    test_accuracy: float
    vanished: float


@dataclass(frozen=True, repr=False)
class Run:
    """Learning on one arithmetic. The curves have a value for each of `epoch`, from 0.

    `test_` curves are on the held-out samples, or on the training ones if none is held out.
    Accuracies are NaN for a regression. `vanished` is the share of non-zero updates that rounded
    to zero since the last point. `path` is [points, weights]: each layer's weights, then its
    biases, for a network of up to 64. `outputs` are the final ones for the test samples.
    """

    network: Network | None  # None if its weights stopped being finite
    epoch: NDArray[np.int64]
    loss: Floats
    accuracy: Floats
    test_loss: Floats
    test_accuracy: Floats
    vanished: Floats
    path: Floats | None
    outputs: Floats
    tallies: tuple[Tally, ...]
    updates: int  # connections times the samples that they learned from
    seconds: float

    @property
    def updates_per_second(self) -> float:
        return self.updates / self.seconds if self.seconds else 0.0

    @property
    def vanished_share(self) -> float:
        vanished, nonzero = _update_counts(self.tallies)
        return vanished / max(nonzero, 1)

    @property
    def overflows(self) -> int:
        return sum(tally.overflows for tally in self.tallies)

    def __repr__(self) -> str:
        return f"<Run of {self.epoch[-1]} epochs: loss {self.loss[0]:.4g} to {self.loss[-1]:.4g}>"


def _update_counts(tallies: Any) -> NDArray[np.int64]:
    counts = [(tally.vanished, tally.nonzero) for tally in tallies if tally.role == "update"]
    return np.sum([(0, 0), *counts], axis=0)


class Fit:
    def __init__(
        self, learner: Learner, problem: Problem, targets: Floats, schedule: Schedule
    ) -> None:
        self.learner, self.problem, self.targets, self.schedule = (
            learner,
            problem,
            targets,
            schedule,
        )
        encode, start = learner.arithmetic.encode, learner.start
        self._x = in_slabs(
            lambda slab, _: encode(start.standardize(slab), "input"), problem.x, start.n_in
        )
        self._wanted = encode(targets, learner.target_role)
        self._random = np.random.default_rng([schedule.seed, 2])
        self._watched = problem.train[: _CURVE_SAMPLES if len(problem.test) else None]
        self._counts = np.zeros(2, np.int64)
        self._least = np.inf

    def run(self, progress: Callable[[int], None]) -> Run:
        """`progress` is told of each further number of samples learned from."""
        learner, epochs, searches = self.learner, self.schedule.epochs, self.schedule.search_step
        until_right = not learner.rule.derivative
        every = 1 if until_right else -(-epochs // _CURVE_POINTS)
        connections = sum(values.size for values in learner.values().values())
        points, path, seconds = [], [], 0.0
        for epoch in range(epochs + 1):
            if epoch:
                started = time.perf_counter()
                (self._try_at_random if searches else self._descend)(progress)
                seconds += time.perf_counter() - started
            if epoch % every and epoch < epochs:
                continue
            point, outputs = self._measure(epoch)
            points.append(point)
            if connections <= _KEPT_WEIGHTS:
                path.append(np.concatenate([part.ravel() for part in learner.values().values()]))
            if not np.isfinite(point.loss) or (until_right and self._all_right(point)):
                break
        finite = all(np.isfinite(part).all() for part in learner.values().values())
        epoch_numbers, *curves = map(np.array, zip(*points, strict=True))
        return Run(
            learner.network() if finite and np.isfinite(point.loss) else None,
            epoch_numbers,
            **dict(zip(_Point._fields[1:], curves, strict=True)),
            path=np.array(path) if path else None,
            outputs=outputs,
            tallies=tuple(learner.arithmetic.tallies()),
            updates=connections * len(self.problem.train) * point.epoch,
            seconds=seconds,
        )

    def _descend(self, progress: Callable[[int], None]) -> None:
        order, batch, step = self.problem.train, self.schedule.batch, self.learner.step
        if self.schedule.shuffle:
            order = self._random.permutation(order)
        slab = max(_SLAB_ELEMENTS // self._x.shape[1] // batch, 1) * batch
        for first in range(0, len(order), slab):
            rows = order[first : first + slab]
            x, wanted = self._x[rows], self._wanted[rows]
            for at in range(0, len(rows), batch):
                step(x[at : at + batch], wanted[at : at + batch])
            progress(len(rows))

    def _try_at_random(self, progress: Callable[[int], None]) -> None:
        learner, rows, size = self.learner, self.problem.train, self.schedule.search_step or 0
        if self._least == np.inf:
            self._least = self._judge(rows)[0]
        kept = learner.values()
        learner.load({name: self._random.normal(part, size) for name, part in kept.items()})
        if (loss := self._judge(rows)[0]) < self._least:
            self._least = loss
        else:
            learner.load(kept)
        progress(len(rows))

    def _judge(self, rows: NDArray[np.intp]) -> tuple[float, float, Floats]:
        learner, targets = self.learner, self.targets[rows]
        scores = in_slabs(lambda slab, _: learner.scores(self._x[slab[:, 0]]), rows[:, None], 1024)
        if not learner.rule.derivative:  # a perceptron is right only if every neuron is
            accuracy = (abs(scores - targets) < 0.5).all(axis=1).mean()
        elif self.problem.classes is None:
            accuracy = np.nan
        else:
            accuracy = (learner.start.decide(scores) == self.problem.answers[rows]).mean()
        return mean_loss(learner.rule.loss, scores, targets), float(accuracy), scores

    def _all_right(self, point: _Point) -> bool:
        return point.accuracy == 1 and self._judge(self.problem.train)[1] == 1

    def _measure(self, epoch: int) -> tuple[_Point, Floats]:
        seen = self._judge(self._watched)
        unseen = self._judge(self.problem.test) if len(self.problem.test) else seen
        counts = _update_counts(self.learner.arithmetic.tallies())
        (vanished, nonzero), self._counts = counts - self._counts, counts
        share = vanished / nonzero if nonzero else np.nan
        return _Point(epoch, *seen[:2], *unseen[:2], share), unseen[2]
