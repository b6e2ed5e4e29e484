"""The circuit of a piecewise unit: find the segment, read its coefficients, and evaluate it."""

from __future__ import annotations

import math
from functools import reduce
from operator import or_

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.exact import signed_digits
from hwneuron.design.units.segments import Segments
from hwneuron.design.units.table import describe_range
from hwneuron.design.wire import Wire
from hwneuron.reference.functions import Floats

_ENTRY_BITS = 62


def piecewise_unit(segments: Segments) -> UnitSpec | None:
    """None if a coefficient is too wide for a table."""
    frame, edges, precision, coefficients = segments
    if (abs(coefficients) * np.exp2(precision.fracs)).max() >= 2**_ENTRY_BITS:
        return None
    curve, fold, lengths = frame.curve, frame.fold, np.diff(edges)
    start, stop = int(edges[0]), int(edges[-1])
    grid = _common_zeros(edges.tolist())
    uniform = (lengths == 1 << grid).all()

    x = curve.start()
    negative = (x < 0).named("negative")
    position = (negative.select(x, -x).named("folded") if fold else x) >> frame.drop
    reach = x.bound(abs(start) >> grid) << grid
    from_start = (position + reach if start < 0 else position - reach).named("from_start")
    place = from_start.low_bits((stop - start - 1).bit_length()).named("place")
    if uniform:
        index, offset = (place >> grid).min(len(lengths) - 1), place
        order = list(range(len(lengths)))
    else:
        index, origin, order = _locate(
            (place >> grid).named("coarse"), ((edges[:-1] - start) >> grid).tolist()
        )
        offset = place - (origin.named("origin") << grid)
    offset = offset.low_bits(int(lengths.max() - 1).bit_length()).named("offset")
    y = _evaluate(segments, index.named("segment"), offset, order)

    if frame.direction:  # the fit keeps to these codes, but the spans cannot tell
        y = y.low_bits((frame.codes.high - frame.base).bit_length()) + frame.base
    low_tail, high_tail = (x.bound(tail) for tail in frame.tails)
    if frame.through:
        high_tail = x.round(curve.input.frac, curve.nearest_rules)
    y = ((position >> grid) < x.bound(stop >> grid)).named("before_end").select(y, high_tail)
    y = (from_start < 0).named("before_start").select(low_tail, y)
    if fold and fold.mirror is not None:
        y = negative.select(y.named("half"), fold.reflect(y))

    kind = "shift_add" if precision.terms else "quadratic" if coefficients[:, 2:].any() else "pwl"
    shape = {"shift_add": "shift-and-add", "pwl": "linear"}.get(kind, kind)
    count = f"{len(lengths)} {'uniform' if uniform else 'free'} {shape} segments"
    extent = describe_range(curve, start << frame.drop, stop << frame.drop, folded=bool(fold))
    return curve.unit(kind, f"{count if len(lengths) > 1 else f'1 {shape} segment'}, {extent}", y)


def _common_zeros(numbers: list[int]) -> int:
    bits = reduce(or_, numbers)
    return max((bits & -bits).bit_length() - 1, 0)


def _locate(place: Wire, starts: list[int]) -> tuple[Wire, Wire, list[int]]:
    """A binary search: the segment's row, its start, and the segment that each row holds.

    Each level has one comparator and its own table, so every breakpoint is stored once. A full
    tree finds one of 2**levels groups, of which the first few are pairs that a last level splits.
    """
    levels = len(starts).bit_length() - 1
    groups = 1 << levels
    pairs = len(starts) - groups
    # Rows count from the last segment down, so that each comparison is the row's next bit.
    descending = list(reversed(range(len(starts))))
    lowest = descending[1 : 2 * pairs : 2] + descending[2 * pairs :]
    upper = descending[: 2 * pairs : 2]
    row, origin = place.constant(0), place.constant(0)
    for level in range(levels):
        stride = groups >> level
        edge = row.lookup([starts[segment] for segment in lowest[stride // 2 - 1 :: stride]])
        below = (place < edge.named("breakpoint")).named("below")
        row, origin = (row << 1) + below, below.select(origin, edge)
    if pairs:
        pair = row.min(pairs - 1).named("pair")
        edge = pair.lookup([starts[segment] for segment in upper]).named("breakpoint")
        below = (row < pairs).named("paired").select(place < edge, 1).named("below")
        row, origin = below.select(row, pair + groups), below.select(origin, edge)
    return row, origin, lowest + upper


def _codes(values: Floats, frac: int) -> tuple[list[int], int]:
    """Codes and their fraction bits, without the low bits that are zero in all."""
    codes = np.ldexp(values, frac).astype(np.int64).tolist()
    zeros = _common_zeros(codes)
    return [code >> zeros for code in codes], frac - zeros if any(codes) else 0


def _evaluate(segments: Segments, row: Wire, offset: Wire, order: list[int]) -> Wire:
    """The polynomial by Horner's rule, rounded down."""
    frame, edges, precision, coefficients = segments
    columns = zip(coefficients[order].T, precision.fracs, strict=True)
    (levels, level_frac), (slopes, frac), *higher = (_codes(*column) for column in columns)
    if precision.terms:
        rise = _shifted_sum(row, offset, slopes)
    elif not higher or not any(higher[0][0]):
        rise = row.lookup(slopes).named("slope") * offset
    else:
        ((bends, bend_frac),) = higher
        inner = max(frac, bend_frac)
        # A falling slope, once truncated, would be a sawtooth: only a rising one may lose bits.
        if frame.trim and (not frame.direction or min(*slopes, *bends) >= 0):
            inner = min(inner, max(frac, math.ceil(math.log2((offset.span.high + 1) / frame.trim))))
        bent = (row.lookup(bends).named("bend") * offset).scaled(inner - bend_frac)
        secant = (row.lookup(slopes).named("slope") << (inner - frac)) + bent
        ends = coefficients[:, 1], coefficients[:, 1] + coefficients[:, 2] * (np.diff(edges) - 1)
        if frame.direction > 0 and np.min(ends) >= 0:
            secant = secant.low_bits(int(math.ldexp(np.max(ends), inner) + 1).bit_length())
        rise, frac = secant.named("secant") * offset, inner
    kept = max(level_frac, 0)
    level = row.lookup(levels).named("level") << (kept - level_frac)
    return (level + rise.named("rise").scaled(kept - frac)).named("sum") >> kept


def _shifted_sum(row: Wire, offset: Wire, slopes: list[int]) -> Wire:
    """`offset` times a slope that is stored as one or two shift counts, and their signs."""
    if all(abs(slope).bit_count() == 1 for slope in slopes):
        terms = [signed_digits(slope) for slope in slopes]
    else:
        plus_only = all(slope > 1 and slope.bit_count() <= 2 for slope in slopes)
        terms = [_two_terms(slope, plus_only) for slope in slopes]
    total = offset.constant(0)
    for number, column in enumerate(zip(*terms, strict=True), 1):
        minus = [sign < 0 for sign, _ in column]
        least = min(power for _, power in column)
        shift = row.lookup([power - least for _, power in column]).named(f"shift{number}")
        term = ((offset << shift) << least).named(f"term{number}")
        subtract = row.lookup(minus).named(f"subtract{number}")
        total = subtract.select(total - term, total + term)
    return total


def _two_terms(slope: int, plus_only: bool) -> list[tuple[int, int]]:
    if plus_only:
        top = (slope - 1).bit_length() - 1
        return [(1, top), (1, (slope - (1 << top)).bit_length() - 1)]
    digits = signed_digits(slope)
    if len(digits) == 1:
        ((sign, power),) = digits
        digits = [(sign, power + 1), (-sign, power)]
    return sorted(digits or [(1, 0), (-1, 0)], reverse=True)
