"""Folds a framework's steps (products, shifts, gains, activations) into dense layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.limits import MAX_LAYERS, MAX_WEIGHTS, check_layer_shape, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.network import HEADS, Dense, Network

UNBOUNDED = float(np.finfo(np.float32).max)  # the missing end of a one-sided clip


@dataclass(frozen=True, eq=False)
class Product:
    """`x @ weights`, which starts a layer."""

    weights: NDArray[Any]
    name: str = ""


@dataclass(frozen=True, eq=False)
class Shift:
    """`x + values`: one value, or one for each feature."""

    values: ArrayLike


@dataclass(frozen=True, eq=False)
class Gain:
    """`x * values`: one value, or one for each feature."""

    values: ArrayLike


@dataclass(frozen=True)
class Head:
    name: str


Step = Product | Shift | Gain | Activation | Head


def dense(weights: ArrayLike, biases: ArrayLike | None, name: str) -> list[Step]:
    return [Product(np.asarray(weights), name), *([] if biases is None else [Shift(biases)])]


def batch_norm(mean: Any, variance: Any, epsilon: float, gamma: Any, beta: Any) -> list[Step]:
    """Batch normalisation at inference. `gamma` and `beta` may be None."""
    spread = np.asarray(variance, np.float64) + epsilon
    if not (spread > 0).all():
        raise HwNeuronError("a variance is negative, zero or not a number")
    gain = (1.0 if gamma is None else gamma) / np.sqrt(spread)
    return [Shift(np.negative(mean)), Gain(gain), Shift(0.0 if beta is None else beta)]


def named_step(name: str | Activation) -> Step:
    return Head(str(name)) if name in HEADS else Activation.parse(name)


def assemble(steps: Sequence[Step], classes: Sequence[Any] | None = None) -> Network:
    """The network that computes `steps`. A product always stays a layer of its own."""
    steps = [step for step in steps if not _does_nothing(step)]
    products = [step for step in steps if isinstance(step, Product)]
    if not products:
        raise HwNeuronError("the model has no dense layer")
    check_limit("the number of layers", len(products), MAX_LAYERS)
    check_limit("the number of weights", sum(step.weights.size for step in products), MAX_WEIGHTS)
    for step in products:
        check_layer_shape(step.weights.shape)
    last = steps[-1]
    head = last.name if isinstance(last, Head) else None
    folder = _Folder(products[0].weights.shape[0])
    with np.errstate(all="ignore"):  # Dense refuses what is not finite
        offset, gain, rest = _standardization(steps[:-1] if head else steps, folder.width)
        for following in rest:
            folder.add(following)
        layers = folder.finish()
    return Network(layers, head, None if classes is None else tuple(classes), offset, gain)


def _does_nothing(step: Step) -> bool:
    if isinstance(step, Shift | Gain):
        return bool(np.all(np.asarray(step.values) == isinstance(step, Gain)))
    return isinstance(step, Activation) and step.is_identity


def _vector(step: Shift | Gain, width: int) -> NDArray[np.float64]:
    values = np.asarray(step.values, np.float64)
    if values.size not in (1, width):
        raise HwNeuronError(f"biases or scales shaped {list(values.shape)} meet {width} features")
    return np.broadcast_to(values.ravel(), width)


def _standardization(steps: list[Step], width: int) -> tuple[Any, Any, list[Step]]:
    """The leading steps as `(x - offset) * gain`, or two Nones; and the steps that remain."""
    offset, gain, taken = np.zeros(width), np.ones(width), 0
    for step in steps:
        if isinstance(step, Gain):
            gain = gain * _vector(step, width)
        elif isinstance(step, Shift) and gain.all():
            offset = offset - _vector(step, width) / gain
        else:
            break
        taken += 1
    return (offset, gain, steps[taken:]) if taken else (None, None, steps)


class _Folder:
    """Builds layers. Its open layer has no activation yet, and is diagonal until a product."""

    def __init__(self, width: int) -> None:
        self.layers: list[Dense] = []
        self.width = width
        self._open()

    def _open(self) -> None:
        self.product: Product | None = None
        self.gain, self.shift = np.ones(self.width), np.zeros(self.width)

    @property
    def _is_empty(self) -> bool:
        return self.product is None and bool((self.gain == 1).all() and not self.shift.any())

    def add(self, step: Step) -> None:
        match step:
            case Shift():
                self.shift = self.shift + _vector(step, self.width)
            case Gain():
                values = _vector(step, self.width)
                self.gain, self.shift = self.gain * values, self.shift * values
            case Product():
                self._start(step)
            case Activation():
                self._activate(step)
            case Head():
                raise HwNeuronError(f"a {step.name} can only be the network's last step")

    def _start(self, step: Product) -> None:
        if self.product is not None:
            self._close(Activation("linear"))
        if len(step.weights) != self.width:
            raise HwNeuronError(
                f"layer {step.name or len(self.layers) + 1!r} takes {len(step.weights)} inputs, "
                f"but receives {self.width}"
            )
        weights = step.weights.astype(np.float64)
        shift = self.shift @ weights
        weights *= self.gain[:, None]
        self.width = weights.shape[1]
        self.product, self.gain = Product(weights, step.name), np.ones(self.width)
        self.shift = shift

    def _activate(self, function: Activation) -> None:
        joined = self._is_empty and self.layers and _one_clip(self.layers[-1].activation, function)
        if joined:
            self.layers[-1] = replace(self.layers[-1], activation=joined)
        else:
            self._close(function)

    def _close(self, function: Activation) -> None:
        if self.product is None:
            held = sum(layer.weights.size for layer in self.layers)
            check_limit("the number of weights", held + self.width**2, MAX_WEIGHTS)
            weights, name = np.diag(self.gain), "scaling"
        else:
            weights, name = self.product.weights * self.gain, self.product.name
        try:
            self.layers.append(Dense(weights, self.shift, function, name))
        except HwNeuronError as error:
            raise HwNeuronError(f"layer {name or len(self.layers) + 1!r}: {error}") from error
        self._open()

    def finish(self) -> tuple[Dense, ...]:
        if not self._is_empty:
            self._close(Activation("linear"))
        return tuple(self.layers)


def _one_clip(first: Activation, second: Activation) -> Activation | None:
    """Two clips in a row, such as a ReLU and a ceiling, as one."""
    if not {first.name, second.name} <= {"relu", "clip"}:
        return None
    return clip(*second(first([-UNBOUNDED, UNBOUNDED])))


def clip(low: float, high: float) -> Activation:
    low, high = max(low, -UNBOUNDED), min(high, UNBOUNDED)
    if (low, high) == (0, UNBOUNDED):
        return Activation("relu")
    return Activation("clip", low=min(low, high), high=high)


def uniform_slope(slopes: ArrayLike) -> Activation:
    """A PReLU whose neurons share one slope, as a leaky ReLU."""
    return Activation("leaky_relu", alpha=shared_value(slopes, "slope"))


def shared_value(values: ArrayLike, what: str) -> float:
    distinct = np.unique(np.asarray(values, np.float64))
    if len(distinct) != 1:
        raise HwNeuronError(f"its {what} differs between neurons, and a layer has one activation")
    return float(distinct[0])
