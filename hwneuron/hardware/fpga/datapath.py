"""The hardware that runs a design: its widths, casts and memories.

The Verilog is written from this, and the resource model counts it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.hardware.fpga.casts import LayerCasts, output_rule, product_rule, sum_rule, union
from hwneuron.hardware.fpga.memory import DEEPEST_LOGIC_TABLE, DEEPEST_LOGIC_WEIGHTS, Memory
from hwneuron.hardware.schedule import schedule


@dataclass(frozen=True)
class Shared:
    """A part that serves several layers, which count from 0."""

    part: Any
    layers: tuple[int, ...]


class Datapath:
    """Each register is as wide as the layer that needs most. Layers share every part they can.

    With `reloadable`, the widths hold for any weights in the formats, not only for the design's.
    """

    def __init__(self, design: DesignSpec, macs: int = 1, *, reloadable: bool = False) -> None:
        self.design, self.reloadable = design, reloadable
        self.schedule = timing = schedule(design, macs)
        self.casts = casts = [LayerCasts(layer.mac, reloadable) for layer in design.layers]

        hidden = (layer.unit.circuit.spans[-1] for layer in design.layers[:-1])
        self.value = union([design.input.span, *hidden])
        self.weight = union(layer.mac.weight.span for layer in design.layers)
        self.product = self.value.times(self.weight)
        self.accumulator = union(layer.span for layer in casts)

        self.product_rules = self._share(product_rule, (layer.product_key for layer in casts))
        self.term = union(rule.part.spans[-1] for rule in self.product_rules)
        self.group = self.term.times(Span(1, timing.lanes))
        self.sum_rules = self._sum_rules()
        self.output_rules = self._share(output_rule, (layer.output_key for layer in casts))
        self.units = [
            Shared(design.layers[layers[0]].unit, layers)
            for layers in alike(unit_key(layer.unit) for layer in design.layers)
        ]

        self.weights = Memory(
            sum(layer.passes * layer.steps for layer in timing.layers),
            timing.macs * timing.lanes,
            self.weight,
            self._weight_words,
            reloadable,
            DEEPEST_LOGIC_WEIGHTS,
        )
        passes = sum(layer.passes for layer in timing.layers)
        starts = union(layer.start_span for layer in casts)
        is_narrow = timing.macs * starts.width <= 32  # so that a block RAM is not mostly empty
        in_logic = DEEPEST_LOGIC_TABLE // (2 if is_narrow else 1)
        self.biases = Memory(passes, timing.macs, starts, self._bias_words, reloadable, in_logic)
        self.buffer = Memory(self._buffer_rows(), timing.lanes, self.value, writable=True)

    def feeding(self, unit: Shared) -> list[Shared]:
        """The output rules that a unit takes its inputs from."""
        return [rule for rule in self.output_rules if set(rule.layers) & set(unit.layers)]

    def _sum_rules(self) -> list[Shared]:
        # A layer that cannot overflow may as well use the adder of one that can.
        limited = {layer.limited_key for layer in self.casts if layer.can_overflow}
        keys = (
            layer.limited_key if layer.limited_key in limited else layer.unlimited_key
            for layer in self.casts
        )
        return self._share(sum_rule, keys)

    def _share(self, rule: Callable[..., Any], keys: Iterable[Hashable]) -> list[Shared]:
        return [Shared(rule([self.casts[i] for i in layers]), layers) for layers in alike(keys)]

    def _buffer_rows(self) -> int:
        """A ring with room for a layer's inputs and the outputs of all but its last pass."""
        layers = self.schedule.layers
        held = [layer.steps for layer in layers]
        for number, following in enumerate(layers[1:]):
            held[number] += (layers[number].passes - 1) * following.macs // following.lanes
        return 1 << max(held).bit_length()

    def _weight_words(self) -> NDArray[Any]:
        """In the order of the steps. Idle MACs and lanes get zeros."""
        macs, words = self.schedule.macs, []
        for layer, timing in zip(self.design.layers, self.schedule.layers, strict=True):
            padded = np.zeros((timing.steps * timing.lanes, timing.passes * macs), np.int64)
            padded[: timing.n_in, : timing.n_out] = layer.mac.weights
            steps = padded.reshape(timing.steps, timing.lanes, timing.passes, macs)
            idle_lanes = [(0, 0)] * 3 + [(0, self.schedule.lanes - timing.lanes)]
            ordered = np.pad(steps.transpose(2, 0, 3, 1), idle_lanes)
            words.append(ordered.reshape(-1, self.weights.fields))
        return np.concatenate(words)

    def _bias_words(self) -> NDArray[Any]:
        macs = self.schedule.macs
        codes = [
            [*map(int, layer.start), *[0] * (-len(layer.start) % macs)] for layer in self.casts
        ]
        return np.concatenate([np.array(layer, object).reshape(-1, macs) for layer in codes])


def alike(keys: Iterable[Hashable]) -> list[tuple[int, ...]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return [tuple(group) for group in places.values()]


def unit_key(unit: UnitSpec) -> Hashable:
    nodes = tuple(
        (node.op, node.operands, node.value, None if node.table is None else node.table.tobytes())
        for node in unit.circuit.nodes
    )
    return unit.input.span, unit.input.frac, unit.output.span, unit.output.frac, nodes
