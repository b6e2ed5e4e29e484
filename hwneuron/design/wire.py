"""Builds a circuit from ordinary arithmetic on wires: `((x >> 4) + 128).lookup(table)`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hwneuron.arithmetic.cast import confine, rescale
from hwneuron.arithmetic.integers import Span, clamp, if_negative
from hwneuron.design.circuit import Circuit, Node, node_span
from hwneuron.fixed.format import Format

# The right operand that leaves the left one as it is.
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "and": -1, "shl": 0, "shr": 0}


def _gate(op: str) -> Callable[[Wire, Wire | int], Wire]:
    return lambda self, other: self.gate(op, other)


def without_noise(fmt: Format) -> Format:
    """A unit is a pure map, so where its output rounds stochastically it rounds to nearest."""
    return fmt.replace(rounding="half_even") if fmt.rounding == "stochastic" else fmt


def _keeps(mask: int, span: Span) -> bool:
    """Whether `mask` has a one wherever a value of `span` can."""
    return span.low >= 0 and not ~mask & ((1 << span.high.bit_length()) - 1)


class Wire:
    """A node of a circuit under construction. Gates that cannot change a value are left out."""

    def __init__(self, nodes: list[Node], spans: list[Span], index: int) -> None:
        self._nodes, self._spans, self.index, self.span = nodes, spans, index, spans[index]

    @staticmethod
    def input(span: Span) -> Wire:
        return Wire([Node("input", name="x")], [span], 0)

    def _append(self, node: Node) -> Wire:
        span = node_span(node, self._spans)
        if span.low == span.high and node.op != "const":
            stored = node.op == "lookup" or any(map(self._is_stored, node.operands))
            if not (stored and node.op == "shl"):  # the zeros that a shift appends are not memory
                return self.constant(span.low, stored=stored and span.low != 0)
        self._nodes.append(node)
        self._spans.append(span)
        return Wire(self._nodes, self._spans, len(self._nodes) - 1)

    def _is_stored(self, index: int) -> bool:
        node, span = self._nodes[index], self._spans[index]
        return node.stored or (node.op == "shl" and span.low == span.high)

    def constant(self, value: Wire | int, *, stored: bool = False) -> Wire:
        """A constant in the same circuit. A `stored` one counts as memory."""
        return (
            value
            if isinstance(value, Wire)
            else self._append(Node("const", value=int(value), stored=stored))
        )

    def bound(self, value: int) -> Wire:
        """A limit or a level. Zero, a power of two or all ones is wiring; any other is stored."""
        return self.constant(value, stored=min(value.bit_count(), (value + 1).bit_count()) > 1)

    def gate(self, op: str, other: Wire | int) -> Wire:
        if isinstance(other, int) and other == _NEUTRAL.get(op):
            return self
        right = self.constant(other)
        if right.span.low == right.span.high == _NEUTRAL.get(op):
            return self
        if op == "add" and self.span == (0, 0):
            return right
        if (op == "min" and self.span.high <= right.span.low) or (
            op == "max" and self.span.low >= right.span.high
        ):
            return self
        if op == "and" and right.span.low == right.span.high and _keeps(right.span.low, self.span):
            return self
        if op == "less" and (self.span.high < right.span.low or self.span.low >= right.span.high):
            return self.constant(self.span.high < right.span.low)
        return self._append(Node(op, (self.index, right.index)))

    __add__ = __radd__ = _gate("add")
    __mul__ = __rmul__ = _gate("mul")
    __and__ = __rand__ = _gate("and")
    __sub__ = _gate("sub")
    __lshift__ = _gate("shl")
    __rshift__ = _gate("shr")
    __lt__ = _gate("less")
    min = _gate("min")
    max = _gate("max")

    def __rsub__(self, other: int) -> Wire:
        return self.constant(other) - self

    def __neg__(self) -> Wire:
        return 0 - self

    def __bool__(self) -> bool:
        raise TypeError("a wire has no value yet: choose with Wire.select")

    def select(self, if_true: Wire | int, if_false: Wire | int) -> Wire:
        """`if_true` where this wire is not zero, else `if_false`."""
        if self.span.low == self.span.high:
            return self.constant(if_true if self.span.low else if_false)
        choices = self.constant(if_true).index, self.constant(if_false).index
        return self._append(Node("select", (self.index, *choices)))

    def lookup(self, entries: ArrayLike, *, width: int = 0) -> Wire:
        """The entry at this index. `width` is for entries stored wider than they need."""
        table = np.array(entries, np.int64)
        table.flags.writeable = False
        return self._append(Node("lookup", (self.index,), width, table))

    def scaled(self, power: int) -> Wire:
        """Times 2**power, rounded down."""
        return self << power if power >= 0 else self >> min(-power, self.span.bits)

    def low_bits(self, count: int) -> Wire:
        """Costs no logic, so it is also the way to narrow a wire whose span is proved too wide."""
        return self & ((1 << count) - 1)

    def round(self, frac: int, fmt: Format) -> Wire:
        """The first half of `cast`."""
        return self.constant(rescale(self, without_noise(fmt).cast_rule(frac, self.span)))

    def cast(self, frac: int, fmt: Format) -> Wire:
        """Cast from `frac` fraction bits into `fmt`."""
        rounded = self.round(frac, fmt)
        return self.constant(confine(rounded, fmt.cast_rule(fmt.frac, rounded.span)))

    def named(self, name: str) -> Wire:
        if not self._nodes[self.index].name:
            self._nodes[self.index] = self._nodes[self.index]._replace(name=name)
        return self

    def circuit(self) -> Circuit:
        """The circuit whose result is this wire, without the gates that it does not use."""
        used = {0, self.index}
        for index in range(self.index, 0, -1):
            if index in used:
                used.update(self._nodes[index].operands)
        places = {old: new for new, old in enumerate(sorted(used))}
        kept = [self._nodes[old] for old in places]
        nodes = [Node(n.op, tuple(map(places.__getitem__, n.operands)), *n[2:]) for n in kept]
        return Circuit(self._spans[0], tuple(nodes), tuple(self._spans[old] for old in places))


@clamp.register(Wire)
def _clamp(value: Wire, low: int, high: int) -> Wire:
    return value.max(low).min(high)


@if_negative.register(Wire)
def _if_negative(value: Wire, amount: int) -> Wire | int:
    return (value < 0).select(amount, 0) if amount and value.span.low < 0 else 0
