"""Checks on the numbers that users give a learning rule."""

import math
from numbers import Real
from typing import Any

from hwneuron.errors import HwNeuronError


def within(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float in low..high."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise HwNeuronError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise HwNeuronError(f"{name} must be a finite number above zero, not {value!r}")
    return within(name, value, 1e-12, 1e12)
