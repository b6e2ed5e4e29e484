"""A cast: move the binary point, round, then handle overflow.

Every rounding adds a nudge and then drops the low bits. The modes differ only in the nudge, so
they are data, and one function serves Python ints, arrays, vector kernels and exported hardware.
"""

from enum import IntEnum
from typing import NamedTuple

from hwneuron.arithmetic.integers import Integer, Span, clamp, if_negative
from hwneuron.arithmetic.noise import NOISE_BITS

# A nudge as a binary fraction of one output step: its first bit, and the bit that repeats after.
_NONE, _UNDER_HALF, _HALF, _UNDER_ONE = (0, 0), (0, 1), (1, 0), (1, 1)

# The nudge for values from zero up, and for negative values.
_NUDGES = {
    "floor": (_NONE, _NONE),
    "ceil": (_UNDER_ONE, _UNDER_ONE),
    "toward_zero": (_NONE, _UNDER_ONE),
    "half_up": (_HALF, _HALF),
    "half_down": (_UNDER_HALF, _UNDER_HALF),
    "half_even": (_UNDER_HALF, _UNDER_HALF),  # plus one where the floor is odd
    "half_away": (_HALF, _UNDER_HALF),
    "half_toward_zero": (_UNDER_HALF, _HALF),
    "stochastic": (_NONE, _NONE),  # plus noise
}
ROUNDINGS = tuple(_NUDGES)
OVERFLOWS = ("wrap", "saturate", "saturate_symmetric")


class Limit(IntEnum):
    NONE = 0
    SATURATE = 1
    WRAP = 2


class Cast(NamedTuple):
    """The constants of one cast. The default changes nothing."""

    left: Integer = 0  # zero bits appended
    right: Integer = 0  # bits dropped
    nudge: Integer = 0
    negative_nudge: Integer = 0
    odd_nudge: Integer = 0
    stochastic: Integer = 0
    limit: Integer = Limit.NONE
    low: Integer = 0
    high: Integer = 0


def shifting(shift: int, rounding: str = "floor") -> Cast:
    """The cast that divides by 2**shift, with no limit on the result."""
    if shift <= 0:
        return Cast(left=-shift)
    half = 1 << (shift - 1)
    up, down = (first * half + rest * (half - 1) for first, rest in _NUDGES[rounding])
    return Cast(
        0, shift, up, down - up, int(rounding == "half_even"), int(rounding == "stochastic")
    )


def round_off(raw: Integer, cast: Cast, whole: Integer = 0, noise: Integer = None) -> Integer:
    """Round `whole + raw / 2**cast.right`. The word must have room for `raw` plus a nudge."""
    floor = whole + (raw >> cast.right)
    nudge = cast.nudge + if_negative(floor, cast.negative_nudge) + (floor & cast.odd_nudge)
    if noise is not None:
        nudge = nudge + ((noise << cast.right) >> NOISE_BITS)
    return whole + ((raw + nudge) >> cast.right)


def saturate(raw: Integer, cast: Cast) -> Integer:
    return clamp(raw, cast.low, cast.high)


def wrap(raw: Integer, cast: Cast) -> Integer:
    return ((raw - cast.low) & (cast.high - cast.low)) + cast.low


def rescale(raw: Integer, cast: Cast, whole: Integer = 0, noise: Integer = None) -> Integer:
    """The first half of a cast: the rounded value, before overflow is handled."""
    return round_off(raw, cast, whole, noise) if cast.right else whole + (raw << cast.left)


def confine(raw: Integer, cast: Cast) -> Integer:
    """The second half of a cast: overflow."""
    if cast.limit == Limit.NONE:
        return raw
    return saturate(raw, cast) if cast.limit == Limit.SATURATE else wrap(raw, cast)


def apply_cast(raw: Integer, cast: Cast, noise: Integer = None) -> Integer:
    return confine(rescale(raw, cast, noise=noise), cast)


def rescaled_span(span: Span, cast: Cast) -> Span:
    """Where `rescale` can take the values of `span`. Every rounding is monotonic."""
    most_noise = (1 << NOISE_BITS) - 1 if cast.stochastic else None
    return Span(rescale(span.low, cast), rescale(span.high, cast, noise=most_noise))


def cast_span(span: Span, cast: Cast) -> Span:
    """Where the whole cast can take the values of `span`."""
    rescaled = rescaled_span(span, cast)
    if cast.limit == Limit.WRAP:
        return Span(cast.low, cast.high)
    return Span(confine(rescaled.low, cast), confine(rescaled.high, cast))


def working_bits(span: Span, cast: Cast) -> int:
    """The narrowest signed word in which the cast is exact for every value of `span`."""
    largest_nudge = (1 << cast.right) - 1
    bits = Span(span.low << cast.left, (span.high << cast.left) + largest_nudge).bits
    if cast.stochastic:
        bits = max(bits, cast.right + NOISE_BITS + 1, 64)  # noise is made in 64-bit lanes
    if cast.limit != Limit.NONE:
        bits = max(bits, Span(cast.low, cast.high).bits)
    return max(bits, cast.left + 1)
