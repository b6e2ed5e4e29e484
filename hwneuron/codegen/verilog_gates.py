"""Gates as Verilog. Every width is explicit, so no result rests on Verilog's rules for mixing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from hwneuron.arithmetic.integers import Span
from hwneuron.codegen.names import wire_name
from hwneuron.hardware.fpga.casts import union
from hwneuron.hardware.fpga.memory import Memory, table_memory
from hwneuron.hardware.fpga_gates import Gate, Gates

_LABELS = {"add": "sum", "sub": "difference", "mul": "product", "lookup": "entry", "and": "masked"}
_LABELS |= {"less": "less", "below": "less", "select": "chosen", "slice": "bits"}
_OPERATORS = {"add": "+", "sub": "-", "and": "&"}


def literal(value: int, width: int) -> str:
    if -(1 << (width - 1)) <= value < 0:
        return f"-{width}'d{-value}"
    return f"{width}'d{value % (1 << width)}"


@dataclass
class Signal:
    """A vector, or a constant. It notes which bits are read, so that the rest can be declared."""

    name: str
    width: int
    signed: bool
    value: int | None = None
    read: int = 0
    within: "tuple[Signal, int] | None" = None  # if it is only some bits of another, from where

    @property
    def declared(self) -> str:
        return f"[{self.width - 1}:0] {self.name}" if self.width > 1 else self.name

    def part(self, high: int, low: int) -> str:
        if self.within:
            whole, offset = self.within
            return whole.part(high + offset, low + offset)
        self.read |= (2 << high) - (1 << low)
        if high - low + 1 == self.width:
            return self.name
        return f"{self.name}[{high}]" if high == low else f"{self.name}[{high}:{low}]"

    def fit(self, width: int, low: int = 0) -> str:
        """`width` bits from bit `low` up, extended by the sign or by zeros."""
        if self.value is not None:
            return literal(self.value >> low, width)
        top = self.width - 1
        if low + width <= self.width:
            return self.part(low + width - 1, low)
        missing = min(low + width - self.width, width)
        fill = self.part(top, top) if self.signed else f"{missing}'d0"
        if self.signed and missing > 1:
            fill = f"{{{missing}{{{fill}}}}}"
        return fill if low > top else f"{{{fill}, {self.part(top, low)}}}"

    def shifted(self, width: int, zeros: int) -> str:
        """The low `width` bits, after `zeros` are appended."""
        if zeros >= width:
            return literal(0, width)
        return f"{{{self.fit(width - zeros)}, {zeros}'d0}}" if zeros else self.fit(width)

    def unread(self) -> Iterator[str]:
        for is_read, run in groupby(range(self.width), lambda bit: self.read >> bit & 1):
            bits = list(run)
            if not is_read:
                yield Signal(self.name, self.width, self.signed).part(bits[-1], bits[0])


def product(a: Signal, b: Signal) -> tuple[str, int]:
    """The expression, and the least width of a vector that takes it."""
    signed = a.signed or b.signed
    widths = [factor.width + (signed and not factor.signed) for factor in (a, b)]
    factors = a.fit(widths[0]), b.fit(widths[1])
    return " * ".join(f"$signed({text})" if signed else text for text in factors), max(widths)


@dataclass
class Scope:
    """The vectors of one module or function."""

    signals: list[Signal] = field(default_factory=list)

    def signal(self, name: str, span: Span, width: int = 0) -> Signal:
        self.signals.append(Signal(name, max(span.width, width), span.low < 0))
        return self.signals[-1]

    def unused(self) -> str:
        """An expression that reads the bits that casts drop, as linters like to see. Ask last."""
        parts = [part for signal in self.signals for part in signal.unread()]
        return f"&{{1'b0, {', '.join(parts)}}}" if parts else ""


@dataclass(frozen=True)
class Statement:
    target: Signal
    expression: str
    is_registered: bool = False
    table: Memory | None = None


class Netlist(Scope):
    """Statements that compute `result` from `input`, `latency` cycles later."""

    def __init__(self, gates: Gates, latency: int = 0, input: str = "x") -> None:
        super().__init__()
        self.gates = gates
        self.statements: list[Statement] = []
        self.input = self.signal(input, gates[0].span)
        self._copies = [[self.input]]  # of each gate's result, one for each cycle that it waits
        for gate in gates[1:]:
            self._copies.append([self._add(gate)])
        self.result = self._at(len(gates) - 1, latency)

    @property
    def lookups(self) -> list[Statement]:
        return [statement for statement in self.statements if statement.table]

    def _at(self, index: int, stage: int) -> Signal:
        copies, gate = self._copies[index], self.gates[index]
        if gate.op == "const":
            return copies[0]
        while len(copies) <= stage - gate.ready:
            copy = self.signal(f"{copies[0].name}_d{len(copies)}", gate.span)
            self.statements.append(Statement(copy, copies[-1].fit(copy.width), is_registered=True))
            copies.append(copy)
        return copies[stage - gate.ready]

    def _add(self, gate: Gate) -> Signal:
        if gate.op == "const":
            return Signal("", gate.span.width, gate.span.low < 0, gate.span.low)
        name = wire_name(gate.name or _LABELS.get(gate.op, "shifted"), len(self._copies))
        operands = [self._at(index, gate.stage) for index in gate.operands]
        table, width, first = None, 0, operands[0]
        is_within = gate.amount + gate.span.width <= first.width and first.value is None
        if gate.op == "slice" and is_within and not gate.name:
            return Signal(name, gate.span.width, gate.span.low < 0, within=(first, gate.amount))
        if gate.op == "lookup":
            table = table_memory(gate, self.gates)
            expression = f"{name}_table[{first.fit(table.address_width)}]"
        elif gate.op == "mul":
            expression, width = product(*operands)
        else:
            width = first.width if gate.op == "shr" else 0
            expression = self._expression(gate, *operands)
        target = self.signal(name, gate.span, width)
        self.statements.append(Statement(target, expression, gate.is_registered, table))
        return target

    def _expression(self, gate: Gate, a: Signal, *others: Signal) -> str:
        width = gate.span.width
        match gate.op, others:
            case "slice", _:
                return a.fit(width, gate.amount)
            case "pad", _:
                return a.shifted(width, gate.amount)
            case "below", _:
                return _below(a, gate.amount)
            case "select", [if_true, if_false]:
                condition = a.fit(1) if a.width == 1 else f"|{a.fit(a.width)}"
                return f"{condition} ? {if_true.fit(width)} : {if_false.fit(width)}"
            case "less", [b]:
                both = union(self.gates[index].span for index in gate.operands)
                sides = (side.fit(both.width) for side in (a, b))
                return " < ".join(f"$signed({side})" if both.low < 0 else side for side in sides)
            case "shl", [count]:
                return f"{a.fit(width)} << {count.fit(count.width)}"
            case "shr", [count] if a.signed:
                return f"$signed({a.fit(a.width)}) >>> {count.fit(count.width)}"
            case "shr", [count]:
                return f"{a.fit(a.width)} >> {count.fit(count.width)}"
        return f"{a.fit(width)} {_OPERATORS[gate.op]} {others[0].fit(width)}"


def _all_are(bit: int, x: Signal, high: int, low: int) -> str:
    if high == low:
        return f"{'' if bit else '!'}{x.part(high, low)}"
    return f"{'&' if bit else '~|'}{x.part(high, low)}"


def _below(x: Signal, threshold: int) -> str:
    """For zero, or plus or minus a power of two."""
    top, low = x.width - 1, abs(threshold).bit_length() - 1
    if not x.signed:
        return _all_are(0, x, top, low)
    sign = x.part(top, top)
    if threshold > 0:
        return f"{sign} || {_all_are(0, x, top - 1, low)}"
    return f"{sign} && !({_all_are(1, x, top - 1, low)})" if threshold else sign
