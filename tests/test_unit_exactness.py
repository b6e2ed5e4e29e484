"""Values that the output can hold are given exactly, and infinite ones saturate."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main


def given_and_ideal(unit, function):
    """In output steps at every input code, the ideal being saturated."""
    codes = np.arange(unit.input.min_code, unit.input.max_code + 1)
    with np.errstate(all="ignore"):
        ideal = np.array([function(x) for x in codes * unit.input.step]) / unit.output.step
    return unit(codes).astype(np.int64), ideal.clip(unit.output.min_code, unit.output.max_code)


@pytest.mark.parametrize("max_error", [None, 0, 5e-324])
@pytest.mark.parametrize(
    ("function", "input", "output"),
    [
        (np.abs, "s8/4", "u8/4"),
        (np.sign, "s8/4", "s2/0"),
        (np.sign, "s8/4", "s40/36"),
        (np.floor, "s8/4", "s8/0"),
        (lambda x: 1.0 * (x >= 0), "s8/4", "s8/0"),
        (lambda x: max(x, 0), "s10/6", "s10/6"),
    ],
)
def test_a_function_whose_values_are_codes_is_exact(function, input, output, max_error):
    unit = hn.design_unit(function, input, output, max_error)
    given, ideal = given_and_ideal(unit, function)
    assert (given == ideal).all() and unit.max_error == 0


@pytest.mark.parametrize("name", ["relu", "step", "hard_tanh"])
@pytest.mark.parametrize("option", [("--max-error", "0"), ("--memory-bits", "64"), ()])
def test_the_command_finds_exact_units(name, option):
    formats = "--input", "s8/4", "--output", "s8/4"
    facts = json.loads(CliRunner().invoke(main, ["unit", name, *formats, *option, "--json"]).stdout)
    assert facts["chosen"]["max_error"] == 0
    assert {row["max_error"] for row in facts["units"] if row["kind"] != "hls4ml"} == {0}


def test_the_default_holds_between_surveyed_codes():
    def spiked(x):
        return np.where(x == 100_001 / 2**16, 1.5, x / 4)

    assert hn.design_unit(spiked, "s18/16", "s8/6").max_error < 2**-6


@pytest.mark.parametrize("kind", [None, "table", "pwl", "quadratic"])
def test_the_default_is_exact_where_a_function_rests_on_a_code(kind):
    def dead_zone(x):
        return np.clip(1.3 * (x - np.clip(x, -1, 0.5)), -1, 2)

    unit = hn.design_unit(dead_zone, "s9/6", "s8/4", kind=kind)
    given, ideal = given_and_ideal(unit, dead_zone)
    assert abs(given - ideal).max() < 1
    assert (given == ideal)[ideal % 1 == 0].all()


@pytest.mark.parametrize("input", ["s8/4", "s20/16"])
@pytest.mark.parametrize(
    "function", [lambda x: np.where(x >= 0, 0.9, 0.1), lambda x: 0.77 * np.tanh(3 * x)]
)
def test_the_default_gives_settled_ends_the_nearest_code(function, input):
    unit = hn.design_unit(function, input, "s3/0")
    ends = np.array(unit.input.span)
    assert (unit(ends) == np.rint(function(ends * unit.input.step))).all()
    assert unit.max_error < 1


@pytest.mark.parametrize(
    ("function", "input", "max_error"),
    [
        (np.log, "u10/6", None),
        (np.log, "u10/6", 0.02),
        (lambda x: 1 / x, "u10/6", None),
        (lambda x: 1 / x, "s8/4", None),
        (lambda x: -1 / x if x < 2 else -0.5, "u8/4", None),
        (np.exp, "s10/-1", None),
        (lambda x: 1 / (1 + np.exp(-x)), "s12/1", None),
    ],
)
def test_an_infinite_value_saturates(function, input, max_error):
    unit = hn.design_unit(function, input, "s10/6:floor:wrap", max_error)
    given, ideal = given_and_ideal(unit, function)
    worst = abs(given - ideal).max() * unit.output.step
    assert worst == pytest.approx(unit.max_error_in_range)
    assert worst < (max_error or unit.output.step)
