"""Each scheme's circuit against its definition, in Fractions."""

import math
import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from support import random_codes, random_format, vectors

import hwneuron as hn
from hwneuron.reference.functions import FUNCTIONS

HALF = Fraction(1, 2)


def every_code(fmt):
    return np.arange(fmt.min_code, fmt.max_code + 1)


def worst_steps(unit, function):
    """Against the function as the output saturates it."""
    codes, out = every_code(unit.input), unit.output
    wanted = np.clip(function(codes * unit.input.step), *(end * out.step for end in out.limits))
    return abs(unit(codes) * out.step - wanted).max() / out.step


EXACT = {
    "step": lambda u: int(u >= 0),
    "linear": lambda u: u,
    "linear:k=-2.75,b=0.375": lambda u: Fraction(-11, 4) * u + Fraction(3, 8),
    "relu": lambda u: max(u, 0),
    "leaky_relu:alpha=0.375": lambda u: u if u >= 0 else u * Fraction(3, 8),
    "piecewise_linear:a=2": lambda u: min(max(u / 4 + HALF, 0), 1),
    "unipolar_pseudo_linear:a=0.5,b=3": lambda u: min(max(6 * u + 3 * HALF, 0), 3),
    "bipolar_pseudo_linear:a=4,b=-5": lambda u: min(max(u * Fraction(-5, 4), -5), 5),
    "bipolar_pseudo_linear:a=0": lambda u: 1 if u >= 0 else -1,
    "hard_sigmoid:alpha=0.25": lambda u: min(max(u / 4 + HALF, 0), 1),
    "clip": lambda u: min(max(u, 0), 6),
    "power:k=2": lambda u: u**2,
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_units_match_the_oracle(name):
    rng = random.Random(name)
    for widths in [(1, 10)] * 30 + [(1, 60)] * 15:
        fx, fy = random_format(rng, widths), random_format(rng, widths)
        codes = random_codes(rng, fx, 40)
        expected = [oracle.quantize(EXACT[name](oracle.value(code, fx)), fy) for code in codes]
        assert hn.units.exact(name, fx, fy)(codes).tolist() == expected, (fx, fy)


@pytest.mark.parametrize("name", ["leaky_relu", "hard_sigmoid", "linear:k=0.3,b=-0.7"])
def test_a_constant_with_no_short_form_costs_a_sixteenth_of_a_step(name):
    unit = hn.units.exact(name, "s14/9", "s16/12")
    assert worst_steps(unit, hn.Activation.parse(name)) <= 0.5 + 1 / 16
    assert unit.monotonic


def plan(a):
    lines = [(1, a / 4 + HALF), (2.375, a / 8 + Fraction(5, 8)), (5, a / 32 + Fraction(27, 32))]
    return next((y for end, y in lines if a < end), 1)


def alaw(a):
    return Fraction(np.interp(float(a), [0, 1, 2, 4, 8], [0.5, 0.75, 0.875, 0.9375, 1]))


UPPER_HALVES = {
    "plan": plan,
    "alaw": alaw,
    "alippi": lambda a: 1 - (HALF - (a % 1) / 4) / 2 ** math.floor(a),
    "zhang": lambda a: 1 - (1 - a / 4) ** 2 / 2 if a < 4 else 1,
    "cri0": lambda a: min(HALF + a / 4, 1),
}


@pytest.mark.parametrize("name", UPPER_HALVES)
def test_classics_are_their_formulas_rounded_once(name):
    def logistic(u):
        return UPPER_HALVES[name](u) if u >= 0 else 1 - UPPER_HALVES[name](-u)

    rng = random.Random(name)
    for _ in range(12):
        fx = random_format(rng, (4, 14), (-1, 9))
        fy = random_format(rng, (2, 20)).replace(overflow="saturate")
        codes = random_codes(rng, fx, 60)
        for function, exact in ("logistic", logistic), ("tanh", lambda u: 2 * logistic(2 * u) - 1):
            expected = [oracle.quantize(exact(oracle.value(code, fx)), fy) for code in codes]
            assert hn.units.scheme(name, function, fx, fy)(codes).tolist() == expected, (fx, fy)


@pytest.mark.parametrize(
    ("name", "worst", "mean"),
    [
        ("plan", 0.01894, 0.00587),
        ("alaw", 0.04895, 0.02472),
        ("alippi", 0.01894, 0.00873),
        ("zhang", 0.02161, 0.00774),
        ("cri0", 0.11920, 0.02410),
        ("cri1", 0.03784, 0.01202),
        ("cri2", 0.02446, 0.00921),
        ("cri3", 0.02061, 0.00848),
    ],
)
def test_classics_have_their_known_errors(name, worst, mean):
    unit = hn.units.scheme(name, "logistic", "s16/12", "u31/30")
    assert (round(unit.max_error, 5), round(unit.mean_error, 5)) == (worst, mean)
    assert unit.monotonic == (name != "plan")


def test_hls4ml_table_has_its_known_size_and_error():
    unit = hn.units.hls4ml(input="s16/12", output="s18/10")
    assert (unit.memory_bits, round(unit.max_error, 5)) == (18_432, 0.00482)
    with pytest.raises(hn.HwNeuronError, match="hls4ml has no table for arctan"):
        hn.units.hls4ml("arctan", input="s16/12", output="s18/10")


@pytest.mark.parametrize("case", vectors("hls4ml"), ids=lambda case: case["precision"])
def test_hls4ml_units_match_its_c_simulation(case):
    codes, fmt = np.array(case["x"]), hn.Format(**case["input"])
    for layer in case["layers"]:
        if layer["type"] == "dense":
            names = "input", "weight", "bias", "product", "accumulator", "output"
            formats = {name: layer[name] and hn.Format(**layer[name]) for name in names}
            codes = hn.Mac(layer["w"], layer["b"], **formats)(codes)
        else:
            codes = hn.units.hls4ml(layer["type"], input=fmt, output=fmt)(codes)
    assert codes.tolist() == case["expected"]


@pytest.mark.parametrize(("sample", "along"), [("edge", 0), ("centre", 3.5)])
def test_a_table_samples_its_cells_and_clamps_beyond_them(sample, along):
    entry, out = hn.Format.parse("s9/6:floor"), hn.Format(12, 10)
    unit = hn.units.table("tanh", "s9/5", out, size=16, range=(-1, 3), entry=entry, sample=sample)
    cells = [min(max(code // 8, -4), 11) for code in every_code(unit.input)]
    expected = [oracle.quantize(math.tanh((8 * cell + along) / 32), entry) * 16 for cell in cells]
    assert unit(every_code(unit.input)).tolist() == expected
    assert [(count, width) for node, count, width in unit.stores if node.op == "lookup"] == [
        (16, 9)
    ]


def test_folding_halves_a_tables_error():
    whole, folded = (
        hn.units.table("logistic", "s20/16", "u24/23", range=8, fold=fold) for fold in (False, True)
    )
    assert whole.max_error == pytest.approx(1.95e-3, rel=0.004)
    assert folded.max_error == pytest.approx(9.77e-4, rel=0.004)
    assert int(folded(12_345)) + int(folded(-12_345)) == 2**23
    with pytest.raises(hn.HwNeuronError, match="folding needs a function that is odd or even"):
        hn.units.table("gelu", "s8/4", "s8/4", fold=True)


@pytest.mark.parametrize("function", [np.tanh, np.sin, lambda x: -np.tanh(x)])
def test_an_interpolated_table_joins_knots_that_it_stores_once(function):
    unit = hn.units.interpolated(function, "s10/7", "s14/12", size=32, range=4)
    even, odd = (node.table for node, _, _ in unit.stores)
    knots = [int((even, odd)[index % 2][index // 2]) for index in range(33)]
    assert len(even) + len(odd) == 33
    expected = [
        math.floor(knots[i] + Fraction((knots[i + 1] - knots[i]) * offset, 32) + HALF)
        for i in range(32)
        for offset in range(32)
    ]
    assert unit(every_code(unit.input)).tolist() == expected
    assert unit.max_error < 0.25**2 / 8 * 0.6  # a chord's own sag, shared out


@pytest.mark.parametrize(("segments", "minimax"), [(4, 5.67e-3), (8, 1.36e-3)])
def test_free_lines_come_close_to_the_real_minimax_fit(segments, minimax):
    unit = hn.units.piecewise_linear("logistic", "s16/12", "u24/23", segments=segments)
    assert unit.max_error < 1.02 * minimax
    assert unit.description.startswith(f"{segments} free")


def test_given_breakpoints_are_the_only_corners():
    unit = hn.units.piecewise_linear("logistic", "s10/6", "u24/23", breakpoints=[0, 1, 2.375, 5])
    codes = np.arange(1, 512)
    corners = codes[1:-1][abs(np.diff(unit(codes).astype(int), 2)) > 2] / 64
    assert {round(corner, 1) for corner in corners} == {1, 2.4, 5}
    assert unit.max_error < 0.0189  # PLAN's, on the same breakpoints
    assert hn.units.piecewise_linear(
        "logistic", "s12/8", "u12/12", breakpoints=[0, 2, 4, 6, 8]
    ).monotonic


def test_multiplier_free_slopes_are_two_shifted_terms():
    unit = hn.units.piecewise_linear("tanh", "s12/9", "s24/22", segments=5, multiplier_free=True)
    assert "mul" not in {node.op for node in unit.circuit.nodes}
    assert (unit.multipliers, unit.shifters) == (0, 2)
    assert unit.max_error < 8e-3


@pytest.mark.parametrize("name", FUNCTIONS)
def test_plain_and_default_units_suit_every_activation(name):
    function = hn.Activation(name)
    for formats in ("s4/1", "s4/2"), ("s12/7", "s8/5"), ("u13/-1", "s9/6"), ("s16/11", "s14/10"):
        for scheme, steps in ("default", 1), ("plain", 2):
            unit = hn.units.scheme(scheme, function, *formats)
            assert worst_steps(unit, function) <= steps, unit
            assert unit.monotonic or name in ("power", "silu", "gelu"), unit


def test_a_narrow_plain_unit_is_its_function_cast_by_the_outputs_rules():
    fmt = hn.Format.parse("ap_fixed<8,3>")
    codes = every_code(fmt)
    expected = [oracle.quantize(math.log1p(math.exp(code / 32)), fmt) for code in codes]
    assert hn.units.scheme("plain", "softplus", fmt, fmt)(codes).tolist() == expected


@pytest.mark.parametrize("name", ["logistic", "gelu", "elu", "softsign"])
def test_default_units_stay_within_a_step_on_wide_inputs(name):
    unit = hn.units.scheme("default", name, "s32/16", "s32/14")
    assert unit.max_error <= 1.01 * 2**-14
    assert unit.circuit.bits <= 64


def test_a_tiny_default_table_is_correctly_rounded():
    unit = hn.units.scheme("default", "logistic", "s7/2", "u2/2")
    assert worst_steps(unit, unit.function) <= 0.5


def test_the_default_8_bit_sigmoid_is_one_block_ram():
    unit = hn.units.scheme("default", "logistic", "s13/8", "u8/8")
    assert (unit.kind, unit.multipliers) == ("table", 0)
    assert unit.memory_bits <= 4096


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        ("table", {"size": 2**21}, "size must be from 2 to 1048576"),
        ("table", {"range": (3, 1)}, "range is a positive reach"),
        ("table", {"range": (100, 200)}, "holds no code of s8/4"),
        ("table", {"sample": "middle"}, "choose from centre, edge, minimax"),
        ("piecewise_linear", {"segments": 0}, "segments must be from 1"),
        ("piecewise_linear", {"breakpoints": [2, 1]}, "breakpoints must ascend"),
        ("piecewise_quadratic", {"breakpoints": [1, 2]}, "start at 0"),
        ("exact", {}, "logistic has no exact unit"),
        ("cri", {"q": 4}, "q must be from 0 to 3"),
    ],
)
def test_mistakes_are_named(build, options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        getattr(hn.units, build)("logistic", input="s8/4", output="u8/8", **options)
