"""One sample on its way through a model: the steps so far, and where each feature lies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import Step
from hwneuron.limits import MAX_LAYER_SIDE, MAX_LAYERS, check_limit


@dataclass(frozen=True, eq=False)
class Signal:
    """The input after `steps`. `layout` has the tensor's shape, and holds each element's feature.

    Reshaping and transposing only rearrange `layout`, so NumPy does them for us.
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
        check_limit("the number of steps", len(self.steps), 8 * MAX_LAYERS)
        return replace(self, steps=(*self.steps, *steps))

    def broadcast_with(self, constant: NDArray[Any]) -> Signal:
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
