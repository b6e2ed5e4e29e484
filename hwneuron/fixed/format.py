"""A fixed-point format: how codes stand for values, and what a cast into it does."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import ldexp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.cast import OVERFLOWS, ROUNDINGS, Cast, Limit, rescaled_span, shifting
from hwneuron.arithmetic.integers import Span
from hwneuron.arithmetic.noise import NOISE_BITS
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.fixed import convert, fxp, spelling
from hwneuron.fixed.arrays import as_codes

MAX_FRAC = 2000


@dataclass(frozen=True)
class Format:
    """`width` bits, sign included, of which `frac` are fraction bits: value = code / 2**frac."""

    width: int
    frac: int
    signed: bool = True
    rounding: str = "half_even"
    overflow: str = "saturate"

    def __post_init__(self) -> None:
        if self.signed not in (True, False):
            raise HwNeuronError(f"signed must be True or False, not {self.signed!r}")
        name, widest = ("width", 64) if self.signed else ("an unsigned width", 63)
        vars(self).update(
            width=whole_number(name, self.width, 1, widest),
            frac=whole_number("frac", self.frac, -MAX_FRAC, MAX_FRAC),
            signed=bool(self.signed),
        )
        one_of("rounding", self.rounding, ROUNDINGS)
        one_of("overflow", self.overflow, OVERFLOWS)

    @staticmethod
    def parse(text: str | Format) -> Format:
        """Read s16/10, u8/8:floor:wrap, ap_fixed<16,6>, ac_fixed<16,6>, fxp-s16/10 or Q6.10."""
        return text if isinstance(text, Format) else Format(*spelling.parse(text))

    @staticmethod
    def holding(span: Span, frac: int) -> Format:
        """The narrowest format whose codes include `span`."""
        return Format(span.width, frac, span.low < 0)

    def __str__(self) -> str:
        modes = [
            mode for mode in (self.rounding, self.overflow) if mode not in ("half_even", "saturate")
        ]
        return ":".join([f"{'s' if self.signed else 'u'}{self.width}/{self.frac}", *modes])

    def replace(self, **changes: Any) -> Format:
        return replace(self, **changes)

    @cached_property
    def span(self) -> Span:
        """Every code that the bits can hold."""
        low = -(1 << (self.width - 1)) if self.signed else 0
        return Span(low, low + (1 << self.width) - 1)

    @cached_property
    def limits(self) -> Span:
        """The codes that a cast can give."""
        low, high = self.span
        return Span(-high if self.signed and self.overflow == "saturate_symmetric" else low, high)

    @property
    def min_code(self) -> int:
        return self.span.low

    @property
    def max_code(self) -> int:
        return self.span.high

    @property
    def step(self) -> float:
        return self._value_of(1)

    @property
    def min_value(self) -> float:
        return self._value_of(self.min_code)

    @property
    def max_value(self) -> float:
        return self._value_of(self.max_code)

    def _value_of(self, code: int) -> float:
        try:
            return ldexp(code, -self.frac)
        except OverflowError:
            return code * float("inf")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest NumPy integer type that holds the format."""
        size = 1 if self.width <= 8 else 2 if self.width <= 16 else 4 if self.width <= 32 else 8
        return np.dtype(f"{'i' if self.signed else 'u'}{size}")

    def same_codes(self, other: Format) -> bool:
        """Whether each code means the same in both, whatever their rounding and overflow."""
        return (self.width, self.frac, self.signed) == (other.width, other.frac, other.signed)

    def for_sum(self, other: Format) -> Format:
        """The narrowest format that holds every sum of a value of each."""
        frac = max(self.frac, other.frac)
        ends = zip(self.span, other.span, strict=True)
        sums = ((a << (frac - self.frac)) + (b << (frac - other.frac)) for a, b in ends)
        return Format.holding(Span(*sums), frac)

    def for_product(self, other: Format) -> Format:
        """The narrowest format that holds every product of a value of each."""
        return Format.holding(self.span.times(other.span), self.frac + other.frac)

    def for_accumulation(self, terms: int) -> Format:
        """The narrowest format that holds every sum of `terms` values of this one."""
        terms = whole_number("terms", terms, 1)
        return Format.holding(self.span.times(Span(terms, terms)), self.frac)

    def cast_rule(self, frac: int, span: Span | None = None) -> Cast:
        """The constants that cast codes with `frac` fraction bits into this format.

        Given the codes' `span`, steps that cannot change the result are left out.
        """
        shift = frac - self.frac
        if span is not None:  # longer shifts give the same codes, and would need wider words
            spare = NOISE_BITS if self.rounding == "stochastic" else 0
            shift = min(max(shift, -self.width - 1), span.bits + 1 + spare)
        cast, limits = shifting(shift, self.rounding), self.limits
        if span is not None and limits.holds(rescaled_span(span, cast)):
            return cast
        return Cast(*cast[:6], Limit.WRAP if self.overflow == "wrap" else Limit.SATURATE, *limits)

    def quantize(self, values: ArrayLike, *, seed: int = 0) -> NDArray[Any]:
        """The codes for real values, exactly rounded. `seed` keys stochastic rounding."""
        return convert.quantize(values, self, seed)

    def cast(self, raw: ArrayLike, source: Format | str, *, seed: int = 0) -> NDArray[Any]:
        """The codes in this format for codes in `source`."""
        return convert.cast(raw, Format.parse(source), self, seed)

    def codes(self, raw: ArrayLike, name: str = "code") -> NDArray[Any]:
        """`raw` in this format's dtype. A code outside the format is refused."""
        return convert.checked_codes(as_codes(raw, name), self, name).astype(self.dtype, copy=False)

    def to_float(self, raw: ArrayLike) -> NDArray[np.float64]:
        """The values of codes, as the nearest float64."""
        return convert.to_float(self.codes(raw), self.frac)

    def overflows(self, values: ArrayLike) -> NDArray[np.bool_]:
        """Which values `quantize` would saturate or wrap. Stochastic counts as nearest."""
        return convert.overflows(values, self)

    def to_fxp(self, raw: ArrayLike) -> Any:
        """The codes as an fxpmath `Fxp`, with this format's modes."""
        return fxp.to_fxp(self.codes(raw), self)

    @staticmethod
    def from_fxp(number: Any) -> tuple[Format, NDArray[Any]]:
        """The format and the codes of an fxpmath `Fxp`."""
        fmt = Format(*fxp.format_fields(number))
        return fmt, fmt.codes(number.val)

    def _repr_html_(self) -> str:
        facts = {
            "format": self, "codes": f"{self.min_code} to {self.max_code}",
            "values": f"{self.min_value:.10g} to {self.max_value:.10g}", "step": f"{self.step:.6g}",
            "rounding": self.rounding, "overflow": self.overflow,
        }  # fmt: skip
        rows = "".join(f"<tr><th>{name}</th><td>{fact}</td></tr>" for name, fact in facts.items())
        return f"<table>{rows}</table>"
