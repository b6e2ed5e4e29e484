"""Quantising and casting whole arrays, on the vector kernels where their words are wide enough."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.cast import Cast, apply_cast
from hwneuron.arithmetic.integers import Span
from hwneuron.arithmetic.noise import derive_seed, noise_array
from hwneuron.errors import whole_number
from hwneuron.fixed.arrays import as_codes, as_numbers, refuse_first
from hwneuron.kernels.elementwise import GUARD_BITS
from hwneuron.kernels.isa import Isa, choose_isa
from hwneuron.kernels.pipeline import Pipeline, PipelineBuilder, Plane, TooWide, kind_of
from hwneuron.kernels.steps import add_cast, add_quantize
from hwneuron.kernels.threads import thread_count

if TYPE_CHECKING:
    from hwneuron.fixed.format import Format


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, 0, 2**64 - 1)


def _key(fmt: Format, seed: int) -> int:
    seed = checked_seed(seed)
    return derive_seed(seed, 0) if fmt.rounding == "stochastic" else 0


def machine_numbers(array: NDArray[Any]) -> bool:
    """Whether kernels can read the array."""
    return array.dtype.kind != "O" and array.itemsize <= 8


def add_values(built: PipelineBuilder, source: Plane, fmt: Format, key: int) -> Plane:
    """Add the stages that quantise a plane of floats or integers."""
    if source.span is None:
        cast = fmt.cast_rule(fmt.frac + GUARD_BITS)
        return add_quantize(built, source, fmt.frac, cast, kind_of(fmt.dtype), key)
    return add_cast(
        built, source, source.span, fmt.cast_rule(0, source.span), kind_of(fmt.dtype), key
    )


@lru_cache(maxsize=512)
def _pipeline(
    source: Format | None, fmt: Format, dtype: np.dtype[Any], key: int, isa: Isa, threads: int
) -> Pipeline:
    built = PipelineBuilder(isa, dtype, 1)
    if source is None:
        add_values(built, built.input, fmt, key)
    else:
        cast = fmt.cast_rule(source.frac, source.span)
        add_cast(built, built.input, source.span, cast, kind_of(fmt.dtype), key)
    return Pipeline(built, fmt.dtype, 1, threads)


def run_elementwise(
    pipeline: Pipeline, array: NDArray[Any], refuse: Callable[[], object], first: int = 0
) -> NDArray[Any]:
    """Run a pipeline of one column over an array of any shape. A scalar gives a scalar."""
    result = pipeline.run(array.reshape(-1, 1), first)
    if result is None:
        refuse()
    assert result is not None
    return result.reshape(array.shape)[()]


def quantize(values: ArrayLike, fmt: Format, seed: int, first: int = 0) -> NDArray[Any]:
    """`first` is the first value's position in a longer run, which keys stochastic rounding."""
    array, key = as_numbers(values), _key(fmt, seed)
    if machine_numbers(array):
        try:
            pipeline = _pipeline(None, fmt, array.dtype, key, choose_isa(), thread_count())
            return run_elementwise(pipeline, array, lambda: check_values(array, fmt), first)
        except TooWide:
            pass
    check_values(array, fmt)
    guarded = np.array([_guarded(number, fmt) for number in array.flat], object).reshape(
        array.shape
    )
    return cast_unbounded(guarded, fmt.cast_rule(fmt.frac + GUARD_BITS), key, first).astype(
        fmt.dtype
    )[()]


def _guarded(number: Any, fmt: Format) -> int:
    """floor(number * 2**(frac + GUARD_BITS)), made odd if that dropped anything."""
    if not isinstance(number, Integral) and abs(number) == np.inf:
        return (1 if number > 0 else -1) << (fmt.width + GUARD_BITS + 1)
    top, bottom = (int(number), 1) if isinstance(number, Integral) else number.as_integer_ratio()
    shift = fmt.frac + GUARD_BITS
    floor, rest = divmod(top << max(shift, 0), bottom << max(-shift, 0))
    return int(floor) | (rest != 0)


def cast(raw: ArrayLike, source: Format, fmt: Format, seed: int) -> NDArray[Any]:
    codes, key = as_codes(raw), _key(fmt, seed)
    if not machine_numbers(codes):
        codes = source.codes(codes)
    try:
        pipeline = _pipeline(source, fmt, codes.dtype, key, choose_isa(), thread_count())
    except TooWide:
        return cast_unbounded(source.codes(codes), fmt.cast_rule(source.frac), key).astype(
            fmt.dtype
        )[()]
    return run_elementwise(pipeline, codes, lambda: checked_codes(codes, source))


def cast_unbounded(
    codes: NDArray[Any], rule: Cast, key: int, first: int = 0
) -> NDArray[np.object_]:
    """Cast in Python's own integers. `first` is the position of the first code."""
    noise = noise_array(key, (codes.size,), first) if rule.stochastic else None
    return apply_cast(codes.astype(object).ravel(), rule, noise).reshape(codes.shape)


def check_values(array: NDArray[Any], fmt: Format) -> None:
    refuse_first(array, array != array, "value", "is not a number, so it has no code")
    if fmt.overflow == "wrap":
        refuse_first(
            array, abs(array) == np.inf, "value", f"cannot wrap into {fmt}; saturate instead"
        )


def checked_codes(codes: NDArray[Any], fmt: Format, name: str = "code") -> NDArray[Any]:
    low, high = span = fmt.span
    if codes.size and not span.holds(Span(int(codes.min()), int(codes.max()))):
        problem = f"is outside {low}..{high}, the codes of {fmt}; widen the format, or cast first"
        wide = codes.astype(np.uint8) if codes.dtype == bool else codes
        refuse_first(wide, (wide < low) | (wide > high), name, problem)
    return codes


def to_float(codes: NDArray[Any], frac: int) -> NDArray[np.float64]:
    if abs(frac) < 900 and codes.dtype != object:
        return np.multiply(codes, 2.0**-frac, dtype=np.float64)
    with np.errstate(over="ignore"):
        return np.ldexp(codes.astype(np.float64), -frac)


def overflows(values: ArrayLike, fmt: Format) -> NDArray[np.bool_]:
    array = as_numbers(values)
    low, high = fmt.limits
    rounding = "half_even" if fmt.rounding == "stochastic" else fmt.rounding
    if fmt.width <= 62:
        roomy = fmt.replace(
            width=fmt.width + 2, signed=True, rounding=rounding, overflow="saturate"
        )
        codes = roomy.quantize(array)
    else:
        guarded = np.array([_guarded(number, fmt) for number in array.flat], object)
        rule = fmt.replace(rounding=rounding).cast_rule(fmt.frac + GUARD_BITS)._replace(limit=0)
        codes = cast_unbounded(guarded.reshape(array.shape), rule, 0)
    return (codes < low) | (codes > high)
