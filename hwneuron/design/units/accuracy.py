"""How far a unit is from its function: measured at every code, or bounded if those are too many."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hwneuron.design.circuit import Circuit
from hwneuron.design.units.curve import Codes, Curve
from hwneuron.design.units.enclosure import enclose

EXHAUSTIVE_WIDTH = 24
_BATCH = 1 << 16
_FIRST_RUNS_BITS = 6  # each octave of the input starts as 2**this runs
_MOST_RUNS = 1 << 12  # that are split in one round, beside two for each table entry
_TIGHT = 1 + 2.0**-8  # a run whose bound is this close to an error already seen is not split


class Accuracy(NamedTuple):
    """Errors are absolute, in values. `worst_code` is the input at which `worst_seen` occurs.

    `max_error` is `worst_seen` where every code was run, and otherwise a bound on all codes.
    """

    max_error: float
    worst_seen: float
    worst_code: int
    mean_error: float
    monotonic: bool
    method: str


class _Tally:
    """The worst error so far, in output steps."""

    def __init__(self, circuit: Circuit, curve: Curve) -> None:
        self.circuit, self.curve = circuit, curve
        self.worst, self.worst_code = -1.0, 0

    def run(self, codes: Codes) -> tuple[Codes, np.ndarray]:
        given = self.circuit.outputs(codes)
        errors = abs(given - self.curve.ideal(codes))
        if errors.max() > self.worst:
            self.worst, self.worst_code = float(errors.max()), int(codes[errors.argmax()])
        return given, errors


def _turns(given: Codes) -> set[int]:
    """The directions in which outputs move."""
    moves = (1, given[1:] > given[:-1]), (-1, given[1:] < given[:-1])
    return {direction for direction, moved in moves if moved.any()}


def measure(circuit: Circuit, curve: Curve) -> Accuracy:
    tally, (low, high) = _Tally(circuit, curve), curve.input.span
    if curve.input.width <= EXHAUSTIVE_WIDTH:
        total, turns = 0.0, set[int]()
        for first in range(low, high, _BATCH):  # batches overlap, so that no turn is missed
            given, errors = tally.run(np.arange(first, min(first + _BATCH, high) + 1))
            total += errors[first > low :].sum()
            turns |= _turns(given)
        bound, mean = tally.worst, total / (high - low + 1)
        method = f"measured at all {high - low + 1:,} input codes"
    else:
        codes = curve.survey[0]
        given, errors = tally.run(codes)
        mean = float((errors[1:] + errors[:-1]) @ np.diff(codes).astype(float)) / 2 / (high - low)
        bound, turns = _bound(tally), _turns(given)
        method = (
            f"bounded over all 2^{curve.input.width} input codes, by enclosing the circuit in runs "
            "of codes and splitting the runs that could hold the worst error; the mean and "
            f"monotonicity are from {len(codes):,} codes"
        )
    largest, seen, mean = (float(steps) * curve.output.step for steps in (bound, tally.worst, mean))
    return Accuracy(largest, seen, tally.worst_code, mean, len(turns) < 2, method)


def _first_runs(curve: Curve) -> tuple[Codes, Codes]:
    """Starts and lengths that cover the input. Each length is a power of two, and aligned."""
    runs = [(0, 1)]
    for bit in range(curve.input.max_code.bit_length()):
        length = 1 << max(bit - _FIRST_RUNS_BITS, 0)
        runs += [(start, length) for start in range(1 << bit, 2 << bit, length)]
    if curve.input.signed:
        runs += [(-start - length, length) for start, length in runs]
    starts, lengths = np.array(runs, np.int64).T
    return starts, lengths


def _bound(tally: _Tally) -> float:
    """The worst error over all codes, by branch and bound.

    The function is taken to stray from a run's chord by at most twice what it does at the middle,
    which holds wherever it bends one way over the run.
    """
    circuit, curve = tally.circuit, tally.curve
    entries = max((len(node.table) for node in circuit.nodes if node.table is not None), default=0)
    starts, lengths = _first_runs(curve)
    settled = 0.0
    while starts.size:
        points = np.array([starts, starts + (lengths - 1) // 2, starts + (lengths - 1)])
        tally.run(points.ravel())
        output, (first, middle, last) = enclose(circuit, starts, lengths), curve.ideal(points)
        along = (points[1] - starts) / np.maximum(lengths - 1, 1)
        stray = 2 * abs(middle - first - (last - first) * along)
        bounds = (abs(output.line - [first, last]).max(0) + output.radius + stray) * (lengths > 1)
        loosest = np.argsort(-bounds)[: _MOST_RUNS + 2 * entries]
        split = loosest[bounds[loosest] > _TIGHT * tally.worst + 4 * curve.noise]
        settled = np.delete(bounds, split).max(initial=settled)
        lengths = np.tile(lengths[split] // 2, 2)
        starts = np.concatenate([starts[split], starts[split] + lengths[: len(split)]])
    is_float_noise = not tally.worst and settled <= 4 * curve.noise
    return 0 if is_float_noise else max(settled, tally.worst)
