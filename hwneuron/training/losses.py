"""The losses that learning lowers, as means over the samples."""

import numpy as np

from hwneuron.reference.functions import Floats

LOSSES = ("cross_entropy", "squared")


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - np.maximum.reduce(scores, axis=1, keepdims=True))
    return powers / np.add.reduce(powers, axis=1, keepdims=True)


def mean_loss(loss: str, scores: Floats, targets: Floats) -> float:
    """Half the squared error summed over the outputs, or the cross-entropy of their softmax."""
    if loss == "squared":
        return float(np.square(targets - scores).sum() / (2 * len(scores)))
    logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return float(-(targets * logs).sum() / len(scores))
