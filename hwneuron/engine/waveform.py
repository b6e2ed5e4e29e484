"""A trace as registers that change on clock edges, and as a VCD file for a waveform viewer."""

from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from operator import itemgetter
from typing import Any

from hwneuron.arithmetic.integers import Span
from hwneuron.engine.trace import ROUNDED, LayerTrace
from hwneuron.files import StrPath, replacing
from hwneuron.hardware.schedule import Schedule

# The cycle from which a register holds a value, the register's name, and the value.
Write = tuple[int, str, int]
_StepWrites = Callable[[LayerTrace, int, int], Iterator[tuple[str, int]]]


class Waveform:
    """Registers are "mac0.x", "unit.address" and so on; with lanes, "mac0.x0", "mac0.x1", ..."""

    def __init__(self, layers: Sequence[LayerTrace], plan: Schedule) -> None:
        self.layers, self.plan = layers, plan
        self.product_delay = 1 + any(each.layer.mac.product for each in layers)
        self.accumulator_delay = 2 + plan.tree_cycles
        self._lanes = [""] if plan.lanes == 1 else list(map(str, range(plan.lanes)))
        self.widths = self._widths()

    def _widths(self) -> dict[str, int]:
        """Each register's bits. A code's register is signed, and holds that of every layer."""

        def signed(span_of: Callable[[LayerTrace], Span]) -> int:
            return max(span_of(each).bits for each in self.layers)

        def counter(count_of: Callable[[LayerTrace], int]) -> int:
            return max(Span(0, int(count_of(each))).width for each in self.layers)

        lane = {
            "x": signed(lambda each: each.layer.mac.input.span),
            "w": signed(lambda each: each.layer.mac.weight.span),
            "product": signed(lambda each: each.plan.term_span),
        }
        flags = {"rounded": 1, "overflow": 1}
        neuron, sums = counter(lambda each: each.timing.n_out), signed(lambda each: each.plan.span)
        mac = {"neuron": neuron} | {
            name + suffix: bits for name, bits in lane.items() for suffix in self._lanes
        }
        mac |= {"bias": sums, "accumulator": sums, **flags}
        unit = {
            "sum": signed(lambda each: each.layer.mac.output.span),
            **flags,
            "address": counter(lambda each: 0 if each.addresses is None else each.addresses.max()),
            "neuron": neuron,
            "output": signed(lambda each: each.layer.unit.output.span),
        }
        control = {"layer": counter(lambda each: each.number)}
        control["input"] = counter(lambda each: each.timing.n_in)
        scopes = {
            "control": control,
            **{f"mac{n}": mac for n in range(self.plan.macs)},
            "unit": unit,
        }
        return {f"{scope}.{name}": bits for scope in scopes for name, bits in scopes[scope].items()}

    def writes(self) -> Iterator[Write]:
        """Every write to a register, in order of time."""
        return merge(
            self._mac_stage(0, self._operands),
            self._mac_stage(self.product_delay, self._products),
            self._mac_stage(self.accumulator_delay, self._sums),
            sorted(write for each in self.layers for write in _unit_writes(each)),
            key=itemgetter(0),
        )

    def _mac_stage(self, delay: int, writes_of: _StepWrites) -> Iterator[Write]:
        for each in self.layers:
            for number in range(each.timing.passes):
                neurons = each.neurons(number)
                for step in range(each.timing.steps):
                    cycle = each.operand_cycle(neurons[0], step) + delay
                    if not delay:
                        yield cycle, "control.layer", each.number
                        yield cycle, "control.input", each.inputs(step)[0]
                    for mac, neuron in enumerate(neurons):
                        for name, value in writes_of(each, neuron, step):
                            yield cycle, f"mac{mac}.{name}", int(value)

    def _operands(self, each: LayerTrace, neuron: int, step: int) -> Iterator[tuple[str, int]]:
        yield "neuron", neuron
        yield from self._by_lane("x", each.x, each.inputs(step))
        yield from self._by_lane("w", each.layer.mac.weights[:, neuron], each.inputs(step))

    def _products(self, each: LayerTrace, neuron: int, step: int) -> Iterator[tuple[str, int]]:
        if step == 0:
            yield "bias", each.accumulators[0, neuron]
        yield from self._by_lane("product", each.products[:, neuron], each.inputs(step))

    def _sums(self, each: LayerTrace, neuron: int, step: int) -> Iterator[tuple[str, int]]:
        yield "accumulator", each.accumulators[step + 1, neuron]
        flags = each.accumulator_flags[step, neuron] | each.bias_flags[neuron] * (step == 0)
        for index in each.inputs(step):
            flags |= each.product_flags[index, neuron]
        yield from _flag_bits(flags)

    def _by_lane(self, name: str, codes: Any, inputs: range) -> Iterator[tuple[str, int]]:
        """A lane with no input left gets zero."""
        for lane, suffix in enumerate(self._lanes):
            yield name + suffix, codes[inputs[lane]] if lane < len(inputs) else 0

    def save_vcd(self, path: StrPath) -> None:
        """Cycle n begins with a rising edge at 10n ns."""
        from vcd import VCDWriter

        with (
            replacing(path) as draft,
            draft.open("w", encoding="ascii") as file,
            VCDWriter(file, timescale="1 ns", date="", version="hwneuron") as writer,
        ):
            clock = writer.register_var("hwneuron", "clk", "wire", 1, init=1)
            count = writer.register_var("hwneuron", "cycle", "integer", 64, init=0)
            variables = {}
            for name, bits in self.widths.items():
                scope, register = name.split(".")
                variables[name] = writer.register_var(("hwneuron", scope), register, "reg", bits)
            edges = ((cycle, "", 0) for cycle in range(self.plan.cycles + 1))
            for cycle, name, value in merge(edges, self.writes(), key=itemgetter(0)):
                if name:
                    writer.change(variables[name], 10 * cycle, value)
                elif cycle:
                    writer.change(clock, 10 * cycle - 5, 0)
                    writer.change(clock, 10 * cycle, 1)
                    writer.change(count, 10 * cycle, cycle)


def _flag_bits(flags: int) -> Iterator[tuple[str, int]]:
    yield "rounded", int(flags & ROUNDED)
    yield "overflow", int(flags > ROUNDED)


def _unit_writes(each: LayerTrace) -> Iterator[Write]:
    for done in map(each.output, range(each.timing.n_out)):
        entered = done.cycle - each.unit_cycles
        for name, value in ("sum", done.sum), *_flag_bits(each.sum_flags[done.neuron]):
            yield entered, f"unit.{name}", value
        if done.address is not None:
            yield entered + each.address_stage, "unit.address", done.address
        yield done.cycle, "unit.neuron", done.neuron
        yield done.cycle, "unit.output", done.output
