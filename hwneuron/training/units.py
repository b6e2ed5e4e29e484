"""The units that a regression is learned in, and the formats that give its own back."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

_WIDEST = 64
_MOST_SPREADS = 2**28  # in an offset, so that a lone output's formats stay within 64 bits


@dataclass(frozen=True)
class TargetUnits:
    """Learning sees `(target - offset) / 2**shift`. Each output has its own offset and shift."""

    shift: NDArray[np.int64] | int = 0
    offset: Floats | float = 0.0

    @property
    def gain(self) -> Floats:
        return np.ldexp(1.0, self.shift)

    def learned(self, targets: Floats) -> Floats:
        return (targets - self.offset) / self.gain

    def into(self, network: Network) -> Network:
        """A network that gives targets, as one that gives what is learned."""
        *hidden, last = network.layers
        weights, biases = last.weights / self.gain, self.learned(last.biases)
        return replace(network, layers=(*hidden, replace(last, weights=weights, biases=biases)))

    def out_of(self, network: Network) -> Network:
        return TargetUnits(-self.shift, -self.offset / self.gain).into(network)

    def widened(self, fmt: Format, *, offset: bool = True) -> Format:
        """One format that holds every output's codes of `fmt`, in the targets' own units."""
        finest, coarsest = int(np.min(self.shift)), int(np.max(self.shift))
        frac, width, signed = fmt.frac - finest, fmt.width + coarsest - finest, fmt.signed
        if offset and np.any(self.offset):
            ends = np.broadcast(np.abs(self.offset), self.gain * max(map(abs, fmt.limits)))
            largest = max(
                math.ceil(math.ldexp(centre, frac)) + int(math.ldexp(reach, -finest))
                for centre, reach in ends
            )
            width, signed = largest.bit_length() + 1, True
        if width + (not signed) > _WIDEST:
            raise HwNeuronError(
                f"the targets are too far apart in size for one output format, which would need "
                f"{width} bits, past the limit of {_WIDEST - (not signed)}; "
                "give them in closer units, or train them separately"
            )
        return fmt.replace(width=width, frac=frac, signed=signed)


def target_units(targets: Floats, train: NDArray[np.intp]) -> TargetUnits:
    """Units in which each of a regression's targets varies by about 1, and lies near 0."""
    largest, spread = abs(targets).max(axis=0), np.ptp(targets, axis=0) / 2
    # A constant target has no scale of its own, and borrows the finest.
    scales = spread if spread.any() else largest
    spread = np.where(spread > 0, spread, min(scales[scales > 0], default=1))
    spread = np.maximum(spread, largest / _MOST_SPREADS)
    shift = np.where((spread >= 0.25) & (spread <= 2), 0, np.ceil(np.log2(spread))).astype(np.int64)
    # A whole number of units is exact in a design's biases. Any offset widens them, so a
    # small mean is left for the biases to learn.
    units = np.rint(np.ldexp(targets[train].mean(axis=0), -shift))
    return TargetUnits(shift, np.ldexp(np.where(abs(units) > 2, units, 0), shift))
