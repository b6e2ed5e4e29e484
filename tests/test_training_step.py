"""One learning step: against finite differences in float, and big integers in fixed point."""

import math
import random
import zlib
from fractions import Fraction
from itertools import pairwise

import numpy as np
import oracle
import pytest
from support import random_codes, random_format

import hwneuron as hn
from hwneuron.arithmetic.noise import derive_seed, noise_at
from hwneuron.training.arithmetic import Arithmetic
from hwneuron.training.datapath import Datapath, activation_unit
from hwneuron.training.formats import Formats, choose_formats
from hwneuron.training.learner import Learner, Rule
from hwneuron.training.slope import slope_unit

SEED = 5


def random_network(rng, shape, activations):
    weights = [rng.normal(0, 0.7, pair) for pair in pairwise(shape)]
    return hn.Network.from_arrays(weights, [rng.normal(0, 0.3, n) for n in shape[1:]], activations)


@pytest.mark.parametrize("steepness", [False, True])
@pytest.mark.parametrize(
    ("loss", "activations"),
    [
        ("squared", ["tanh:alpha=0.7", "algebraic", "logistic:alpha=2"]),
        ("squared", ["relu", "linear:k=2:b=1", "linear"]),
        ("cross_entropy", ["gelu", "arctan", "linear"]),
    ],
)
def test_gradients_match_finite_differences(loss, activations, steepness):
    rng = np.random.default_rng(0)
    start, x = random_network(rng, (4, 5, 3, 3), activations), rng.normal(size=(6, 4))
    targets = np.eye(3)[rng.integers(3, size=6)]
    learner = Learner(Arithmetic(), start, Rule(0.5, loss, steepness))
    before = {
        name: part * rng.uniform(0.8, 1.2, part.shape) for name, part in learner.values().items()
    }

    def loss_at(values):
        y = x
        for n, layer in enumerate(start.layers, 1):
            sums = y @ values[f"layer {n} weight"] + values[f"layer {n} bias"]
            y = layer.activation(sums * values.get(f"layer {n} steepness", 1))
        if loss == "squared":
            return ((targets - y) ** 2).sum() / 2 / len(x)
        return -(targets * np.log(np.exp(y) / np.exp(y).sum(axis=1, keepdims=True))).sum() / len(x)

    learner.load(before)
    learner.step(x, targets)
    assert any("steepness" in name for name in before) == steepness
    for name, after in learner.values().items():
        for index in np.ndindex(after.shape):
            nudge = np.zeros(after.shape)
            nudge[index] = 1e-6
            up, down = (loss_at(before | {name: before[name] + s * nudge}) for s in (1, -1))
            moved = (after - before[name])[index]
            assert moved == pytest.approx(-0.5 * (up - down) / 2e-6, abs=1e-7), (name, index)


def values_of(codes, fmt):
    return np.vectorize(lambda code: oracle.value(code, fmt), [object])(codes)


class Oracle:
    """Backpropagation in Fractions. Only the units' tables and the noise come from hwneuron."""

    def __init__(self, formats, activations, values, rule):
        self.formats, self.activations, self.rule, self.step = formats, activations, rule, 0
        self.held = {name: np.vectorize(Fraction, [object])(part) for name, part in values.items()}
        self.masters, self.counts = dict(self.held), {}

    def cast(self, values, fmt, name=None):
        result, counts = np.empty(values.shape, object), self.counts.setdefault(name, [0, 0, 0])
        for (row, column), exact in np.ndenumerate(values):
            scaled = exact * Fraction(2) ** fmt.frac
            if fmt.rounding == "stochastic":
                position = ((self.step << 32) + row) * values.shape[1] + column
                noise = noise_at(derive_seed(SEED, zlib.crc32(name.encode())), position)
                rounded = math.floor(scaled + Fraction(noise, 2**23))
            else:
                rounded = oracle.ROUND[fmt.rounding](scaled)
            code = oracle.quantize(oracle.value(rounded, fmt), fmt.replace(rounding="floor"))
            result[row, column] = oracle.value(code, fmt)
            for i, event in enumerate((exact != 0, exact != 0 == rounded, code != rounded)):
                counts[i] += event
        return result

    def through(self, unit, values):
        codes = (values * Fraction(2) ** unit.input.frac).astype(np.int64)
        return values_of(unit.circuit.wires(codes.ravel())[-1].reshape(codes.shape), unit.output)

    def learn(self, name, change):
        f = self.formats
        update = self.cast(change, f.update, f"{name} update")
        self.held[name] = self.masters[name] = self.cast(
            self.masters[name] + update, f.master, name
        )
        if f.master != f.weight:
            self.held[name] = self.cast(self.masters[name], f.for_inference().weight)

    def run(self, x, targets):
        f, passes, y = self.formats, [], x
        for n, activation in enumerate(self.activations, 1):
            w, b, gain = (self.held.get(f"layer {n} {k}") for k in ("weight", "bias", "steepness"))
            plain = y @ w + b
            if gain is not None:
                w = self.cast(w * gain, f.weight, f"layer {n} steepened weight")
                b = self.cast(b * gain, f.weight, f"layer {n} steepened bias")
            sums = self.cast(y @ w + b, f.sum, f"layer {n} sum")
            passes.append((f"layer {n}", activation, y, w, gain, plain, sums))
            y = self.through(activation_unit(activation, f), sums)
        if self.rule.loss == "cross_entropy":
            powers = np.exp((y - y.max(axis=1, keepdims=True)).astype(float))
            chances = np.floor(powers / powers.sum(axis=1, keepdims=True) * 2**30)
            y = values_of(chances, hn.Format(32, 30))
        significand, exponent = math.frexp(self.rule.rate / len(x))
        error, rate = targets - y, round(significand * 2**16) * Fraction(2) ** (exponent - 16)
        for name, activation, inputs, w, gain, plain, sums in reversed(passes):
            if not activation.is_identity:
                slope = slope_unit(activation, f.sum, max(f.activation.width, 2))
                error = error * self.through(slope, sums)
            delta = self.cast(error, f.gradient, f"{name} gradient")
            error = delta @ w.T
            if gain is not None:
                plain = self.cast(plain, f.sum, f"{name} plain sum")
                pull = self.cast(delta * plain, f.gradient, f"{name} steepness gradient")
                self.learn(f"{name} steepness", pull.sum(axis=0)[None] * rate)
                delta = self.cast(delta * gain, f.gradient, f"{name} steepened gradient")
            self.learn(f"{name} weight", inputs.T @ delta * rate)
            self.learn(f"{name} bias", delta.sum(axis=0)[None] * rate)
        self.step += 1


def random_formats(rng):
    widths = rng.choice([(2, 8), (8, 16), (16, 16), (12, 32), (31, 32)])
    roundings = (*oracle.ROUND, *["stochastic"] * 4)
    while True:
        drawn = [random_format(rng, widths, (0, 8), roundings) for _ in range(6)]
        drawn = [
            fmt.replace(frac=fmt.width - fmt.frac + rng.choice((0, 0, 0, -9))) for fmt in drawn
        ]
        try:
            return Formats(*drawn, plain=True)
        except hn.HwNeuronError:
            continue


def test_fixed_point_steps_and_their_counts_match_the_oracle(isa):
    rng = random.Random(isa)
    for case in range(30):
        formats, loss = random_formats(rng), rng.choice(("squared", "cross_entropy"))
        shape = [rng.choice((1, 2, 3, 5, 9, 18)) for _ in range(rng.randint(2, 4))]
        names = [rng.choice(("relu", "tanh", "logistic", "linear")) for _ in shape[1:]]
        names[-1] = "linear" if loss == "cross_entropy" else names[-1]
        start = random_network(np.random.default_rng(case), shape, names)
        rule = Rule(rng.choice((0.003, 0.1, 0.5, 7)), loss, rng.random() < 0.3)
        datapath = Datapath(formats, SEED)
        learner = Learner(datapath, start, rule)
        drawn = {
            name: formats.weight.to_float(random_codes(rng, formats.weight, *part.shape))
            for name, part in learner.values().items()
        }
        learner.load(drawn if case % 2 else learner.values())
        learner.load(learner.values())
        expected = Oracle(
            formats, [layer.activation for layer in start.layers], learner.values(), rule
        )
        for rows in (rng.choice((2, 7, 9)), 1, 1):
            target_format = formats[learner.target_role]
            x = random_codes(rng, formats.input, rows, shape[0])
            targets = random_codes(rng, target_format, rows, shape[-1])
            learner.step(x, targets)
            expected.run(values_of(x, formats.input), values_of(targets, target_format))
            for name, values in learner.values().items():
                assert (values == expected.held[name]).all(), (case, name, formats)
        for tally in datapath.tallies():
            counts = expected.counts[tally.name]
            assert tally.overflows == counts[2], (case, tally)
            if tally.role != "weight":
                assert [tally.nonzero, tally.vanished] == counts[:2], (case, tally)


@pytest.mark.parametrize("bits", [8, 16, 17, 32])
@pytest.mark.parametrize("share", [1, 2, 4, 64])
def test_long_products_of_extreme_codes_are_exact(isa, bits, share):
    """Each size of code takes its own multiply, and its own number of steps before a flush."""
    fmt = hn.Format(bits, 0)
    wide = hn.Format(32, -max(2 * bits - 20, 0), rounding="floor", overflow="wrap")
    a = Datapath(Formats(fmt, fmt, wide, fmt, fmt, fmt))
    product = a.compile(lambda x, w: a.cast(x @ w, "sum", "sum"), "input", "weight")
    for code in (fmt.min_code // share, fmt.max_code // share):
        x, w = np.full((7, 1100), code), np.full((1100, 19), code)
        x[1:, ::3], w[::5, 1:] = 0, -1
        exact = x.astype(object) @ w.astype(object)
        assert (product(x, w) == (exact >> -wide.frac << -wide.frac)).all()


@pytest.mark.parametrize("name", ["relu", "logistic", "tanh:alpha=3", "gelu", "leaky_relu", "clip"])
@pytest.mark.parametrize("text", ["s8/4", "s12/6", "s16/8", "u8/5"])
def test_the_slope_unit_follows_the_derivative(name, text):
    function, fmt = hn.Activation.parse(name), hn.Format.parse(text)
    unit, codes = slope_unit(function, fmt, fmt.width), np.arange(fmt.min_code, fmt.max_code + 1)
    slopes = unit.output.to_float(unit.circuit.wires(codes)[-1])
    assert abs(slopes - function.derivative(codes * fmt.step)).max() <= unit.output.step + 2e-3


@pytest.mark.parametrize("rounding", oracle.ROUND)
def test_the_divider_rounds_every_quotient_once(rounding):
    formats = choose_formats({}, format="s5/2", activation_format="s6/3", rounding=rounding)
    a, codes = Datapath(formats), np.arange(-16, 16)
    divide = a.compile(lambda n, d: a.divide(n, d, "activation", "y"), "sum", "sum")
    top, bottom = np.meshgrid(codes, codes)
    expected = [
        oracle.quantize(Fraction(int(n), int(d)) if d else int(n) * 10**6, formats.activation)
        for n, d in zip(top.flat, bottom.flat, strict=True)
    ]
    assert (divide(top, bottom).ravel() * 8).tolist() == expected


def test_the_benchmarks_peer_gives_the_same_bits(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    from benchmarks import harness, training

    for batch, rounding in ((1, "stochastic"), (9, "half_even")):
        contest = training.contest((33, 20, 17, 5), batch, 20, rounding)
        harness.check(contest)
        assert len(np.unique(contest.run())) > 50
