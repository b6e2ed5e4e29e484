"""What flows along an ONNX graph's edges while it is traced for a single sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.signal import Signal
from hwneuron.limits import MAX_LAYER_SIDE, check_limit

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Verdict:
    """A classifier's tail: what it derives from `scores` adds nothing to them but `classes`.

    `kind` is "pair" for [1 - p, p], "index" for an ArgMax, "label", "map" or "flags".
    """

    kind: str
    scores: Signal
    classes: tuple[Any, ...] | None = None


Value = Array | Signal | Verdict


@dataclass(frozen=True)
class Context:
    """`batch` is the declared batch size, or None if it is symbolic."""

    name: str
    opset: int
    batch: int | None

    def check_inference(self, is_test: int, training: Any) -> None:
        """`is_test` is how opsets before 7 say it."""
        if training or (self.opset < 7 and not is_test):
            raise HwNeuronError("it is in training mode; export the model in evaluation mode")


def check_growth(size: int, *operands: Array) -> None:
    """Constants are computed only for shapes and scales, so a vast result is never sound."""
    largest = max(operand.size for operand in operands)
    check_limit("the size of the constant that it makes", size, largest + MAX_LAYER_SIDE)


def constant(value: Value | None, what: str) -> Array:
    if not isinstance(value, np.ndarray):
        raise HwNeuronError(f"its {what} must be constant, and not computed from the input")
    return value


def signal(value: Value | None) -> Signal:
    if not isinstance(value, Signal):
        source = "a predicted class" if isinstance(value, Verdict) else "a constant"
        raise HwNeuronError(f"it is applied to {source}, and not to the network's signal")
    return value
