"""Counts the parts of the exported Verilog, mostly in bits, for the resource model to weigh."""

from collections import defaultdict
from functools import reduce
from operator import or_

from hwneuron.arithmetic.integers import Span
from hwneuron.design.circuit import Circuit
from hwneuron.design.unit import UnitSpec
from hwneuron.hardware.fpga.casts import union
from hwneuron.hardware.fpga.datapath import Datapath
from hwneuron.hardware.fpga.families import Family, Multiplier
from hwneuron.hardware.fpga.memory import Memory, table_memory
from hwneuron.hardware.fpga.pruning import needed_bits, table_logic, up_to_highest, within
from hwneuron.hardware.fpga_gates import Gate, Gates, lower, pipeline


class Census:
    """`dsps` and `brams` are whole answers. `logic` and `registers` are counts by kind of part.

    Parts are added from the output back, each telling which bits it needs of the one before.
    """

    def __init__(self, family: Family) -> None:
        self.family = family
        self.dsps, self.brams = 0, 0.0
        self.logic: defaultdict[str, float] = defaultdict(float)
        self.registers: defaultdict[str, float] = defaultdict(float)

    def add_design(self, path: Datapath) -> None:
        self.add_output(path.design.layers[-1].unit.circuit.spans[-1])
        writers = sum(unit.layers[0] < len(path.casts) - 1 for unit in path.units)
        self.logic["choice"] += writers * path.value.width

        sums = dict.fromkeys(path.output_rules, 0)
        held: defaultdict[object, int] = defaultdict(int)  # units with one source share a register
        for unit in path.units:
            needed, sources = self.add_unit(unit.part), tuple(path.feeding(unit))
            self.logic["choice"] += (len(sources) - 1) * needed.bit_count()
            held[sources] |= needed
            for rule in sources:
                sums[rule] |= needed
        self.registers["plain"] += sum(mask.bit_count() for mask in held.values())
        results = (self._add_cast(rule.part, needed) for rule, needed in sums.items())

        self._add_macs(path, reduce(or_, results))
        self._add_control(path)
        for memory in (path.weights, path.biases, path.buffer):
            self._add_memory(memory)

    def add_unit(self, unit: UnitSpec) -> int:
        gates, latency = pipeline(unit.circuit)
        masks = self._add_gates(gates)
        last_read = {len(gates) - 1: latency}
        for gate in gates:
            for operand in gate.operands:
                last_read[operand] = max(last_read.get(operand, 0), gate.stage)
        for index, stage in last_read.items():
            if gates[index].op != "const":
                self.registers["pipeline"] += (stage - gates[index].ready) * masks[
                    index
                ].bit_count()
        self.registers["plain"] += latency
        return masks[0]

    def add_output(self, span: Span) -> None:
        self.logic["port"] += span.width + 4
        self.registers["plain"] += 2 * (span.width + 2)

    def _add_macs(self, path: Datapath, result: int) -> None:
        macs, lanes = path.schedule.macs, path.schedule.lanes
        self.logic["drain"] += (macs - 1) * result.bit_count()
        self.registers["drain"] += (macs > 1) * macs * result.bit_count()

        zeros = min(layer.term_zeros for layer in path.casts)
        accumulator, group = up_to_highest(result), 0
        for rule in path.sum_rules:
            total = up_to_highest(self._add_cast(rule.part.circuit, accumulator, macs))
            group |= within(total >> rule.part.left, path.group) >> zeros << zeros
            accumulator |= within(total >> rule.part.right, path.accumulator)
            self.logic["accumulator"] += macs * (total >> zeros + rule.part.left).bit_length()
        width = accumulator.bit_length()
        self.logic["preload"] += macs * width
        self.logic["choice"] += macs * (len(path.sum_rules) - 1) * width
        casts_products = any(layer.mac.product for layer in path.casts)
        for tally in (self.logic, self.registers):
            tally["tree" if casts_products else "direct tree"] += (
                macs * (lanes - 1) * group.bit_count()
            )

        term, count = within(group, path.term), macs * lanes
        products = (self._add_cast(rule.part, term, count) for rule in path.product_rules)
        product = within(reduce(or_, products), path.product)
        self.logic["choice"] += count * (len(path.product_rules) - 1) * term.bit_count()
        self.registers["term"] += casts_products * count * term.bit_count()
        parts = self._add_multipliers(path.value, path.weight, product, count)

        # A hard block can hold the adder, if nothing stands between it and its multiplier.
        is_direct = not path.schedule.tree_cycles and parts == (1, 0, 0)
        is_direct &= [rule.part[:2] for rule in path.sum_rules] == [(0, 0)]
        self.logic["accumulator"] -= is_direct * macs * width
        self.logic["direct accumulator"] += is_direct * macs * width
        self.registers["direct accumulator" if is_direct else "accumulator"] += macs * width

    def _add_control(self, path: Datapath) -> None:
        timing = path.schedule
        counts = [path.weights.depth, path.biases.depth, timing.layers[0].n_in, timing.macs + 1]
        counts += [max(layer.steps for layer in timing.layers), timing.lanes, len(timing.layers)]
        for tally in (self.logic, self.registers):
            tally["control"] += 10
            tally["counter"] += sum((count - 1).bit_length() for count in counts)
            tally["pointer"] += 3 * path.buffer.address_width
            tally["layer"] += 4 * (len(timing.layers) - 1)
        self.logic["lane"] += timing.lanes - 1
        self.registers["plain"] += path.buffer.width

    def _add_multipliers(self, a: Span, b: Span, product: int, count: int) -> Multiplier:
        parts = self.family.multiply(a, b, product.bit_length())
        self.dsps += count * parts.blocks
        self.logic["edge product" if parts.blocks else "soft product"] += (
            count * parts.partial_products
        )
        self.logic["product adder"] += count * parts.adder_bits
        self.registers["product" if parts == (1, 0, 0) else "soft product"] += (
            count * product.bit_count()
        )
        return parts

    def _add_cast(self, circuit: Circuit, result: int, count: int = 1) -> int:
        return self._add_gates(lower(circuit), result, count)[0]

    def _add_gates(self, gates: Gates, result: int = -1, count: int = 1) -> list[int]:
        masks = needed_bits(gates, result)
        for gate, mask in zip(gates, masks, strict=True):
            if gate.op == "mul":
                a, b = (gates[index].span for index in gate.operands)
                self._add_multipliers(a, b, mask, count)
            elif gate.op == "lookup":
                self._add_memory(table_memory(gate, gates))
            elif mask:
                for part, size in _logic_of(gate, gates, mask).items():
                    self.logic[part] += count * size
        return masks

    def _add_memory(self, memory: Memory) -> None:
        width = memory.width
        if not memory.writable and len(bits := next(memory.slabs())) == memory.depth:
            bits = bits[:, (bits != bits[0]).any(axis=0)]  # constant columns are not stored
            width = bits.shape[1]
        if memory.is_block:
            blocks, banks = self.family.ram(memory.depth, width, writable=memory.writable)
            self.brams += blocks
            self.logic["bank" if banks <= 16 else "many banks"] += (
                self.family.multiplexer(banks) * width
            )
        elif memory.writable:
            self.logic["register file"] += self.family.multiplexer(memory.depth) * width
            self.registers["plain"] += (memory.depth + 1) * width
        else:
            leaves, choices = table_logic(bits, self.family.lut_inputs)
            self.logic["table"] += leaves
            self.logic["table choice"] += choices
            self.registers["table"] += len({column.tobytes() for column in bits.T})


def _logic_of(gate: Gate, gates: Gates, mask: int) -> dict[str, int]:
    operands = [gates[index] for index in gate.operands]
    live = [operand for operand in operands if operand.op != "const"]
    match gate.op:
        case "add" | "sub":
            # Two bits meet only above any appended zeros, and below any zero extension.
            zeros = max(operand.amount if operand.op == "pad" else 0 for operand in live)
            mask = mask >> zeros << zeros if gate.op == "add" else mask
            ends = [operand.span.width for operand in live if operand.span.low >= 0]
            paired = mask & (1 << min([*ends, gate.span.width])) - 1 if len(live) == 2 else 0
            return {
                "adder": paired.bit_count(),
                "increment" if gate.op == "add" else "negation": (mask ^ paired).bit_count(),
                "carry": mask.bit_length() - mask.bit_count() - zeros,
            }
        case "less":
            return {"comparator": union(operand.span for operand in operands).width}
        case "below" if gate.amount:
            return {"test": live[0].span.bits - abs(gate.amount).bit_length()}
        case "select" | "and" if len(live) == len(operands):
            return {"choice": mask.bit_count()}
        case "select" if len(live) == 2:
            return {"second clamp" if live[1].op == "select" else "clamp": mask.bit_count()}
        case "shl" | "shr":
            return {"shifter": mask.bit_count() * operands[1].span.width}
    return {}
