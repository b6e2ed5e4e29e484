"""Turns what users pass into arrays without losing a bit, and names a refused element."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError


def as_numbers(values: ArrayLike, name: str = "value") -> NDArray[Any]:
    """An array of real numbers: of objects, where no machine type holds them all exactly."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise HwNeuronError(f"{name}s must form a rectangular array: {error}") from error
    # NumPy makes floats of a list that mixes large integers with negative ones or with floats.
    if isinstance(values, list | tuple) and array.dtype.kind == "f" and (abs(array) >= 2**53).any():
        array = np.array(values, dtype=object)
    if array.dtype.kind == "O":
        refuse_first(array, ~_instances(array, Real), name, "is not a real number")
    elif array.dtype.kind not in "biuf":
        raise HwNeuronError(f"{name}s must be real numbers, not {array.dtype}")
    return array


def as_codes(raw: ArrayLike, name: str = "code") -> NDArray[Any]:
    """An array of integers. Floats are refused: they are usually values not yet quantised."""
    array = as_numbers(raw, name)
    if array.dtype.kind == "O":
        refuse_first(array, ~_instances(array, Integral), name, "is not an integer")
    elif array.dtype.kind == "f":
        if array.size:
            raise HwNeuronError(
                f"{name}s must be integers, not {array.dtype}; "
                "Format.quantize turns values into codes"
            )
        return array.astype(np.int64)
    return array


def _instances(array: NDArray[Any], kind: type) -> NDArray[np.bool_]:
    return np.array([isinstance(item, kind) for item in array.flat], bool).reshape(array.shape)


def refuse_first(array: NDArray[Any], bad: NDArray[np.bool_], name: str, problem: str) -> None:
    """Raise for the first element that `bad` marks, if there is one."""
    if np.any(bad):
        position = np.unravel_index(np.argmax(bad), array.shape)
        place = f" at [{', '.join(map(str, position))}]" if position else ""
        raise HwNeuronError(f"{name} {array[position]}{place} {problem}")


def check_rows(array: NDArray[Any], columns: int, what: str) -> None:
    if array.ndim not in (1, 2) or array.shape[-1] != columns:
        raise HwNeuronError(
            f"{what} takes {columns} inputs, shaped [samples, {columns}] or [{columns}], "
            f"not {list(array.shape)}"
        )
