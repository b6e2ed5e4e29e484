"""Runs a design beside its float network, in one pass over the data."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.design.design import DesignSpec
from hwneuron.engine.design import DesignRunner
from hwneuron.explore.attribution import MOST_LAYERS, Source, rank_sources, telling_rows
from hwneuron.explore.metrics import Deviation, Truth
from hwneuron.explore.ranges import LayerWatch, SignalRange
from hwneuron.explore.samples import first_inputs, float_layers, pick, slabs

_WATCHED_PRODUCTS = 1 << 28  # in the sample that is followed step by step


class Measurement:
    """Errors are those of the datapath's outputs, before any softmax.

    The accuracies and `agreement` are fractions, and None where they do not apply. `changed`
    holds the samples whose class differs from the float network's.
    """

    def __init__(self, design: DesignSpec, rows: NDArray[Any], truth: Truth, seed: int) -> None:
        network, runner = design.reference, DesignRunner(design)
        self.design, self.samples, self.truth = design, len(rows), truth
        self.input = SignalRange(1, "input", design.input)
        parts = zip(design.layers, network.layers, runner.macs, strict=True)
        self.layers = [LayerWatch(number, *part) for number, part in enumerate(parts, 1)]
        self.watched_samples = min(self._affordable_rows(), len(rows))
        sampled = np.zeros(len(rows), bool)
        sampled[pick(len(rows), self.watched_samples, seed)] = True

        self.float_classes, self.fixed_classes = np.empty((2, len(rows)), np.int32)
        worst_errors, misses = np.empty(len(rows)), (Deviation(), Deviation())
        for slab in slabs(network, len(rows)):
            inputs = first_inputs(network, rows[slab])
            self.input.see(inputs, slab.start)
            codes = runner.input_codes(rows[slab], first_row=slab.start)
            fixed = runner.layer_codes(codes, first_row=slab.start)
            for watch, own, (_, wanted) in zip(
                self.layers, fixed, float_layers(network, inputs), strict=True
            ):
                outputs = watch.see(own, wanted, slab.start, sampled[slab])
            self.float_classes[slab] = network.decide(wanted)
            self.fixed_classes[slab] = network.decide(outputs)
            worst_errors[slab] = abs(outputs - wanted).max(axis=1)
            if truth.targets is not None:
                for miss, scores in zip(misses, (wanted, outputs), strict=True):
                    miss.add(truth.targets[slab], network.apply_head(scores))

        deviation = self.layers[-1].deviation
        self.max_error, self.rms_error = deviation.largest, deviation.rms
        self.sqnr_db = deviation.sqnr_db
        self.float_rmse, self.fixed_rmse = (miss.rms if miss.count else None for miss in misses)
        self.float_accuracy, self.fixed_accuracy = (
            None if truth.classes is None else float((classes == truth.classes).mean())
            for classes in (self.float_classes, self.fixed_classes)
        )
        decides = truth.decides(network)
        self.changed = np.flatnonzero((self.float_classes != self.fixed_classes) & decides)
        self.agreement = (len(rows) - len(self.changed)) / len(rows) if decides else None
        chosen, self._row_weights = telling_rows(network, worst_errors, seed)
        self._telling = first_inputs(network, rows[chosen])

    def _affordable_rows(self) -> int:
        # Sums past 64 bits leave the vector registers, and past 128 the machine's own integers.
        widest = max(watch.proved_bits for watch in self.layers)
        slowdown = 1 if widest < 62 else 16 if widest < 126 else 512
        weights = sum(layer.mac.weights.size for layer in self.design.layers)
        return min(max(_WATCHED_PRODUCTS // (weights * slowdown), 16), 1 << 14)

    @property
    def weight_bits(self) -> int:
        return self.design.weight_bits

    @property
    def signals(self) -> list[SignalRange]:
        """Every signal's range and overflows, in the datapath's order."""
        return [self.input, *(signal for watch in self.layers for signal in watch.signals)]

    @cached_property
    def sources(self) -> list[Source]:
        """The sources of error, the largest first. It is worked out on first use."""
        if len(self.layers) > MOST_LAYERS or not self.max_error:
            return []
        return rank_sources(self.design, self._telling, self._row_weights)
