"""The few operations that operators do not give, for Python ints and NumPy arrays.

Vector registers and circuit wires register their own forms, so a rule built from operators and
these functions runs on all four.
"""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

# A Python int, an integer or object array, a kernel's vector or a circuit's wire.
Integer = Any


class Span(NamedTuple):
    """The integers from `low` to `high`, both included."""

    low: int
    high: int

    @property
    def bits(self) -> int:
        """The width of the narrowest two's-complement word that holds them all."""
        return max(self.high, ~self.low, 0).bit_length() + 1

    @property
    def width(self) -> int:
        """As `bits`, without a sign bit where none is negative."""
        return self.bits if self.low < 0 else max(self.bits - 1, 1)

    @property
    def magnitude(self) -> int:
        return max(self.high, -self.low)

    def holds(self, other: "Span") -> bool:
        return self.low <= other.low and other.high <= self.high

    def times(self, other: "Span") -> "Span":
        corners = [a * b for a in self for b in other]
        return Span(min(corners), max(corners))


@singledispatch
def clamp(value: Integer, low: Integer, high: Integer) -> Integer:
    return min(max(value, low), high)


@singledispatch
def if_negative(value: Integer, amount: Integer) -> Integer:
    """`amount` where `value` is negative, else 0."""
    return amount if value < 0 else 0


@clamp.register(np.ndarray)
def _clamp_array(value: Integer, low: Integer, high: Integer) -> Integer:
    return value.clip(low, high)


@if_negative.register(np.ndarray)
def _if_negative_array(value: Integer, amount: Integer) -> Integer:
    return (value < 0).astype(value.dtype) * amount
