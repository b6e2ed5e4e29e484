"""An activation function with its parameters, as a hashable value."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwneuron.errors import HwNeuronError, one_of
from hwneuron.reference.functions import ALIASES, FUNCTIONS, PRESETS, Floats


@dataclass(frozen=True, init=False, repr=False)
class Activation:
    """`Activation("logistic", alpha=2)`, also spelled "logistic:alpha=2"."""

    name: str
    parameters: tuple[tuple[str, float], ...]

    def __init__(self, name: str, **parameters: Any) -> None:
        name = name.strip().lower().replace("-", "_").replace(" ", "_")
        name = one_of("activation", ALIASES.get(name, name), [*FUNCTIONS, *PRESETS])
        name, preset = PRESETS.get(name, (name, {}))
        values = {key: float(value) for key, value in FUNCTIONS[name].defaults.items()}
        for key, value in (preset | parameters).items():
            if key.lower() not in values:
                raise HwNeuronError(
                    f"{name} has no parameter {key!r}; it has {', '.join(values) or 'none'}"
                )
            values[key.lower()] = _parameter(name, key.lower(), value)
        vars(self).update(name=name, parameters=tuple(values.items()))

    @staticmethod
    def parse(text: str | Activation) -> Activation:
        if isinstance(text, Activation):
            return text
        if not isinstance(text, str):
            raise HwNeuronError(f"an activation is a name such as 'logistic:alpha=2', not {text!r}")
        name, *settings = text.replace(",", ":").split(":")
        pairs = (setting.partition("=") for setting in settings)
        return Activation(name, **{key.strip().upper(): value for key, _, value in pairs})

    def __str__(self) -> str:
        defaults = FUNCTIONS[self.name].defaults
        changed = (
            f"{key}={value!r}".removesuffix(".0")
            for key, value in self.parameters
            if value != defaults[key]
        )
        return ":".join([self.name, *changed])

    def __repr__(self) -> str:
        return f"Activation.parse({str(self)!r})"

    def __getitem__(self, parameter: str) -> float:
        return dict(self.parameters)[parameter]

    @property
    def is_identity(self) -> bool:
        return self.name == "linear" and self.parameters == (("k", 1), ("b", 0))

    def __call__(self, u: ArrayLike) -> Floats:
        return self._evaluate(FUNCTIONS[self.name].value, u)

    def derivative(self, u: ArrayLike) -> Floats:
        """The slope at `u`; 0 at a step."""
        return self._evaluate(FUNCTIONS[self.name].slope, u)

    def _evaluate(self, function: Callable[..., Any], u: ArrayLike) -> Floats:
        result = function(np.asarray(u, np.float64), *(value for _, value in self.parameters))
        return np.asarray(result, np.float64)[()]


def _parameter(function: str, key: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise HwNeuronError(f"{function}'s {key} must be a finite number, not {value!r}")
    if function == "power" and (number < 1 or number % 1):
        raise HwNeuronError(f"power's k must be a whole number from 1 up, not {value!r}")
    if function.endswith("_linear") and key == "a" and number < 0:
        raise HwNeuronError(f"{function}'s a must not be negative, and is {value!r}")
    return number


SELU = Activation("selu")
