"""The error-correcting rules, written once for either arithmetic.

Backpropagation on one layer is the generalised delta rule (Adaline, Madaline); on one linear layer
it is LMS; and with the derivative left out it is the perceptron rule.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network
from hwneuron.training.arithmetic import Arithmetic, Signal
from hwneuron.training.losses import softmax

_SCORED_ROWS = 256


@dataclass(frozen=True)
class Rule:
    """Each step moves the weights by `rate` times the batch's mean gradient."""

    rate: float
    loss: str = "squared"
    steepness: bool = False  # whether each nonlinear neuron also learns a gain on its sum
    derivative: bool = True


class _Layer(NamedTuple):
    name: str
    activation: Activation
    weights: Signal
    biases: Signal
    steepness: Signal | None


class _Pass(NamedTuple):
    inputs: Signal
    weights: Signal
    sums: Signal


class Learner:
    """A network that learns. `step(inputs, targets)` takes one batch of encoded rows."""

    def __init__(self, arithmetic: Arithmetic, start: Network, rule: Rule) -> None:
        self.arithmetic, self.start, self.rule = arithmetic, start, rule
        self._layers = [self._layer(f"layer {n}", dense) for n, dense in enumerate(start.layers, 1)]
        self.target_role = "sum" if start.layers[-1].activation.is_identity else "activation"
        self.step = arithmetic.compile(self._step, "input", self.target_role)
        inference = arithmetic.for_inference()
        self._scores = inference.compile(lambda x: self._forward(inference, x)[1], "input")
        self._inference = inference

    def _layer(self, name: str, dense: Dense) -> _Layer:
        variable, steepness = self.arithmetic.variable, None
        if self.rule.steepness and not dense.activation.is_identity:
            steepness = variable(np.ones((1, dense.n_out)), f"{name} steepness")
        weights = variable(dense.weights, f"{name} weight")
        return _Layer(
            name, dense.activation, weights, variable(dense.biases[None], f"{name} bias"), steepness
        )

    @staticmethod
    def _steepened(a: Arithmetic, layer: _Layer, part: str) -> Signal:
        """Steepness is folded into the weights, so that the saved design needs no multiplier."""
        held = layer.weights if part == "weight" else layer.biases
        if layer.steepness is None:
            return held
        return a.cast(held * layer.steepness, "weight", f"{layer.name} steepened {part}")

    def _forward(self, a: Arithmetic, signal: Signal) -> tuple[list[_Pass], Signal]:
        passes = []
        for layer in self._layers:
            weights, biases = self._steepened(a, layer, "weight"), self._steepened(a, layer, "bias")
            sums = a.cast(signal @ weights + biases, "sum", f"{layer.name} sum")
            passes.append(_Pass(signal, weights, sums))
            signal = sums if layer.activation.is_identity else a.activate(layer.activation, sums)
        return passes, signal

    def _step(self, x: Signal, targets: Signal) -> None:
        a, rule = self.arithmetic, self.rule
        passes, outputs = self._forward(a, x)
        if rule.loss == "cross_entropy":
            outputs = a.in_float(softmax, outputs)
        error, rate = targets - outputs, rule.rate / len(x)
        for layer, (inputs, weights, sums) in zip(self._layers[::-1], passes[::-1], strict=True):
            name = layer.name
            if rule.derivative and not layer.activation.is_identity:
                error = error * a.slope(layer.activation, sums)
            delta = a.cast(error, "gradient", f"{name} gradient")
            if inputs is not x:
                error = delta @ weights.T
            if layer.steepness is not None:
                plain = a.cast(inputs @ layer.weights + layer.biases, "sum", f"{name} plain sum")
                pull = a.cast(delta * plain, "gradient", f"{name} steepness gradient")
                delta = a.cast(delta * layer.steepness, "gradient", f"{name} steepened gradient")
                a.learn(layer.steepness, a.column_sums(pull) * rate, f"{name} steepness")
            a.learn(layer.weights, (inputs.T @ delta) * rate, f"{name} weight")
            a.learn(layer.biases, a.column_sums(delta) * rate, f"{name} bias")

    def scores(self, inputs: NDArray[Any]) -> Floats:
        """The outputs for encoded rows, before any softmax, as the saved design gives them."""
        starts = range(0, len(inputs), _SCORED_ROWS)
        return np.concatenate([self._scores(inputs[at : at + _SCORED_ROWS]) for at in starts])

    def variables(self) -> dict[str, Signal]:
        return {
            f"{layer.name} {part}": variable
            for layer in self._layers
            for part, variable in zip(("weight", "bias", "steepness"), layer[2:], strict=True)
            if variable is not None
        }

    def values(self) -> dict[str, Floats]:
        return {name: self.arithmetic.read(held) for name, held in self.variables().items()}

    def load(self, values: dict[str, Floats]) -> None:
        for name, variable in self.variables().items():
            self.arithmetic.write(variable, values[name], name)

    def network(self) -> Network:
        """The weights as they stand, with any steepness folded in."""
        a = self._inference

        def folded(layer: _Layer, part: str) -> Floats:
            return np.array(a.compile(lambda _: self._steepened(a, layer, part), "input")(nothing))

        nothing = a.encode(np.zeros((1, 1)), "input")
        layers = (
            Dense(folded(layer, "weight"), folded(layer, "bias")[0], layer.activation, dense.name)
            for layer, dense in zip(self._layers, self.start.layers, strict=True)
        )
        return replace(self.start, layers=tuple(layers))
