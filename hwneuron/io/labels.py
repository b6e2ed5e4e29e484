"""Matches labels, however they are spelled, to a network's outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.reading import listing
from hwneuron.reference.network import Network

_TRUTH = {"false": 0.0, "true": 1.0}


def class_indices(labels: ArrayLike | None, network: Network) -> NDArray[np.intp] | None:
    """Each sample's class, as `network.decide` numbers them; None for regression targets.

    Labels are the network's own `classes`, or its outputs' numbers from 0, or one-hot rows.
    """
    if labels is None:
        return None
    array = np.asarray(labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 2:
        return _from_rows(array, network)
    if array.ndim != 1:
        raise HwNeuronError(
            f"labels must be shaped [samples] or [samples, outputs], not {list(array.shape)}"
        )
    distinct, inverse = np.unique(
        array.astype(str) if array.dtype.kind in "OS" else array, return_inverse=True
    )
    keys = [_key(label) for label in distinct.tolist()]
    classes = network.classes or _implied_classes(keys, network)
    if classes is None:
        return None
    indices = _positions(distinct.tolist(), classes)[inverse]
    if (indices < 0).any():
        sample = int(np.argmax(indices < 0))
        remedy = "" if network.classes else "; the model names none, so name them with --classes"
        raise HwNeuronError(
            f"label {array[sample : sample + 1].tolist()[0]!r}, of sample {sample + 1}, is not "
            f"among the network's classes ({listing(classes)}){remedy}"
        )
    return indices


def is_one_hot(rows: NDArray[Any]) -> bool:
    """Whether each row has a single 1, among 0s or among -1s."""
    ones = rows == 1
    rest = rows[~ones]
    return bool((ones.sum(axis=1) == 1).all() and ((rest == 0).all() or (rest == -1).all()))


def _from_rows(rows: NDArray[Any], network: Network) -> NDArray[np.intp] | None:
    if rows.shape[1] == max(network.n_out, 2) and is_one_hot(rows):
        return rows.argmax(axis=1)
    if rows.shape[1] != network.n_out or rows.dtype.kind not in "biuf":
        raise HwNeuronError(
            f"labels shaped {list(rows.shape)} are neither one-hot rows nor targets for "
            f"the network's {network.n_out} outputs"
        )
    # A softmax's targets are probabilities, such as smoothed labels.
    return rows.argmax(axis=1) if network.head else None


def _key(label: Any) -> float | str:
    """What spellings of one label share: 1, 1.0, "1" and True; "Cat" and " cat"."""
    text = str(label).strip().casefold()
    try:
        return _TRUTH[text] if text in _TRUTH else float(text)
    except ValueError:
        return text


def _positions(labels: list[Any], classes: Sequence[Any]) -> NDArray[np.intp]:
    """Each label's place among the classes, or -1. An exact match wins."""
    exact = {name: index for index, name in enumerate(classes)}
    keys = [_key(name) for name in classes]
    loose = {key: index for index, key in enumerate(keys)} if len(set(keys)) == len(keys) else {}
    if all(isinstance(key, str) for key in keys):  # then a number can only be an output's
        loose |= {float(index): index for index in range(len(keys))}
    return np.array([exact.get(label, loose.get(_key(label), -1)) for label in labels], np.intp)


def _implied_classes(keys: list[float | str], network: Network) -> Sequence[int] | None:
    """The classes of a network that names none; None if the labels are targets."""
    if network.n_out > 1:
        return range(network.n_out)
    if any(isinstance(key, str) for key in keys):
        return (0, 1)
    if network.layers[-1].activation.name == "relu":  # it has no side below the threshold
        return None
    return next((pair for pair in ((0, 1), (-1, 1)) if set(keys) <= set(pair)), None)
