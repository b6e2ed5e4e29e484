"""Fits polynomials with quantised coefficients to many segments at once.

Rounding a real minimax fit spoils it. So the higher coefficients are drawn from the representable
values around that fit, and each draw gets the constant term that centres its actual error.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.design.units.curve import Codes
from hwneuron.design.units.frame import Band, Frame
from hwneuron.reference.functions import Floats

_SAMPLES = 33
_NODES = np.linspace(0, 1, _SAMPLES)
_SLOPE_DRAWS = np.array([0, -1, 1, -2, 2, -3, 3.0])
_BEND_DRAWS = np.array([0, -1, 1.0])
_TERM_BITS = 48  # the longest shift in a multiplier-free slope


class Precision(NamedTuple):
    """Each coefficient's fraction bits, in output steps, the constant term first.

    With `terms`, a slope is the sum of that many signed powers of two.
    """

    fracs: tuple[int, ...]
    terms: int = 0

    @property
    def degree(self) -> int:
        return len(self.fracs) - 1


class Draws(NamedTuple):
    """Arrays of [segment, draw]. A constant term in low..high, without high, meets the band."""

    slope: Floats
    bend: Floats
    low: Floats
    high: Floats
    rise: Floats  # over the whole segment


class Choice(NamedTuple):
    """For each segment: its coefficients, whether they meet the band, and its last output."""

    coefficients: Floats
    fits: NDArray[np.bool_]
    end: Floats


@cache
def _projection(degree: int) -> Floats:
    """From samples to coefficients on 0..1: a Chebyshev series, which is close to minimax."""
    edges = np.concatenate([[0], (_NODES[1:] + _NODES[:-1]) / 2, [1]])
    weights = np.sqrt(np.diff(np.arcsin(2 * edges - 1)))
    powers = np.vander(_NODES, degree + 1, increasing=True)
    return (np.linalg.pinv(powers * weights[:, None]) * weights).T


@cache
def _sums_of_powers(terms: int) -> Floats:
    powers = np.concatenate([2.0 ** np.arange(_TERM_BITS), -(2.0 ** np.arange(_TERM_BITS))])
    return np.unique(powers if terms == 1 else np.add.outer(powers, powers))


def _sampled(frame: Frame, starts: Codes, lengths: Codes, trim: float) -> tuple[Floats, Band]:
    """Offsets into each segment, evenly spaced and then at any landmarks, and the band there."""
    last = lengths[:, None] - 1
    offsets = np.rint(_NODES * last).astype(np.int64)
    marks = frame.landmarks
    first_mark = np.searchsorted(marks, starts)
    if most := (np.searchsorted(marks, starts + lengths) - first_mark).max():
        inside = marks[np.minimum(first_mark[:, None] + np.arange(most), len(marks) - 1)]
        offsets = np.hstack([offsets, (inside - starts[:, None]).clip(0, last)])
    return offsets.astype(float), frame.band(starts[:, None] + offsets, last < _SAMPLES, trim)


def _around(best: Floats, reach: Floats, frac: int, draws: Floats) -> Floats:
    """Multiples of 2**-frac around `best`, about `reach` apart or else adjacent."""
    scale = 2.0**frac
    stride = np.maximum(np.rint(reach * scale), 1)
    return (np.rint(best * scale)[..., None] + stride[..., None] * draws) / scale


def draw(frame: Frame, starts: Codes, lengths: Codes, precision: Precision) -> Draws:
    quadratic = precision.degree == 2
    t, band = _sampled(frame, starts, lengths, frame.trim if quadratic else 0)
    last = lengths[:, None] - 1.0
    width = np.maximum(last, 1)
    centre = band.centre[:, :_SAMPLES] - band.centre[:, :1]
    chord = centre[:, -1:] / width
    real = (centre - chord * t[:, :_SAMPLES]) @ _projection(precision.degree)
    slope, bend = chord + real[:, 1:2] / width, np.zeros_like(last)
    reach = max(frame.room, 1 / 8) / 2 / width
    if frame.direction:  # where the function is nearly flat, wider draws would only turn back
        reach = np.minimum(reach, abs(chord) / 3)
    if quadratic:
        best = real[:, 2:] / width**2
        bend = _around(best[:, 0], 2 * (reach / width)[:, 0], precision.fracs[2], _BEND_DRAWS)
        slope = slope + (best - bend) * last
    if precision.terms:
        sums, scale = _sums_of_powers(precision.terms), 2.0 ** precision.fracs[1]
        nearby = np.searchsorted(sums, slope * scale) + np.arange(-3, 3)
        slope = sums[nearby.clip(0, len(sums) - 1)] / scale
    else:
        slope = _around(slope, reach, precision.fracs[1], _SLOPE_DRAWS).reshape(len(t), -1)
    bend = np.repeat(bend, slope.shape[1] // bend.shape[1], axis=1)

    along = t.T[:, :, None]  # samples first, where NumPy reduces fastest
    curve = (slope + bend * along) * along if quadratic else slope * along
    low = (band.low.T[:, :, None] - curve).max(0)
    high = (band.high.T[:, :, None] - curve).min(0)
    if frame.direction:
        end_slopes = slope, slope + bend * (2 * width - 1)
        backward = np.minimum(*(frame.direction * end for end in end_slopes)) < 0
        low[backward] = np.inf
    rise = (slope + bend * last) * last
    if frame.through and frame.direction:  # the last segment must not pass the tail
        stops = (starts + lengths)[:, None]
        tail = np.floor(frame.curve.itself(np.ldexp(stops, frame.drop)) + 0.5) - frame.base
        high = np.where(stops > frame.last, np.minimum(high, tail + 1 - rise), high)
    return Draws(slope, bend, low, high, rise)


def choose(frame: Frame, draws: Draws, precision: Precision, before: Floats) -> Choice:
    """The draw that stays farthest inside the band, and does not turn back from `before`."""
    scale, doubt = 2.0 ** precision.fracs[0], frame.tolerance * 2.0**-14
    low, high = draws.low, draws.high
    if frame.direction > 0:
        low = np.maximum(low, before[:, None])
    elif frame.direction < 0:
        high = np.minimum(high, before[:, None] + 1)
    least, most = np.ceil(low * scale), np.ceil((high - doubt) * scale) - 1
    centred = np.rint((draws.low + draws.high) * (scale / 2))
    constant = np.minimum(np.maximum(centred, least), most) / scale
    slack = np.minimum(constant - draws.low, draws.high - constant)
    slack[least > most] = -np.inf
    best = np.arange(len(low)), slack.argmax(1)
    coefficients = np.array([constant[best], draws.slope[best], draws.bend[best]]).T
    end = np.floor(constant[best] + draws.rise[best] + frame.direction * doubt)
    end = end.clip(*(float(code - frame.base) for code in frame.codes))
    return Choice(coefficients[:, : precision.degree + 1], slack[best] > -np.inf, end)
