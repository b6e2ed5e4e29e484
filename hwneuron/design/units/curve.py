"""What a unit is to approximate: a function between two formats, measured in output steps."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.integers import clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.wire import Wire
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats

Codes = NDArray[np.int64]
Function = Callable[[Any], Any]

_SURVEYED_WIDTH = 16  # wider inputs are surveyed at this many points in each octave:
_OCTAVE_POINTS = 1024
_HUGE = 1e150  # stands for infinity, and can still be squared
_NOISE = 2.0**-48  # float64's own error, relative to the largest value
_DEFINE_OR_AVOID = "give it a value there, or choose an input format that leaves that input out"


class Symmetry(NamedTuple):
    """f(x) = `mirror` - f(-x) in output codes, or f(x) = f(-x) if `mirror` is None."""

    mirror: int | None

    def reflect(self, half: Any) -> Any:
        return half if self.mirror is None else self.mirror - half


@dataclass(frozen=True, eq=False)
class Curve:
    """If `clipped`, the aim is the function as the output format saturates it."""

    function: Function
    input: Format
    output: Format
    clipped: bool = False
    suspects: tuple[int, ...] = ()  # input codes that a survey must not step over

    @property
    def activation(self) -> Activation | None:
        return self.function if isinstance(self.function, Activation) else None

    def values(self, codes: ArrayLike) -> Floats:
        """The function's real values at input codes. An infinite one is the output's limit."""
        with np.errstate(all="ignore"):
            x = np.ldexp(np.asarray(codes, np.float64), -self.input.frac).clip(-_HUGE, _HUGE)
            if self.activation:
                return np.clip(self.function(x), -_HUGE, _HUGE)
            # An array of one would pass for a number, which NumPy warns of.
            flat = np.resize(x, max(x.size, 2))
            y = _call(self.function, flat)[: x.size].reshape(x.shape)
            return np.nan_to_num(y, posinf=self.output.max_value, neginf=self.output.min_value)

    def unclipped(self, codes: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return np.ldexp(self.values(codes), self.output.frac).clip(-_HUGE, _HUGE)

    def ideal(self, codes: ArrayLike) -> Floats:
        """The output codes, not rounded, for input codes."""
        steps = self.unclipped(codes)
        return self.saturated(steps) if self.clipped else steps

    def saturated(self, steps: ArrayLike) -> Floats:
        low, high = (np.nextafter(float(end), 0) if abs(end) >> 53 else float(end)
                     for end in self.output.limits)  # fmt: skip
        return np.clip(steps, low, high)

    def overshot(self, codes: ArrayLike) -> Floats:
        """As `ideal`, running on past the output's limits: lines then need not cut the corner."""
        far_out = min(2.0 * self.output.span.magnitude, 2.0**63 - 1024)
        return self.unclipped(codes).clip(-far_out, far_out)

    def itself(self, codes: ArrayLike) -> Floats:
        """The line y = x, saturated, in output steps."""
        return self.saturated(
            np.ldexp(np.asarray(codes, float), self.output.frac - self.input.frac)
        )

    def nearest(self, steps: ArrayLike) -> Codes:
        return np.rint(self.saturated(steps)).astype(np.int64)

    @property
    def is_fully_surveyed(self) -> bool:
        return self.input.width <= _SURVEYED_WIDTH

    def also_at(self, code: int) -> Curve:
        low, high = self.input.span
        around = range(max(code - _OCTAVE_POINTS, low), min(code + _OCTAVE_POINTS, high) + 1)
        return replace(self, suspects=(*self.suspects, *around))

    @cached_property
    def survey(self) -> tuple[Codes, Floats]:
        """Ascending input codes and their ideal outputs: all of them, unless the input is wide."""
        low, high = self.input.span
        if self.is_fully_surveyed:
            codes = np.arange(low, high + 1)
        else:
            # The strides are odd, or else the low bits of every code would be alike.
            octaves = [
                np.arange(1 << bit, (2 << bit) - 1, (1 << bit) // _OCTAVE_POINTS | 1)
                for bit in range(high.bit_length())
            ]
            ends = (2 << np.arange(high.bit_length(), dtype=np.uint64)) - 1
            upward = np.concatenate([[0], *octaves, ends.astype(np.int64)])
            suspects = np.array(self.suspects, np.int64)
            codes = np.unique(np.concatenate([upward, ~upward if low else upward, suspects]))
        return codes, self.ideal(codes)

    @cached_property
    def overflows(self) -> bool:
        """Whether the function leaves the output's range by more than a step."""
        return bool(abs(self.survey[1] - self.saturated(self.survey[1])).max() > 1)

    @cached_property
    def noise(self) -> float:
        return float(abs(self.saturated(self.survey[1])).max()) * _NOISE

    @cached_property
    def direction(self) -> int:
        return self.direction_of(self.survey[1])

    def direction_of(self, ideal: Floats) -> int:
        """1 if the outputs never fall, -1 if they never rise, else 0."""
        rises = np.diff(self.saturated(ideal))
        return 1 if rises.min() >= -self.noise else -1 if rises.max() <= self.noise else 0

    @cached_property
    def symmetry(self) -> Symmetry | None:
        """How the positive half follows from the negative half, if it does."""
        codes, ideal = (array[self.survey[0] >= 0] for array in self.survey)
        if not self.input.signed or self.input.width < 3:
            return None
        left, right = self.saturated(self.ideal(-codes)), self.saturated(ideal)
        odd = Symmetry(round(2 * float(self.unclipped(0))))
        for symmetry in Symmetry(None), odd:
            if abs(self.saturated(symmetry.reflect(left)) - right).max() <= 4 * self.noise:
                return symmetry
        return None

    @property
    def nearest_rules(self) -> Format:
        """The output format as designed units treat it: rounding to nearest, and saturating."""
        overflow = "saturate" if self.output.overflow == "wrap" else self.output.overflow
        return self.output.replace(rounding="half_up", overflow=overflow)

    def start(self) -> Wire:
        return Wire.input(self.input.span)

    def unit(self, kind: str, description: str, result: Wire) -> UnitSpec:
        """The unit whose output codes are `result`, saturated."""
        circuit = clamp(result, *self.output.limits).named("y").circuit()
        return UnitSpec(kind, description, self.activation, self.input, self.output, circuit)


def _call(function: Function, x: Floats) -> Floats:
    """A user's function, whether it was written for arrays or for one number at a time."""
    try:
        y = np.asarray(function(x.copy()))
    except (ArithmeticError, TypeError, ValueError, AttributeError):
        y = None
    if y is None or y.shape != x.shape:
        y = np.array([_call_once(function, number) for number in x.tolist()])
    if y.dtype.kind not in "biuf":
        raise HwNeuronError(f"the function must give real numbers, not {y.dtype.name}")
    if np.isnan(y).any():
        raise HwNeuronError(
            f"the function gives nan at {x[np.isnan(y).argmax()]:.15g}, and a unit needs a value "
            f"for every input code; {_DEFINE_OR_AVOID}"
        )
    return y.astype(np.float64)


def _call_once(function: Function, number: float) -> float:
    try:
        with suppress(ArithmeticError):
            return float(function(number))
        # Where Python's operators raise, at a pole or an overflow, NumPy's give a signed infinity.
        return float(function(np.float64(number)))
    except (ArithmeticError, TypeError, ValueError) as error:
        # An error has no sign, and may come from a term that vanishes, so it is not saturated.
        raise HwNeuronError(
            f"the function fails at {number:.15g} ({error}), and a unit needs one real number for "
            "every input code; write it with NumPy (np.exp for math.exp), whose infinities "
            f"saturate, or {_DEFINE_OR_AVOID}"
        ) from error
