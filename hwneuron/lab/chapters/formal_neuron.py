"""The formal neuron in float and on a datapath of a given word length."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import hwneuron as hn
from hwneuron.lab.work import Record

# In the course's order.
ACTIVATIONS = (
    "step", "linear", "piecewise_linear", "logistic", "tanh", "odd_sigmoid", "algebraic",
    "gaussian_cdf", "arctan", "power", "unipolar_pseudo_linear", "bipolar_pseudo_linear",
)  # fmt: skip
# Those that the lab asks to be recorded.
SERIES = (
    "step",
    "linear",
    "linear:k=0.5:b=1",
    *(f"{name}:alpha={alpha}" for name in ("logistic", "tanh") for alpha in (0.01, 0.2, 0.8, 1)),
)
_LEAST_REACH = 1e-6


class Trial(NamedTuple):
    float_sum: float
    float_output: float
    fixed_sum: float
    fixed_output: float
    input: hn.Format
    weight: hn.Format
    unit: hn.Unit

    def curve(self) -> tuple[Any, Any, Any]:
        """Sums over the datapath's whole range, with the float and the fixed outputs."""
        sums = np.linspace(self.unit.input.min_value, self.unit.input.max_value, 401)
        assert self.unit.function
        return sums, self.unit.function(sums), self.unit.values(sums)

    def levels(self) -> tuple[float, ...]:
        """Where the activation flattens out. A plot must reach them to show how steep it is."""
        function = self.unit.function
        assert function
        if function.name in ("linear", "power"):
            return ()
        return tuple(function([-1e30, 1e30]).tolist())


def format_for(values: ArrayLike, bits: int, signed: bool = True) -> hn.Format:
    """The finest format of this width that holds every value."""
    # A range includes its negative end, but not its positive one.
    reach = max(float(np.max(values)), -float(np.min(values)) * (1 - 1e-9), _LEAST_REACH)
    return hn.Format(bits, bits - signed - math.floor(math.log2(reach)) - 1, signed)


@lru_cache(maxsize=512)
def _unit(function: hn.Activation, sums: hn.Format) -> hn.Unit:
    outputs = function([sums.min_value, 0, sums.max_value])
    output = format_for(outputs, sums.width, signed=bool(outputs.min() < 0))
    return hn.units.scheme("plain", function, sums, output)


@lru_cache(maxsize=1024)
def run(record: Record) -> Trial:
    """Every signal has `record.bits` bits, but for the accumulator, which is exact."""
    function, (bias, *weights) = hn.Activation.parse(record.activation), record.weights
    neuron = hn.Neuron(weights, bias, function)
    # The formats allow for any inputs in (-1, 1), so they do not jump as the inputs change.
    sizes = np.maximum(np.abs(record.inputs), 0.999)
    x, w = format_for([0.999, *record.inputs], record.bits), format_for(record.weights, record.bits)
    sums = format_for([abs(bias) + sizes @ np.abs(weights), 1], record.bits)
    codes = w.quantize(record.weights)
    mac = hn.Mac(codes[1:, None], codes[:1], input=x, weight=w, output=sums)
    total, unit = mac(x.quantize(record.inputs)), _unit(function, sums)
    # Decimal entries that cancel must give u = 0, not a float's -1e-17, which would flip a step.
    scale = abs(bias) + float(np.abs(record.inputs) @ np.abs(weights))
    u = float(neuron.sum(record.inputs))
    u = 0.0 if abs(u) < 1e-14 * scale else u
    fixed = sums.to_float(total)[0], unit.output.to_float(unit(total))[0]
    return Trial(u, float(function(u)), float(fixed[0]), float(fixed[1]), x, w, unit)
