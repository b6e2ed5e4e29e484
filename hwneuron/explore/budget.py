"""What a design may lose, and how sure we can be that it will not lose more on new data."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.explore.metrics import Truth, decibels, norm
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

DEFAULT_DROP = 0.5
_Z95 = 1.96
_FEW_CHANGES = 4  # a count of changed samples this small is half believed


class Figure(NamedTuple):
    """A measured value, its 95% interval, and the chance that it misses its budget on new rows."""

    value: float
    low: float
    high: float
    risk: float


class Outcome(NamedTuple):
    """A design on one part of the data. `drop` is in points; `distortion` is an RMS error."""

    drop: Figure
    max_error: Figure
    sqnr_db: Figure
    distortion: float
    risk: float
    float_accuracy: float | None
    fixed_accuracy: float | None


@dataclass(frozen=True)
class Budget:
    max_drop: float | None = None
    max_error: float | None = None
    min_sqnr: float | None = None

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            limit, least = getattr(self, name), -math.inf if name == "min_sqnr" else 0
            if limit is None:
                continue
            if isinstance(limit, bool) or not isinstance(limit, Real) or not math.isfinite(limit):
                raise HwNeuronError(f"{name} must be a finite number, not {limit!r}")
            if float(limit) < least:
                raise HwNeuronError(f"{name} must be at least 0, not {limit!r}")
        if self.max_drop is self.max_error is self.min_sqnr is None:
            vars(self)["max_drop"] = DEFAULT_DROP

    def holds(self, outcome: Outcome) -> bool:
        drop, error, sqnr = outcome.drop.value, outcome.max_error.value, outcome.sqnr_db.value
        return (
            (self.max_drop is None or drop <= self.max_drop + 1e-9)
            and (self.max_error is None or error <= self.max_error)
            and (self.min_sqnr is None or sqnr >= self.min_sqnr)
        )


def drop_measure(network: Network, truth: Truth) -> str:
    """What a drop is a drop in. With no labels, the float network's outputs stand in for them."""
    if truth.classes is not None:
        return "accuracy"
    if truth.targets is None and (network.head or network.classes):
        return "agreement"
    return "R²" if truth.targets is not None else "R² against float"


@dataclass(frozen=True)
class Judge:
    """Measures outputs on one part of the data, and the risk of a miss on `future` other rows.

    Rounding cannot be expected to improve a network, so a gain counts only if it was `trained`.
    """

    network: Network
    wanted: Floats
    truth: Truth
    future: int
    budget: Budget

    def __call__(self, scores: Floats, *, trained: bool = False) -> Outcome:
        errors, accuracies = scores - self.wanted, (None, None)
        if drop_measure(self.network, self.truth).startswith("R²"):
            drop = self._fit_drop(scores, trained)
        else:
            labels = self.truth.classes
            labels = self.network.decide(self.wanted) if labels is None else labels
            right = [self.network.decide(own) == labels for own in (self.wanted, scores)]
            drop = self._class_drop(scores, labels, right[0].astype(int) - right[1], trained)
            if self.truth.classes is not None:
                accuracies = right[0].mean().item(), right[1].mean().item()
        distortion = norm(errors) / math.sqrt(errors.size)
        figures = drop, self._largest(errors), self._sqnr(errors)
        return Outcome(*figures, distortion, max(figure.risk for figure in figures), *accuracies)

    def _error(self, spread: float) -> float:
        """How far a mean here and in the future rows differ, for values that spread so far."""
        return spread * math.sqrt(1 / len(self.wanted) + 1 / self.future)

    def _margins(self, scores: Floats, labels: NDArray[Any]) -> Floats:
        """How far each sample is on the right side of the decision."""
        if self.network.n_out == 1:
            return (scores[:, 0] - self.network.threshold) * (2 * labels - 1)
        own = np.arange(len(scores)), labels
        others = scores.copy()
        others[own] = -np.inf
        return scores[own] - others.max(axis=1)

    def _class_drop(
        self, scores: Floats, labels: NDArray[Any], lost: Floats, trained: bool
    ) -> Figure:
        count, changed = len(lost), np.count_nonzero(lost)
        # Agresti and Min's interval for paired proportions: half a sample is added to each cell.
        centre = lost.sum() / (count + 2)
        reach = _Z95 * math.sqrt(((changed + 1) / (count + 2) - centre**2) / (count + 2))

        # Few samples change class, so their count is noisy. Blurring the decision lets every
        # sample near it count a little.
        before, after = self._margins(self.wanted, labels), self._margins(scores, labels)
        near = np.sort(abs(before))[min(math.isqrt(count) // 4, count - 1)]
        blur = max(norm(after - before) / math.sqrt(count), near) or 1.0
        soft = (np.tanh(before / blur) - np.tanh(after / blur)) / 2
        changing = abs(soft).mean()
        changing += max(changed / count - changing, 0) * changed / (changed + _FEW_CHANGES)
        expected = soft.mean() if self.truth.classes is not None else changing
        error = math.sqrt(soft.var() / count + changing / self.future)
        limit = self.budget.max_drop
        if limit is not None:  # samples are lost whole, so the edge lies between two counts
            limit = (math.floor(limit / 100 * self.future + 1e-9) + 0.5) / self.future
        risk = _chance_above(limit, expected if trained else max(expected, 0), error)
        if limit is not None and limit * self.future < 1:
            # One lost sample is a miss, and so few are near the decision that their rate is
            # poorly known: this is the chance that any changes, at twice the rate seen.
            risk = max(risk, -math.expm1(-2 * changing * self.future))
        value, low, high = (100 * float(v) for v in (lost.mean(), centre - reach, centre + reach))
        return Figure(value, low, high, risk)

    def _fit_drop(self, scores: Floats, trained: bool) -> Figure:
        wanted, actual = self.network.apply_head(self.wanted), self.network.apply_head(scores)
        targets = wanted if self.truth.targets is None else self.truth.targets
        count = len(targets)
        scale = (norm(targets - targets.mean(axis=0)) or norm(targets) or 1.0) / math.sqrt(count)

        def points(errors: Floats) -> Floats:
            return 100 * ((errors / scale).clip(-1e50, 1e50) ** 2).sum(axis=1)

        lost = points(actual - targets) - points(wanted - targets)
        mean, spread = float(lost.mean()), float(lost.std(ddof=1))
        expected = mean if trained else max(mean, float(points(actual - wanted).mean()))
        reach = _Z95 * spread / math.sqrt(count)
        risk = _chance_above(self.budget.max_drop, expected, self._error(spread))
        return Figure(mean, mean - reach, mean + reach, risk)

    def _largest(self, errors: Floats) -> Figure:
        """Beyond the largest errors seen, the tail is taken to fall off exponentially."""
        worst = np.sort(abs(errors).max(axis=1))[-max(len(errors) // 10, 4) - 1 :]
        top, scale = float(worst[-1]), float((worst[1:] - worst[0]).mean())
        more = math.log(max(self.future / len(errors), 1))
        limit, risk = self.budget.max_error, 0.0
        if limit is not None and scale:  # two such maxima differ by a logistic variable
            risk = (1 + math.tanh(((top - limit) / scale + more) / 2)) / 2
        return Figure(top, top, top + 3 * scale, risk)

    def _sqnr(self, errors: Floats) -> Figure:
        signal, noise = norm(self.wanted), norm(errors)
        value, spread = decibels(signal, noise), 0.0
        if signal and noise:
            shares = ((self.wanted / signal) ** 2 - (errors / noise) ** 2).sum(axis=1) * len(errors)
            spread = 10 / math.log(10) * float(shares.std(ddof=1))
        reach = _Z95 * spread / math.sqrt(len(errors))
        least = self.budget.min_sqnr
        risk = 0.0 if least is None else _chance_above(-least, -value, self._error(spread))
        return Figure(value, value - reach, value + reach, risk)


def _chance_above(limit: float | None, mean: float, deviation: float) -> float:
    if limit is None:
        return 0.0
    return (
        math.erfc((limit - mean) / deviation / math.sqrt(2)) / 2
        if deviation
        else float(mean > limit)
    )
