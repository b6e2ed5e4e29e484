"""What quantising needs to know of the data: a bounded sample, and the extremes of all of it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.explore.samples import first_inputs, float_layers, pick, slabs
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

MOST_ROWS = 4096
_FEWEST_ROWS = 32
_SAMPLE_ELEMENTS = 1 << 23


class Extent(NamedTuple):
    """The least and the greatest value of a signal."""

    low: float = math.inf
    high: float = -math.inf

    def including(self, values: Any) -> "Extent":
        return Extent(min(self.low, float(np.min(values))), max(self.high, float(np.max(values))))

    @property
    def magnitude(self) -> float:
        return max(self.high, -self.low)


class Calibration:
    """`inputs` and `sums` are the float network's, on the sample; the extents cover every row."""

    def __init__(self, network: Network, rows: NDArray[Any], seed: int) -> None:
        self.count = len(rows)
        most = min(max(_SAMPLE_ELEMENTS // sum(network.shape), _FEWEST_ROWS), MOST_ROWS)
        chosen = pick(self.count, most, seed)
        self.inputs = first_inputs(network, rows[chosen])
        self.sums: list[Floats] = [sums for sums, _ in float_layers(network, self.inputs)]
        extents = [Extent().including(values) for values in (self.inputs, *self.sums)]
        others = np.delete(np.arange(self.count), chosen)
        for slab in slabs(network, len(others)):
            inputs = first_inputs(network, rows[others[slab]])
            signals = (inputs, *(sums for sums, _ in float_layers(network, inputs)))
            extents = [extent.including(s) for extent, s in zip(extents, signals, strict=True)]
        self.input_extent, *self.sum_extents = extents

    def with_headroom(self, extent: Extent) -> Extent:
        """Where new data may well reach. The fewer the rows, the further that is."""
        margin = max(0.25, 4 / math.sqrt(self.count))
        spread = extent.high / 2 - extent.low / 2
        room = margin * (spread if self.count >= _FEWEST_ROWS else extent.magnitude)
        return Extent(extent.low - room, extent.high + room)
