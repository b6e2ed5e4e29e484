"""Checks users' samples, and takes seeded parts of them. Data is often sorted by label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.fixed.arrays import refuse_first
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

_SLAB_ELEMENTS = 1 << 19


def checked_rows(network: Network, x: ArrayLike) -> NDArray[Any]:
    """At least one sample, as [samples, inputs], all finite. An array is not copied."""
    rows = np.atleast_2d(network.rows(x))
    if not len(rows):
        raise HwNeuronError("x has no samples; at least one is needed")
    if rows.dtype.kind == "O":
        rows = rows.astype(np.float64)
    if not np.isfinite([rows.min(), rows.max()]).all():
        refuse_first(rows, ~np.isfinite(rows), "value", "is not finite")
    return rows


def pick(count: int, most: int, seed: int) -> NDArray[np.intp]:
    """The positions of at most `most` of `count` rows, ascending."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def slabs(network: Network, count: int) -> Iterator[slice]:
    """Runs of rows short enough that memory stays flat."""
    size = max(_SLAB_ELEMENTS // max(network.shape), 1)
    return (slice(start, start + size) for start in range(0, count, size))


def first_inputs(network: Network, rows: NDArray[Any]) -> Floats:
    return np.asarray(network.standardize(rows), np.float64)


def float_layers(network: Network, inputs: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each layer's sums and outputs, for the first layer's inputs."""
    for number, layer in enumerate(network.layers, 1):
        with np.errstate(over="ignore", invalid="ignore"):
            sums = inputs @ layer.weights + layer.biases
            inputs = layer.activation(sums)
        if not (np.isfinite(sums).all() and np.isfinite(inputs).all()):
            raise HwNeuronError(
                f"layer {number} of the float network overflows float64 on this data; "
                "check the data's scale"
            )
        yield sums, inputs
