"""What is to be learned: samples, their labels, and which of them are held out."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.arrays import as_numbers, refuse_first
from hwneuron.limits import MAX_WEIGHTS, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import finite_floats
from hwneuron.training.checks import within

KINDS = ("classify", "regress")
_FEW_CLASSES = 20
_SAMPLES_PER_CLASS = 10
_FAINT = 0.25  # of the largest input
_DENSE_SHARE = 0.2
_DENSE_SAMPLES = 16


@dataclass(frozen=True)
class Problem:
    """`answers` are indices into `classes`, or with no classes, floats [samples, outputs]."""

    x: NDArray[Any]
    answers: NDArray[Any]
    classes: tuple[Any, ...] | None
    train: NDArray[np.intp]
    test: NDArray[np.intp]

    def targets(self, outputs: int, activation: Activation, loss: str) -> Floats:
        """The wanted outputs. A class is its activation's high end, within -1..1, among lows."""
        if self.classes is None:
            return self.answers
        check_limit("samples times classes", len(self.answers) * outputs, 4 * MAX_WEIGHTS)
        with np.errstate(over="ignore"):
            low, high = sorted(activation([-1e9, 1e9]).clip(-1, 1))
        if loss == "cross_entropy" or low == high:
            low, high = 0.0, 1.0
        positions = np.arange(outputs) if outputs > 1 else 1
        return np.where(self.answers[:, None] == positions, high, low)

    def normalisation(self, wanted: bool | None) -> tuple[Floats | None, Floats | None]:
        """An offset and a gain that bring each input into -1..1, unless they about fill it now."""
        low, high = self.x.min(axis=0).astype(float), self.x.max(axis=0).astype(float)
        if wanted is None:
            wanted = not 0.5 <= max(-low.min(), high.max()) <= 1 or faint_input(self.x) is not None
        if not wanted:
            return None, None
        mean = self.x.mean(axis=0, dtype=float)
        reach = np.where(high > low, np.maximum(high - mean, mean - low), np.maximum(abs(high), 1))
        return mean, 1 / reach


def faint_input(x: NDArray[Any]) -> int | None:
    """The first column that varies in many samples, but over a range far below the largest input.

    An image's edge pixels are not faint: they are blank in nearly every sample.
    """
    low, high = x.min(axis=0).astype(float), x.max(axis=0).astype(float)
    narrow = (high > low) & (high - low < _FAINT * max(-low.min(), high.max()))
    many = np.clip(_DENSE_SAMPLES, len(x) * _DENSE_SHARE, len(x) // 2)  # a few may be chance
    for column in np.flatnonzero(narrow):
        if len(x) - np.unique(x[:, column], return_counts=True)[1].max() >= many:
            return int(column)
    return None


def sample_rows(x: ArrayLike) -> NDArray[Any]:
    """Finite samples as [samples, inputs]. Images are flattened."""
    array = as_numbers(x, "input")
    if not array.ndim or not array.size:
        raise HwNeuronError(f"learning needs samples, but they are shaped {list(array.shape)}")
    rows = array.reshape(len(array), -1)
    rows = rows.astype(np.float64) if rows.dtype.kind in "Ob" else rows
    if not np.isfinite([rows.min(), rows.max()]).all():
        refuse_first(rows, ~np.isfinite(rows), "input", "is not finite")
    return rows


def read_labels(
    labels: ArrayLike | None, samples: int, task: str | None
) -> tuple[NDArray[Any], tuple[Any, ...] | None]:
    """Text, one-hot rows and a few whole numbers are classes; other numbers are a regression."""
    if labels is None:
        raise HwNeuronError(
            "learning needs a label or a target for each sample, and there are none"
        )
    if task is not None:
        one_of("task", task, KINDS)
    try:
        given = np.asarray(labels)
        given = np.array(given.tolist()) if given.dtype == object else given
    except ValueError as error:
        raise HwNeuronError(f"labels must form a rectangular array: {error}") from error
    if given.ndim not in (1, 2) or len(given) != samples or not given.size:
        raise HwNeuronError(f"labels shaped {list(given.shape)} do not suit {samples} samples")
    table = given.reshape(samples, -1)
    if table.dtype.kind not in "US" or task == "regress" or table.shape[1] > 1:
        numbers = finite_floats(table, "label")
        whole = (numbers == np.rint(numbers)).all() and abs(numbers).max() < 2**63
        if task == "regress":
            return numbers, None
        if table.shape[1] > 1:
            if np.isin(numbers, (0, 1)).all() and (numbers.sum(axis=1) == 1).all():
                return numbers.argmax(axis=1), tuple(range(table.shape[1]))
            if task == "classify":
                raise HwNeuronError("class labels of several columns must be one-hot")
            return numbers, None
        if task is None and not (whole and _look_like_classes(numbers)):
            return numbers, None
        table = table.astype(np.int64) if whole else table
    classes, answers = np.unique(table[:, 0], return_inverse=True)
    if len(classes) < 2:
        raise HwNeuronError(f"every label is {classes[0]}; learning classes needs at least two")
    return answers, tuple(classes.tolist())


def usual_task(rule: str | None, labels: Any) -> str | None:
    """A perceptron's labels are classes. LMS takes numbers as they are, unless they are signs."""
    if rule not in ("perceptron", "lms") or labels is None:
        return None
    given = np.asarray(labels, object)
    if given.ndim != 1:
        return None
    numbers = all(isinstance(label, Real) and not isinstance(label, bool) for label in given)
    return "regress" if rule == "lms" and numbers and set(given) != {-1, 1} else "classify"


def _look_like_classes(numbers: Floats) -> bool:
    """Classes repeat; many of them must repeat often, and be numbered without gaps."""
    distinct = np.unique(numbers)
    if len(distinct) <= _FEW_CLASSES:
        return len(distinct) <= max(len(numbers) / 2, 2)
    gapless = distinct[-1] - distinct[0] < len(distinct) and distinct[0] in (0, 1)
    return bool(gapless and len(distinct) * _SAMPLES_PER_CLASS <= len(numbers))


def split(samples: int, holdout: float, seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to learn from and those held out, shuffled, as files are often sorted by label."""
    held = int(samples * within("holdout", holdout, 0, 0.9) + 1e-9)
    order = np.random.default_rng([seed, 0]).permutation(samples) if held else np.arange(samples)
    return order[held:], order[:held]
