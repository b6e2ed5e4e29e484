"""What each Keras layer computes at inference, from its configuration and its weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import (
    UNBOUNDED,
    Gain,
    Head,
    Shift,
    batch_norm,
    clip,
    dense,
    uniform_slope,
)
from hwneuron.io.models.signal import Signal
from hwneuron.io.reading import shorten
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import PRESETS

_SAME_NAMES = ("linear", "relu", "sigmoid", "tanh", "elu", "softplus", "softsign", "swish", "silu")
_ACTIVATIONS = {name: Activation(name) for name in (*_SAME_NAMES, "gelu", *PRESETS)} | {
    "leaky_relu": Activation("leaky_relu", alpha=0.2),
}


@dataclass(frozen=True)
class KerasLayer:
    """`major` is the version of Keras that saved it."""

    config: dict[str, Any]
    weights: list[NDArray[Any]]
    major: int

    def arrays(self, *present: bool) -> list[Any]:
        """The weights in order, with None for each that the configuration leaves out."""
        if len(self.weights) != sum(present):
            raise HwNeuronError(
                f"it should have {sum(present)} arrays of weights, and has {len(self.weights)}; "
                "they are quantised, or belong to another model"
            )
        remaining = iter(self.weights)
        return [next(remaining).astype(np.float64) if wanted else None for wanted in present]


def _dense(layer: KerasLayer, x: Signal) -> Signal:
    config = layer.config
    kernel, bias = layer.arrays(True, bool(config.get("use_bias", config.get("bias", True))))
    units = config.get("units", config.get("output_dim"))
    x.check_spanned(x.shape[-1], -1)
    if kernel.shape != (x.shape[-1], units):
        raise HwNeuronError(
            f"it maps {x.shape[-1]} inputs to {units} neurons, but its weights are shaped "
            f"{list(kernel.shape)}; they belong to another model"
        )
    steps = x.then(*dense(kernel, bias, str(config.get("name", "")))).steps
    return _activation(layer, Signal.shaped((*x.shape[:-1], kernel.shape[1]), steps))


def _activation(layer: KerasLayer, x: Signal) -> Signal:
    name = layer.config.get("activation") or "linear"
    if isinstance(name, dict) and name.get("class_name") in LAYERS:  # as in Dense(8, LeakyReLU())
        return LAYERS[name["class_name"]](KerasLayer(name["config"], [], layer.major), x)
    if name in ("softmax", "softmax_v2", "log_softmax", "log_softmax_v2"):
        x.check_spanned(x.shape[-1], -1)
        return x.then(Head(name.removesuffix("_v2")))
    if name == "hard_sigmoid":  # Keras 3 changed its slope
        return x.then(Activation("hard_sigmoid", alpha=1 / 6 if layer.major >= 3 else 0.2))
    if not isinstance(name, str) or name not in _ACTIVATIONS:
        shown = name.get("config") if isinstance(name, dict) else name
        raise HwNeuronError(f"its activation, {shorten(repr(shown))}, is not supported")
    return x.then(_ACTIVATIONS[name])


def _along(axes: Any, values: Any, x: Signal) -> NDArray[np.float64]:
    """Per-feature values for an array that lies along some of the sample's axes."""
    kept = {int(axis) % len(x.shape) for axis in np.ravel([] if axes is None else axes)}
    shape = [size if axis in kept else 1 for axis, size in enumerate(x.shape)]
    return x.by_feature(np.reshape(values, shape if np.size(values) > 1 else ()))


def _batch_normalization(layer: KerasLayer, x: Signal) -> Signal:
    config = layer.config
    if config.get("mode"):
        raise HwNeuronError(f"mode {config['mode']} normalises by each batch, even at inference")
    present = (bool(config.get("scale", True)), bool(config.get("center", True)), True, True)
    gamma, beta, mean, variance = (
        None if array is None else _along(config.get("axis", -1), array, x)
        for array in layer.arrays(*present)
    )
    return x.then(*batch_norm(mean, variance, config["epsilon"], gamma, beta))


def _normalization(layer: KerasLayer, x: Signal) -> Signal:
    config = layer.config
    given = config.get("mean") is not None
    stored = (config["mean"], config["variance"]) if given else layer.arrays(True, True, True)[:2]
    # Keras 3 writes an array into a configuration as a dictionary.
    plain = (value["config"]["value"] if isinstance(value, dict) else value for value in stored)
    mean, variance = (_along(config.get("axis", -1), value, x) for value in plain)
    deviation = np.maximum(np.sqrt(variance), 1e-7)
    if config.get("invert"):
        return x.then(Gain(deviation), Shift(mean))
    return x.then(Shift(-mean), Gain(1 / deviation))


def _rescaling(layer: KerasLayer, x: Signal) -> Signal:
    scale, offset = layer.config["scale"], layer.config.get("offset", 0)
    return x.then(Gain(x.by_feature(scale)), Shift(x.by_feature(offset)))


def _relu(layer: KerasLayer, x: Signal) -> Signal:
    ceiling, slope = layer.config.get("max_value"), layer.config.get("negative_slope")
    if layer.config.get("threshold") or (slope and ceiling is not None):
        raise HwNeuronError("a threshold, or a slope with a max_value, is not supported")
    if slope:
        return x.then(Activation("leaky_relu", alpha=slope))
    return x.then(clip(0, UNBOUNDED if ceiling is None else ceiling))


def _leaky_relu(layer: KerasLayer, x: Signal) -> Signal:
    slope = layer.config.get("negative_slope", layer.config.get("alpha"))
    return x.then(Activation("leaky_relu", alpha=slope))


def _softmax(layer: KerasLayer, x: Signal) -> Signal:
    axes = np.ravel(layer.config.get("axis", -1)).tolist()
    x.check_spanned(int(np.prod([x.shape[axis] for axis in axes])), axes[0])
    return x.then(Head("softmax"))


def _flatten(layer: KerasLayer, x: Signal) -> Signal:
    if layer.config.get("data_format") == "channels_first" and len(x.shape) > 2 and x.shape[1] > 1:
        raise HwNeuronError("channels_first reorders the features; export the model to ONNX")
    return replace(x, layout=x.layout.reshape(1, -1))


def _reshape(layer: KerasLayer, x: Signal) -> Signal:
    return replace(x, layout=x.layout.reshape(1, *layer.config["target_shape"]))


_IDLE_AT_INFERENCE = (
    "ActivityRegularization", "AlphaDropout", "Dropout", "GaussianDropout", "GaussianNoise",
    "Identity", "InputLayer",
)  # fmt: skip

LAYERS: dict[str, Callable[[KerasLayer, Signal], Signal]] = {
    **dict.fromkeys(_IDLE_AT_INFERENCE, lambda _, x: x),
    "Activation": _activation,
    "BatchNormalization": _batch_normalization,
    "BatchNormalizationV1": _batch_normalization,
    "Dense": _dense,
    "ELU": lambda layer, x: x.then(Activation("elu", alpha=layer.config["alpha"])),
    "Flatten": _flatten,
    "LeakyReLU": _leaky_relu,
    "Normalization": _normalization,
    "PReLU": lambda layer, x: x.then(uniform_slope(*layer.arrays(True))),
    "ReLU": _relu,
    "Rescaling": _rescaling,
    "Reshape": _reshape,
    "Softmax": _softmax,
}
