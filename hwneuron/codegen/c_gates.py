"""Gates as C. No signed word can overflow, and no negative number is shifted."""

from dataclasses import dataclass
from typing import NamedTuple

from hwneuron.arithmetic.integers import Span
from hwneuron.codegen.names import wire_name
from hwneuron.design.circuit import Circuit
from hwneuron.errors import HwNeuronError
from hwneuron.hardware.fpga.memory import Memory, table_memory
from hwneuron.hardware.fpga_gates import Gate, lower

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "less": "<"}


class CType(NamedTuple):
    name: str
    size: int


def storage_type(span: Span) -> CType:
    size = next(size for size in (1, 2, 4, 8) if span.width <= 8 * size)
    return CType(f"{'' if span.low < 0 else 'u'}int{8 * size}_t", size)


def word_type(bits: int, what: str) -> str:
    """The type to compute in."""
    if bits > 64:
        raise HwNeuronError(
            f"{what} would need {bits}-bit integers, and C99's widest have 64; use narrower "
            "formats, or export to Verilog, which has no such limit"
        )
    return "int32_t" if bits <= 32 else "int64_t"


def literal(value: int) -> str:
    return "INT64_MIN" if value == -(1 << 63) else str(value)


@dataclass(frozen=True)
class CFunction:
    """`word name(word x)`: each of `lines` defines a variable. With none, it may just return x."""

    name: str
    word: str
    lines: list[tuple[str, str]]
    result: str
    tables: dict[str, Memory]

    @property
    def is_identity(self) -> bool:
        return self.result == "x"

    def call(self, argument: str) -> str:
        return argument if self.is_identity else f"{self.name}(({self.word})({argument}))"


def c_function(name: str, circuit: Circuit, what: str) -> CFunction:
    gates = lower(circuit)
    bits = max(gate.span.bits for gate in gates)
    for gate in gates:  # a shift count must be less than the width, and 2**count must fit
        if gate.op in ("shl", "shr"):
            bits = max(bits, gates[gate.operands[1]].span.high + 2)
        elif gate.op == "pad":
            bits = max(bits, gate.amount + 2)
    word = word_type(bits, what) if len(gates) > 1 else "int64_t"

    values, lines = ["x"], []
    tables: dict[str, Memory] = {}
    for index, gate in enumerate(gates[1:], 1):
        if gate.op == "const":
            values.append(literal(gate.span.low))
            continue
        operands = [values[operand] for operand in gate.operands]
        if gate.op == "lookup":
            table = f"{name}_table{len(tables) + 1}"
            tables[table] = table_memory(gate, gates)
            expression = f"({word}){table}[{operands[0]}]"
        else:
            expression = _expression(gate, gates[gate.operands[0]].span, word, *operands)
        values.append(wire_name(gate.name or "v", index))
        lines.append((values[-1], expression))
    return CFunction(name, word, lines, values[-1], tables)


def _expression(gate: Gate, first: Span, word: str, a: str, b: str = "", c: str = "") -> str:
    match gate.op:
        case "slice":
            return _slice(gate, first, a)
        case "pad":
            return f"{a} * {1 << gate.amount}"
        case "below":
            return f"{a} < {literal(gate.amount)}"
        case "select":
            return f"{a} ? {b} : {c}"
        case "shl":
            return f"{a} * (({word})1 << {b})"
        case "shr":
            return _floor(a if a[0].isalpha() else f"({word}){a}", first, b)
    return f"{a} {_OPERATORS[gate.op]} {b}"


def _floor(value: str, span: Span, count: int | str) -> str:
    """Compilers make one arithmetic shift of this."""
    plain = f"{value} >> {count}"
    return f"{value} < 0 ? ~(~{value} >> {count}) : {plain}" if span.low < 0 else plain


def _slice(gate: Gate, source: Span, value: str) -> str:
    if gate.amount:
        return _floor(value, source, min(gate.amount, source.bits - 1))
    mask = (1 << gate.span.width) - 1
    sign = (mask + 1) // 2 if gate.span.low < 0 else 0
    if Span(-sign, mask - sign).holds(source):
        return value
    return f"(({value} & {mask}) ^ {sign}) - {sign}" if sign else f"{value} & {mask}"
