"""A Hopfield network: it stores patterns of -1 and +1, and recalls them one neuron at a time."""

from typing import NamedTuple

import numpy as np

from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network
from hwneuron.training.arithmetic import Arithmetic, Signal
from hwneuron.training.learner import Learner, Rule

STORAGE_RULES = ("hebb", "delta")
MOST_SWEEPS = 50
_DELTA_STEPS = 300
_SIGN = Activation("bipolar_pseudo_linear", a=0)


class Recall(NamedTuple):
    """`states` is [sweeps + 1, probes, neurons], from the probes themselves to where they settle.

    `energy` is [updates + 1, probes], after each neuron's turn. `recalled` says which probes ended
    on their own pattern.
    """

    weights: Floats
    states: Floats
    energy: Floats
    recalled: np.ndarray


def stored_weights(a: Arithmetic, patterns: Floats, rule: str) -> Floats:
    """Hebb's sum of outer products; or LMS that maps each pattern to itself, for similar ones."""
    count, size = patterns.shape
    rows = a.encode(patterns, "input")
    if rule == "hebb":

        def hebb(x: Signal) -> Signal:
            return a.cast((x.T @ x) * (1 / size), "weight", "weight")

        weights = a.compile(hebb, "input")(rows)
    else:
        stable = count / (np.linalg.norm(patterns, 2) ** 2 + count)
        learner = Learner(a, Network((Dense(np.zeros((size, size))),)), Rule(stable))
        wanted = a.encode(patterns, learner.target_role)
        for _ in range(_DELTA_STEPS):
            learner.step(rows, wanted)
        weights = learner.network().layers[0].weights
    # One triangle serves both directions, as symmetry is what keeps the energy from rising.
    upper = np.triu(weights, 1)
    return upper + upper.T


def recall(a: Arithmetic, weights: Floats, probes: Floats, originals: Floats, seed: int) -> Recall:
    """Sweep over the neurons in random order until nothing changes. A sum of zero gives +1."""

    def neuron(state: Signal, column: Signal) -> Signal:
        return a.activate(_SIGN, a.cast(state @ column, "sum", "sum"))

    update, columns = a.compile(neuron, "input", "weight"), a.encode(weights, "weight")
    random, states = np.random.default_rng([seed, 1]), [probes]
    codes, (low, high) = a.encode(probes, "input").copy(), a.encode(np.array([-1.0, 1.0]), "input")
    state, energy = probes.copy(), [-((probes @ weights) * probes).sum(axis=1) / 2]
    for _ in range(MOST_SWEEPS):
        for index in random.permutation(len(weights)):
            fired = update(codes, columns[:, index : index + 1])[:, 0] > 0
            codes[:, index] = np.where(fired, high, low)
            change = np.where(fired, 1, -1) - state[:, index]
            state[:, index] += change
            energy.append(energy[-1] - change * (state @ weights[index]))
        if (state == states[-1]).all():
            break
        states.append(state.copy())
    return Recall(weights, np.array(states), np.array(energy), (state == originals).all(axis=1))
