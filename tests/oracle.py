"""The arithmetic in Fractions and Python's own integers. It shares no logic with hwneuron."""

import math
from fractions import Fraction

HALF = Fraction(1, 2)
ROUND = {
    "floor": math.floor,
    "ceil": math.ceil,
    "toward_zero": math.trunc,
    "half_up": lambda v: math.floor(v + HALF),
    "half_down": lambda v: math.ceil(v - HALF),
    "half_even": round,
    "half_away": lambda v: math.floor(v + HALF) if v >= 0 else math.ceil(v - HALF),
    "half_toward_zero": lambda v: math.ceil(v - HALF) if v >= 0 else math.floor(v + HALF),
}
OVERFLOWS = ("wrap", "saturate", "saturate_symmetric")


def code_range(fmt):
    return (
        (-(2 ** (fmt.width - 1)), 2 ** (fmt.width - 1) - 1) if fmt.signed else (0, 2**fmt.width - 1)
    )


def value(code, fmt):
    return int(code) / Fraction(2) ** fmt.frac


def quantize(number, fmt):
    code = ROUND[fmt.rounding](Fraction(number) * Fraction(2) ** fmt.frac)
    low, high = code_range(fmt)
    if fmt.overflow == "wrap":
        return (code - low) % 2**fmt.width + low
    if fmt.overflow == "saturate_symmetric" and fmt.signed:
        low += 1
    return max(low, min(high, code))


def mac(x, w, b, *, input, weight, bias, output, product=None, accumulator=None, lanes=1):
    """Output codes [samples][neurons]."""

    def held(number, fmt):
        return number if fmt is None else value(quantize(number, fmt), fmt)

    def neuron(sample, j):
        total = held(value(b[j], bias), accumulator)
        products = [
            held(value(xi, input) * value(wi[j], weight), product)
            for xi, wi in zip(sample, w, strict=True)
        ]
        for first in range(0, len(products), lanes):
            total = held(total + sum(products[first : first + lanes]), accumulator)
        return quantize(total, output)

    return [[neuron(sample, j) for j in range(len(b))] for sample in x]
