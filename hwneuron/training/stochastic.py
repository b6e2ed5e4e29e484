"""The stochastic neuron: it fires when a uniform draw is below logistic(sum / temperature)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import whole_number
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.training.arithmetic import Arithmetic

MOST_DRAWS = 1 << 20

# Taps that give the longest period, 2**width - 1, for widths from 2. Bit 1 is the lowest.
_TAPS = (
    *((2, 1), (3, 2), (4, 3), (5, 3), (6, 5), (7, 6), (8, 6, 5, 4), (9, 5), (10, 7), (11, 9)),
    *((12, 6, 4, 1), (13, 4, 3, 1), (14, 5, 3, 1), (15, 14), (16, 15, 13, 4), (17, 14), (18, 11)),
    *((19, 6, 2, 1), (20, 17), (21, 19), (22, 21), (23, 18), (24, 23, 22, 17), (25, 22)),
    *((26, 6, 2, 1), (27, 5, 2, 1), (28, 25), (29, 27), (30, 6, 4, 1), (31, 28), (32, 22, 2, 1)),
)


class Firing(NamedTuple):
    """For each sum: the chance that the neuron computes, its spikes, and the share that fired."""

    probability: Floats
    spikes: NDArray[np.bool_]
    rate: Floats


def lfsr(width: int, count: int, state: int = 1, stride: int = 1) -> NDArray[np.int64]:
    """The states of a Fibonacci LFSR after `stride`, 2 * `stride`, ... shifts to the left."""
    width = whole_number("an LFSR's width", width, 2, len(_TAPS) + 1)
    count, stride = (
        whole_number("count", count, 1, MOST_DRAWS),
        whole_number("stride", stride, 1, 64),
    )
    mask, taps = (1 << width) - 1, sum(1 << (tap - 1) for tap in _TAPS[width - 2])
    state, states = whole_number("an LFSR's state", state, 1, mask), []
    for _ in range(count):
        for _ in range(stride):
            state = (state << 1 | (state & taps).bit_count() & 1) & mask
        states.append(state)
    return np.array(states, np.int64)


def lfsr_draws(width: int, count: int, seed: int) -> Floats:
    """Draws in 0..1 that share no bits. The stride has no factor in common with the period."""
    period = (1 << whole_number("lfsr_bits", width, 2, len(_TAPS) + 1)) - 1
    stride = next(shifts for shifts in range(width, 2 * width) if np.gcd(shifts, period) == 1)
    return lfsr(width, count, seed % period + 1, stride) / (period + 1)


def fire(a: Arithmetic, sums: Floats, temperature: float, draws: Floats) -> Firing:
    """Each sum drives its own copy of the neuron, and all the copies see the same draws."""
    function = Activation("logistic", alpha=1 / temperature)
    chance: Any = a.compile(lambda u: a.activate(function, u), "sum")(a.encode(sums[None], "sum"))
    spikes = draws < chance.T
    return Firing(chance[0], spikes, spikes.mean(axis=1))
