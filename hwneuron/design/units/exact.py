"""Units for the functions that plain arithmetic computes: steps, lines, ramps and powers."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from hwneuron.arithmetic.integers import clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.wire import Wire
from hwneuron.fixed.format import Format
from hwneuron.limits import MAX_WIRE_BITS
from hwneuron.reference.activation import Activation

_FEW_TERMS = 3  # a constant of no more signed digits takes adders, not a multiplier
_LONGEST_SHIFT = MAX_WIRE_BITS // 4


class Ramp(NamedTuple):
    """slope * x + offset, kept within low..high. An infinite slope is a step at zero."""

    slope: float
    offset: float = 0
    low: float = -math.inf
    high: float = math.inf


def _between(reach: float, low: float, high: float) -> Ramp:
    if reach == 0:
        return Ramp(math.inf, 0, low, high)
    return Ramp((high - low) / (2 * abs(reach)), (low + high) / 2, *sorted((low, high)))


def _ramp(function: Activation) -> Ramp | None:
    match function.name, *(value for _, value in function.parameters):
        case ("step",):
            return _between(0, 0, 1)
        case ("relu",):
            return Ramp(1, low=0)
        case "linear", float(k), float(b):
            return Ramp(k, b)
        case "piecewise_linear", float(a):
            return _between(a, 0, 1)
        case "unipolar_pseudo_linear", float(a), float(b):
            return _between(a / 2, 0, b)
        case "bipolar_pseudo_linear", float(a), float(b):
            return _between(a, -b, b)
        case "hard_sigmoid", float(alpha), float(beta):
            return Ramp(alpha, beta, 0, 1)
        case "clip", float(low), float(high):
            return Ramp(1, 0, min(low, high), high)
    return None


def exact_unit(
    function: Activation, input: Format, output: Format, *, guard: int = 4, multiply: bool = True
) -> UnitSpec | None:
    """The function's own arithmetic, then a cast by the output's rules. None if it has none.

    A constant with no short binary form, such as 0.01, is rounded so that it moves the result by
    under 2**-guard of an output step; `guard` is lowered where that fits the unit in 64 bits.
    """
    x, gain = Wire.input(input.span), Fraction(2) ** (output.frac - input.frac)
    if function.is_identity:
        y = x.cast(input.frac, output)
    elif function.name == "relu":
        y = x.max(0).named("rectified").cast(input.frac, output)
    elif abs(output.frac - input.frac) > _LONGEST_SHIFT or not _moderate(function, output):
        return None
    elif ramp := _ramp(function):
        y = _ramp_wire(x, ramp, gain, output, guard, multiply)
    elif function.name == "leaky_relu":
        slope = Fraction(function["alpha"])
        leak, frac = _shortest(slope, Fraction(2) ** -guard / gain / input.span.magnitude)
        leaked = times(x, leak, multiply=multiply).named("leaked")
        y = (x < 0).named("negative").select(leaked, x << frac).cast(input.frac + frac, output)
    elif function.name == "power" and multiply and function["k"] * input.width <= _LONGEST_SHIFT:
        y = x
        for _ in range(int(function["k"]) - 1):
            y = y * x
        y = y.named("power").cast(input.frac * int(function["k"]), output)
    else:
        return None
    circuit = y.named("y").circuit()
    # Beyond 64 bits there is no C type, and no fast path.
    if 0 < (excess := circuit.bits - 64) <= guard:
        coarser = exact_unit(function, input, output, guard=guard - excess, multiply=multiply)
        if coarser and coarser.circuit.bits <= 64:
            return coarser
    return UnitSpec("exact", str(function), function, input, output, circuit)


def _moderate(function: Activation, output: Format) -> bool:
    """Whether the constants fit a wire."""
    exponents = [abs(math.frexp(value)[1]) for _, value in function.parameters]
    return max([*exponents, abs(output.frac)]) <= _LONGEST_SHIFT // 2


def _ramp_wire(
    x: Wire, ramp: Ramp, gain: Fraction, output: Format, guard: int, multiply: bool
) -> Wire:
    def level(value: float) -> int:
        code, frac = _shortest(Fraction(value) * Fraction(2) ** output.frac, Fraction(0))
        return x.constant(code).round(output.frac + frac, output).span.low

    if math.isinf(ramp.slope):
        low, high = (x.constant(level(end)).cast(output.frac, output) for end in ramp[2:])
        return (x < 0).named("negative").select(low, high)
    exact_slope = Fraction(ramp.slope) * gain
    exact_offset = Fraction(ramp.offset) * Fraction(2) ** output.frac
    bounded = math.isfinite(ramp.low)
    # The slope need be precise only as far out as the result follows it.
    reach = Fraction(x.span.magnitude)
    if exact_slope and (bounded or output.overflow != "wrap"):
        farthest = max(abs(level(end)) for end in ramp[2:]) if bounded else output.span.magnitude
        reach = min(reach, (farthest + abs(exact_offset) + 1) / abs(exact_slope))
    allowed = Fraction(2) ** -(guard + 1)
    slope, slope_frac = _shortest(exact_slope, allowed / reach)
    offset, offset_frac = _shortest(exact_offset, allowed)
    frac = max(slope_frac, offset_frac)
    line = times(x, slope, multiply=multiply) << (frac - slope_frac)
    line = line + (x.bound(offset) << (frac - offset_frac))
    y = line.named("line").round(output.frac + frac, output)
    if bounded:
        ends = [level(end) for end in ramp[2:]]
        if output.overflow != "wrap":
            ends = [clamp(end, *output.limits) for end in ends]
        y = clamp(y, *map(x.bound, ends))
    return y.cast(output.frac, output)


def _shortest(value: Fraction, allowed: Fraction) -> tuple[int, int]:
    """A code and its fraction bits: `value` itself if that is short, else within `allowed`."""
    frac = 0
    while abs(Fraction(round(value * 2**frac), 2**frac) - value) > allowed:
        frac += 1
    if value.denominator.bit_count() == 1 and abs(value.numerator) < 256:
        frac = value.denominator.bit_length() - 1
    return round(value * 2**frac), frac


def signed_digits(number: int) -> list[tuple[int, int]]:
    """The fewest (sign, power) pairs whose signed powers of two add up to `number`."""
    digits, power = [], 0
    while number:
        if number & 1:
            digits.append((2 - (number & 3), power))
            number -= digits[-1][0]
        number, power = number >> 1, power + 1
    return digits[::-1]


def times(x: Wire, factor: int, *, multiply: bool = True) -> Wire:
    """By shifts and adds where those are few, or where a multiplier is forbidden."""
    digits = signed_digits(factor)
    if multiply and len(digits) > _FEW_TERMS:
        zeros = digits[-1][1]
        return (x * x.constant(factor >> zeros, stored=True)) << zeros
    total = x.constant(0)
    for sign, power in sorted(digits, reverse=True):
        term = x << x.constant(power, stored=len(digits) > 1)
        total = total + term if sign > 0 else total - term
    return total
