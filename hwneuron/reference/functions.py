"""The activation functions and their derivatives, in float64."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Function(NamedTuple):
    """`value` and `slope` take the sums, then the parameters in the order of `defaults`."""

    defaults: dict[str, float]
    value: Callable[..., Any]
    slope: Callable[..., Any]


def _logistic(u: Floats, alpha: float = 1) -> Any:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-alpha * u))


def _normal_cdf(u: Floats, alpha: float = 1) -> Any:
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(-alpha * u / math.sqrt(2)), np.float64) / 2


def _normal_density(u: Floats, alpha: float = 1) -> Any:
    return alpha * np.exp(-((alpha * u) ** 2) / 2) / math.sqrt(2 * math.pi)


def _ramp(shape: Callable[..., tuple[float, float, float]], **defaults: float) -> Function:
    """A line from (-reach, low) to (reach, high), flat outside. With no reach it is a step."""

    def value(u: Floats, *parameters: float) -> Any:
        reach, low, high = shape(*parameters)
        if reach == 0:
            return np.where(u >= 0, high, low)
        return (low + high) / 2 + np.clip(u, -reach, reach) * ((high - low) / (2 * reach))

    def slope(u: Floats, *parameters: float) -> Any:
        reach, low, high = shape(*parameters)
        return (abs(u) < reach) * ((high - low) / (2 * reach) if reach else 0.0)

    return Function(defaults, value, slope)


FUNCTIONS = {
    "step": _ramp(lambda: (0.0, 0.0, 1.0)),
    "linear": Function(
        {"k": 1, "b": 0}, lambda u, k, b: k * u + b, lambda u, k, b: np.full_like(u, k)
    ),
    "piecewise_linear": _ramp(lambda a: (a, 0.0, 1.0), a=1),
    "logistic": Function(
        {"alpha": 1}, _logistic, lambda u, alpha: alpha * _logistic(u, alpha) * _logistic(-u, alpha)
    ),
    "tanh": Function(
        {"alpha": 1},
        lambda u, alpha: np.tanh(alpha * u),
        lambda u, alpha: alpha * (1 - np.tanh(alpha * u) ** 2),
    ),
    "odd_sigmoid": Function(
        {"a": 1},
        lambda u, a: np.tanh(a * u / 2),
        lambda u, a: a / 2 * (1 - np.tanh(a * u / 2) ** 2),
    ),
    "algebraic": Function(
        {"alpha": 1},
        lambda u, alpha: alpha * u / np.hypot(1, alpha * u),
        lambda u, alpha: alpha / np.hypot(1, alpha * u) ** 3,
    ),
    "gaussian_cdf": Function({"alpha": 1}, _normal_cdf, _normal_density),
    "arctan": Function(
        {"alpha": 1},
        lambda u, alpha: 2 / math.pi * np.arctan(alpha * u),
        lambda u, alpha: 2 / math.pi * alpha / (1 + (alpha * u) ** 2),
    ),
    "power": Function({"k": 2}, lambda u, k: u**k, lambda u, k: k * u ** (k - 1)),
    "unipolar_pseudo_linear": _ramp(lambda a, b: (a / 2, 0.0, b), a=1, b=1),
    "bipolar_pseudo_linear": _ramp(lambda a, b: (a, -b, b), a=1, b=1),
    "relu": Function({}, lambda u: np.maximum(u, 0), lambda u: u > 0),
    "leaky_relu": Function(
        {"alpha": 0.01},
        lambda u, alpha: np.where(u >= 0, u, alpha * u),
        lambda u, alpha: np.where(u > 0, 1, alpha),
    ),
    "hard_sigmoid": Function(
        {"alpha": 0.2, "beta": 0.5},
        lambda u, alpha, beta: np.clip(alpha * u + beta, 0, 1),
        lambda u, alpha, beta: alpha * (abs(alpha * u + beta - 0.5) < 0.5),
    ),
    "clip": Function({"low": 0, "high": 6}, np.clip, lambda u, low, high: (u > low) & (u < high)),
    "elu": Function(
        {"alpha": 1, "gain": 1},
        lambda u, alpha, gain: gain * np.where(u > 0, u, alpha * np.expm1(np.minimum(u, 0))),
        lambda u, alpha, gain: gain * np.where(u > 0, 1, alpha * np.exp(np.minimum(u, 0))),
    ),
    "softplus": Function({}, lambda u: np.logaddexp(u, 0), _logistic),
    "softsign": Function({}, lambda u: u / (1 + abs(u)), lambda u: 1 / (1 + abs(u)) ** 2),
    "silu": Function(
        {}, lambda u: u * _logistic(u), lambda u: _logistic(u) * (1 + u * _logistic(-u))
    ),
    "gelu": Function(
        {}, lambda u: u * _normal_cdf(u), lambda u: _normal_cdf(u) + u * _normal_density(u)
    ),
}

ALIASES = {
    "sigmoid": "logistic",
    "bipolar_sigmoid": "tanh",
    "identity": "linear",
    "heaviside": "step",
    "algebraic_sigmoid": "algebraic",
    "arctangent": "arctan",
    "swish": "silu",
}

# The frameworks' names for functions with set parameters.
PRESETS: dict[str, tuple[str, dict[str, float]]] = {
    "selu": ("elu", {"alpha": 1.6732632423543772, "gain": 1.0507009873554805}),
    "relu6": ("clip", {"low": 0, "high": 6}),
    "hard_tanh": ("clip", {"low": -1, "high": 1}),
}
