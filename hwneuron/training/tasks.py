"""The built-in tasks, and the settings that suit them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.reference.network import Network
from hwneuron.training.letters import ALPHABET, letters
from hwneuron.training.plan import Settings

TRUTH_TABLES = {"xor": (0, 1, 1, 0), "and": (0, 0, 0, 1), "or": (0, 1, 1, 1)}
TASKS = ("letters", *TRUTH_TABLES, "digits")

_GATE = Settings(hidden=4, activation="tanh", loss="squared", rate=4, batch=4, epochs=300)
_BACKPROP = {"letters": Settings(rate=0.25, batch=11, epochs=200), "digits": Settings(epochs=30)}


def small_task(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The samples and labels of "letters" or of a truth table."""
    if name == "letters":
        return letters().reshape(len(ALPHABET), -1), np.array(list(ALPHABET))
    return np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array(TRUTH_TABLES[name])


def task_settings(name: str, asked: Settings, *, fresh: bool) -> Settings:
    """The letters go to the perceptron, unless what is asked for needs backpropagation."""
    layered = asked.hidden, asked.activation, asked.output, asked.loss
    plain = fresh and not asked.steepness and all(choice is None for choice in layered)
    rule = asked.rule or ("perceptron" if name == "letters" and plain else "backprop")
    usual = Settings(epochs=None if rule in ("perceptron", "random_search") else 100)
    if rule == "delta" and name == "letters" and asked.output is asked.activation is None:
        usual = Settings(rate=1.5, epochs=400)
    if rule == "backprop" and fresh:
        usual = _BACKPROP.get(name, _GATE)
        if usual is _GATE and any(choice is not None for choice in layered[1:]):
            usual = replace(usual, rate=0.5, epochs=1000)  # the quick rate suits only tanh
    return replace(asked.over(usual), rule=rule)


def xor_network() -> Network:
    """The course's two layers of step neurons, each with a threshold of 0.5."""
    return Network.from_arrays(
        [[[0.5, -0.5], [-0.5, 0.5]], [[1], [1]]], [[-0.5, -0.5], [-0.5]], ["step", "step"]
    )
