"""Learning on the datapath beside float, and fine-tuning a quantised design."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwneuron.api.design import Design
from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, inputs_of, labelled, labels_of
from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.files import StrPath
from hwneuron.fixed.convert import checked_seed
from hwneuron.io.labels import class_indices
from hwneuron.reference.activation import Activation
from hwneuron.reference.network import Network, finite_floats
from hwneuron.report.document import Report
from hwneuron.report.training import run_facts, training_report
from hwneuron.training import finetune
from hwneuron.training.diagnosis import verdicts
from hwneuron.training.fit import Run
from hwneuron.training.outcome import Outcome, carry_out, learned_design
from hwneuron.training.plan import Settings, make_plan
from hwneuron.training.problem import Problem, read_labels, sample_rows, split, usual_task
from hwneuron.training.tasks import TASKS, small_task, task_settings

Progress = Callable[[int, int], None]


class Training(Reportable):
    """One rule, run from one start in float and in fixed point.

    `float_run` and `fixed_run` hold the curves. `status` and `cause` judge the fixed-point run,
    and `float_status` and `float_cause` the float one.
    """

    def __init__(self, outcome: Outcome, scale: float = 1.0) -> None:
        self._outcome, self._scale = outcome, scale
        self.float_run, self.fixed_run = outcome.float_run, outcome.fixed_run
        self.formats, self.start = outcome.plan.formats, outcome.plan.start
        self._verdicts = verdicts(outcome)
        (self.float_status, self.float_cause), (self.status, self.cause) = self._verdicts

    @property
    def float_accuracy(self) -> float | None:
        """On the held-out samples, or on all if none is held out. None for a regression."""
        return _accuracy(self.float_run)

    @property
    def fixed_accuracy(self) -> float | None:
        return _accuracy(self.fixed_run)

    @property
    def held_out(self) -> np.ndarray:
        """The rows that were not learned from."""
        return self._outcome.plan.problem.test

    @property
    def network(self) -> Network:
        """What the float run learned."""
        if self.float_run.network is None:
            raise HwNeuronError(f"the float run left no finite weights. {self.float_cause}")
        return self._outcome.plan.units.out_of(self.float_run.network)

    @cached_property
    def design(self) -> Design:
        """What the datapath learned, ready for `compare`, `cost` and `export`."""
        return Design.of(learned_design(self._outcome, self._scale))

    def save(self, path: StrPath) -> None:
        self.design.save(path)

    def report(self) -> Report:
        return training_report(self._outcome, *self._verdicts)

    def as_dict(self) -> dict[str, Any]:
        plan, fixed = self._outcome.plan, self.fixed_run
        return {
            "float_accuracy": self.float_accuracy,
            "fixed_accuracy": self.fixed_accuracy,
            "status": self.status,
            "cause": self.cause,
            "float_status": self.float_status,
            "float_cause": self.float_cause,
            "zero_update_share": fixed.vanished_share,
            "overflows": fixed.overflows,
            "connection_updates_per_second": fixed.updates_per_second,
            "rule": plan.rule_name,
            "loss": plan.rule.loss,
            "shape": list(plan.start.shape),
            "rate": plan.rule.rate,
            "batch": plan.schedule.batch,
            "epochs": plan.schedule.epochs,
            "seed": plan.schedule.seed,
            "training_samples": len(plan.problem.train),
            "held_out_samples": len(plan.problem.test),
            "normalized": plan.start.input_offset is not None,
            "formats": self.formats.as_dict(),
            "float": run_facts(plan, self.float_run),
            "fixed": run_facts(plan, fixed),
            "signals": [tally._asdict() for tally in fixed.tallies],
        }

    def __repr__(self) -> str:
        return f"<Training {'-'.join(map(str, self.start.shape))}: {self.status}>"


def _accuracy(run: Run) -> float | None:
    return None if math.isnan(run.test_accuracy[-1]) else float(run.test_accuracy[-1])


def train(
    x: Samples | str,
    labels: ArrayLike | None = None,
    *,
    rule: str | None = None,
    hidden: int | Sequence[int] | None = None,
    activation: Activation | str | None = None,
    output: Activation | str | None = None,
    loss: str | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    rate: float | None = None,
    init_std: float | None = None,
    steepness: bool = False,
    start: Network | DesignSpec | None = None,
    holdout: float | None = None,
    task: str | None = None,
    normalize: bool | None = None,
    shuffle: bool = True,
    seed: int = 0,
    scale: float = 1.0,
    progress: Progress | None = None,
    **precision: Any,
) -> Training:
    """Train a dense network in float and on a fixed-point datapath, side by side.

    `x` is samples, or a built-in task: "letters", "xor", "and", "or" or "digits". `rule` is
    "backprop", "perceptron", "delta", "lms" or "random_search". `batch=1` is online learning.
    `start` is a network to go on from. `scale` is only recorded in the design, for commands.

    `precision` is `bits=`, which places each binary point, or `format=`, one format for all;
    `input_format=`, `weight_format=`, `sum_format=`, `activation_format=`, `gradient_format=` and
    `update_format=` for one role; and `rounding=` and `overflow=` for every role. `plain=True`
    uses activation tables that need no fitting.
    """
    seed = checked_seed(seed)
    settings = Settings(
        *(rule, hidden, activation, output, loss, epochs, batch, rate, init_std),
        *(steepness, normalize, shuffle),
    )
    network = start.reference if isinstance(start, DesignSpec) else start
    if not isinstance(network, Network | None):
        raise HwNeuronError(f"start must be a Network or a Design, not {type(start).__name__}")
    if isinstance(x, str):
        if labels is not None:
            raise HwNeuronError(f"the task {x!r} has its own labels")
        name = one_of("task", x, TASKS)
        settings = task_settings(name, settings, fresh=network is None)
        x, labels = _digits() if name == "digits" else small_task(name)
        holdout, task = (0 if holdout is None and name != "digits" else holdout), "classify"
    rows, given = sample_rows(inputs_of(x)), labels_of(x, labels)
    task = task or usual_task(settings.rule, given)
    answers, classes = read_labels(given, len(rows), task)
    if network is not None and task != "regress":
        answers, classes = _starting_answers(network, x, labels, task) or (answers, classes)
    parts = split(len(rows), 0.2 if holdout is None else holdout, seed)
    plan = make_plan(Problem(rows, answers, classes, *parts), settings, network, seed, precision)
    return Training(carry_out(plan, progress), scale)


def _digits() -> tuple[Any, Any]:
    from hwneuron.api.demo import load_demo

    return load_demo()[1:]


def _starting_answers(
    start: Network, x: Samples, labels: ArrayLike | None, task: str | None
) -> tuple[Any, Any] | None:
    """The labels as a starting network reads them, so that its classes keep their order.

    None where a lone output, which has no classes yet, is told to learn some.
    """
    if task == "classify":
        if start.n_out == 1 and not start.classes and not getattr(x, "classes", None):
            return None
        start = replace(start, regression=False)
    start, rows, labels = labelled(start, x, labels)
    if (indices := class_indices(labels, start)) is None:
        return read_labels(labels, len(rows), "regress")
    return indices, start.classes or tuple(range(max(start.n_out, 2)))


def fine_tune(
    design: DesignSpec,
    x: Samples,
    labels: ArrayLike | None = None,
    *,
    epochs: int = finetune.EPOCHS,
    rate: float = 1,
    seed: int = 0,
    progress: Progress | None = None,
) -> Design:
    """The design with its weight and bias codes retrained, through its own bit-exact datapath.

    With no `labels` it learns to imitate its float reference. The result is never worse on `x`.
    `rate` multiplies a learning rate that suits the formats and the length of the run.
    """
    if not isinstance(design, DesignSpec):
        raise HwNeuronError(
            f"fine_tune takes a design, not a {type(design).__name__}; hn.quantize makes one"
        )
    network, x, labels = labelled(design.reference, x, labels)
    design = design.replace(reference=network)
    targets: Any = class_indices(labels, network)
    if targets is None and labels is not None:
        targets = finite_floats(labels, "target")
    options: dict[str, Any] = {"epochs": epochs, "rate": rate, "seed": seed, "progress": progress}
    return Design.of(finetune.fine_tune(design, x, targets, **options))
