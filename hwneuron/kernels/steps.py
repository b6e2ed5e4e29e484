"""Adds the elementwise stages to a pipeline, choosing each one's word size from proven spans."""

import struct

from hwneuron.arithmetic.cast import Cast, cast_span, working_bits
from hwneuron.arithmetic.integers import Span
from hwneuron.kernels.pipeline import PipelineBuilder, Plane, TooWide, word_for
from hwneuron.kernels.tile import type_span


def stored_as(kind: str) -> str:
    """Storing truncates, so one kernel serves a signed target and an unsigned one."""
    return kind.replace("u", "i")


def add_load(
    built: PipelineBuilder,
    source: Plane,
    kind: str,
    span: Span,
    shift: int = 0,
    mask: int = -1,
    offset: int = 0,
    *,
    copy: bool = False,
) -> Plane:
    """Refuse codes outside `span`, and give `((code >> shift) & mask) - offset` as `kind`.

    The source itself is returned where that is the same, unless `copy` is set.
    """
    assert source.span is not None
    unchanged = (shift, mask, offset) == (0, -1, 0)
    if (
        unchanged
        and not copy
        and stored_as(source.kind) == stored_as(kind)
        and span.holds(source.span)
    ):
        return source
    held = type_span(source.kind)
    # Idle lanes hold zero. Only a proved span can exclude it; a format's never does.
    checked = Span(min(max(span.low, held.low), 0), max(min(span.high, held.high), 0))
    target = built.plane(kind, source.columns, checked if unchanged else type_span(kind))
    name = f"load_{source.kind}_{stored_as(kind)}"
    return built.add(name, source, target, (source.columns, *checked, shift, mask, offset))


def add_cast(
    built: PipelineBuilder, source: Plane, span: Span, cast: Cast, kind: str, key: int
) -> Plane:
    """Cast codes that must lie in `span`, and store them as `kind`."""
    word = word_for(max(working_bits(span, cast), 128 * (kind == "i128" or source.kind == "i128")))
    if source.kind == "i64" and word == "i32" and source.span and span.holds(source.span):
        word = "i64"  # narrowing first would cost more than it saves
    if source.kind != "i128":
        source = add_load(built, source, word, span)
    target = built.plane(kind, source.columns, cast_span(span, cast))
    return built.add(f"cast_{word}_{stored_as(kind)}", source, target, (source.columns, key, *cast))


def add_quantize(
    built: PipelineBuilder, source: Plane, frac: int, cast: Cast, kind: str, key: int
) -> Plane:
    """Multiply floats by 2**frac and cast them. `cast` must drop GUARD_BITS bits."""
    limits = Span(cast.low, cast.high)
    single = source.kind == "f32" and limits.bits <= 32 and abs(frac) <= 200 and not cast.stochastic
    real, word = ("f", "i") if single else ("d", "q")
    factors = struct.unpack(
        word * 2, struct.pack(real * 2, 2.0 ** (frac // 2), 2.0 ** (frac - frac // 2))
    )
    name = f"quantize_{source.kind}_{'f32' if single else 'f64'}_{stored_as(kind)}"
    target = built.plane(kind, source.columns, limits)
    return built.add(name, source, target, (source.columns, key, *factors, *cast), work=100)


def add_dequantize(built: PipelineBuilder, source: Plane, frac: int) -> Plane:
    """Give the float64 values of codes with `frac` fraction bits."""
    assert source.span is not None
    if abs(frac) > 1000:
        raise TooWide  # the step itself is no float
    word = word_for(source.span.bits)
    (step,) = struct.unpack("q", struct.pack("d", 2.0**-frac))
    codes, values = (
        add_load(built, source, word, source.span),
        built.plane("f64", source.columns, None),
    )
    return built.add(f"dequantize_{word}", codes, values, (source.columns, step))
