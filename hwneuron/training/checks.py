"""Checks on the numbers that users give a learning rule."""

import math
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from hwneuron.errors import HwNeuronError
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import finite_floats


def within(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float in low..high."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise HwNeuronError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise HwNeuronError(f"{name} must be a finite number above zero, not {value!r}")
    return within(name, value, 1e-12, 1e12)


def paired(x: ArrayLike | None, targets: ArrayLike | None) -> tuple[Floats, Floats]:
    """One neuron's inputs as [samples, inputs], and its targets as [samples, 1]."""
    if x is None or targets is None:
        raise HwNeuronError("give both x and targets, or neither")
    inputs, wanted = finite_floats(x, "input"), finite_floats(targets, "target")
    if inputs.ndim not in (1, 2) or not inputs.size or wanted.size != len(inputs):
        raise HwNeuronError(
            f"each sample needs one target, but x is shaped {list(inputs.shape)} and the "
            f"targets {list(wanted.shape)}"
        )
    return inputs.reshape(len(inputs), -1), wanted.reshape(-1, 1)
