"""Published approximations of the logistic function, and hls4ml's activations bit for bit."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from hwneuron.arithmetic.integers import clamp
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.exact import exact_unit, times
from hwneuron.design.wire import Wire
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import SELU, Activation

# Takes |x|, its fraction bits and the output's; gives the upper half and its fraction bits.
UpperHalf = Callable[[Wire, int, int], tuple[Wire, int]]


def _lines(
    a: Wire, frac: int, _: int, *, knots: list[float], lines: list[tuple[int, float]]
) -> tuple[Wire, int]:
    """Below each knot, a / 2**shift + offset; past the last, 1."""
    fine = max(shift for shift, _ in lines)
    y = a.constant(1 << (frac + fine))
    for knot, (shift, offset) in reversed(list(zip(knots, lines, strict=True))):
        top, bottom = knot.as_integer_ratio()
        below = a.scaled(bottom.bit_length() - 1 - frac) < a.constant(top, stored=True)
        top, bottom = offset.as_integer_ratio()
        level = a.constant(top, stored=True) << (frac + fine + 1 - bottom.bit_length())
        near = a.low_bits(frac + math.ceil(math.log2(knot)))
        line = (near << (fine - shift)) + level
        y = below.named(f"below_{knot:g}".replace(".", "_")).select(line, y)
    return y, frac + fine


def _alippi(a: Wire, frac: int, output_frac: int) -> tuple[Wire, int]:
    """1 - (1/2 - fraction/4) / 2**whole."""
    most = max(output_frac, 0) + 2  # a longer shift changes no output code
    whole = (a >> frac).min(most).named("whole")
    rest = ((2 << frac) - a.low_bits(frac).named("fraction")) << most
    return (1 << (frac + most + 2)) - (rest >> whole).named("shortfall"), frac + most + 2


def _zhang(a: Wire, frac: int, _: int) -> tuple[Wire, int]:
    """1 - (1 - a/4)**2 / 2 below 4."""
    gap = ((4 << frac) - a.min(4 << frac)).named("gap")
    return (1 << (2 * frac + 5)) - (gap * gap).named("square"), 2 * frac + 5


def _cri(a: Wire, frac: int, output_frac: int, *, rounds: int, depth: float) -> tuple[Wire, int]:
    """Centred recursive interpolation: each round cuts the corner between two lines."""
    depth_frac = min(max(output_frac, 0) + 2, 20)
    fine = max(frac + 2, depth_frac) + 3 * rounds
    g = ((a.min(8 << frac) << (fine - frac - 2)) + (1 << (fine - 1))).named("g0")
    h = a.constant(1 << fine)
    cut = a.constant(round(depth * 2**depth_frac), stored=True)
    for done in range(rounds):
        shift = fine - depth_frac - 2 * done
        g, h = g.min(h).named(f"g{done + 1}"), ((g + h - (cut << shift)) >> 1).named(f"h{done + 1}")
    return g.min(h), fine


CLASSICS: dict[str, tuple[str, UpperHalf]] = {
    "plan": (
        "PLAN",
        partial(_lines, knots=[1.0, 2.375, 5.0], lines=[(2, 0.5), (3, 0.625), (5, 0.84375)]),
    ),
    "alaw": (
        "A-law",
        partial(
            _lines,
            knots=[1.0, 2.0, 4.0, 8.0],
            lines=[(2, 0.5), (3, 0.625), (5, 0.8125), (6, 0.875)],
        ),
    ),
    "alippi": ("Alippi and Storti-Gajani", _alippi),
    "zhang": ("Zhang's second order", _zhang),
    **{
        f"cri{rounds}": (f"CRI, q = {rounds}", partial(_cri, rounds=rounds, depth=depth))
        for rounds, depth in enumerate((0, 0.30895, 0.28094, 0.26588))
    },
}
_STEEPNESS = {"logistic": 1, "odd_sigmoid": 1, "tanh": 2}  # tanh(x) = 2 logistic(2x) - 1


def has_classics(function: Activation) -> bool:
    return function.name in _STEEPNESS and 2**-32 < function.parameters[0][1] < 2**32


@lru_cache(maxsize=256)
def classic_unit(name: str, function: Activation, input: Format, output: Format) -> UnitSpec:
    """The formula in exact arithmetic, rounded once by the output's rule and saturated."""
    title, upper_half = CLASSICS[one_of("classic", name, CLASSICS)]
    if not has_classics(function):
        raise HwNeuronError(
            f"{title} approximates a rising logistic or tanh, not {function}; use a designed unit"
        )
    curve = Curve(function, input, output)
    x = curve.start()
    negative = (x < 0).named("negative")
    magnitude = negative.select(-x, x).low_bits(input.width).named("magnitude")
    mantissa, exponent = math.frexp(function.parameters[0][1] * _STEEPNESS[function.name])
    top, bottom = (round(mantissa * 2**16) / 2**16).as_integer_ratio()
    frac = input.frac + bottom.bit_length() - 1 - exponent
    bipolar = function.name != "logistic"
    a = times(magnitude, top).low_bits((input.span.magnitude * top).bit_length()) << max(-frac, 0)
    upper, frac = upper_half(a, max(frac, 0), output.frac + bipolar)
    y = negative.select((1 << frac) - upper.named("upper_half"), upper)
    if bipolar:
        y, frac = y - (1 << (frac - 1)), frac - 1
    return curve.unit(name, title, y.round(frac, output))


_HLS_TABLE = Format(18, 10, rounding="floor", overflow="wrap")
_HLS_INDEX_BITS = 10
_HLS_REACH_BITS = {"logistic": 3, "tanh": 2, "softplus": 3, "softsign": 3}
_SELU = SELU["alpha"], SELU["gain"]


@lru_cache(maxsize=256)
def hls4ml_unit(function: Activation, input: Format, output: Format) -> UnitSpec:
    """What hls4ml's Vivado and Vitis backends compute with their default settings."""
    x, name = Wire.input(input.span), function.name
    if name in _HLS_REACH_BITS and function == Activation(name):
        half, bits = 1 << (_HLS_INDEX_BITS - 1), _HLS_INDEX_BITS - 1 - _HLS_REACH_BITS[name]
        index = clamp(_truncated(x, input, bits), -half, half - 1) + half
        entry = _hls_entry(index, function(np.arange(-half, half) / 2**bits))
        y = entry.cast(_HLS_TABLE.frac, output)
    elif name == "elu":
        y = _hls_elu(x, function, input, output)
    elif exact := exact_unit(_hls_constants(function, output), input, output, guard=128):
        return UnitSpec("exact", exact.description, function, input, output, exact.circuit)
    else:
        raise HwNeuronError(
            f"hls4ml has no table for {function}; it has them for logistic, tanh, softplus and "
            "softsign, with their default parameters, and for elu and selu"
        )
    description = "hls4ml's table of 1024 × 18 bits"
    return UnitSpec("hls4ml", description, function, input, output, y.named("y").circuit())


def _hls_elu(x: Wire, function: Activation, input: Format, output: Format) -> Wire:
    size, alpha, gain = 1 << _HLS_INDEX_BITS, function["alpha"], function["gain"]
    index = clamp(_truncated(-x, input, _HLS_INDEX_BITS - 3), 0, size - 1)
    falls = np.exp(np.arange(size) * (-8 / size)).astype(np.float32).astype(float) - 1
    if np.allclose((alpha, gain), _SELU):
        below = _hls_entry(index, _SELU[0] * _SELU[1] * falls).cast(_HLS_TABLE.frac, output)
        above = times(x, int(_SELU[1] * 2**15)).cast(input.frac + 15, output)
    elif gain == 1:
        code, frac = (1, 0) if alpha == 1 else (int(output.quantize(alpha)), output.frac)
        below = times(_hls_entry(index, falls), code).cast(_HLS_TABLE.frac + frac, output)
        above = x.cast(input.frac, output)
    else:
        raise HwNeuronError(f"hls4ml has no table for {function}; only selu has a gain")
    return (x < 0).named("negative").select(below, above)


def _truncated(x: Wire, input: Format, frac: int) -> Wire:
    return x.round(input.frac, Format(64, frac, rounding="toward_zero"))


def _hls_entry(index: Wire, values: np.ndarray) -> Wire:
    entries = _HLS_TABLE.quantize(values.astype(np.float32))
    return index.named("index").lookup(entries, width=_HLS_TABLE.width).named("entry")


def _hls_constants(function: Activation, precision: Format) -> Activation:
    """The function with its parameters in the types that hls4ml gives them."""
    types = {
        "leaky_relu": {"alpha": precision},
        "hard_sigmoid": {"alpha": "ap_ufixed<16,0>", "beta": "ap_ufixed<2,0>"},
    }
    held = dict(function.parameters)
    for key, spelling in types.get(function.name, {}).items():  # type: ignore[attr-defined]
        fmt = Format.parse(spelling)
        held[key] = float(fmt.to_float(fmt.quantize(held[key])))
    return Activation(function.name, **held)
