"""Quantises a network layer by layer, each on the codes that the layers before it really give."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.engine.mac import MacRunner
from hwneuron.engine.unit import UnitRunner
from hwneuron.explore.assembly import rounded, unit_for, with_datapath
from hwneuron.explore.calibration import Calibration
from hwneuron.explore.feedback import WIDEST_FED_BACK, Feedback
from hwneuron.explore.formats import Chooser
from hwneuron.explore.plan import LayerPlan, Plan, Request, Style
from hwneuron.explore.points import exponent
from hwneuron.fixed.convert import to_float
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network


@dataclass(frozen=True, eq=False)
class _Signal:
    """The sample's codes where they enter layer `index`. Its identity keys the caches."""

    index: int
    format: Format
    codes: NDArray[Any] = field(repr=False)
    chooser: Chooser


class Quantizer:
    """Remembers the last `memory` of each step, so plans that begin alike share that work."""

    def __init__(
        self,
        network: Network,
        rows: NDArray[Any],
        target: Target | None,
        seed: int,
        memory: int = 1,
    ) -> None:
        self.network, self.target, self.seed = network, target, seed
        self.calibration = Calibration(network, rows, seed)
        self._input = lru_cache(memory)(self._make_input)
        self._feedback = lru_cache(max(memory // 4, 1))(self._make_feedback)
        self._weights = lru_cache(memory)(self._make_weights)
        self.layer = lru_cache(memory)(self._make_layer)

    def design(self, plan: Plan) -> DesignSpec:
        signal, layers = self._input(plan.input, plan.style), []
        for asked in plan.layers:
            layer, signal = self.layer(signal, asked)
            layers.append(layer)
        name = self.target.name if self.target else None
        return DesignSpec(tuple(layers), self.network, target=name, seed=self.seed)

    def _make_input(self, request: Request, style: Style) -> _Signal:
        chooser = Chooser(self.calibration, style, self.target)
        fmt = chooser.input(request, self.network.layers[0].weights)
        return _Signal(0, fmt, fmt.quantize(self.calibration.inputs, seed=self.seed), chooser)

    def _make_feedback(self, signal: _Signal) -> Feedback:
        dense, sums = self.network.layers[signal.index], self.calibration.sums[signal.index]
        return Feedback(dense, signal.codes, signal.format, sums)

    def _make_weights(self, signal: _Signal, request: Request) -> tuple[Format, NDArray[Any]]:
        weights, chooser = self.network.layers[signal.index].weights, signal.chooser
        width = request.width if isinstance(request, Format) else request
        if chooser.style.plain or width > WIDEST_FED_BACK:
            fmt = chooser.weights(request, weights, None)[0]
            return fmt, rounded(weights, fmt, self.seed, 2 * signal.index + 2)
        feedback = self._feedback(signal)
        return feedback.best(chooser.weights(request, weights, feedback.energies))

    def _make_layer(self, signal: _Signal, asked: LayerPlan) -> tuple[Layer, _Signal]:
        mac, output = self._mac(signal, asked, asked.weight)
        if self.target:
            free = not isinstance(asked.weight, Format) and not isinstance(asked.sum, Format)
            fitted = fit.constrain_mac(self.target, mac, calibrated=free)
            if fitted.weight != mac.weight:  # its accumulator needs coarser weights: round afresh
                mac, output = self._mac(signal, asked, fitted.weight)
                fitted = fit.constrain_mac(self.target, mac)
            mac = fitted
        mac = with_datapath(mac, asked, signal.chooser.style)
        function, number = self.network.layers[signal.index].activation, signal.index + 1
        is_last = number == len(self.network.layers)
        if function.is_identity and is_last and asked.output is None:
            output = mac.output
        unit = unit_for(asked, function, mac.output, output, self.target)
        codes = signal.codes[:0]
        if not is_last:
            runner = MacRunner(mac, seed=derive_seed(self.seed, number))
            codes = UnitRunner(unit)(runner(signal.codes))
        return Layer(mac, unit), _Signal(number, unit.output, codes, signal.chooser)

    def _mac(self, signal: _Signal, asked: LayerPlan, request: Request) -> tuple[MacSpec, Format]:
        """The MAC with exact sums, and the format for its unit's output."""
        index, chooser = signal.index, signal.chooser
        dense, wanted = self.network.layers[index], self.calibration.sums[index]
        weight, weights = self._weights(signal, request)
        product_frac = signal.format.frac + weight.frac
        products = np.ldexp(signal.codes.astype(float) @ weights.astype(float), -product_frac)
        biases = dense.biases
        if not chooser.style.plain:
            biases = biases + (wanted - biases - products).sum(axis=0) / (len(wanted) + 1)
        noise = _typical_size(products + biases - wanted)
        bias = chooser.bias(asked.bias, biases, noise, signal.format, weight)
        bias_codes = rounded(biases, bias, self.seed, 2 * index + 3)

        sums = products + to_float(bias_codes, bias.frac)
        seen = self.calibration.sum_extents[index].including(sums)
        exact_frac = max(product_frac, bias.frac)
        following = self.network.layers[index + 1 : index + 2]
        if isinstance(asked.output, Format):
            output = asked.output
        elif asked.output is not None:
            next_weights = following[0].weights if following else None
            output = chooser.output(asked.output, dense.activation, sums, seen, next_weights)
        else:
            bits = max(signal.format.width, weight.width)
            output = chooser.last_output(dense.activation, seen, noise, bits, exact_frac)
        total = chooser.sum(asked.sum, dense.activation, sums, seen, output, exact_frac)
        return MacSpec(weights, bias_codes, signal.format, weight, bias, total), output


def _typical_size(errors: Floats) -> float:
    """The root mean square of the median neuron."""
    scale = exponent(float(abs(errors).max()))
    powers = np.sort((np.ldexp(errors, -scale) ** 2).mean(axis=0))
    return float(np.ldexp(np.sqrt(powers[len(powers) // 2]), scale))
