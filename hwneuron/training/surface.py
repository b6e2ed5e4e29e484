"""The error of one neuron over a grid of its two weights."""

import numpy as np

from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network
from hwneuron.training.arithmetic import Arithmetic
from hwneuron.training.learner import Learner, Rule

_SLAB_ELEMENTS = 1 << 20


def error_surface(
    arithmetic: Arithmetic, x: Floats, targets: Floats, activation: Activation, axis: Floats
) -> Floats:
    """Half the mean squared error [bias, weight]. The grid's points are one layer's neurons."""
    weights, biases = np.meshgrid(axis, axis)
    grid = Network((Dense(weights.reshape(1, -1), biases.ravel(), activation),))
    learner, total = Learner(arithmetic, grid, Rule(1.0)), np.zeros(weights.size)
    rows = max(_SLAB_ELEMENTS // weights.size, 1)
    for at in range(0, len(x), rows):
        outputs = learner.scores(arithmetic.encode(x[at : at + rows], "input"))
        total += np.square(targets[at : at + rows] - outputs).sum(axis=0)
    return total.reshape(weights.shape) / (2 * len(x))
