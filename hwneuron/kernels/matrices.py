"""Stages for matrices that change at every step, as they do in learning, and their driver.

A matrix is stored with zeros around it, out to a multiple of PADDING rows and columns, so that no
stage needs a mask. Every stage leaves those zeros in place.
"""

from typing import Any

from hwneuron.arithmetic.cast import Cast, Limit
from hwneuron.kernels.emitter import Emitter, Variable, type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import PARAMETER_BYTES, StageEmitter
from hwneuron.kernels.tile import Multiplier, multipliers, type_span
from hwneuron.kernels.vector import Vec, call, llvm_type, type_bits

PADDING = 16
COUNTS = ("nonzero", "vanished", "overflows")  # 64 bits each
STEP_SHIFT = 32  # row r of step s draws its noise as row (s << STEP_SHIFT) + r of a long run

_WORDS = ("i32", "i64", "i128")
_BLOCK = 8
_LEAST_CHUNK = 3  # below this, emptying narrow lanes costs more than the wide multiply does
_MOST_CHUNK = 512


def emit_matrices(module: Any, isa: Isa) -> None:
    _emit_sequence(module)
    _emit_transpose(module)
    for index, word in enumerate(_WORDS):
        if index:
            _emit_product(module, isa, word)
        for source in _WORDS[: index + 1]:
            for target in dict.fromkeys(("i32", word)):
                _emit_combine(module, source, word, target)


def _emit_sequence(module: Any) -> None:
    """run_sequence(program, step): each record is a number of rows, then a pipeline's record."""
    e = Emitter(module, "run_sequence", 2)
    program, step = e.arguments
    record, status = Variable(program), Variable(e.constant(0))
    for _ in e.repeat_while(lambda: e.load(record.get()).differs(0) & status.get().equals(0)):
        at = record.get()
        rows, stage, length, *planes = (e.load(at + word * PARAMETER_BYTES) for word in range(7))
        status.set(e.call(stage, at + 7 * PARAMETER_BYTES, *planes, rows, step << STEP_SHIFT))
        record.set(at + (length + 1) * PARAMETER_BYTES)
    e.finish(status.get())


def _emit_transpose(module: Any) -> None:
    e = StageEmitter(module, "transpose_i32")
    columns, half = e.parameter(), _BLOCK // 2

    def interleave(left: Vec, right: Vec, first: int) -> Vec:
        picks = [first + lane // 2 + lane % 2 * _BLOCK for lane in range(_BLOCK)]
        order = llvm_type("i32", _BLOCK)(picks)
        return left.holding(e.builder.shuffle_vector(left.value, right.value, order))

    for column in e.range(0, columns, _BLOCK):
        for row in e.range(0, e.rows, _BLOCK):
            corner = e.source + row * e.source_stride + column * 4
            lines = [e.load(corner + e.source_stride * i, "i32", _BLOCK) for i in range(_BLOCK)]
            for _ in range(half.bit_length()):
                lines = [
                    interleave(lines[i // 2], lines[i // 2 + half], i % 2 * half)
                    for i in range(_BLOCK)
                ]
            for i, line in enumerate(lines):
                e.store(e.target + (column + i) * e.target_stride + row * 4, line)
    e.finish()


class _Largest:
    """The largest magnitude among the codes that pass through."""

    def __init__(self, e: Emitter, lanes: int) -> None:
        self._most = Variable(e.constant(0, "u32", lanes))

    def see(self, codes: Vec) -> Vec:
        self._most.set(self._most.get().max(codes.max(codes.like(0) - codes)))
        return codes

    def get(self) -> Vec:
        most = self._most.get()
        name = f"llvm.vector.reduce.umax.{most.mangled}"
        return most.holding(call(most.builder, name, llvm_type("i32"), most.value)).to("i64")


def _emit_product(module: Any, isa: Isa, word: str) -> None:
    """Exact `source @ right` on the MAC's tiles, with the narrowest multiply that today's codes
    allow. Codes in learning mostly lie far inside their formats, so they are measured as packed.
    """
    e = StageEmitter(module, f"product_{word}")
    right, right_stride, terms, columns, rows_room, strips_room, zeros = (
        e.parameter() for _ in range(7)
    )
    parameters = e.stack(6 * PARAMETER_BYTES)

    def pack_rows(op: Multiplier, stride: Vec) -> Vec:
        largest = _Largest(e, PADDING)
        for row in e.range(0, e.rows):
            for term in e.range(0, terms, PADDING):
                codes = e.load(e.source + row * e.source_stride + term * 4, "i32", PADDING)
                address = rows_room + row * stride + term * type_bytes(op.input)
                e.store(address, largest.see(codes).to(op.input))
        return largest.get()

    def pack_strips(op: Multiplier, steps: Vec, strips: Vec) -> Vec:
        lanes, bits = op.lanes(isa), type_bits(op.weight)
        largest = _Largest(e, lanes)
        for step in e.range(0, steps):
            for strip in e.range(0, strips):
                packed = e.constant(0, f"i{bits * op.group}", lanes)
                for member in range(op.group):
                    address = right + (step * op.group + member) * right_stride + strip * lanes * 4
                    codes = largest.see(e.load(address, "i32", lanes))
                    packed |= codes.to(f"u{bits}").to(packed.kind) << (member * bits)
                e.store(
                    strips_room + (strip * steps + step) * (lanes * op.group * bits // 8), packed
                )
        return largest.get()

    *_, narrow, wide = multipliers(isa)
    for op in (narrow, wide):
        steps = (terms + (op.group - 1)) // op.group
        strips = (columns + (op.lanes(isa) - 1)) // op.lanes(isa)
        stride = ((terms + (PADDING - 1)) & -PADDING) * type_bytes(op.input)
        left_most, right_most = pack_rows(op, stride), pack_strips(op, steps, strips)
        safe = e.constant(type_span(op.lane).high // op.group) // (left_most * right_most).max(1)
        fits = left_most.max(right_most) <= type_span(op.input).high
        with e.when((fits & (safe >= steps.min(_LEAST_CHUNK))) | (op is wide)):
            values = strips_room, strips, steps, safe.min(_MOST_CHUNK), zeros, e.constant(0)
            for index, value in enumerate(values):
                e.store(parameters + index * PARAMETER_BYTES, value.to("i128"))
            planes = rows_room, stride, e.target, e.target_stride
            e.finish(e.call(f"dot_{op.name}_{word}", parameters, *planes, e.rows, 0))
    e.finish()


def _count(condition: Vec) -> Vec:
    """In how many lanes a comparison holds."""
    kind = f"u{condition.lanes}"
    bits = condition.builder.bitcast(condition.value, llvm_type(kind))
    return Vec(condition.builder, bits, kind).to("i64").intrinsic("ctpop")


def _confined(e: StageEmitter, rounded: Vec, cast: Cast, counts: Vec) -> Vec:
    """Overflow is rare, and one test for it costs less than handling it does."""
    value = Variable(rounded)
    outside = ((rounded - cast.low) | (rounded.like(cast.high) - rounded)) < 0
    with e.when(outside.any() & cast.limit.differs(Limit.NONE)):
        e.confine_all([value], cast)
        _add_count(e, counts, "overflows", _count(rounded.differs(value.get())))
    return value.get()


def _add_count(e: Emitter, counts: Vec, name: str, amount: Vec) -> None:
    address = counts + COUNTS.index(name) * 8
    e.store(address, e.load(address) + amount)


def _times(e: Emitter, codes: Vec, gain: Vec) -> Vec:
    """The product in the gain's word. Two 64-bit factors take seven instructions on AVX2."""
    product = Variable(codes.to(gain.kind))
    short = gain.to("i32")
    with e.when(gain.differs(1)), e.either(gain.equals(short)) as (fits, is_long):
        with fits:
            product.set(codes.to(gain.kind) * short.splat(codes.lanes))
        with is_long:
            product.set(product.get() * gain)
    return product.get()


def _emit_combine(module: Any, source: str, word: str, target: str) -> None:
    """Cast `source * gain * scale * factor + addend * addend_gain`, and count what is lost.

    The scales (one to a row), factors and addends are 32-bit codes, or absent at address 0.
    With `total_counts`, the result is added to the target, whose `total` cast only overflows.
    """
    e = StageEmitter(module, f"combine_{source}_{word}_{target}")
    columns, scale, scale_stride, factor, factor_stride, addend, addend_stride = (
        e.parameter() for _ in range(7)
    )
    gain, addend_gain, key = e.parameter(word), e.parameter(word), e.parameter("u64")
    counts, cast = e.parameter(), e.cast_parameter(word)
    total_counts, total = e.parameter(), e.cast_parameter(target)
    lanes = 1 if word == "i128" else PADDING
    nonzero, survivors = Variable(e.constant(0)), Variable(e.constant(0))

    def exact(row: Vec, column: Vec, row_gain: Vec) -> Vec:
        address = e.source + row * e.source_stride + column * type_bytes(source)
        raw = Variable(_times(e, e.load(address, source, lanes), row_gain))
        with e.when(factor.differs(0)):
            raw.set(raw.get() * e.load(factor + row * factor_stride + column * 4, "i32", lanes))
        with e.when(addend.differs(0)):
            codes = e.load(addend + row * addend_stride + column * 4, "i32", lanes)
            raw.set(raw.get() + codes.to(word) * addend_gain)
        return raw.get()

    def store_cast(raw: Vec, position: Vec, address: Vec) -> None:
        value = Variable(raw)
        noise = None if word == "i32" else lambda _: e.noise(key, position, lanes)
        e.round_all([value], cast, [0], noise)
        survivors.set(survivors.get() + _count(value.get().differs(0)))
        result = Variable(_confined(e, value.get(), cast, counts).to(target))
        with e.when(total_counts.differs(0)):
            added = e.load(address, target, lanes) + (result.get() << total.left)
            result.set(_confined(e, added, total, total_counts))
        e.store(address, result.get())

    for row in e.range(0, e.rows):
        row_gain = Variable(gain)
        with e.when(scale.differs(0)):
            row_gain.set(gain * e.load(scale + row * scale_stride, "i32"))
        for column in e.range(0, columns, lanes):
            raw = exact(row, column, row_gain.get())
            address = e.target + row * e.target_stride + column * type_bytes(target)
            live = _count(raw.differs(0))
            nonzero.set(nonzero.get() + live)
            with e.either(live.differs(0)) as (some, none):  # an input of zero gives a zero row
                with some:
                    store_cast(raw, (e.first_row + row) * columns + column, address)
                with none, e.when(total_counts.equals(0)):
                    e.store(address, e.constant(0, target, lanes))
    _add_count(e, counts, "nonzero", nonzero.get())
    _add_count(e, counts, "vanished", nonzero.get() - survivors.get())
    e.finish()
