"""One sample through a design, product by product, on the clock of the exported Verilog."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Cast, Limit, confine, rescale
from hwneuron.arithmetic.noise import derive_seed, noise_array
from hwneuron.design.accumulation import (
    BIAS_STREAM,
    OUTPUT_STREAM,
    PRODUCT_STREAM,
    SUM_STREAM,
    Accumulation,
)
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.hardware.fpga_gates import pipeline
from hwneuron.hardware.schedule import LayerSchedule, schedule
from hwneuron.limits import check_limit

MAX_PRODUCTS = 1 << 22

# What a cast did. A code's flags are the sum of these.
ROUNDED, SATURATED, WRAPPED = 1, 2, 4
_NAMES = {ROUNDED: "rounded", SATURATED: "saturated", WRAPPED: "wrapped"}


class Step(NamedTuple):
    """One product. In `cycle` its operands are in their registers. The numbers are codes.

    `before` is the accumulator before this step's products are added: at first, the bias.
    Layers count from 1, as in every report; all else counts from 0.
    """

    cycle: int
    layer: int
    neuron: int
    mac: int
    input: int
    x: int
    w: int
    product: int
    before: int
    accumulator: int
    flags: tuple[str, ...]


class Output(NamedTuple):
    """A finished neuron. In `cycle` its output leaves the activation unit.

    `sum` is the accumulator cast for the unit, and `address` is the entry that the unit read from
    its largest table, or None if it has none.
    """

    cycle: int
    layer: int
    neuron: int
    mac: int
    accumulator: int
    sum: int
    address: int | None
    output: int
    flags: tuple[str, ...]


def _named(place: str, flags: int) -> tuple[str, ...]:
    return tuple(f"{place} {name}" for flag, name in _NAMES.items() if flags & flag)


def _cast(
    raw: NDArray[Any], rule: Cast, key: int, first: int, whole: Any = 0
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """The cast codes, and their flags. `key` and `first` place stochastic rounding's noise."""
    noise = noise_array(key, raw.shape, first) if rule.stochastic else None
    rounded = rescale(raw, rule, whole, noise)
    codes = confine(rounded, rule)
    overflow = WRAPPED if rule.limit == Limit.WRAP else SATURATED
    flags = (raw & ((1 << rule.right) - 1) != 0) * ROUNDED + (codes != rounded) * overflow
    return codes, flags.astype(np.uint8)


class LayerTrace:
    """Every code of one layer, in Python's own integers.

    `products` is [inputs, neurons]. `accumulators` is [steps + 1, neurons], the biases first.
    """

    def __init__(
        self, number: int, layer: Layer, timing: LayerSchedule, x: NDArray[Any], seed: int, row: int
    ) -> None:
        mac, circuit = layer.mac, layer.unit.circuit
        self.number, self.layer, self.timing, self.x = number, layer, timing, x.astype(object)
        self.plan = plan = Accumulation(mac, seed)
        self.product_frac = mac.product.frac if mac.product else mac.input.frac + mac.weight.frac
        streams = BIAS_STREAM, PRODUCT_STREAM, SUM_STREAM, OUTPUT_STREAM
        bias_key, product_key, sum_key, output_key = (derive_seed(seed, s) for s in streams)

        first = row * mac.weights.size
        exact = self.x[:, None] * mac.weights.astype(object)
        self.products, self.product_flags = _cast(exact, plan.product_cast, product_key, first)
        start, self.bias_flags = _cast(mac.biases.astype(object), plan.bias_cast, bias_key, 0)
        self.accumulators = np.empty((timing.steps + 1, mac.n_out), object)
        self.accumulator_flags = np.empty((timing.steps, mac.n_out), np.uint8)
        self.accumulators[0] = start
        groups = np.add.reduceat(self.products, range(0, mac.n_in, timing.lanes))
        for step, terms in enumerate(groups):
            self.accumulators[step + 1], self.accumulator_flags[step] = _cast(
                terms, plan.sum_cast, sum_key, first + step * mac.n_out, self.accumulators[step]
            )
        self.sums, self.sum_flags = _cast(
            self.accumulators[-1], plan.output_cast, output_key, row * mac.n_out
        )

        wires = circuit.wires(self.sums)
        self.outputs = wires[-1]
        tables = [node for node in circuit.nodes if node.table is not None]
        largest = max(tables, key=lambda node: np.size(node.table), default=None)  # type: ignore[arg-type]
        self.addresses = None if largest is None else wires[largest.operands[0]]
        gates, self.unit_cycles = pipeline(circuit)
        reads = (gate.stage for gate in gates if largest and gate.table is largest.table)
        self.address_stage = next(reads, 0)

    def operand_cycle(self, neuron: int, step: int) -> int:
        """Memory is read in the schedule's cycle, and the operands are in registers in the next."""
        return self.timing.step_cycle(neuron // self.timing.macs, step) + 1

    def step(self, neuron: int, index: int) -> Step:
        step = index // self.timing.lanes
        flags = (
            *_named("bias", self.bias_flags[neuron] * (index == 0)),
            *_named("product", self.product_flags[index, neuron]),
            *_named("accumulator", self.accumulator_flags[step, neuron]),
        )
        return Step(
            self.operand_cycle(neuron, step),
            self.number,
            neuron,
            neuron % self.timing.macs,
            index,
            self.x[index],
            int(self.layer.mac.weights[index, neuron]),
            self.products[index, neuron],
            self.accumulators[step, neuron],
            self.accumulators[step + 1, neuron],
            flags,
        )

    def output(self, neuron: int) -> Output:
        return Output(
            self.timing.output_cycle(neuron),
            self.number,
            neuron,
            neuron % self.timing.macs,
            self.accumulators[-1, neuron],
            self.sums[neuron],
            None if self.addresses is None else int(self.addresses[neuron]),
            int(self.outputs[neuron]),
            _named("sum", self.sum_flags[neuron]),
        )

    def neurons(self, number: int) -> range:
        """Those of one pass."""
        first = number * self.timing.macs
        return range(first, min(first + self.timing.macs, self.timing.n_out))

    def inputs(self, step: int) -> range:
        """Those of one step."""
        first = step * self.timing.lanes
        return range(first, min(first + self.timing.lanes, self.timing.n_in))

    def events(self, neuron: int | None = None, since: int = 0) -> Iterator[Step | Output]:
        """The layer's steps and outputs, or one neuron's, in order of time.

        Passes that end before the cycle `since` have their steps left out.
        """
        unfinished = (n for n in range(self.timing.passes) if self.timing.pass_end(n) + 1 >= since)
        passes = map(self.neurons, unfinished) if neuron is None else [[neuron]]
        steps = (
            self.step(each, index)
            for neurons in passes
            for step in range(self.timing.steps)
            for each in neurons
            for index in self.inputs(step)
        )
        outputs = map(self.output, range(self.timing.n_out) if neuron is None else [neuron])
        return merge(outputs, steps, key=attrgetter("cycle"))


def trace_layers(design: DesignSpec, codes: NDArray[Any], macs: int, row: int) -> list[LayerTrace]:
    """`codes` are one sample's. `row` is its place in a run, which keys stochastic rounding."""
    products = sum(layer.mac.weights.size for layer in design.layers)
    check_limit("the number of products to trace", products, MAX_PRODUCTS)
    traces: list[LayerTrace] = []
    timings = schedule(design, macs).layers
    for number, (layer, timing) in enumerate(zip(design.layers, timings, strict=True), 1):
        x = traces[-1].outputs if traces else codes
        traces.append(LayerTrace(number, layer, timing, x, derive_seed(design.seed, number), row))
    return traces
