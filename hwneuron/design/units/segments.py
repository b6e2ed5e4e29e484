"""Cuts a frame into segments that each meet its band."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hwneuron.design.units.curve import Codes
from hwneuron.design.units.fit import Draws, Precision, choose, draw
from hwneuron.design.units.frame import Frame
from hwneuron.reference.functions import Floats

_BATCH = 512  # segments drawn at once
_MOST_PASSES = 12
_GUESSES = np.array([0.6, 0.8, 0.9, 1, 1.1, 1.2, 1.35, 1.6, 2])
_PROBES = np.arange(1, 9) / 9
_CLOSE_ENOUGH = 40  # a length is found to within this fraction of itself


class Segments(NamedTuple):
    """`edges` are each segment's first position, and then the position after the last."""

    frame: Frame
    edges: Codes
    precision: Precision
    coefficients: Floats


def _unconstrained(frame: Frame, count: int) -> Floats:
    return np.full(count, -np.inf if frame.direction > 0 else np.inf)


def fit_edges(frame: Frame, edges: Codes, precision: Precision) -> Segments | None:
    """Fit the given segments, if they all can be."""
    starts, lengths = edges[:-1], np.diff(edges)
    batches = []
    for first in range(0, len(starts), _BATCH):
        batch = slice(first, first + _BATCH)
        batches.append(draw(frame, starts[batch], lengths[batch], precision))
        if not (batches[-1].low < batches[-1].high).any(1).all():
            return None
    draws = Draws(*map(np.concatenate, zip(*batches, strict=True)))
    before = _unconstrained(frame, len(starts))
    # Each pass holds every segment to where its neighbour ended in the passes so far.
    for _ in range(_MOST_PASSES):
        choice = choose(frame, draws, precision, before)
        if not choice.fits.all():
            return None
        steps = np.floor(choice.coefficients[1:, 0]) - choice.end[:-1]
        if (frame.direction * steps >= 0).all():
            return Segments(frame, edges, precision, choice.coefficients)
        tighter = np.maximum if frame.direction > 0 else np.minimum
        before[1:] = tighter(before[1:], choice.end[:-1])
    return None


def uniform_edges(frame: Frame, grid: int) -> Codes:
    start, stop = frame.aligned(grid)
    return np.array(range(start, stop + 1, 1 << grid), np.int64)


def fit_free(frame: Frame, grid: int, precision: Precision, most: int) -> Segments | None:
    """At most `most` segments on multiples of 2**grid, each as long as it can be."""
    start, stop = frame.aligned(grid)
    edges, rows = [start], list[Floats]()
    before, length = _unconstrained(frame, 1), 0
    while edges[-1] < stop:
        found = _longest(frame, edges[-1], stop, grid, precision, before, length)
        if found is None or len(rows) == most:
            return None
        length, row, before = found
        edges.append(edges[-1] + (length << grid))
        rows.append(row)
    return Segments(frame, np.array(edges), precision, np.array(rows))


def _longest(
    frame: Frame, start: int, stop: int, grid: int, precision: Precision, before: Floats, guess: int
) -> tuple[int, Floats, Floats] | None:
    """The segment's length in steps of the grid, its coefficients and its last output."""
    left = (stop - start) >> grid
    good, bad, found = 0, left + 1, None
    probes = np.append(guess * _GUESSES, left) if guess else left ** np.append(_PROBES, 1)
    while bad - good > max(1, good // _CLOSE_ENOUGH):
        lengths = np.unique(np.rint(probes).clip(good + 1, bad - 1).astype(np.int64))
        draws = draw(frame, np.full(len(lengths), start), lengths << grid, precision)
        choice = choose(frame, draws, precision, before)
        if choice.fits.any():
            at = np.flatnonzero(choice.fits)[-1]
            good = int(lengths[at])
            found = good, choice.coefficients[at], choice.end[at : at + 1]
        bad = int(lengths[lengths > good].min(initial=bad))
        probes = (good + 0.5) * (bad / (good + 0.5)) ** _PROBES
    return found
