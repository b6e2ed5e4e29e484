"""Counter-based random bits for stochastic rounding: SplitMix64, indexed by position."""

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Integer

# Stochastic rounding is floor(value + noise / 2**NOISE_BITS), in output steps. With 23 bits, the
# dropped part of a float32 and a sticky bit fit its 24-bit significand.
NOISE_BITS = 23

_WORD = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _mix(state: Integer) -> Integer:
    state = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & _WORD
    state = ((state ^ (state >> 27)) * 0x94D049BB133111EB) & _WORD
    return state ^ (state >> 31)


def derive_seed(seed: int, stream: int) -> int:
    """A seed for one of several independent streams."""
    return int(_mix((_mix(seed & _WORD) + (stream + 1) * _GOLDEN) & _WORD))


def noise_at(key: Integer, position: Integer) -> Integer:
    """The noise for an unsigned 64-bit `position`, under a key from `derive_seed`."""
    return _mix((position * _GOLDEN + key) & _WORD) >> (64 - NOISE_BITS)


def noise_array(key: int, shape: tuple[int, ...], first: int = 0) -> NDArray[np.object_]:
    """Noise for consecutive positions, as Python ints."""
    positions = np.arange(first, first + int(np.prod(shape)), dtype=np.uint64)
    return noise_at(key, positions).astype(object).reshape(shape)
