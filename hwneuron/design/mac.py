"""The description of one dense layer's multiply-accumulate datapath."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.fixed.arrays import as_codes
from hwneuron.fixed.format import Format
from hwneuron.limits import check_layer_shape


@dataclass(frozen=True, eq=False)
class MacSpec:
    """For each neuron: `acc = cast(bias)`, then `acc = cast(acc + sum of products)` for each group
    of `lanes` inputs, then `y = cast(acc)`. With no `product` format, products are exact; with no
    `accumulator` format, sums are too. `weights` [inputs, neurons] and `biases` are codes.
    """

    weights: NDArray[Any]
    biases: NDArray[Any]
    input: Format
    weight: Format
    bias: Format
    output: Format
    product: Format | None = None
    accumulator: Format | None = None
    lanes: int = 1

    def __post_init__(self) -> None:
        fields = vars(self)
        for signal in ("input", "weight", "bias", "output", "product", "accumulator"):
            if fields[signal] is not None or signal not in ("product", "accumulator"):
                fields[signal] = Format.parse(fields[signal])
        fields["lanes"] = whole_number("lanes", self.lanes, 1)
        check_layer_shape(as_codes(self.weights, "weight code").shape)
        for name, fmt, what in (
            ("weights", self.weight, "weight code"),
            ("biases", self.bias, "bias code"),
        ):
            fields[name] = np.array(fmt.codes(fields[name], what), order="C")
            fields[name].flags.writeable = False
        if self.biases.shape != (self.n_out,):
            raise HwNeuronError(
                f"weights shaped {list(self.weights.shape)} are {self.n_out} neurons, "
                f"but the biases are shaped {list(self.biases.shape)}"
            )

    def replace(self, **changes: Any) -> MacSpec:
        return replace(self, **changes)

    @property
    def n_in(self) -> int:
        return int(self.weights.shape[0])

    @property
    def n_out(self) -> int:
        return int(self.weights.shape[1])

    @property
    def weight_bits(self) -> int:
        """The memory that weights and biases take."""
        return self.weights.size * self.weight.width + self.n_out * self.bias.width
