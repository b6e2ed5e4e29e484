"""Places a format's binary point: to cover a range, or for the least error on a sample."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hwneuron.explore.calibration import Extent
from hwneuron.explore.plan import Style
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats

WIDEST = 64
_FINEST = 1000  # fraction bits, so that a step is still a float
_SKETCH_SIZE = 1 << 14


def exponent(value: float) -> int:
    """The least e with abs(value) < 2**e, and 0 for 0."""
    return math.frexp(value)[1]


def styled(width: int, frac: int, signed: bool, style: Style) -> Format:
    return Format(
        width, min(frac, _FINEST), signed or width == WIDEST, style.rounding, style.overflow
    )


def covering(extent: Extent, width: int, style: Style, signed: bool | None = None) -> Format:
    """The finest format of this width that holds the extent."""
    signed = (extent.low < 0 if signed is None else signed) or width == WIDEST
    fmt = styled(width, width - exponent(extent.magnitude) + 1, signed, style)
    if not extent.magnitude:
        return fmt.replace(frac=width - 1)
    for _ in range(3):  # one signed bit holds no positive value at any point
        if holds(fmt, extent):
            break
        fmt = fmt.replace(frac=fmt.frac - 1)
    return fmt


def holds(fmt: Format, extent: Extent) -> bool:
    nearest = fmt.rounding.startswith("half")
    slack = 0.499 if nearest else 0
    low, high = fmt.limits
    ends = math.ldexp(extent.low, fmt.frac), math.ldexp(extent.high, fmt.frac)
    if fmt.width > 50:  # where floats cannot tell a limit from the next code
        return low <= ends[0] and ends[1] <= high
    return low - slack <= ends[0] and ends[1] <= high + slack


def fine_enough(extent: Extent, frac: int, widths: tuple[int, int], style: Style) -> Format:
    """The narrowest signed format within `widths` that covers the extent with `frac` or more."""
    width = exponent(extent.magnitude) + frac if extent.magnitude else 1
    least, most = (min(max(end, 2), WIDEST) for end in widths)
    width = min(max(width, least), most)
    while (fmt := covering(extent, width, style, signed=True)).frac < frac and width < most:
        width += 1
    return fmt


def snapped(values: Floats, fmt: Format) -> Floats:
    """The nearest values that the format holds."""
    low, high = fmt.limits
    with np.errstate(over="ignore"):
        codes = np.rint(np.ldexp(values, fmt.frac)).clip(float(low), float(high))
    return np.ldexp(codes, -fmt.frac)


class Sketch(NamedTuple):
    """A bounded number of values, weighted to stand for all of a signal's."""

    values: Floats
    weights: Floats

    @staticmethod
    def of(values: Floats, column_weights: Floats | None = None) -> "Sketch":
        """The rare large values decide clipping, so they are sampled apart from the bulk."""
        flat, columns = values.ravel(), values.shape[1]
        rng = np.random.default_rng(0)
        if flat.size <= 2 * _SKETCH_SIZE:
            places, shares = np.arange(flat.size), np.ones(flat.size)
        else:
            bulk = rng.integers(flat.size, size=_SKETCH_SIZE)
            cut = np.sort(abs(flat[bulk]))[-_SKETCH_SIZE // 200]
            tail = np.flatnonzero((flat > cut) | (flat < -cut))
            parts = bulk[abs(flat[bulk]) <= cut], tail[:: len(tail) // _SKETCH_SIZE + 1]
            counts = flat.size - len(tail), len(tail)
            places = np.concatenate(parts)
            shares = np.concatenate(
                [np.full(len(p), n / max(len(p), 1)) for p, n in zip(parts, counts, strict=True)]
            )
        if column_weights is not None:
            shares = shares * column_weights[places % columns]
        return Sketch(flat[places], shares)

    def plus(self, values: Sequence[float], weight: float) -> "Sketch":
        return Sketch(
            np.append(self.values, values), np.append(self.weights, [weight] * len(values))
        )

    def errors(
        self, formats: Sequence[Format], through: Callable[[Floats], Floats] = np.asarray
    ) -> list[float]:
        """Each format's squared error, as seen after `through`, on a common scale."""
        exact = through(self.values)
        scale = -exponent(float(abs(exact).max()))
        return [
            float(np.ldexp(through(snapped(self.values, fmt)) - exact, scale) ** 2 @ self.weights)
            for fmt in formats
        ]


def finer(fmt: Format, count: int = 8) -> list[Format]:
    """The format, then those that trade its range for resolution. A wrapping one may not."""
    return [
        fmt.replace(frac=fmt.frac + step) for step in range(1 if fmt.overflow == "wrap" else count)
    ]


def row_energies(weights: Floats) -> Floats:
    """How much an error in each input matters to a layer's sums, about 1 on average."""
    energies = (np.ldexp(weights, -exponent(float(abs(weights).max()))) ** 2).sum(axis=1)
    return energies / energies.mean() if energies.any() else np.ones_like(energies)
