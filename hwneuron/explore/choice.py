"""Picks a search's design, allowing for the luck of having tried so many."""

from collections.abc import Iterable, Sequence

import numpy as np

from hwneuron.explore.trials import Trial

MOST_RISK = 0.25
_ALIKE = 1.06  # in RMS error: half a decibel
_NEGLIGIBLE_ERROR, _NEGLIGIBLE_RISK = 1.03, 0.03


def front_of(trials: Iterable[Trial]) -> list[Trial]:
    """The trials that no other beats in both cost and error, the cheapest first."""
    front: list[Trial] = []
    for trial in sorted(trials, key=lambda t: (t.cost, t.outcome.distortion, t.size)):
        if not front or trial.outcome.distortion < front[-1].outcome.distortion:
            front.append(trial)
    return front


def with_pooled_risks(trials: Sequence[Trial]) -> list[Trial]:
    """No design counts as safer than the median of those with about its error.

    The error is measured far more precisely than the risk, so this cancels a lucky score.
    """
    errors, risks, epochs = np.array(
        [(t.outcome.distortion, t.outcome.risk, t.candidate.epochs) for t in trials]
    ).T

    def pooled(trial: Trial) -> Trial:
        own = trial.outcome
        alike = (errors <= own.distortion * _ALIKE) & (own.distortion <= errors * _ALIKE)
        typical = float(np.median(risks[alike & (epochs == trial.candidate.epochs)]))
        return trial._replace(outcome=own._replace(risk=max(own.risk, typical)))

    return [pooled(trial) for trial in trials]


def is_safe(trial: Trial) -> bool:
    return trial.within_budget and trial.outcome.risk <= MOST_RISK


def best_of(trials: Sequence[Trial]) -> Trial:
    """The cheapest safe trial, with 1% of risk priced as 1% of cost. Else the most exact."""
    pooled = with_pooled_risks(trials)
    safe = [trial for trial in pooled if is_safe(trial)]
    if good := [trial for trial in safe if not trial.misfits] or safe:
        return min(
            good, key=lambda t: (t.cost + abs(t.cost) * t.outcome.risk, t.outcome.distortion)
        )
    return min(pooled, key=lambda t: (bool(t.misfits), t.outcome.distortion, t.cost))


def leanest(best: Trial, trials: Sequence[Trial]) -> Trial:
    """The narrowest datapath among the trials that are practically as good as `best`."""
    equals = [
        trial
        for trial in with_pooled_risks(trials)
        if is_safe(trial)
        and trial.cost <= best.cost
        and len(trial.misfits) <= len(best.misfits)
        and trial.outcome.distortion <= best.outcome.distortion * _NEGLIGIBLE_ERROR
        and trial.outcome.risk <= best.outcome.risk + _NEGLIGIBLE_RISK
    ]
    return min([best, *equals], key=lambda trial: (trial.cost, trial.size))
