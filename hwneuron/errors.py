"""The one exception for a user's mistake, and the checks that many modules share."""

import importlib
import operator
from collections.abc import Collection
from types import ModuleType
from typing import Any


class HwNeuronError(ValueError):
    """A mistake in what was asked for. The message names the value, the limit and the remedy."""


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int within low..high."""
    if isinstance(value, bool) or not hasattr(type(value), "__index__"):
        raise HwNeuronError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise HwNeuronError(f"{name} must be {allowed}, not {number}")
    return number


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise HwNeuronError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return value


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HwNeuronError(
            f"this needs {module.partition('.')[0]}, from the '{extra}' extra: "
            f"run pip install '.[{extra}]' in hwneuron's source folder"
        ) from error
