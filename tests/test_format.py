import math
import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from fxpmath import Fxp
from support import random_codes, random_format, vectors

import hwneuron as hn
from hwneuron import Format


def test_quantize_vectors(isa):
    for case in vectors("quantize"):
        if case["kind"] == "int":
            values = np.array([int(case["value"])])
        else:
            values = np.array([float.fromhex(case["value"])], case["kind"])
        fmt = Format(**case["format"])
        assert fmt.quantize(values).tolist() == [case["expected"]], case
        assert (
            fmt.quantize([Fraction(v) if math.isfinite(v) else v for v in values.tolist()])
            == case["expected"]
        )


def test_cast_vectors(isa):
    for case in vectors("cast"):
        assert (
            Format(**case["to"]).cast(case["raw"], Format(**case["from"])).tolist()
            == case["expected"]
        )


@pytest.mark.parametrize("rounding", oracle.ROUND)
def test_every_small_cast(rounding):
    for source in (Format(6, 3), Format(5, 3, False)):
        codes = np.arange(source.min_code, source.max_code + 1)
        for width, frac, signed, overflow in np.ndindex(4, 10, 2, 3):
            fmt = Format(width + 1, frac - 4, bool(signed), rounding, oracle.OVERFLOWS[overflow])
            expected = [oracle.quantize(oracle.value(code, source), fmt) for code in codes]
            assert fmt.cast(codes, source).tolist() == expected, fmt
            assert fmt.quantize(source.to_float(codes)).tolist() == expected, fmt


def test_random_casts(isa):
    rng = random.Random(1)
    for _ in range(400):
        source, fmt = random_format(rng), random_format(rng, fracs=(-70, 130))
        codes = random_codes(rng, source, 37)
        result = fmt.cast(codes, source)
        assert result.dtype == fmt.dtype
        assert result.tolist() == [oracle.quantize(oracle.value(c, source), fmt) for c in codes], (
            source,
            fmt,
        )


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "longdouble", "int64", "uint64", "int8"]
)
def test_random_values(isa, dtype):
    rng, generator = random.Random(2), np.random.default_rng(2)
    for _ in range(100):
        fmt = random_format(rng, fracs=rng.choice([(-4, 40), (-1100, 1100), (-150, 150)]))
        if dtype == "longdouble":
            values = generator.integers(-(2**62), 2**62, 9).astype(dtype) / 3
        else:
            values = np.frombuffer(generator.bytes(40 * np.dtype(dtype).itemsize), dtype)
        if values.dtype.kind == "f":
            with np.errstate(all="ignore"):
                near = generator.integers(
                    -(2 ** min(fmt.width + 2, 62)), 2 ** min(fmt.width + 2, 62), 30
                )
                values = np.append(
                    values, np.ldexp(near.astype(float), -fmt.frac - 2).astype(dtype)
                )
            values = values[np.isfinite(values)]
        exact = [
            Fraction(*v.as_integer_ratio()) if values.dtype.kind == "f" else int(v) for v in values
        ]
        assert fmt.quantize(values).tolist() == [oracle.quantize(v, fmt) for v in exact], fmt
        unlimited = [oracle.ROUND[fmt.rounding](v * Fraction(2) ** fmt.frac) for v in exact]
        assert fmt.overflows(values).tolist() == [
            not fmt.limits.low <= c <= fmt.limits.high for c in unlimited
        ]


def test_large_integers_in_a_list_stay_exact():
    assert Format(64, 0).quantize([2**60 + 1, 0.5, -1]).tolist() == [2**60 + 1, 0, -1]
    assert Format(8, 0, overflow="wrap").quantize([2**200 + 3, -1]).tolist() == [3, -1]


def test_shapes_and_layouts():
    fmt, values = Format(12, 4), np.random.default_rng(0).normal(0, 30, (5, 6, 7))
    expected = np.rint(values * 16).clip(-2048, 2047)
    for view in (np.s_[...], np.s_[::-1, 1::2, ::3], np.s_[0, :, 2], np.s_[:0], np.s_[1, 2, 3]):
        np.testing.assert_array_equal(fmt.quantize(values[view]), expected[view])
    np.testing.assert_array_equal(fmt.quantize(values.astype(">f8").T), expected.T)
    assert fmt.quantize(1.5) == 24
    assert fmt.quantize([True, False]).tolist() == [16, 0]


def test_stochastic_rounding_is_unbiased_and_keyed_by_seed_and_position(isa, monkeypatch):
    fmt, values = Format(8, 0, rounding="stochastic"), np.full(400_000, -2.75)
    codes = fmt.quantize(values, seed=5)
    assert set(codes.tolist()) == {-3, -2}
    assert codes.mean() == pytest.approx(-2.75, abs=0.003)
    assert (codes != fmt.quantize(values, seed=6)).mean() == pytest.approx(
        2 * 0.25 * 0.75, abs=0.01
    )
    assert (fmt.quantize(np.arange(-100, 100), seed=1) == np.arange(-100, 100)).all()
    monkeypatch.setenv("HWNEURON_THREADS", "1")
    np.testing.assert_array_equal(fmt.quantize(values.astype(np.float32), seed=5), codes)
    np.testing.assert_array_equal(fmt.cast(np.full(999, -11), Format(8, 2), seed=5), codes[:999])
    np.testing.assert_array_equal(
        fmt.cast(np.full(999, -11 << 50), Format(64, 52), seed=5), codes[:999]
    )
    np.testing.assert_array_equal(fmt.quantize([Fraction(-11, 4)] * 99, seed=5), codes[:99])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Format(8, 4).quantize([[0, 1], [np.nan, 2]]), r"nan at \[1, 0\] is not a number"),
        (
            lambda: Format(8, 4, overflow="wrap").quantize([0, -np.inf]),
            r"-inf at \[1\] cannot wrap",
        ),
        (lambda: Format(8, 4).quantize(["1"]), "must be real numbers"),
        (lambda: Format(8, 4).quantize([1j]), "must be real numbers"),
        (lambda: Format(8, 4).quantize([[1], [2, 3]]), "rectangular"),
        (lambda: Format(8, 4).cast([3, 8], Format(4, 0)), r"code 8 at \[1\] is outside -8..7"),
        (lambda: Format(8, 4).cast([0.5], Format(4, 0)), "must be integers"),
        (lambda: Format(8, 4).to_float([2**70]), "is outside -128..127"),
        (lambda: Format(65, 0), "width must be from 1 to 64, not 65"),
        (lambda: Format(64, 0, False), "unsigned width must be from 1 to 63"),
        (lambda: Format(8.0, 0), "whole number"),
        (lambda: Format(8, 0, rounding="nearest"), "unknown rounding 'nearest'; choose from floor"),
        (lambda: Format.parse("ap_fixed<8,4,AP_RND,AP_SAT_ZERO>"), "AP_SAT_ZERO is not modelled"),
        (lambda: Format.parse("ap_fixed<8,4,AP_RND,AP_WRAP,2>"), "saturation bits"),
        (lambda: Format.parse("s8/4:floor:ceil"), "at most one rounding"),
        (lambda: Format.parse("8"), "write it like s16/10"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        call()


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("s16/10", (16, 10)),
        (" U8/-2 ", (8, -2, False)),
        ("fxp-s16/10", (16, 10)),
        ("Q6.10", (16, 10)),
        ("Q15", (16, 15)),
        ("UQ8.8", (16, 8, False)),
        ("s8/4:wrap:ceil", (8, 4, True, "ceil", "wrap")),
        ("ap_fixed<16,6>", (16, 10, True, "floor", "wrap")),
        ("ap_fixed<16, 6, AP_RND, AP_SAT>", (16, 10, True, "half_up", "saturate")),
        (
            "ap_ufixed<8,-1,AP_RND_CONV,AP_SAT_SYM,0>",
            (8, 9, False, "half_even", "saturate_symmetric"),
        ),
        ("ap_uint<3>", (3, 0, False, "floor", "wrap")),
        ("ac_fixed<16,6>", (16, 10, True, "floor", "wrap")),
        ("ac_fixed<16,6,false,AC_RND_INF>", (16, 10, False, "half_away", "wrap")),
    ],
)
def test_spellings(text, fields):
    assert Format.parse(text) == Format(*fields)


def test_printing_round_trips_and_mutated_spellings_never_crash():
    rng = random.Random(3)
    refused = 0
    for _ in range(3000):
        fmt = random_format(rng)
        assert Format.parse(str(fmt)) == fmt
        text = list(
            rng.choice([str(fmt), "ac_fixed<16,6,true,AC_RND,AC_SAT>", "ap_int<8>", "Q6.10"])
        )
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at] = rng.choice(["", text[at] * rng.choice([2, 5000]), *"<>,:/-.09uq \0٣"])
        try:
            Format.parse("".join(text))
        except hn.HwNeuronError:
            refused += 1
    assert 1500 < refused < 3000


def test_width_algebra_is_exact_and_tight():
    rng = random.Random(4)

    def check(fmt, values):
        codes = [value * Fraction(2) ** fmt.frac for value in values]
        assert all(code.denominator == 1 and fmt.min_code <= code <= fmt.max_code for code in codes)
        if fmt.width > 1:
            low, high = oracle.code_range(fmt.replace(width=fmt.width - 1))
            assert min(codes) < low or max(codes) > high

    for _ in range(300):
        a, b, terms = random_format(rng, (1, 20)), random_format(rng, (1, 20)), rng.randint(1, 999)
        ends_a, ends_b = (
            [oracle.value(code, fmt) for code in oracle.code_range(fmt)] for fmt in (a, b)
        )
        check(a.for_sum(b), [x + y for x in ends_a for y in ends_b])
        check(a.for_product(b), [x * y for x in ends_a for y in ends_b])
        check(a.for_accumulation(terms), [x * terms for x in ends_a])


@pytest.mark.parametrize("rounding", oracle.ROUND)
def test_fxpmath_agrees_and_converts(rounding):
    fmt, values = Format(10, 3, rounding=rounding), np.arange(-2200, 2200) / 32
    number = fmt.to_fxp(fmt.quantize(values))
    assert Format.from_fxp(number)[0] == fmt
    np.testing.assert_array_equal(
        Format.from_fxp(Fxp(values, like=number))[1], fmt.quantize(values)
    )
    np.testing.assert_array_equal(number.get_val(), fmt.to_float(fmt.quantize(values)))
