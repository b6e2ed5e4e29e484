"""How far fixed-point outputs are from float ones, and from the labels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.explore.points import exponent
from hwneuron.io.labels import NAME_THE_CLASSES, class_indices
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network, finite_floats


def norm(values: Floats) -> float:
    """The root of the sum of squares, even where the squares would leave float64's range."""
    with np.errstate(over="ignore"):
        power = float(np.vdot(values, values))
    if 1e-200 < power < math.inf:
        return math.sqrt(power)
    scale = exponent(float(abs(values).max(initial=0)))
    return math.ldexp(float(np.linalg.norm(np.ldexp(values, -scale))), scale)


def decibels(signal: float, noise: float) -> float:
    """The ratio of two amplitudes. No noise is infinitely good."""
    if not noise or not signal:
        return -math.inf if noise else math.inf
    return 20 * (math.log10(signal) - math.log10(noise))


@dataclass
class Deviation:
    """Adds up, slab by slab, how a signal differs from what it should be."""

    signal: float = 0.0
    noise: float = 0.0
    largest: float = 0.0
    count: int = 0

    def add(self, wanted: Floats, actual: Floats) -> Deviation:
        errors = actual - wanted
        self.signal = math.hypot(self.signal, norm(wanted))
        self.noise = math.hypot(self.noise, norm(errors))
        self.largest = max(self.largest, float(errors.max()), -float(errors.min()))
        self.count += errors.size
        return self

    @property
    def rms(self) -> float:
        return self.noise / math.sqrt(self.count)

    @property
    def sqnr_db(self) -> float:
        return decibels(self.signal, self.noise)


class Truth(NamedTuple):
    """What labels say: each sample's class as an index, or a regression's targets, or nothing."""

    classes: NDArray[Any] | None = None
    targets: Floats | None = None

    @staticmethod
    def of(given: NDArray[Any] | None, network: Network) -> Truth:
        if given is None:
            return Truth()
        count = len(given)
        if (classes := class_indices(given, network)) is not None:
            return Truth(classes=classes)
        if given.size != count * network.n_out:
            raise HwNeuronError(
                f"labels shaped {list(given.shape)} are not targets for the regression's "
                f"{network.n_out} outputs; if it is a classifier, {NAME_THE_CLASSES}"
            )
        return Truth(targets=finite_floats(given, "target").reshape(count, network.n_out))

    def rows(self, index: Any) -> Truth:
        return Truth(*(None if part is None else part[index] for part in self))

    def decides(self, network: Network) -> bool:
        """Whether the outputs pick a class, as far as one can tell."""
        if self.classes is not None or self.targets is not None:
            return self.classes is not None
        return not network.regression and (network.n_out > 1 or network.classes is not None)
