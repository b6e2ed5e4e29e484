"""Plans a MAC that is one exact sum: picks the multiply instruction, and splits wide operands.

An operand too wide for the instruction is cut into limbs, and each pair of limbs is one pass.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Cast, Limit
from hwneuron.arithmetic.integers import Span
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.mac import MacSpec
from hwneuron.kernels.driver import CALLERS_ARRAY
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.pipeline import PipelineBuilder, Plane, word_for
from hwneuron.kernels.steps import add_cast, add_load
from hwneuron.kernels.tile import Multiplier, multipliers, pack_strips, type_span
from hwneuron.kernels.vector import type_bits

_MOST_LIMBS = 4
# Emptying a tile into words of each size costs about this many steps.
_FLUSH_STEPS = {"i32": 4, "i64": 8, "i128": 150}
_CACHED_STEPS = 512  # a longer run of weights would leave the core's own cache between tiles


class Limb(NamedTuple):
    """`((code >> shift) & mask) - offset`, which is at most `magnitude` from zero."""

    shift: int
    mask: int
    offset: int
    magnitude: int


class Split(NamedTuple):
    op: Multiplier
    input_limbs: tuple[Limb, ...]
    weight_limbs: int
    weight_limb_bits: int
    safe_steps: int  # that a lane can add up without overflow

    def __str__(self) -> str:
        passes = len(self.input_limbs) * self.weight_limbs
        return self.op.name + (f" in {passes} passes" if passes > 1 else "")


def _input_limbs(span: Span, count: int, room: Span) -> tuple[Limb, ...] | None:
    bits = -(-span.bits // count)
    limbs = []
    for index in range(count):
        shift, last = index * bits, index == count - 1
        part = Span(span.low >> shift, span.high >> shift) if last else Span(0, (1 << bits) - 1)
        if part.high - part.low > room.high - room.low or shift >= span.width:
            return None
        offset = 0 if room.holds(part) else part.low - room.low
        magnitude = Span(part.low - offset, part.high - offset).magnitude
        limbs.append(Limb(shift, -1 if last else part.high, offset, magnitude))
    return tuple(limbs)


@lru_cache(maxsize=1024)
def choose_split(isa: Isa, inputs: Span, weight_bits: int, word: str, terms: int) -> Split:
    """The cheapest way to form the sums, which are needed only modulo the size of `word`."""
    options = []
    counts = range(1, _MOST_LIMBS + 1)
    for op, input_count, weight_count in product(multipliers(isa), counts, counts):
        limbs = _input_limbs(inputs, input_count, type_span(op.input))
        bits = -(-weight_bits // weight_count)
        # The top one of several signed limbs can reach +2**(bits - 1).
        if limbs is None or bits + (weight_count > 1) > type_bits(op.weight):
            continue
        safe = steps = -(-terms // op.group)
        if type_bits(op.lane) < type_bits(word):
            largest = max(limb.magnitude for limb in limbs) * op.group << (bits - 1)
            safe = type_span(op.lane).high // max(largest, 1)
        if safe:
            cost = (
                op.cost * input_count * weight_count * (1 + _FLUSH_STEPS[word] / min(safe, steps))
            )
            options.append((cost, Split(op, limbs, weight_count, bits, safe)))
    return min(options, key=lambda option: option[0])[1]


def _weight_limbs(weights: NDArray[Any], split: Split) -> Iterator[NDArray[Any]]:
    """Signed digits, lowest first. They are half as large as unsigned ones."""
    bits = split.weight_limb_bits
    if split.weight_limbs > 1:
        weights = weights.astype(f"i{min(weights.itemsize * 2, 8)}")
    for _ in range(split.weight_limbs - 1):
        digit = ((weights & ((1 << bits) - 1)) ^ (1 << (bits - 1))) - (1 << (bits - 1))
        yield digit
        weights = (weights >> bits) + (digit < 0)
    yield weights


def pack_words(values: NDArray[np.object_], word: str, room: int) -> NDArray[np.uint8]:
    """Python ints as `room` machine words, modulo the word's size."""
    size, mask = type_bits(word) // 8, (1 << type_bits(word)) - 1
    packed = b"".join([(value & mask).to_bytes(size, "little") for value in values.tolist()])
    return np.frombuffer(packed.ljust(room * size, b"\0"), np.uint8)


def add_final_wrap(built: PipelineBuilder, sums: Plane, plan: Accumulation) -> Plane:
    """Wrap sums that are right modulo their word's size into the accumulator."""
    whole_word = type_span(sums.kind)
    if plan.span == whole_word:
        return sums
    return add_cast(
        built,
        sums._replace(span=whole_word),
        whole_word,
        Cast(limit=Limit.WRAP, low=plan.span.low, high=plan.span.high),
        sums.kind,
        0,
    )


def add_exact_sums(
    built: PipelineBuilder, source: Plane, mac: MacSpec, plan: Accumulation
) -> Plane:
    """Add the stages from input codes to accumulators."""
    assert source.span is not None
    word = word_for(plan.span.bits)
    inputs = Span(
        max(mac.input.min_code, source.span.low), min(mac.input.max_code, source.span.high)
    )
    split = choose_split(built.isa, inputs, plan.weight_span.bits, word, mac.n_in)
    op, lanes = split.op, split.op.lanes(built.isa)
    steps, strips = -(-mac.n_in // op.group), -(-mac.n_out // lanes)
    chunk = -(-steps // -(-steps // min(split.safe_steps, _CACHED_STEPS)))
    left = plan.product_cast.left + plan.sum_cast.left

    start = plan.start
    if offset := sum(limb.offset << limb.shift for limb in split.input_limbs):
        start = start + plan.weight_sums * (offset << left)
    start_address = built.address(pack_words(start, word, strips * lanes))
    packs = [
        pack_strips(limb, op.weight, lanes, op.group) for limb in _weight_limbs(mac.weights, split)
    ]

    sums = built.plane(word, mac.n_out, plan.span, strips * lanes)
    for limb in split.input_limbs:
        # A last, partial group reads past the row's end, which only scratch memory allows.
        copy = source.offset == CALLERS_ARRAY and mac.n_in % op.group > 0
        operands = add_load(built, source, op.input, mac.input.span, *limb[:3], copy=copy)
        for index, packed in enumerate(packs):
            shift = left + limb.shift + index * split.weight_limb_bits
            if shift >= type_bits(word):
                packed, shift = np.zeros_like(packed), 0
            parameters = built.address(packed), strips, steps, chunk, start_address, shift
            built.add(
                f"dot_{op.name}_{word}",
                operands,
                sums,
                parameters,
                work=op.cost * mac.n_in * strips * lanes / mac.n_out + 20,
            )
            start_address = 0
    built.notes.append(str(split))
    return add_final_wrap(built, sums, plan) if plan.can_overflow else sums
