"""Counts the hardware in a unit's circuit."""

from collections import Counter
from typing import NamedTuple

from hwneuron.arithmetic.integers import Span
from hwneuron.design.circuit import Node
from hwneuron.design.unit import UnitSpec

_LUTS_PER_PARTIAL_PRODUCT = 2
TABLE_BITS_PER_LUT = 32  # between a LUT's own 16 and what block RAM trades for


class Logic(NamedTuple):
    """`size` ranks units by their logic, in rough four-input LUTs, with multipliers built from LUTs
    and tables left out. `shifters` shift by a variable count.
    """

    multipliers: int
    adders: int
    comparators: int
    shifters: int
    size: int


def unit_logic(spec: UnitSpec) -> Logic:
    circuit = spec.circuit
    parts: Counter[str] = Counter()
    zeros: list[int] = []  # low bits known to be zero
    size = 0
    for node, span in zip(circuit.nodes, circuit.spans, strict=True):
        spans = [circuit.spans[operand] for operand in node.operands]
        low_zeros = [zeros[operand] for operand in node.operands]
        part, luts = _part(node, span, spans, low_zeros)
        parts[part] += 1
        size += luts
        zeros.append(_low_zeros(node, spans, low_zeros))
    return Logic(parts["multiplier"], parts["adder"], parts["comparator"], parts["shifter"], size)


def unit_area(spec: UnitSpec) -> float:
    """Logic and memory together, in rough LUTs."""
    return unit_logic(spec).size + spec.memory_bits / TABLE_BITS_PER_LUT


def _low_zeros(node: Node, spans: list[Span], zeros: list[int]) -> int:
    if node.op == "const":
        return max((node.value & -node.value).bit_length() - 1, 0)
    if node.op == "shl":
        return zeros[0] + spans[1].low
    return min(zeros) if node.op in ("add", "sub") else 0


def _fits_below(span: Span, zeros: int) -> bool:
    """Whether adding it only fills another operand's low zeros."""
    return span.low >= 0 and span.high >> zeros == 0


def _part(node: Node, span: Span, spans: list[Span], zeros: list[int]) -> tuple[str, int]:
    """What a gate is built from, "" for wiring and multiplexers, and its size."""
    fixed = [operand.low for operand in spans if operand.low == operand.high]
    match node.op:
        case "mul" if not any(value > 0 and value.bit_count() == 1 for value in fixed):
            return "multiplier", _LUTS_PER_PARTIAL_PRODUCT * spans[0].width * spans[1].width
        case "add" if _fits_below(spans[0], zeros[1]) or _fits_below(spans[1], zeros[0]):
            return "", 0
        case "add" | "sub":
            return "adder", max(span.width - (max(zeros) if node.op == "add" else zeros[1]), 1)
        case "less" | "min" | "max":
            chosen = 0 if node.op == "less" else span.width
            if spans[1] == (0, 0):
                return "", chosen  # the sign bit decides
            return "comparator", chosen + max(spans[0].width - zeros[1], 1)
        case "shl" | "shr" if spans[1].low != spans[1].high:
            return "shifter", span.width * spans[1].width
        case "select":
            return "", span.width
    return "", 0
