"""The float activations, against the course's definitions and its worked figures."""

import math
from statistics import NormalDist

import numpy as np
import pytest

import hwneuron as hn
from hwneuron.reference.functions import FUNCTIONS

SUMS = np.linspace(-4, 4, 41) + 0.0137  # off every corner
DEFINITIONS = {
    "step": lambda u: float(u >= 0),
    "linear:k=-1.5:b=0.25": lambda u: -1.5 * u + 0.25,
    "piecewise_linear:A=2": lambda u: min(max(u / 4 + 0.5, 0), 1),
    "logistic:alpha=0.8": lambda u: 1 / (1 + math.exp(-0.8 * u)),
    "bipolar_sigmoid:alpha=0.2": lambda u: math.tanh(0.2 * u),
    "odd_sigmoid:a=3": lambda u: (1 - math.exp(-3 * u)) / (1 + math.exp(-3 * u)),
    "algebraic": lambda u: u / math.sqrt(1 + u * u),
    "gaussian_cdf": NormalDist().cdf,
    "arctangent": lambda u: 2 / math.pi * math.atan(u),
    "power:k=3": lambda u: u * u * u,
    "unipolar_pseudo_linear:a=3:b=2": lambda u: np.interp(u, (-1.5, 1.5), (0, 2)),
    "bipolar_pseudo_linear:a=3:b=2": lambda u: np.interp(u, (-3, 3), (-2, 2)),
    "unipolar_pseudo_linear:a=0:b=2": lambda u: 2.0 * (u >= 0),
    "bipolar_pseudo_linear:a=0": lambda u: math.copysign(1, u),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_values_follow_the_definitions(name):
    expected = [DEFINITIONS[name](u) for u in SUMS]
    assert hn.Activation.parse(name)(SUMS) == pytest.approx(expected, abs=1e-14, rel=1e-14)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("changed", [False, True])
def test_derivatives_match_finite_differences(name, changed):
    parameters = {key: 2 * value + 1 for key, value in FUNCTIONS[name].defaults.items() if changed}
    function = hn.Activation(name, **parameters)
    differences = (function(SUMS + 1e-6) - function(SUMS - 1e-6)) / 2e-6
    assert function.derivative(SUMS) == pytest.approx(differences, abs=1e-7, rel=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_far_sums_give_finite_values_and_slopes(name):
    function, far = hn.Activation(name), [-1e9, -800, 0, 800, 1e9]
    assert np.isfinite([function(far), function.derivative(far)]).all()


def test_the_step_fires_at_zero_and_the_algebraic_slope_is_one_there():
    assert hn.Activation("step")([-1e-300, 0]).tolist() == [0, 1]
    assert hn.Activation("algebraic").derivative(0) == 1


def test_the_worked_problem():
    x, w = (10, -20, 4, -2), (0.8, 0.2, -1, -0.9)
    linear, step, logistic = (hn.Neuron(w, 0, f)(x) for f in ("linear", "step", "logistic"))
    assert (round(linear, 12), step, round(logistic, 3)) == (1.8, 1, 0.858)


@pytest.mark.parametrize(
    ("picture", "total"),
    [("101010101", 5.1), ("111101111", -4.5), ("010101010", -7.6), ("010111010", -5.8)],
)
def test_the_cross_and_the_noughts(picture, total):
    neuron = hn.Neuron((0.5, -1.5, 1.0, -2.2, 1.8, -2.2, 0.9, -1.9, 0.7), 0.2)
    assert neuron.sum([int(cell) for cell in picture]) == pytest.approx(total)


def test_scaling_the_inputs_and_bias_equals_setting_the_slope():
    x, w = np.array([0.3, -0.7]), (0.5, 0.9)
    steep = hn.Neuron(w, 0.2, "logistic:alpha=3")(x)
    assert hn.Neuron(w, 0.2 * 3, "logistic")(3 * x) == pytest.approx(steep)
