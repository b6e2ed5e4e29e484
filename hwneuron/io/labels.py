"""Matches labels, however they are spelled, to a network's outputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.reading import listing
from hwneuron.reference.network import Network

NAME_THE_CLASSES = "name the classes with --classes or hn.load(..., classes=[...])"
_TRUTH = {"false": 0.0, "true": 1.0}
_PROBED_ROWS = 4096


class UnknownLabel(HwNeuronError):
    """It keeps the sample's index, so that a reader can name the row instead."""

    def __init__(self, sample: int, problem: str) -> None:
        super().__init__(sample, problem)
        self.sample, self.problem = sample, problem

    def __str__(self) -> str:
        return f"at [{self.sample}], {self.problem}"


def match_labels(
    network: Network, rows: NDArray[Any], labels: NDArray[Any]
) -> tuple[Network, NDArray[Any]]:
    """The network with what the labels tell of its outputs, and labels that it takes."""
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    try:
        indices = class_indices(labels, network)
    except UnknownLabel:
        labels = labels.astype(str) if labels.dtype.kind == "S" else labels
        if (confirmed := confirmed_classes(rows, labels, network)) is None:
            raise
        named = with_class_names(network, np.unique(labels).tolist())
        return named, confirmed if named is network else labels
    if network.classes or network.head or network.regression:
        return network, labels
    if indices is None:  # a probability may be compared with soft labels now, and classes later
        return replace(network, regression=not gives_probability(network)), labels
    if network.n_out > 1:
        return network, labels
    pair = _implied_classes(np.unique(labels), network) or (0, 1)
    if pair[0] == 0 and _is_fitted_value(network, rows, indices):
        return replace(network, regression=True), indices
    both = indices.min() < indices.max()
    return replace(network, classes=tuple(pair)) if both else network, labels


def with_class_names(network: Network, names: Sequence[Any]) -> Network:
    """Names take the place of the outputs' numbers, but never of the model's own names."""
    numbered = network.classes in (None, tuple(range(len(names))))
    return replace(network, classes=tuple(names)) if numbered else network


def _is_fitted_value(network: Network, rows: NDArray[Any], indices: NDArray[np.intp]) -> bool:
    """Whether a lone output of unknown kind is closer to labels 0 and 1 as it is than as a logit.

    Such a value parts the two at 0.5, so an accuracy by `network.decide` would be wrong.
    """
    if network.n_out > 1 or network.classes or network.threshold == 0.5:
        return False
    every = slice(None, None, max(len(rows) // _PROBED_ROWS, 1))
    with np.errstate(all="ignore"):
        values = network.scores(rows[every])[:, 0]
        chances = (1 + np.tanh((values - network.threshold) / 2)) / 2
    # The clip keeps a few outliers from deciding.
    as_value, as_logit = (
        np.square(guess - indices[every]).sum() for guess in (values.clip(-1, 2), chances)
    )
    return bool(as_value <= as_logit)


def class_indices(labels: ArrayLike | None, network: Network) -> NDArray[np.intp] | None:
    """Each sample's class, as `network.decide` numbers them; None for regression targets.

    Labels are the network's own `classes`, or its outputs' numbers from 0, or one-hot rows.
    """
    if labels is None:
        return None
    array = np.asarray(labels)
    if network.regression:
        if array.dtype.kind in "US":
            raise HwNeuronError(
                "the network is a regression, so its labels must be numbers, and not text such as "
                f"{listing(array.ravel()[:1].tolist())}; if it is a classifier, {NAME_THE_CLASSES}"
            )
        return None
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
    classes = network.classes or _implied_classes(distinct, network)
    if classes is None:
        return None
    indices = _positions(distinct.tolist(), classes)[inverse]
    if (indices < 0).any():
        sample = int(np.argmax(indices < 0))
        [label] = array[sample : sample + 1].tolist()
        problem = (
            f"is not among the network's classes ({listing(classes)}); "
            f"correct it, or {NAME_THE_CLASSES}"
        )
        if len(alike := [name for name in classes if _key(name) == _key(label)]) > 1:
            problem = f"could be any of the classes {listing(alike)}; give it as exactly that text"
        raise UnknownLabel(sample, f"label {listing([label])} {problem}")
    return indices


def confirmed_classes(
    x: NDArray[Any], labels: NDArray[Any], network: Network
) -> NDArray[Any] | None:
    """The labels as the network's classes in sorted order, which is how encoders number them.

    None unless, for every label, most of its samples are predicted as that class.
    """
    distinct, indices = np.unique(labels, return_inverse=True)
    count = max(network.n_out, 2)
    if len(distinct) != count or not predicts_most(
        network.decide(network.scores(x)), indices, count
    ):
        return None
    if _is_fitted_value(network, x, indices):
        return None
    return np.asarray(network.classes)[indices] if network.classes else indices


def predicts_most(predicted: NDArray[np.intp], truth: NDArray[np.intp], classes: int) -> bool:
    """Whether more than half of each class's samples are predicted as that class."""
    right = np.bincount(truth, predicted == truth, classes)
    return bool((2 * right > np.bincount(truth, minlength=classes)).all())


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


def gives_probability(network: Network) -> bool:
    return network.layers[-1].activation.name in ("logistic", "step")


def _implied_classes(distinct: NDArray[Any], network: Network) -> Sequence[int] | None:
    """The classes of a network that names none; None if the labels are targets."""
    if network.n_out > 1:
        return range(network.n_out)
    keys = {_key(label) for label in distinct[:3].tolist()}
    if any(isinstance(key, str) for key in keys):
        return (0, 1)
    if network.layers[-1].activation.name == "relu":  # it has no side below the threshold
        return None
    if pair := next((pair for pair in ((0, 1), (-1, 1)) if keys <= set(pair)), None):
        return pair
    # Two labels such as 1 and 2 are no targets for a probability: they are classes misnamed.
    misnamed = len(keys) == 2 and any(not 0 <= float(key) <= 1 for key in keys)
    return (0, 1) if misnamed and gives_probability(network) else None
