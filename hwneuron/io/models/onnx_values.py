"""What flows along an ONNX graph's edges while it is traced for a single sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import Step
from hwneuron.limits import MAX_LAYER_SIDE, MAX_LAYERS, check_limit

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Signal:
    """The input after `steps`. `layout` has the tensor's shape, and holds each element's feature.

    Reshaping and transposing only rearrange `layout`, so NumPy does them as ONNX defines them.
    """

    steps: tuple[Step, ...]
    layout: NDArray[np.intp]

    @staticmethod
    def shaped(shape: tuple[int, ...], steps: tuple[Step, ...] = ()) -> Signal:
        check_limit("the number of features", prod(shape), MAX_LAYER_SIDE)
        return Signal(steps, np.arange(prod(shape)).reshape(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    def then(self, *steps: Step) -> Signal:
        check_limit("the number of steps", len(self.steps), 16 * MAX_LAYERS)
        return replace(self, steps=(*self.steps, *steps))

    def broadcast_with(self, constant: Array) -> Signal:
        shape = np.broadcast_shapes(self.shape, constant.shape)
        if prod(shape) != self.layout.size:
            raise HwNeuronError(
                f"it would spread a sample shaped {list(self.shape)} over {list(shape)}"
            )
        return replace(self, layout=self.layout.reshape(shape))

    def by_feature(self, constant: ArrayLike) -> NDArray[np.float64]:
        """The constant's element that meets each feature."""
        values = np.empty(self.layout.size)
        values[self.layout.ravel()] = np.broadcast_to(constant, self.shape).ravel()
        return values

    def check_spanned(self, features: int, axis: int) -> None:
        """An operator that works along `axis` must see all of a sample's features."""
        if features != self.layout.size:
            raise HwNeuronError(
                f"it works along axis {axis} of a sample shaped {list(self.shape)}, "
                f"and not across all {self.layout.size} features"
            )


@dataclass(frozen=True, eq=False)
class Verdict:
    """A classifier's tail: what it derives from `scores` adds nothing to them but `classes`.

    `kind` is "pair" for [1 - p, p], "index" for an ArgMax, "label" or "map".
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


def constant(value: Value | None, what: str) -> Array:
    if not isinstance(value, np.ndarray):
        raise HwNeuronError(f"its {what} must be constant, and not computed from the input")
    return value


def signal(value: Value | None) -> Signal:
    if not isinstance(value, Signal):
        source = "a predicted class" if isinstance(value, Verdict) else "a constant"
        raise HwNeuronError(f"it is applied to {source}, and not to the network's signal")
    return value
