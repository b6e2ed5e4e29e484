"""An activation unit's insides: a straight line of integer gates, with no feedback.

The simulator, the cost model and the exporters all read this one description.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.gates import GATES, OPS, operand_count
from hwneuron.arithmetic.integers import Span
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.limits import MAX_TABLE_ENTRIES, MAX_UNIT_NODES, MAX_WIRE_BITS, check_limit

_BATCH = 8192


class Node(NamedTuple):
    """One gate. `operands` are earlier nodes' positions; `name` labels its wire in exports.

    A "const" has a `value`, and is `stored` if it counts as memory (a breakpoint does, a shift
    does not). A "lookup" has a `table` of int64 entries, indexed from 0; its `value`, if not 0, is
    the width that they are stored at.
    """

    op: str
    operands: tuple[int, ...] = ()
    value: int = 0
    table: NDArray[np.int64] | None = None
    stored: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Circuit:
    """Node 0 is the input, within `input_span`; the last node is the result.

    Wires are unbounded integers. `spans` holds what each can carry, by interval arithmetic, which
    must also prove every table index and shift count valid. Only a `Wire`, which has worked them
    out already, passes them in.
    """

    input_span: Span
    nodes: tuple[Node, ...]
    spans: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        check_limit("a unit's number of gates", len(self.nodes), MAX_UNIT_NODES)
        entries = sum(node.table.size for node in self.nodes if node.table is not None)
        check_limit("a unit's number of table entries", entries, MAX_TABLE_ENTRIES)
        if not self.nodes or self.nodes[0].op != "input":
            raise HwNeuronError("a unit's first node must be its input")
        if not self.spans:
            spans = [self.input_span]
            for node in self.nodes[1:]:
                _check_operands(node, len(spans))
                spans.append(node_span(node, spans))
            vars(self)["spans"] = tuple(spans)

    @cached_property
    def bits(self) -> int:
        """The width of a signed word that holds every wire, and outlasts every shift."""
        counts = [
            self.spans[node.operands[1]].high for node in self.nodes if node.op in ("shl", "shr")
        ]
        lows, highs = zip(*self.spans, strict=True)
        return max(Span(min(lows), max(highs)).bits, max(counts, default=0) + 1)

    @cached_property
    def gate_count(self) -> int:
        """The nodes that compute something: all but the input and the constants."""
        return sum(node.op != "const" for node in self.nodes[1:])

    def wires(self, codes: NDArray[Any]) -> list[NDArray[Any]]:
        """Every node's values for a 1-D array of valid input codes."""
        exact = np.int64 if self.bits <= 64 else object
        values = [codes.astype(exact)]
        for node in self.nodes[1:]:
            operands = [values[operand] for operand in node.operands]
            if node.table is not None:
                values.append(node.table[operands[0].astype(np.intp)].astype(exact))
            elif node.op == "const":
                values.append(np.broadcast_to(np.array(node.value, exact), codes.shape))
            else:
                values.append(GATES[node.op](*operands))
        return values

    def outputs(self, codes: NDArray[Any]) -> NDArray[np.int64]:
        """The last node's values alone, in batches that stay in the cache."""
        batches = np.array_split(codes, max(len(codes) // _BATCH, 1))
        return np.concatenate([self.wires(batch)[-1] for batch in batches]).astype(np.int64)


def _check_operands(node: Node, earlier: int) -> None:
    one_of("gate", node.op, OPS[1:])
    if (
        len(node.operands) != operand_count(node.op)
        or not all(0 <= operand < earlier for operand in node.operands)
        or (node.table is None) == (node.op == "lookup")
    ):
        raise HwNeuronError(f"a unit's {node.op} gate has the wrong operands")


def node_span(node: Node, spans: Sequence[Span]) -> Span:
    """What a node can carry, given the spans of the nodes before it."""
    span = _result_span(node, *[spans[operand] for operand in node.operands])
    check_limit("the width of a wire in a unit", span.bits, MAX_WIRE_BITS)
    return span


def _result_span(node: Node, a: Any = None, b: Any = None, c: Any = None) -> Span:
    if node.table is not None:
        if (
            node.table.ndim != 1
            or node.table.dtype != np.int64
            or not Span(0, len(node.table) - 1).holds(a)
        ):
            raise HwNeuronError(
                f"a table of {node.table.size} entries is indexed by {a.low}..{a.high}"
            )
        return Span(int(node.table.min()), int(node.table.max()))
    match node.op:
        case "const":
            return Span(node.value, node.value)
        case "less":
            return Span(0, 1)
        case "select":
            return Span(min(b.low, c.low), max(b.high, c.high))
        case "and" if a.low == a.high and b.low == b.high:
            return Span(a.low & b.low, a.low & b.low)
        case "and" if a.low >= 0 or b.low >= 0:
            return Span(0, min(span.high for span in (a, b) if span.low >= 0))
        case "and":
            return Span(-(1 << (max(a.bits, b.bits) - 1)), max(a.high, b.high, 0))
        case "min" | "max":
            pick = min if node.op == "min" else max
            return Span(pick(a.low, b.low), pick(a.high, b.high))
        case "shl" | "shr" if not Span(0, MAX_WIRE_BITS).holds(b):
            raise HwNeuronError(
                f"a unit shifts by {b.low}..{b.high} bits, outside 0..{MAX_WIRE_BITS}"
            )
    corners = [GATES[node.op](left, right) for left in a for right in b]
    return Span(min(corners), max(corners))
