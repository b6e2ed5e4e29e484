"""Exact arithmetic on recorded matrices, written with NumPy's operators. Only `cast` rounds."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Cast, cast_span, rescaled_span, working_bits
from hwneuron.arithmetic.integers import Span
from hwneuron.engine.recorder import Matrix, Recorder
from hwneuron.fixed.format import Format
from hwneuron.kernels.matrices import COUNTS
from hwneuron.kernels.pipeline import Plane, word_for
from hwneuron.kernels.vector import type_bits

CONSTANT_BITS = 16  # the significant bits kept of a constant, such as the learning rate
_FUSED_BITS = 30  # a sum of two such codes, less a limit, fits 32 bits


def new_counts() -> NDArray[np.int64]:
    """Where a cast adds up the COUNTS."""
    return np.zeros(len(COUNTS), np.int64)


class Rounding(NamedTuple):
    """A cast into a format of up to 32 bits, with its noise's key and the place for its counts."""

    format: Format
    key: int
    counts: NDArray[np.int64]


@dataclass(frozen=True)
class Expression:
    """`(base * gain * scale * factor + addend * addend_gain) / 2**frac`, which one stage can cast.

    Only the base may be wider than 32 bits. `scale` is a column, and a single row serves every row.
    """

    recorder: Recorder
    base: Matrix
    frac: int
    gain: int = 1
    scale: Matrix | None = None
    factor: Matrix | None = None
    addend: Matrix | None = None
    addend_gain: int = 0

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return (self.scale or self.base).shape[0], self.base.shape[1]

    @property
    def span(self) -> Span:
        span = self.base.span.times(Span(self.gain, self.gain))
        for matrix in filter(None, (self.scale, self.factor)):
            span = span.times(matrix.span)
        if self.addend:
            added = self.addend.span.times(Span(self.addend_gain, self.addend_gain))
            span = Span(span.low + added.low, span.high + added.high)
        return Span(min(span.low, 0), max(span.high, 0))

    @property
    def matrix(self) -> Matrix:
        """The exact codes, worked out now if they are not in memory yet."""
        if self.gain == 1 and not (self.scale or self.factor or self.addend):
            return self.base
        word = self._word(self.span.bits)
        return self._combine(
            Matrix.zeros(self.shape, self.span, word), word, Cast(), 0, new_counts()
        )

    @property
    def T(self) -> Expression:
        return Expression(self.recorder, self.recorder.transpose(self._operand()), self.frac)

    def __matmul__(self, other: Expression) -> Expression:
        left, right, frac = self._operand(), other._operand(), self.frac + other.frac
        if len(other) == 1:  # an outer product has no sums, so it need not be stored
            return Expression(self.recorder, right, frac, scale=left)
        return Expression(self.recorder, self.recorder.product(left, right), frac)

    def __mul__(self, other: Expression | float) -> Expression:
        if isinstance(other, Expression):
            held = self._settled() if self.factor or self.addend else self
            return replace(held, factor=other._operand(), frac=self.frac + other.frac)
        fraction, exponent = math.frexp(other)
        kept = Fraction(round(fraction * 2**CONSTANT_BITS), 2**CONSTANT_BITS)
        return self._scaled(
            kept.numerator, self.frac + kept.denominator.bit_length() - 1 - exponent
        )

    def __add__(self, other: Expression) -> Expression:
        frac = max(self.frac, other.frac)
        held = (self._settled() if self.addend else self)._scaled(1 << (frac - self.frac), frac)
        return replace(held, addend=other._operand(), addend_gain=1 << (frac - other.frac))

    def __sub__(self, other: Expression) -> Expression:
        return other * -1 + self

    def cast(self, rounding: Rounding, into: Expression | None = None) -> Expression:
        """The cast codes, in a new matrix or over those of `into`."""
        rule = rounding.format.cast_rule(self.frac, self.span)
        target = into.base if into else Matrix.zeros(self.shape, cast_span(self.span, rule))
        self._combine(target, self._cast_word(rule), rule, *rounding[1:])
        return Expression(self.recorder, target, rounding.format.frac)

    def add_to(self, total: Expression, rounding: Rounding, total_rounding: Rounding) -> None:
        """Cast, and add the result to `total`, whose step must be no coarser."""
        fmt, left = total_rounding.format, total.frac - rounding.format.frac
        if max(rounding.format.span.bits + left, fmt.span.bits) > _FUSED_BITS:
            (self.cast(rounding) + total).cast(total_rounding, total)
            return
        rule = rounding.format.cast_rule(self.frac, self.span)
        adding = total_rounding.counts, fmt.cast_rule(rounding.format.frac)
        self._combine(total.base, self._cast_word(rule), rule, *rounding[1:], adding)

    def _scaled(self, gain: int, frac: int) -> Expression:
        return replace(self, gain=self.gain * gain, addend_gain=self.addend_gain * gain, frac=frac)

    def _settled(self) -> Expression:
        return Expression(self.recorder, self.matrix, self.frac)

    def _operand(self) -> Matrix:
        matrix = self.matrix
        assert matrix.kind == "i32", "cast a wide value before using it as an operand"
        return matrix

    def _word(self, bits: int) -> str:
        gains = (abs(gain).bit_length() + 1 for gain in (self.gain, self.addend_gain))
        return word_for(max(bits, type_bits(self.base.kind), *gains))

    def _cast_word(self, rule: Cast) -> str:
        low, high = rescaled_span(self.span, rule)
        distance = max(high - rule.low, rule.high - low)  # the test for overflow subtracts
        return self._word(max(working_bits(self.span, rule), distance.bit_length() + 1))

    def _combine(
        self,
        target: Matrix,
        word: str,
        rule: Cast,
        key: int,
        counts: NDArray[np.int64],
        adding: tuple[NDArray[np.int64], Cast] | None = None,
    ) -> Matrix:
        recorder, (rows, columns) = self.recorder, target.shape

        def repeated(matrix: Matrix, width: int = columns) -> Plane:
            assert matrix.shape in ((rows, width), (1, width))
            plane = recorder.plane(matrix)
            return plane if matrix.shape[0] > 1 else plane._replace(stride=0)

        operands: list[int] = []
        for matrix, width in ((self.scale, 1), (self.factor, columns), (self.addend, columns)):
            operands += repeated(matrix, width)[3:] if matrix else (0, 0)
        return recorder.add(
            f"combine_{self.base.kind}_{word}_{target.kind}",
            *(rows, repeated(self.base), target),
            *(columns, *operands, self.gain, self.addend_gain, key),
            *(recorder.address(counts), *rule),
            *((recorder.address(adding[0]), *adding[1]) if adding else (0, *Cast())),
        )
