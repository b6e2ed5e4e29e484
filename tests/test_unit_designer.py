"""The designer's promises, each checked by running the unit on every input code."""

import json
import math
import pickle
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner
from support import random_codes, random_format

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.design.units import accuracy
from hwneuron.design.units.enclosure import enclose
from hwneuron.design.wire import Wire
from hwneuron.reference.functions import FUNCTIONS

FITTED = "table", "interpolated", "pwl", "shift_add", "quadratic"


def logistic(x):
    return 1 / (1 + np.exp(-x))


def run_all(unit, function):
    """Every input code's output, and its error."""
    codes = np.arange(unit.input.min_code, unit.input.max_code + 1)
    given = unit(codes).astype(np.int64)
    return given, abs(given * unit.output.step - function(codes * unit.input.step))


@pytest.mark.parametrize(
    ("input", "output", "error", "multipliers", "bits"),
    [
        ("s16/12", "u16/15", 3.1e-5, None, 750),
        ("s16/10", "s16/10", 4.6e-3, None, 48),
        ("s16/10", "s16/10", 9.4e-3, 0, 72),
    ],
)
def test_the_logistic_takes_few_bits(input, output, error, multipliers, bits):
    unit = hn.design_unit("sigmoid", input, output, error, multipliers=multipliers)
    given, errors = run_all(unit, logistic)
    assert unit.max_error == pytest.approx(errors.max()) and errors.max() <= error
    assert unit.mean_error == pytest.approx(errors.mean())
    assert errors[unit.worst_code - unit.input.min_code] == pytest.approx(errors.max())
    assert unit.monotonic and (np.diff(given) >= 0).all()
    assert errors[[0, -1]].max() <= unit.output.step / 2
    assert multipliers is None or "mul" not in {node.op for node in unit.circuit.nodes}
    tables = [node.table for node in unit.circuit.nodes if node.table is not None]
    in_tables = sum(len(table) * int(abs(table).max()).bit_length() for table in tables)
    assert 0 < in_tables <= unit.memory_bits <= bits


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_activation_meets_its_error_on_random_formats(name):
    rng, function = random.Random(name), hn.Activation(name)
    for _ in range(3):
        fx = random_format(rng, (2, 12))
        values = function(np.arange(fx.min_code, fx.max_code + 1) * fx.step)
        width, whole = rng.randint(4, 14), math.frexp(abs(values).max())[1] + 2
        fy = hn.Format(width, width - whole, True, fx.rounding, fx.overflow)
        error = rng.choice((0.5, 0.8, 1, 6)) * fy.step
        options = rng.choice(({}, {"multipliers": 0}, {"objective": "logic"}))
        given, errors = run_all(hn.design_unit(name, fx, fy, error, **options), function)
        assert errors.max() <= error, (fx, fy, options)
        assert (np.diff(values) < -1e-12).any() or (np.diff(given) >= 0).all(), (fx, fy, options)


@pytest.mark.parametrize("kind", FITTED)
@pytest.mark.parametrize("name", ["tanh", "logistic:alpha=-2", "softplus"])
def test_each_kind_is_monotonic_and_right_far_out(kind, name):
    function = hn.Activation.parse(name)
    unit = hn.design_unit(name, "s13/7", "s16/9", 0.006, kind=kind)
    given, errors = run_all(unit, function)
    assert unit.kind == kind and errors.max() <= 0.006
    assert (np.diff(given) * np.sign(given[-1] - given[0]) >= 0).all()
    assert errors[0] <= 2**-10


@pytest.mark.parametrize("error", [0.0195, 0.03, 0.2])
def test_far_out_is_right_whatever_the_outputs_modes(error):
    unit = hn.design_unit("sigmoid", "s12/6", "s12/10:floor:wrap", error)
    assert unit([-2048, 2047]).tolist() == [0, 1024]


def test_the_choice_beats_every_single_kind_on_its_objective():
    problem = "tanh", "s12/8", "s12/10", 2e-3
    units = [hn.design_unit(*problem, kind=kind) for kind in FITTED]
    least_memory = hn.design_unit(*problem)
    assert least_memory.memory_bits == min(unit.memory_bits for unit in units)
    assert hn.design_unit(*problem, objective="logic").logic.size < least_memory.logic.size
    assert hn.design_unit(*problem, multipliers=1).multipliers <= 1
    assert "uniform" in hn.design_unit(*problem, kind="pwl", breakpoints="uniform").description
    assert hn.design_unit("sigmoid", "s12/8", "u12/11", 0.03).memory_bits == 0


def test_more_memory_buys_less_error():
    budgets = 40, 200
    units = [hn.design_unit("sigmoid", "s12/8", "u16/15", memory_bits=bits) for bits in budgets]
    assert all(unit.memory_bits <= bits for unit, bits in zip(units, budgets, strict=True))
    assert units[1].max_error < units[0].max_error / 5 < 2e-3


@pytest.mark.parametrize(
    "function",
    [
        math.sin,
        np.exp,
        lambda x: 1.0 if x > 0.37 else -x / 4,
        lambda x: np.sqrt(abs(x)),
        lambda x: np.exp(-((300 * (x - 1.1)) ** 2)),
        lambda x: 0.25,
    ],
    ids=["scalar", "array", "jump", "cusp", "spike", "constant"],
)
def test_any_python_function(function):
    unit = hn.design_unit(function, "s13/11", "s16/12", 1e-3)
    errors = run_all(unit, np.vectorize(function))[1]
    assert unit.max_error == pytest.approx(errors.max()) and errors.max() <= 1e-3
    assert unit.memory_bits < 1000


def test_a_spike_between_surveyed_codes_is_found():
    def spiked(x):
        return np.where(x == 100_001 / 2**16, 1.5, x / 4)

    assert run_all(hn.design_unit(spiked, "s18/16", "s12/10", 0.01), spiked)[1].max() <= 0.01


def test_an_error_out_of_reach_names_one_within_it():
    with pytest.raises(hn.HwNeuronError, match="out of reach in s8/6") as refusal:
        hn.design_unit("tanh", "s10/6", "s8/6", 1e-3)
    best = float(re.search(r"can do is ([\d.e-]+)\.", str(refusal.value))[1])
    assert 0.99 * best < hn.design_unit("tanh", "s10/6", "s8/6", best).max_error <= best


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("relu", {"max_error": 0.1}, "give the output more range: at 7.9375"),
        ("tanh", {"max_error": 0.02, "memory_bits": 2}, "at most 2 memory bits; the closest errs"),
        ("tanh", {"max_error": 0.02, "kind": "plan"}, "plan has a fixed form"),
        ("tanh", {"max_error": math.nan}, "max_error must be a number from 0 up"),
        ("tanh", {"max_error": "1e-3"}, "max_error must be a number from 0 up"),
        ("tanh", {"kind": "cordic"}, "unknown kind 'cordic'"),
        ("tanh", {"multipliers": -1}, "multipliers must be at least 0"),
        ("tanh", {"max_error": 0}, "0 is out of reach in s8/6; the best that it can do is 0.007"),
        (np.log, {}, "gives nan at -8, .* choose an input format"),
        (math.log, {}, "fails at -8 .* choose an input format"),
        (lambda x: 1 / (1 + math.exp(-100 * x)), {}, "fails at -8 .*np.exp for math.exp"),
        (math.sin, {"kind": "plan"}, "takes a named activation"),
    ],
)
def test_mistakes_are_named(function, options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.design_unit(function, "s8/4", "s8/6", **options)


def sample_units():
    yield from (hn.units.scheme(name, "tanh", "s17/13", "s12/10") for name in hn.units.SCHEMES)
    yield hn.units.exact("power:k=3", "s17/15", "s12/8:half_away:wrap")
    yield hn.design_unit("gelu", "s17/12", "s16/10", 2e-3)


def test_enclosures_hold_every_code_and_bounds_are_tight(monkeypatch):
    rng = np.random.default_rng(0)
    for unit in sample_units():
        starts = rng.integers(-(2**16), 2**16 - 64, 200) >> rng.integers(0, 6, 200)
        output = enclose(unit.circuit, starts, np.full(200, 64))
        given = unit(starts[:, None] + np.arange(64))
        line = np.linspace(*output.line, 64).T
        assert (abs(given - line) <= output.radius[:, None] + 1e-6).all(), unit
        exact = unit.max_error
        with monkeypatch.context() as patch:
            patch.setattr(accuracy, "EXHAUSTIVE_WIDTH", 0)
            bounded = accuracy.measure(unit.circuit, unit.curve)
        assert bounded.worst_seen <= exact <= bounded.max_error <= 1.01 * exact, unit


@pytest.mark.parametrize("input", ["s32/24", "s64/40"])
def test_a_wide_inputs_error_is_bounded(input):
    unit = hn.design_unit("sigmoid", input, "u24/23", 1e-5)
    codes = random_codes(random.Random(0), unit.input, 3000) >> np.arange(3000) % 28
    errors = abs(unit(codes) / 2**23 - hn.Activation("logistic")(codes * unit.input.step))
    assert 0.8 * unit.max_error < errors.max() <= unit.max_error <= 1e-5
    assert unit.method.startswith("bounded over all")


def test_a_fault_at_one_code_of_a_wide_input_is_measured():
    good = hn.units.exact("linear", "s32/0", "s34/0")
    x = Wire.input(good.input.span)
    faulty = x + (x < 123_456_789).select(0, (x < 123_456_790).select(7, 0))
    unit = hn.Unit("exact", "", good.function, good.input, good.output, faulty.circuit())
    assert (unit.max_error, unit.worst_code) == (7, 123_456_789)


def test_logic_is_counted_from_the_gates():
    unit = hn.units.table("tanh", "s10/6", "s8/6", size=64, range=(-1, 3))
    assert (unit.multipliers, unit.adders, unit.comparators, unit.shifters) == (0, 1, 2, 0)
    assert hn.units.exact("relu", "s8/4", "s8/4").logic[:4] == (0, 0, 0, 0)
    assert hn.units.exact("power:k=3", "s8/4", "s8/4").multipliers == 2


def test_a_unit_serves_in_a_design_and_survives_its_file(tmp_path):
    network, x, _ = hn.load_demo()
    unit = hn.design_unit(lambda u: 1 / (1 + math.exp(-u)), "s12/7", "u8/7", 0.01)
    design = hn.quantize(network, x, layers={1: {"unit": unit}})
    first = design.layer_codes(design.input_codes(x))[0]
    assert (first[2] == unit(first[1])).all()
    design.save(tmp_path / "own.hwn")
    loaded = hn.Unit.of(hn.load(tmp_path / "own.hwn").layers[0].unit)
    assert (loaded.max_error, loaded.memory_bits) == (None, unit.memory_bits)
    assert "its error is unknown" in str(loaded)
    assert hn.Unit.of(loaded, logistic).max_error == pytest.approx(unit.max_error)
    assert pickle.loads(pickle.dumps(loaded))(-2048) == 0


def test_schemes_are_tried_in_a_network():
    network, x, labels = hn.load_demo()
    result = hn.compare_units("sigmoid", "s10/6", "u10/9", network=network, x=x, labels=labels)
    facts = {row["scheme"]: row["network"] for row in result.as_dict()["units"]}
    assert facts["table"]["sqnr_db"] > facts["plan"]["sqnr_db"] > facts["cri0"]["sqnr_db"]
    assert f"{facts['cri0']['fixed_accuracy']:.2%}" in str(result)
    with pytest.raises(hn.HwNeuronError, match="no layer of the network uses tanh"):
        hn.compare_units("tanh", "s10/6", "s10/9", network=network, x=x)


def test_the_command(tmp_path):
    arguments = ["unit", "sigmoid", "--input", "s8/4", "--output", "u8/7", "--max-error", "0.008"]
    files = ["--html", str(tmp_path / "unit.html"), "--export", str(tmp_path / "rtl")]
    done = CliRunner().invoke(main, [*arguments, "--json", *files])
    assert list((tmp_path / "rtl").glob("*.v"))
    facts = json.loads(done.stdout)
    assert facts["chosen"]["max_error"] <= 0.008
    assert {*FITTED, "plan", "hls4ml"} <= {row["kind"] for row in facts["units"]}
    assert "Error against memory" in (tmp_path / "unit.html").read_text(encoding="utf-8")
    refused = CliRunner().invoke(main, [*arguments[:-1], "1e-5"])
    assert (refused.exit_code, "out of reach" in refused.stderr) == (2, True)
