"""The course's neurons and rules, through the public API."""

import json

import numpy as np
import pytest

import hwneuron as hn

learning = hn.learning
LESSONS = (
    *("perceptron", "adaline", "madaline", "lms", "random_search"),
    *("xor", "error_surface", "pade", "stochastic_neuron", "hopfield"),
)
PAIRS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("name", LESSONS)
def test_each_lesson_has_data_a_report_and_plots(name):
    result = getattr(learning, name)()
    assert json.loads(json.dumps(result.as_dict()))
    assert "fixed" in str(result).lower()
    assert any(axes.has_data() for axes in result.figure().axes)


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.parametrize("precision", [{"bits": 2}, {"format": "s32/16:floor:wrap"}])
@pytest.mark.filterwarnings("error")
def test_each_lesson_takes_the_ends_of_a_slider(name, precision):
    short = {} if name in ("stochastic_neuron", "hopfield") else {"epochs": 3}
    assert getattr(learning, name)(**precision, **short).report().conclusion


@pytest.mark.parametrize(("grid", "shape"), [("3x4", (4, 3)), ("5x7", (7, 5))])
def test_the_letters_are_distinct(grid, shape):
    pictures = learning.letters(grid=grid)
    assert pictures.shape == (33, *shape)
    assert len(np.unique(pictures, axis=0)) == len(set(learning.ALPHABET)) == 33


@pytest.mark.parametrize("seed", range(3))
def test_the_perceptron_learns_all_33_letters_in_float_and_at_8_bits(seed):
    result, x = learning.perceptron(bits=8, seed=seed), learning.letters()
    assert result.design.layers[0].mac.weight.width == result.design.input.width == 8
    for model, classes in (
        (result.network, result.network.classes),
        (result.design, result.start.classes),
    ):
        fired = np.argwhere(model(x) == 1)
        assert "".join(classes[neuron] for _, neuron in fired) == learning.ALPHABET
    assert result.fixed_run.epoch[-1] < 200


@pytest.mark.parametrize(
    ("rule", "activation", "change"),
    [
        (learning.perceptron, "step", lambda d, u: d - (u >= 0)),
        (learning.lms, "linear", lambda d, u: d - u),
        (learning.adaline, "tanh", lambda d, u: (d - np.tanh(u)) / np.cosh(u) ** 2),
    ],
)
def test_each_rule_is_the_courses_formula(rule, activation, change):
    x, w = np.array(PAIRS), np.array([0.25, -0.5, 0.125])
    d = np.array([0, 0, 1, 1]) if activation == "step" else np.array([-1, -1, 1, 1])
    start = hn.Network.from_arrays([w[:2, None] * -1], [w[2:]], [activation])
    result = rule(x, d, start=start, rate=0.25, epochs=1, shuffle=False, bits=24)
    w[:2] *= -1
    for row, wanted in zip(np.c_[x, np.ones(4)], d, strict=True):
        w += 0.25 * change(wanted, row @ w) * row
    assert result.float_run.path[-1] == pytest.approx(w)
    assert result.fixed_run.path[-1] == pytest.approx(w, abs=2e-3)


def test_a_single_layer_takes_the_activation_that_is_asked_for():
    result = learning.adaline(activation="tanh", epochs=20)
    assert result.design.layers[0].unit.function == hn.Activation("tanh")
    assert result.fixed_run.outputs.min() < -0.5


def test_lms_finds_the_least_squares_line():
    x = np.linspace(-1, 1, 9)
    result = learning.lms(x, 3 * x - 0.5, epochs=100)
    for run in (result.float_run, result.fixed_run):
        assert run.path[-1] == pytest.approx([3, -0.5], abs=0.01)


def test_madaline_reads_the_letters_and_adaline_refuses_them():
    assert learning.madaline().fixed_accuracy > 0.95
    with pytest.raises(hn.HwNeuronError, match="need 33; use madaline"):
        learning.adaline("letters", epochs=1)


def test_random_search_never_goes_uphill_and_loses_to_descent():
    searched, descended = learning.random_search("letters", epochs=60), learning.madaline(epochs=60)
    for run in (searched.float_run, searched.fixed_run):
        assert (np.diff(run.loss) <= 0).all()
        assert descended.fixed_run.loss[-1] < run.loss[-1] < run.loss[0]


def test_xor():
    result = learning.xor(bits=8)
    assert result.inputs.tolist() == PAIRS
    assert result.hidden.tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]
    assert result.float_outputs.tolist() == result.fixed_outputs.tolist() == [0, 1, 1, 0]
    assert result.two_layers.float_accuracy == result.two_layers.fixed_accuracy == 1
    assert result.one_layer.float_status == "stalled"
    assert "straight boundary" in result.one_layer.float_cause
    assert learning.perceptron("xor").status == "stalled"


def test_the_error_surface_is_smooth_in_float_and_stepped_in_fixed_point():
    x, d = np.array([-1, 0.5, 1]), np.array([0.1, 0.6, 0.9])
    surface = learning.error_surface(x, d, bits=5, points=81)
    weight, bias = surface.axis[60], surface.axis[30]
    expected = ((d - 1 / (1 + np.exp(-(weight * x + bias)))) ** 2).mean() / 2
    assert surface.float_error[30, 60] == pytest.approx(expected)
    assert (
        (np.diff(surface.float_error) == 0).mean()
        < 0.01
        < 0.5
        < (np.diff(surface.fixed_error) == 0).mean()
    )
    assert surface.float_path[0].tolist() == surface.fixed_path[0].tolist() == [-1.5, 2]
    assert (np.diff(surface.training.float_run.loss) < 0).all()


def test_the_pade_neuron_learns_a_ratio():
    result = learning.pade()
    for run, tolerance in ((result.float_run, 1e-4), (result.fixed_run, 0.03)):
        weights = np.r_[run.numerator, run.denominator] / run.denominator[0]
        assert weights == pytest.approx([0.5, 1, 1, 0.5], abs=tolerance)


def test_the_pade_step_matches_finite_differences():
    x, d, start = np.array([0.2, 0.9]), np.array([1.0, -0.5]), np.array([0.3, 0.7, 1.1, -0.4])

    def loss(p):
        return ((d - (p[0] + p[1] * x) / (p[2] + p[3] * x)) ** 2).mean() / 2

    run = learning.pade(
        x, d, numerator=start[:2], denominator=start[2:], epochs=1, rate=1
    ).float_run
    slopes = [(loss(start + h) - loss(start - h)) / 2e-6 for h in np.eye(4) * 1e-6]
    assert start - np.r_[run.numerator, run.denominator] == pytest.approx(slopes)


def test_a_zero_denominator_saturates():
    options = {"denominator": [0, 0], "numerator": [0, 1], "epochs": 0, "format": "s8/4"}
    result = learning.pade([-1, 0, 1], [0, 0, 0], **options)
    assert result.fixed_run.outputs.tolist() == [-8, 0, 127 / 16]
    assert result.float_run.outputs.tolist() == [-np.inf, 0, np.inf]


@pytest.mark.parametrize(("width", "state"), [(8, 0xE1), (16, 0xAB64), (32, 0xEB62387F)])
def test_lfsr_states_after_1000_shifts(width, state):
    assert learning.lfsr(width, 1000)[-1] == learning.lfsr(width, 50, stride=20)[-1] == state


@pytest.mark.parametrize("width", range(2, 33))
def test_every_lfsr_has_the_longest_period(width):
    """The shift is a matrix over GF(2), whose order must be 2**width - 1 and no divisor of it."""
    images = [learning.lfsr(width, 1, 1 << bit)[0] for bit in range(width)]
    shift, period = np.array(images)[:, None] >> np.arange(width) & 1, 2**width - 1

    def returns_after(count):
        state, power = np.eye(width, dtype=int)[0], shift
        for bit in reversed(f"{count:b}"):
            state, power = (state @ power % 2 if bit == "1" else state), power @ power % 2
        return state[0] == state.sum() == 1

    small = np.arange(1, int(period**0.5) + 1)
    divisors = {int(d) for k in small[period % small == 0] for d in (k, period // k)} - {period}
    assert returns_after(period)
    assert not any(map(returns_after, divisors))


def test_the_stochastic_neuron_fires_at_its_chance_over_a_period():
    result = learning.stochastic_neuron(
        [-3, 0, 1, 4], temperature=2, lfsr_bits=12, draws=4095, bits=12
    )
    chance = 1 / (1 + np.exp(-result.sums / 2))
    assert result.float_run.probability == pytest.approx(chance)
    assert result.float_run.rate == pytest.approx(chance, abs=0.03)
    assert result.fixed_run.probability == pytest.approx(chance, abs=1e-3)
    assert (result.fixed_run.spikes.sum(axis=1) == result.fixed_run.probability * 4096 - 1).all()


@pytest.mark.parametrize(
    ("text", "rule", "least"), [("ГЖЛУ", "hebb", 0.95), ("НЕЙРОЧИП", "delta", 0.8)]
)
def test_hopfield_recalls_noisy_letters_and_its_energy_never_rises(text, rule, least):
    result = learning.hopfield(text, rule=rule, flips=2)
    stored = np.tile(result.patterns.reshape(len(text), -1), (25, 1))
    for run in (result.float_run, result.fixed_run):
        assert ((run.states[0] != stored).sum(axis=1) == 2).all()
        assert (run.states[-1] == stored).all(axis=1).mean() == run.recalled.mean() >= least
        final = -np.einsum("pi,ij,pj->p", run.states[-1], run.weights, run.states[-1]) / 2
        assert run.energy[-1] == pytest.approx(final)
        assert (np.diff(run.energy, axis=0) < 1e-12).all()


def test_hebbs_weights():
    result = learning.hopfield([[1, -1, 1, 1], [1, 1, -1, 1]], flips=0)
    expected = np.array([[0, 0, 0, 2], [0, 0, -2, 0], [0, -2, 0, 0], [2, 0, 0, 0]]) / 4
    assert (result.float_run.weights == expected).all() and (
        result.fixed_run.weights == expected
    ).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learning.letters("ABC"), "one or more of the Russian"),
        (lambda: learning.lfsr(8, 5, 0), "state must be from 1 to 255, not 0"),
        (lambda: learning.hopfield(flips=36), "flips must be from 0 to 35"),
        (lambda: learning.pade([1, 2], [1]), "each sample needs one target"),
        (lambda: learning.pade(numerator=[1]), "need 2 weights each"),
        (lambda: learning.stochastic_neuron(temperature=0), "temperature must be a finite number"),
        (lambda: learning.error_surface([[1, 2]], [1]), "one weight and a bias"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        call()
