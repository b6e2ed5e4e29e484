"""A circuit as hardware builds it: what is only wiring made plain, and registers between gates."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.gates import GATES
from hwneuron.arithmetic.integers import Span
from hwneuron.design.circuit import Circuit

# Gate delays, in which a carry chain is 2, and how much of them one clock cycle holds.
_DELAYS = {"add": 2, "sub": 2, "less": 2, "shl": 3, "shr": 3, "select": 1, "below": 1, "and": 1}
_CYCLE = 5
_REGISTERED = ("mul", "lookup")


@dataclass(frozen=True, eq=False)
class Gate:
    """A circuit's gate, but never "min" or "max", or one of three cheaper ones:

    - "slice": the operand's bits from `amount` up, as many as `span` needs.
    - "pad": the operand with `amount` zero bits appended.
    - "below": whether the operand is less than `amount`, which its top bits alone decide.

    The operands are read in clock cycle `stage`.
    """

    op: str
    operands: tuple[int, ...]
    span: Span
    name: str = ""
    amount: int = 0
    table: NDArray[np.int64] | None = None
    stage: int = 0

    @property
    def is_registered(self) -> bool:
        return self.op in _REGISTERED

    @property
    def ready(self) -> int:
        """The cycle in which the result can be read."""
        return self.stage + self.is_registered


Gates = tuple[Gate, ...]


def lower(circuit: Circuit) -> Gates:
    """Gate 0 is the input and the last gate is the result, all in one cycle."""
    built = _Lowering(circuit.input_span)
    places = [0]
    for node, span in zip(circuit.nodes[1:], circuit.spans[1:], strict=True):
        operands = tuple(places[operand] for operand in node.operands)
        places.append(built.add(Gate(node.op, operands, span, node.name, table=node.table)))
    return _without_dead_gates(built.gates)


def pipeline(circuit: Circuit) -> tuple[Gates, int]:
    """The gates spread over clock cycles, and the cycles until the result is in a register."""
    gates: list[Gate] = []
    settled: list[int] = []  # how far into its cycle each result is
    for gate in lower(circuit):
        stage, start = max(((gates[i].ready, settled[i]) for i in gate.operands), default=(0, 0))
        delay = _CYCLE if gate.op == "mul" else _DELAYS.get(gate.op, 0)
        if start + delay > _CYCLE:
            stage, start = stage + 1, 0
        gates.append(replace(gate, stage=stage))
        settled.append(0 if gate.is_registered else start + delay)
    return tuple(gates), gates[-1].ready + (settled[-1] > 0)


def _fixed(value: int) -> Gate:
    return Gate("const", (), Span(value, value))


def _reads_top_bits(threshold: int) -> bool:
    return abs(threshold).bit_count() <= 1


class _Lowering:
    def __init__(self, input_span: Span) -> None:
        self.gates = [Gate("input", (), input_span, "x")]

    def add(self, gate: Gate) -> int:
        is_constant = gate.span.low == gate.span.high
        self.gates.append(_fixed(gate.span.low) if is_constant else self._cheapest(gate))
        return len(self.gates) - 1

    def _constant(self, value: int) -> int:
        return self.add(_fixed(value))

    def _value(self, index: int) -> int | None:
        return self.gates[index].span.low if self.gates[index].op == "const" else None

    def _cheapest(self, gate: Gate) -> Gate:
        if gate.table is not None:
            index = self._value(gate.operands[0])
            return gate if index is None else _fixed(int(gate.table[index]))
        a, b, *rest = gate.operands
        known = [self._value(operand) for operand in gate.operands]
        if None not in known:
            return _fixed(int(GATES[gate.op](*(np.array([value], object) for value in known))[0]))
        if gate.op in ("add", "mul", "and", "min", "max") and self._value(a) is not None:
            a, b = b, a
        left, right, value = self.gates[a].span, self.gates[b].span, self._value(b)

        def becomes(op: str, *operands: int, amount: int = 0) -> Gate:
            return replace(gate, op=op, operands=operands, amount=amount)

        match gate.op:
            case "select" if self._value(a) is not None:
                chosen = b if self._value(a) else rest[0]
                is_constant = self._value(chosen) is not None
                return self.gates[chosen] if is_constant else becomes("slice", chosen)
            case "min" | "max":
                # A tie may go either way, so take the threshold that is cheaper to test.
                cheaper = value is not None and _reads_top_bits(value + 1)
                threshold = self._constant(right.low + 1) if cheaper else b
                below = self.add(Gate("less", (a, threshold), Span(0, 1)))
                choices = (a, b) if gate.op == "min" else (b, a)
                return self._cheapest(becomes("select", below, *choices))
            case "less" if left.high < right.low or left.low >= right.high or a == b:
                return _fixed(int(left.high < right.low))
            case _ if value is None:
                return gate
            case "less" if _reads_top_bits(right.low):
                return becomes("below", a, amount=right.low)
            case "shr":
                return becomes("slice", a, amount=right.low)
            case "shl":
                return becomes("pad", a, amount=right.low)
            case "and" if right.low > 0 and _reads_top_bits(right.low + 1):
                return becomes("slice", a)
            case "add" if (source := self._wrapped(a, right.low, gate.span)) is not None:
                return becomes("slice", source)
            case "add" if left == (0, 1):
                return becomes("select", a, self._constant(right.low + 1), b)
            case "mul" if right.low % 2 == 0 or right.low == 1:
                zeros = (right.low & -right.low).bit_length() - 1
                if (odd := right.low >> zeros) != 1:
                    a = self.add(Gate("mul", (a, self._constant(odd)), left.times(Span(odd, odd))))
                return becomes("pad", a, amount=zeros)
            case "mul" if right.low == -1:
                return becomes("sub", self._constant(0), a)
        return gate

    def _wrapped(self, index: int, offset: int, span: Span) -> int | None:
        """The x of `((x - offset) & mask) + offset`, which only keeps x's low bits."""
        masked = self.gates[index]
        if masked.op != "slice" or masked.amount or span.width > masked.span.width:
            return None
        moved = self.gates[masked.operands[0]]
        is_undone = moved.op == "sub" and self._value(moved.operands[1]) == offset
        return moved.operands[0] if is_undone else None


def _without_dead_gates(gates: list[Gate]) -> Gates:
    live = {0, len(gates) - 1}
    for index in range(len(gates) - 1, 0, -1):
        if index in live:
            live.update(gates[index].operands)
    places = {old: new for new, old in enumerate(sorted(live))}
    return tuple(
        replace(gates[old], operands=tuple(places[i] for i in gates[old].operands))
        for old in places
    )
