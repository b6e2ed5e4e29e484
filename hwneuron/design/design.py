"""The description of a whole fixed-point network, with the float network it stands for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.convert import checked_seed
from hwneuron.fixed.format import Format
from hwneuron.reference.network import Network


@dataclass(frozen=True, eq=False)
class Layer:
    """A MAC, then the activation unit that its output feeds."""

    mac: MacSpec
    unit: UnitSpec

    def __post_init__(self) -> None:
        if not self.mac.output.same_codes(self.unit.input):
            raise HwNeuronError(
                f"the MAC gives {self.mac.output}, but its unit takes {self.unit.input}"
            )


@dataclass(frozen=True, eq=False, repr=False)
class DesignSpec:
    """`reference` also holds the layers' names, the classes and the steps outside the datapath.

    `scale` is what commands multiply data files by; calls take the network's own inputs.
    `target` names the hardware that the design was made for. `seed` keys stochastic rounding.
    """

    layers: tuple[Layer, ...]
    reference: Network
    scale: float = 1.0
    target: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(layers=tuple(self.layers), seed=checked_seed(self.seed))
        shapes = [layer.mac.weights.shape for layer in self.layers]
        if shapes != [layer.weights.shape for layer in self.reference.layers]:
            raise HwNeuronError(
                f"layers shaped {shapes} do not match the float reference, {self.reference}"
            )
        for number, (layer, following) in enumerate(pairwise(self.layers), 1):
            if not layer.unit.output.same_codes(following.mac.input):
                raise HwNeuronError(
                    f"layer {number} gives {layer.unit.output}, "
                    f"but layer {number + 1} takes {following.mac.input}"
                )
        if not math.isfinite(self.scale) or self.scale == 0:
            raise HwNeuronError(f"scale must be finite and not zero, and is {self.scale}")

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @property
    def input(self) -> Format:
        return self.layers[0].mac.input

    @property
    def output(self) -> Format:
        return self.layers[-1].unit.output

    @property
    def weight_bits(self) -> int:
        """The memory that all layers' weights and biases take."""
        return sum(layer.mac.weight_bits for layer in self.layers)

    def __repr__(self) -> str:
        shape = "-".join(map(str, self.reference.shape))
        return f"<Design {shape}: {self.input} to {self.output}, {self.weight_bits:,} weight bits>"
