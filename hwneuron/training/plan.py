"""Turns what a user asks for into a starting network, a rule, a schedule and formats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.limits import MAX_LAYERS, MAX_WEIGHTS, check_layer_shape, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network
from hwneuron.training.checks import positive, within
from hwneuron.training.fit import Schedule
from hwneuron.training.formats import Formats, choose_formats
from hwneuron.training.learner import Rule
from hwneuron.training.losses import LOSSES
from hwneuron.training.problem import Problem
from hwneuron.training.units import TargetUnits, target_units

MOST_EPOCHS = 1_000_000
_USUAL_STEPS = 4000
_PROBED_ROWS = 1000


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the rule and the data."""

    rule: str | None = None
    hidden: int | Sequence[int] | None = None
    activation: Activation | str | None = None
    output: Activation | str | None = None
    loss: str | None = None
    epochs: int | None = None
    batch: int | None = None
    rate: float | None = None
    init_std: float | None = None
    steepness: bool | None = None
    normalize: bool | None = None
    shuffle: bool | None = None

    def over(self, defaults: Settings) -> Settings:
        return replace(defaults, **{k: v for k, v in vars(self).items() if v is not None})


_ONE_LAYER = Settings(hidden=(), loss="squared", batch=1, init_std=0.1)
RULES = {
    "backprop": Settings(hidden=32, activation="relu", batch=32),
    "perceptron": replace(_ONE_LAYER, output="step", rate=0.125, epochs=200),
    "delta": replace(_ONE_LAYER, output="logistic", rate=0.5),
    "lms": replace(_ONE_LAYER, output="linear"),
    "random_search": replace(_ONE_LAYER, activation="logistic", rate=0.25, epochs=500),
}


@dataclass(frozen=True)
class Plan:
    """`targets` and `start` are in `units`, which the saved design undoes."""

    rule_name: str
    problem: Problem
    start: Network
    targets: Floats
    units: TargetUnits
    rule: Rule
    schedule: Schedule
    formats: Formats


def make_plan(
    problem: Problem, asked: Settings, start: Network | None, seed: int, precision: dict[str, Any]
) -> Plan:
    name = one_of("rule", asked.rule or "backprop", RULES)
    settings = asked.over(RULES[name])
    if name != "backprop" and asked.output is None and not np.any(settings.hidden):
        settings = Settings(output=asked.activation).over(settings)  # the only layer's
    fresh = start is None
    if start is None:
        start = _fresh_network(problem, settings, seed)
    elif any(
        vars(asked)[key] is not None for key in ("hidden", "activation", "output", "init_std")
    ):
        raise HwNeuronError("a starting network sets its own layers, activations and weights")
    last = start.layers[-1].activation
    logits = last.is_identity and start.n_out > 1 and (problem.classes or start.head)
    loss = one_of("loss", settings.loss or ("cross_entropy" if logits else "squared"), LOSSES)
    _check_rule(name, loss, start, bool(logits))
    head = (start.head or "softmax") if loss == "cross_entropy" else None
    if problem.classes is None and head is None:
        start = replace(start, head=None, classes=None, regression=True)
    else:
        start = replace(
            start, head=head, classes=problem.classes or start.classes, regression=False
        )
    targets = problem.targets(start.n_out, last, loss)
    if (start.n_in, start.n_out) != (problem.x.shape[1], targets.shape[1]):
        raise HwNeuronError(
            f"the network takes {start.n_in} inputs and gives {start.n_out} outputs, but the data "
            f"have {problem.x.shape[1]} and {targets.shape[1]}"
        )
    units = TargetUnits()
    if start.regression and last.is_identity and settings.normalize is not False:
        units = target_units(targets, problem.train)
        targets = units.learned(targets)
        start = _centred(start, targets[problem.train].mean(axis=0)) if fresh else units.into(start)

    inputs = start.standardize(problem.x[problem.train[:_PROBED_ROWS]]).astype(np.float64)
    rate = settings.rate
    if rate is None:  # squared error on a linear output is stable below 2 / |x|**2
        margin = 0.25 if loss == "squared" and last.is_identity else 10
        rate = np.clip(margin / (1 + np.einsum("ij,ij", inputs, inputs) / len(inputs)), 1e-12, 0.1)
    rule = Rule(positive("rate", rate), loss, bool(settings.steepness), name != "perceptron")
    batch = min(whole_number("batch", settings.batch, 1), len(problem.train))
    epochs = settings.epochs
    if epochs is None:
        epochs = min(max(_USUAL_STEPS * batch // len(problem.train), 10), 1000)
    schedule = Schedule(
        whole_number("epochs", epochs, 1, MOST_EPOCHS),
        batch,
        seed,
        settings.shuffle is not False,
        rule.rate if name == "random_search" else None,
    )
    reach = _reach(problem, start, inputs, targets)
    growing = ["weight", "sum", *["activation"] * (reach["activation"] > 2)]
    usual = (8, "half_even") if name == "perceptron" else (16, "stochastic")
    formats = choose_formats(reach, *usual, growing, **precision)
    for fmt in (formats.weight, formats.sum):
        units.widened(fmt)  # refuses before learning what no design could hold
    return Plan(name, problem, start, targets, units, rule, schedule, formats)


def _centred(network: Network, mean: Floats) -> Network:
    *hidden, last = network.layers
    return replace(network, layers=(*hidden, Dense(last.weights, mean, last.activation)))


def _fresh_network(problem: Problem, settings: Settings, seed: int) -> Network:
    given: Any = settings.hidden
    sizes = [whole_number("hidden", size, 0) for size in (given if np.ndim(given) else [given])]
    hidden = [] if sizes == [0] else sizes
    check_limit("the number of layers", len(hidden) + 1, MAX_LAYERS)
    squares = settings.loss == "squared" or (settings.loss is None and settings.output is not None)
    if problem.classes is None:
        outputs, output = problem.answers.shape[1], settings.output or "linear"
    else:
        outputs = 1 if squares and len(problem.classes) == 2 else len(problem.classes)
        output = settings.output or ("logistic" if squares else "linear")
    shapes = list(pairwise([problem.x.shape[1], *hidden, outputs]))
    for shape in shapes:
        check_layer_shape(shape)
    check_limit("the number of weights", sum(m * n for m, n in shapes), MAX_WEIGHTS)
    functions: list[Any] = [*[settings.activation] * len(hidden), output]
    last_gain = 1 if problem.classes else 0.1  # a regression must unlearn its start's every wiggle
    random = np.random.default_rng([seed, 1])
    layers: list[Dense] = []
    for (inputs, neurons), function in zip(shapes, functions, strict=True):
        activation = Activation.parse(function or "logistic")
        std = settings.init_std
        if std is None:
            std = (_gain(activation) if len(layers) < len(hidden) else last_gain) / inputs**0.5
        weights = random.normal(0, within("init_std", std, 0, 1e6), (inputs + 1, neurons))
        unbiased = hidden and settings.init_std is not None
        layers.append(Dense(weights[1:], None if unbiased else weights[0], activation))
    return Network(tuple(layers), None, problem.classes, *problem.normalisation(settings.normalize))


def _gain(activation: Activation) -> float:
    """Keeps gradients the same size from layer to layer: He's start, for any activation."""
    slope = math.sqrt(np.square(activation.derivative(np.linspace(-1, 1, 20))).mean())
    return 1 / min(max(slope, 0.25), 4)


def _check_rule(name: str, loss: str, start: Network, logits: bool) -> None:
    activations = [layer.activation for layer in start.layers]
    if name in ("perceptron", "delta", "lms") and len(activations) > 1:
        raise HwNeuronError(f"the {name} rule trains one layer; use backprop for hidden layers")
    if name == "lms" and not activations[0].is_identity:
        raise HwNeuronError(f"the lms rule has a linear output; use delta for {activations[0]}")
    if loss == "cross_entropy" and not logits:
        raise HwNeuronError(
            "cross_entropy needs classes and a linear last layer with a neuron for each; "
            "use the squared loss"
        )
    probes = np.r_[-np.geomspace(1e-9, 1e3, 49), 0, np.geomspace(1e-9, 1e3, 49)]
    for activation in activations if name not in ("perceptron", "random_search") else ():
        if not activation.derivative(probes).any():
            raise HwNeuronError(
                f"{activation} has no slope to descend; use a smooth activation, "
                "or the perceptron or random_search rule"
            )


def _reach(problem: Problem, start: Network, signal: Floats, targets: Floats) -> dict[str, float]:
    """How far each role's values may go: room to grow in, and no less than they start at."""
    over = 1 + 1e-9  # a signed format stops one step short of its power of two
    ends = start.standardize(np.array([problem.x.min(axis=0), problem.x.max(axis=0)], float))
    wanted = float(abs(targets).max())
    reach = {"input": abs(ends).max() * over, "weight": 4.0, "sum": max(8.0, 2 * wanted)}
    if start.head:
        reach["sum"] = 16.0
    slope = abs(start.layers[-1].activation.derivative([-0.1, 0.1])).max() or 1
    reach |= {"activation": 1.0, "gradient": 2 * max(wanted, 1) * min(max(slope, 0.25), 1)}
    for layer in start.layers:
        sums = layer.sums(signal)
        signal = layer.activation(sums)
        seen = {"weight": 2 * max(abs(layer.weights).max(), abs(layer.biases).max())}
        seen["sum"] = abs(sums).max()
        if not layer.activation.is_identity:
            seen["activation"] = abs(np.r_[layer.activation([-7, 7]), signal.ravel()]).max() * over
        reach |= {role: max(reach[role], value) for role, value in seen.items()}
    return {role: min(float(np.nan_to_num(value)), 2.0**60) for role, value in reach.items()}
