"""Recognises SiLU and GELU, which exporters spell as a product of two branches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import Gain, Shift, Step
from hwneuron.io.models.signal import Signal
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats

BRANCH = "it joins two branches, and hwneuron runs one chain of dense layers"
_PROBES = np.linspace(-8, 8, 64)


def gated(a: Signal, b: Signal) -> Signal:
    """`a * b`, if that is a multiple of a known activation of the signal at which they parted."""
    pairs = zip(a.steps, b.steps, strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] is pair[1], pairs)))
    if np.array_equal(a.layout, b.layout):
        product = _curve(a.steps[shared:]) * _curve(b.steps[shared:])
        for function in (Activation("silu"), Activation("gelu")):
            expected = function(_PROBES)
            gain = float(f"{product[-1] / expected[-1]:.6g}")
            if np.allclose(product, gain * expected, rtol=0, atol=1e-6 * abs(gain)):
                return replace(a, steps=(*a.steps[:shared], function, Gain(gain)))
    raise HwNeuronError(BRANCH)


def _curve(steps: Sequence[Step]) -> Floats:
    """What the steps make of the probes. They must treat every feature alike, and smoothly."""
    values = _PROBES
    for step in steps:
        if isinstance(step, Activation) and step.name in ("logistic", "gaussian_cdf"):
            values = step(values)
        elif isinstance(step, Shift | Gain) and np.ptp(step.values) == 0:
            amount = np.ravel(step.values)[0]
            values = values + amount if isinstance(step, Shift) else values * amount
        else:
            raise HwNeuronError(BRANCH)
    return values
