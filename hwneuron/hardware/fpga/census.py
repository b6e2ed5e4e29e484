"""Counts the parts of the exported Verilog, mostly in bits, for the resource model to weigh."""

from collections import defaultdict

import numpy as np

from hwneuron.arithmetic.integers import Span
from hwneuron.design.unit import UnitSpec
from hwneuron.hardware.fpga.casts import union
from hwneuron.hardware.fpga.datapath import Datapath
from hwneuron.hardware.fpga.families import Family
from hwneuron.hardware.fpga.memory import Memory, table_memory
from hwneuron.hardware.fpga_gates import Gates, lower, pipeline


class Census:
    """`dsps` and `brams` are whole answers. `logic` and `registers` are counts by kind of part."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.dsps, self.brams = 0, 0.0
        self.logic: defaultdict[str, float] = defaultdict(float)
        self.registers: defaultdict[str, float] = defaultdict(float)

    def add_design(self, path: Datapath) -> None:
        self._add_macs(path)
        self._add_control(path)
        for memory in (path.weights, path.biases, path.buffer):
            self._add_memory(memory)
        for rule in path.output_rules:
            self._add_gates(lower(rule.part))
        for unit in path.units:
            self.add_unit(unit.part)
            self.logic["choice"] += (len(path.feeding(unit)) - 1) * unit.part.input.width
        inputs = {tuple(path.feeding(unit)): unit.part.input.width for unit in path.units}
        self.registers["plain"] += sum(inputs.values())
        writers = sum(unit.layers[0] < len(path.casts) - 1 for unit in path.units)
        self.logic["choice"] += writers * path.value.width
        self.add_output(path.design.layers[-1].unit.circuit.spans[-1])

    def add_unit(self, unit: UnitSpec) -> None:
        gates, latency = pipeline(unit.circuit)
        self._add_gates(gates)
        last_read = {len(gates) - 1: latency}
        for gate in gates:
            for operand in gate.operands:
                last_read[operand] = max(last_read.get(operand, 0), gate.stage)
        for index, stage in last_read.items():
            if gates[index].op != "const":
                self.registers["plain"] += (stage - gates[index].ready) * gates[index].span.width
        self.registers["plain"] += 2 * latency

    def add_output(self, span: Span) -> None:
        self.logic["port"] += span.width + 4
        self.registers["plain"] += 2 * (span.width + 2)

    def _add_macs(self, path: Datapath) -> None:
        macs, lanes = path.schedule.macs, path.schedule.lanes
        self._add_multipliers(path.value, path.weight, path.product, macs * lanes)
        self.registers["product"] += macs * lanes * path.product.width
        for rule in path.product_rules:
            self._add_gates(lower(rule.part), macs * lanes)
        if any(layer.mac.product for layer in path.casts):
            self.registers["plain"] += macs * lanes * path.term.width
        self.logic["choice"] += macs * lanes * (len(path.product_rules) - 1) * path.term.width
        self.logic["tree"] += macs * (lanes - 1) * path.group.width
        self.registers["tree"] += macs * (lanes - 1) * path.group.width

        width = path.accumulator.width
        for rule in path.sum_rules:
            self._add_gates(lower(rule.part.circuit), macs)
        is_direct = not path.schedule.tree_cycles and len(path.sum_rules) == 1
        is_direct = is_direct and path.sum_rules[0].part.is_plain
        kind = "plain accumulator" if is_direct and path.product.width > 10 else "accumulator"
        self.logic[kind] += macs * width
        self.registers[kind] += macs * width
        self.logic["second adder"] += macs * (len(path.sum_rules) - 1) * width
        self.logic["drain"] += (macs - 1) * width
        self.registers["drain"] += (macs > 1) * macs * width

    def _add_control(self, path: Datapath) -> None:
        timing = path.schedule
        counters = [
            path.weights.depth,
            path.biases.depth,
            path.buffer.depth,
            path.buffer.depth,
            timing.layers[0].n_in,
            max(layer.steps for layer in timing.layers),
            timing.macs + 1,
            timing.lanes,
        ]
        bits = sum((count - 1).bit_length() for count in counters)
        self.logic["counter"] += bits
        self.logic["layer"] += len(timing.layers)
        self.logic["lane"] += timing.lanes - 1
        self.registers["counter"] += bits
        self.registers["layer"] += len(timing.layers)
        self.registers["plain"] += path.buffer.width

    def _add_multipliers(self, a: Span, b: Span, product: Span, count: int) -> None:
        signed = min(a.low, b.low) < 0
        widths = [span.bits if signed else span.width for span in (a, b)]
        parts = self.family.multiply(widths[0], widths[1], product.width, signed=signed)
        self.dsps += count * parts.blocks
        self.logic["partial product"] += count * parts.partial_products
        self.logic["product adder"] += count * parts.adder_bits
        self.registers["soft product"] += count * product.width * (parts != (1, 0, 0))

    def _add_gates(self, gates: Gates, count: int = 1) -> None:
        for gate in gates:
            spans = [gates[operand].span for operand in gate.operands]
            width = gate.span.width
            constants = sum(span.low == span.high for span in spans)
            match gate.op:
                case "add" | "sub":
                    self.logic["constant adder" if constants else "adder"] += count * width
                case "less":
                    self.logic["comparator"] += count * union(spans).width
                case "below" if gate.amount:
                    self.logic["test"] += count * (spans[0].bits - abs(gate.amount).bit_length())
                case "select" | "and" if constants < 2:
                    self.logic["clamp" if constants else "choice"] += count * width
                case "shl" | "shr":
                    self.logic["shifter"] += count * width * spans[1].width
                case "mul":
                    self._add_multipliers(spans[0], spans[1], gate.span, count)
                case "lookup":
                    self._add_memory(table_memory(gate, gates))

    def _add_memory(self, memory: Memory) -> None:
        if memory.is_block:
            blocks, banks = self.family.ram(memory.depth, memory.width, writable=memory.writable)
            self.brams += blocks
            self.logic["bank"] += (banks - 1) * memory.width
        elif memory.writable:
            self.logic["bank"] += (memory.depth - 1) * memory.width
            self.registers["plain"] += (memory.depth + 1) * memory.width
        else:
            columns = np.unique(next(memory.slabs()), axis=1)
            varying = int((columns != columns[0]).any(axis=0).sum())
            luts = -(-memory.depth // (1 << self.family.lut_inputs))
            self.logic["table"] += varying
            self.logic["deep table"] += varying * (luts - 1)
            self.registers["table"] += varying
