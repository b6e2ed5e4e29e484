"""Stages that treat each element alone: load, cast, quantise, dequantise and table lookup."""

from typing import Any

from hwneuron.arithmetic.cast import Cast, Limit
from hwneuron.arithmetic.integers import clamp
from hwneuron.arithmetic.noise import NOISE_BITS
from hwneuron.kernels.emitter import Variable, type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import StageEmitter
from hwneuron.kernels.vector import Vec, type_bits

# A float's dropped part is kept to this many bits; the last is sticky, set if any later bit is.
GUARD_BITS = NOISE_BITS + 1

_WORDS = ("i8", "i16", "i32", "i64")


def emit_elementwise(module: Any, isa: Isa) -> None:
    for target in (*_WORDS, "i128"):
        for source in (*_WORDS, "u8", "u16", "u32", "u64"):
            _emit_load(module, isa, source, target)
        for source in ("i32", "i64", "i128"):
            if target != "i128" or source == "i128":
                _emit_cast(module, isa, source, target)
    for source in ("i32", "i64"):
        _emit_dequantize(module, isa, source)
    for target in _WORDS:
        for source in ("i8", "u8", "i16", "u16", "i32", "u32"):
            _emit_lookup(module, source, target)
        for source, real in (("f32", "f32"), ("f32", "f64"), ("f64", "f64")):
            _emit_quantize(module, isa, source, real, target)


def _lanes(isa: Isa, kind: str, vectors: int = 1) -> int:
    return 1 if kind == "i128" else vectors * isa.vector_bits // type_bits(kind)


def _emit_load(module: Any, isa: Isa, source: str, target: str) -> None:
    """Check that codes lie in low..high, and store `((code >> shift) & mask) - offset`."""
    e = StageEmitter(module, f"load_{source}_{target}")
    wide = max(source, target, key=type_bits)
    lanes = _lanes(isa, wide)
    columns = e.parameter()
    low, high, shift, mask, offset = (
        e.parameter(kind) for kind in (source, source, wide, wide, wide)
    )
    least, most = (Variable(e.constant(0, source, lanes)) for _ in range(2))

    def body(codes: Vec, _: Vec) -> Vec:
        least.set(least.get().min(codes))
        most.set(most.get().max(codes))
        # Bytes are never split, and x86 cannot shift them.
        shifted = codes.to(wide) >> shift if type_bits(wide) > 8 else codes
        return (shifted & mask) - offset

    e.sweep(columns, source, target, lanes, body)
    e.finish(((least.get() < low) | (most.get() > high)).any())


def _cast_one(
    e: StageEmitter, raw: Vec, whole: Any, cast: Cast, key: Vec, position: Vec
) -> Variable:
    value = Variable(raw)
    noise = None if raw.kind == "i32" else lambda _: e.noise(key, position, raw.lanes)
    e.round_all([value], cast, [whole], noise)
    return value


def _emit_cast(module: Any, isa: Isa, source: str, target: str) -> None:
    e = StageEmitter(module, f"cast_{source}_{target}")
    columns, key, cast = e.parameter(), e.parameter("u64"), e.cast_parameter(source)

    def body(raw: Vec, position: Vec) -> Vec:
        value = _cast_one(e, raw, 0, cast, key, position)
        e.confine_all([value], cast)
        return value.get()

    e.sweep(columns, source, target, _lanes(isa, source, 2), body)
    e.finish()


def _emit_quantize(module: Any, isa: Isa, source: str, real: str, target: str) -> None:
    """Scale floats by a power of two, split each into floor and dropped bits, and cast those."""
    e = StageEmitter(module, f"quantize_{source}_{real}_{target}")
    bits, lanes = type_bits(real), _lanes(isa, real)
    word, edge = f"i{bits}", 2.0 ** (bits - 1)
    # Two factors reach exponents that one float cannot.
    columns, key, scale, rescale = (e.parameter(kind) for kind in ("i64", "u64", word, word))
    cast = e.cast_parameter(word)._replace(
        left=e.constant(0, word), right=e.constant(GUARD_BITS, word)
    )
    bad = Variable(e.constant(0, "u1"))

    def body(loaded: Vec, position: Vec) -> Vec:
        values = loaded.to(real)
        product = values * scale.view(real) * rescale.view(real)
        scaled, too_high = Variable(product), Variable(e.constant(0, "u1", lanes))
        underflows = product.equals(0) & values.differs(0)
        ordinary = product.intrinsic("fabs") < edge
        with e.when((underflows | (ordinary ^ 1)).any()):
            settled = values.like(2.0**-60).intrinsic("copysign", values).where(underflows, product)
            with e.either(cast.limit.equals(Limit.WRAP)) as (wraps, saturates):
                with wraps:
                    bad.set(bad.get() | (values - values).differs(0).any())
                    scaled.set(_modulo_word(settled, edge))
                with saturates:
                    bad.set(bad.get() | values.differs(values).any())
                    too_high.set(settled >= edge)
                    scaled.set(settled.max(-edge).where(settled < edge, 0))
        floor = scaled.get().intrinsic("floor")
        fine = scaled.get() * 2.0**GUARD_BITS
        fine_floor = fine.intrinsic("floor")
        dropped = (fine_floor - floor * 2.0**GUARD_BITS).to("i32").to(word) | fine.differs(
            fine_floor
        )
        value = _cast_one(e, dropped, floor.to(word), cast, key, position)
        value.set(cast.high.where(too_high.get(), value.get()))
        e.confine_all([value], cast)
        return value.get()

    e.sweep(columns, source, target, lanes, body)
    e.finish(bad.get())


def _modulo_word(values: Vec, edge: float) -> Vec:
    """Bring floats into -edge..edge by whole multiples of 2 * edge. Each step is exact."""
    span = 2 * edge
    far = span * span / 16  # from here on, floats are multiples of the span
    values = clamp(values, -far, far)
    rest = values - (values * (1 / span)).intrinsic("trunc") * span
    return (rest - span).where(rest >= edge, (rest + span).where(rest < -edge, rest))


def _emit_dequantize(module: Any, isa: Isa, source: str) -> None:
    e = StageEmitter(module, f"dequantize_{source}")
    columns, step = e.parameter(), e.parameter().view("f64")
    e.sweep(columns, source, "f64", _lanes(isa, "f64", 2), lambda codes, _: codes.to("f64") * step)
    e.finish()


def _emit_lookup(module: Any, source: str, target: str) -> None:
    """Read a table of the target's type. Scalar loads beat gather instructions on most CPUs."""
    e = StageEmitter(module, f"lookup_{source}_{target}")
    columns, entry_for_zero = e.parameter(), e.parameter()
    size, unroll = type_bytes(target), 8
    for row, length in e.runs(columns, source, target):
        codes, output = e.source + row * e.source_stride, e.target + row * e.target_stride
        for start, stop, step in ((0, length & -unroll, unroll), (length & -unroll, length, 1)):
            for column in e.range(start, stop, step):
                for index in (column + lane for lane in range(step)):
                    code = e.load(codes + index * type_bytes(source), source).to("i64")
                    e.store(output + index * size, e.load(entry_for_zero + code * size, target))
    e.finish()
