"""The course's neurons and learning rules, each in float and in fixed point.

Every function runs with no arguments on a small built-in task, takes `bits=`, `format=`,
`rounding=` and the other precision options of `train`, and returns plain arrays with a report.
"""

from typing import Any

from numpy.typing import ArrayLike

from hwneuron.api.learning_demos import ErrorSurface, Xor, error_surface, xor
from hwneuron.api.learning_neurons import (
    Hopfield,
    Pade,
    StochasticNeuron,
    hopfield,
    pade,
    stochastic_neuron,
)
from hwneuron.api.train import Training, train
from hwneuron.errors import HwNeuronError
from hwneuron.training.letters import ALPHABET, letters
from hwneuron.training.stochastic import lfsr
from hwneuron.training.tasks import xor_network

__all__ = [
    "ALPHABET",
    "ErrorSurface",
    "Hopfield",
    "Pade",
    "StochasticNeuron",
    "Training",
    "Xor",
    "adaline",
    "error_surface",
    "hopfield",
    "letters",
    "lfsr",
    "lms",
    "madaline",
    "pade",
    "perceptron",
    "random_search",
    "stochastic_neuron",
    "xor",
    "xor_network",
]

Samples = ArrayLike | str


def _learn(rule: str, x: Samples, labels: ArrayLike | None, options: dict[str, Any]) -> Training:
    """As in the course, every sample is learned, as it is given."""
    usual: dict[str, Any] = {"rule": rule, "holdout": 0, "normalize": False, "plain": True}
    return train(x, labels, **usual | options)


def perceptron(x: Samples = "letters", labels: ArrayLike | None = None, **options: Any) -> Training:
    """Step neurons that add `rate * (d - y) * x` to their weights, until they make no error."""
    return _learn("perceptron", x, labels, options)


def adaline(x: Samples = "and", labels: ArrayLike | None = None, **options: Any) -> Training:
    """One sigmoid neuron, by the generalised delta rule: `rate * (d - y) * f'(S) * x`."""
    result = madaline(x, labels, **options)
    if result.start.n_out > 1:
        raise HwNeuronError(
            f"an Adaline has one output, and these labels need {result.start.n_out}; use madaline"
        )
    return result


def madaline(x: Samples = "letters", labels: ArrayLike | None = None, **options: Any) -> Training:
    """A layer of Adalines. `activation=` chooses their sigmoid."""
    return _learn("delta", x, labels, options)


def lms(x: Samples = "and", labels: ArrayLike | None = None, **options: Any) -> Training:
    """Widrow's rule, on the linear sum: `rate * (d - S) * x`. Two classes are -1 and +1."""
    return _learn("lms", x, labels, options)


def random_search(x: Samples = "and", labels: ArrayLike | None = None, **options: Any) -> Training:
    """The baseline: add normal noise of size `rate` to all weights, and keep it if it helps."""
    return _learn("random_search", x, labels, options)
