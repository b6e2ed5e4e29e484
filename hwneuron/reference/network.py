"""Float64 neurons and dense networks: what a fixed-point design is measured against."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.arrays import as_numbers, check_rows, refuse_first
from hwneuron.fixed.slabs import in_slabs
from hwneuron.limits import MAX_LAYERS, MAX_WEIGHTS, check_layer_shape, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats

HEADS = ("softmax", "log_softmax")


def finite_floats(values: ArrayLike, name: str) -> Floats:
    """A read-only float64 copy."""
    array = np.array(as_numbers(values, name), np.float64, order="C")
    refuse_first(array, ~np.isfinite(array), name, "is not finite")
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, init=False)
class Dense:
    """A layer of formal neurons: `activation(x @ weights + biases)`, weights [inputs, neurons]."""

    weights: Floats
    biases: Floats
    activation: Activation
    name: str

    def __init__(
        self,
        weights: ArrayLike,
        biases: ArrayLike | None = None,
        activation: Activation | str = "linear",
        name: str = "",
    ) -> None:
        check_layer_shape(as_numbers(weights, "weight").shape)
        matrix = finite_floats(weights, "weight")
        vector = finite_floats(np.zeros(matrix.shape[1]) if biases is None else biases, "bias")
        if vector.shape != matrix.shape[1:]:
            raise HwNeuronError(
                f"weights shaped {list(matrix.shape)} are {matrix.shape[1]} neurons, "
                f"but the biases are shaped {list(vector.shape)}"
            )
        vars(self).update(
            weights=matrix, biases=vector, activation=Activation.parse(activation), name=name
        )

    @property
    def n_in(self) -> int:
        return int(self.weights.shape[0])

    @property
    def n_out(self) -> int:
        return int(self.weights.shape[1])

    def sums(self, x: ArrayLike) -> Floats:
        inputs = np.asarray(as_numbers(x), np.float64)
        check_rows(inputs, self.n_in, "the layer")
        return inputs @ self.weights + self.biases

    def __call__(self, x: ArrayLike) -> Floats:
        return self.activation(self.sums(x))


class Neuron:
    """One formal neuron: u = x . weights + bias, y = activation(u)."""

    def __init__(
        self, weights: ArrayLike, bias: float = 0, activation: Activation | str = "logistic"
    ) -> None:
        self.layer = Dense(as_numbers(weights, "weight")[..., None], [bias], activation)

    def sum(self, x: ArrayLike) -> Floats:
        return self.layer.sums(x)[..., 0][()]

    def __call__(self, x: ArrayLike) -> Floats:
        return self.layer.activation(self.sum(x))


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Dense layers in a chain.

    Two steps stay outside a datapath: standardising the inputs, `(x - input_offset) * input_gain`,
    and the `head`, a final softmax or log-softmax. `classes` names the outputs' labels, and
    `regression` says that the outputs are values, which pick no class. With neither, it is unknown.
    """

    layers: tuple[Dense, ...]
    head: str | None = None
    classes: tuple[int | float | str, ...] | None = None
    input_offset: Floats | None = None
    input_gain: Floats | None = None
    regression: bool = False

    def __post_init__(self) -> None:
        vars(self)["layers"] = layers = tuple(self.layers)
        if not layers or not all(isinstance(layer, Dense) for layer in layers):
            raise HwNeuronError(
                "a network is one or more Dense layers; for arrays, use Network.from_arrays"
            )
        check_limit("the number of layers", len(layers), MAX_LAYERS)
        check_limit(
            "the number of weights", sum(layer.weights.size for layer in layers), MAX_WEIGHTS
        )
        for number, (layer, following) in enumerate(pairwise(layers), 1):
            if layer.n_out != following.n_in:
                raise HwNeuronError(
                    f"layer {number} has {layer.n_out} neurons, but layer {number + 1} takes "
                    f"{following.n_in} inputs; weights are shaped [inputs, neurons]"
                )
        if self.head is not None:
            one_of("head", self.head, HEADS)
        if self.classes is not None:
            if self.regression:
                raise HwNeuronError("a regression has no classes; give one or the other")
            vars(self)["classes"] = classes = tuple(np.asarray(self.classes).tolist())
            if len(classes) != max(self.n_out, 2):
                raise HwNeuronError(f"{len(classes)} class labels do not suit {self.n_out} outputs")
        if self.input_offset is not None or self.input_gain is not None:
            for name, neutral in (("input_offset", 0.0), ("input_gain", 1.0)):
                values = finite_floats(
                    neutral if vars(self)[name] is None else vars(self)[name], name
                )
                if values.shape not in ((), (1,), (self.n_in,)):
                    raise HwNeuronError(
                        f"{name} is shaped {list(values.shape)}, for {self.n_in} inputs"
                    )
                vars(self)[name] = np.broadcast_to(values, self.n_in)

    @staticmethod
    def from_arrays(
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike | None] | None = None,
        activations: Sequence[Activation | str] | Activation | str = "logistic",
        classes: Sequence[int | float | str] | None = None,
    ) -> Network:
        """Weights are [inputs, neurons]. The last activation may be "softmax" or "log_softmax".

        A single activation is that of every hidden layer, and the last layer is then linear.
        """
        if isinstance(activations, str | Activation):
            activations = [*[activations] * (len(weights) - 1), "linear"]
        biases = [None] * len(weights) if biases is None else biases
        if not len(weights) == len(biases) == len(activations):
            raise HwNeuronError(
                f"each layer needs weights, biases and an activation, but there are "
                f"{len(weights)}, {len(biases)} and {len(activations)}"
            )
        head = str(activations[-1]) if activations and activations[-1] in HEADS else None
        functions = [*activations[:-1], "linear"] if head else activations
        layers = tuple(Dense(*parts) for parts in zip(weights, biases, functions, strict=True))
        return Network(layers, head, None if classes is None else tuple(classes))

    @cached_property
    def n_in(self) -> int:
        return self.layers[0].n_in

    @property
    def n_out(self) -> int:
        return self.layers[-1].n_out

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_in, *(layer.n_out for layer in self.layers))

    def __repr__(self) -> str:
        steps = [*(str(layer.activation) for layer in self.layers), *filter(None, [self.head])]
        return f"<Network {'-'.join(map(str, self.shape))}: {', '.join(steps)}>"

    def rows(self, x: ArrayLike) -> NDArray[Any]:
        """Samples as [samples, n_in], or one as [n_in]. Images are flattened."""
        array = as_numbers(x)
        if array.ndim > 2 and prod(array.shape[1:]) == self.n_in:
            array = array.reshape(len(array), self.n_in)
        elif array.ndim == 1 and self.n_in == 1 and len(array) != 1:
            array = array[:, None]
        check_rows(array, self.n_in, "the network")
        return array

    def standardize(self, rows: NDArray[Any]) -> NDArray[Any]:
        """What the first layer receives."""
        return rows if self.input_offset is None else (rows - self.input_offset) * self.input_gain

    def scores(self, x: ArrayLike) -> Floats:
        """The last layer's outputs, before the head."""
        rows = self.rows(x)

        def forward(slab: NDArray[Any], _: int) -> Floats:
            values = self.standardize(slab)
            if (values != values).any():
                refuse_first(rows, rows != rows, "value", "is not a number")
            for layer in self.layers:
                values = layer(values)
            return values

        return in_slabs(forward, rows, max(self.shape))

    def apply_head(self, scores: Floats) -> Floats:
        if self.head is None:
            return scores
        shifted = scores - scores.max(axis=-1, keepdims=True)
        powers = np.exp(shifted)
        total = powers.sum(axis=-1, keepdims=True)
        return powers / total if self.head == "softmax" else shifted - np.log(total)

    def __call__(self, x: ArrayLike) -> Floats:
        return self.apply_head(self.scores(x))

    @property
    def threshold(self) -> float:
        """Where a single output parts two classes: what its activation gives for a zero sum."""
        activation = self.layers[-1].activation
        return float(activation(-1e-300) + activation(1e-300)) / 2  # the middle of a step

    def decide(self, scores: Floats) -> NDArray[np.intp]:
        """Each sample's class, as an index into `classes`."""
        if self.n_out > 1:
            return scores.argmax(axis=-1)
        return (scores[..., 0] > self.threshold).astype(np.intp)
