"""Samples and labels as users pass them: as arrays, or together as a Dataset."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.explore.samples import checked_rows
from hwneuron.io.data.dataset import Dataset
from hwneuron.io.labels import class_indices, match_labels, with_class_names
from hwneuron.reference.network import Network

Samples = ArrayLike | Dataset


def inputs_of(x: Samples) -> ArrayLike:
    return x.x if isinstance(x, Dataset) else x


def labels_of(x: Samples, labels: ArrayLike | None) -> ArrayLike | None:
    """Labels that are given take the place of a dataset's own."""
    return x.labels if labels is None and isinstance(x, Dataset) else labels


def labelled(
    network: Network, x: Samples, labels: ArrayLike | None
) -> tuple[Network, NDArray[Any], NDArray[Any] | None]:
    """The network with what the labels tell of its outputs, the rows, and labels that it takes."""
    rows = checked_rows(network, inputs_of(x))
    names = x.classes if labels is None and isinstance(x, Dataset) else None
    if names and (indices := class_indices(labels_of(x, None), network)) is not None:
        named = with_class_names(network, names)  # the reader renumbered the labels
        return named, rows, np.asarray(named.classes)[indices]
    if (labels := labels_of(x, labels)) is None:
        return network, rows, None
    try:
        given = np.atleast_1d(labels)
        given = np.array(given.tolist()) if given.dtype == object else given
    except ValueError as error:
        raise HwNeuronError(f"labels must form a rectangular array: {error}") from error
    if len(given) != len(rows):
        raise HwNeuronError(f"there are {len(rows):,} samples, but {len(given):,} labels")
    network, given = match_labels(network, rows, given)
    return network, rows, given
