"""Bounds a circuit over whole runs of input codes at once, for inputs too wide to enumerate.

Over a run, each wire keeps close to a straight line. Plain intervals would lose the slope, and be
loose by the function's whole rise over the run; lines are loose only by rounding and curvature.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.design.circuit import Circuit, Node
from hwneuron.design.units.curve import Codes
from hwneuron.reference.functions import Floats

_SLACK = 2.0**-20  # covers float64's own error, where a bound is rounded to an integer


class Enclosure(NamedTuple):
    """A wire is within `radius` of the line from `origin` + `ends[0]` to `origin` + `ends[1]`.

    `origin` is the wire's exact value at the run's first code, so the floats stay small.
    """

    origin: NDArray[Any]
    ends: Floats
    radius: Floats

    @property
    def reach(self) -> tuple[Floats, Floats]:
        """The least and the most that the wire differs from `origin`."""
        low, high = self.ends.min(0) - self.radius, self.ends.max(0) + self.radius
        return np.ceil(low - _SLACK), np.floor(high + _SLACK)

    @property
    def steady(self) -> NDArray[np.bool_]:
        low, high = self.reach
        return (low >= 0) & (high <= 0)

    @property
    def line(self) -> Floats:
        return self.origin.astype(float) + self.ends


def enclose(circuit: Circuit, starts: Codes, lengths: Codes) -> Enclosure:
    """The circuit's output over each run of codes."""
    origins, zero = circuit.wires(starts), np.zeros(len(starts))
    wires = [Enclosure(origins[0], np.array([zero, lengths - 1.0]), zero)]
    for node, span, origin in list(zip(circuit.nodes, circuit.spans, origins, strict=True))[1:]:
        still = Enclosure(origin, np.array([zero, zero]), zero)
        operands = [wires[at] for at in node.operands]
        wire = still
        if moving := [~operand.steady for operand in operands]:
            known, wire = _follow(node, still, *operands)
            wire = _either(np.any(moving, 0), _either(known, wire, _anywhere(still, span)), still)
        wires.append(wire)
    return wires[-1]


def _either(condition: Any, chosen: Enclosure, other: Enclosure) -> Enclosure:
    ends = np.where(condition, chosen.ends, other.ends)
    return Enclosure(other.origin, ends, np.where(condition, chosen.radius, other.radius))


def _anywhere(still: Enclosure, span: Span) -> Enclosure:
    below, above = ((end - still.origin.astype(float)) for end in map(float, span))
    return Enclosure(still.origin, still.ends + (below + above) / 2, (above - below) / 2)


def _difference(a: Enclosure, b: Enclosure) -> Enclosure:
    return Enclosure(a.origin.astype(float) - b.origin.astype(float), a.ends - b.ends,
                     a.radius + b.radius)  # fmt: skip


def _within_block(a: Enclosure, rest: Floats, size: Any) -> NDArray[np.bool_]:
    """Whether a wire that starts `rest` into a block of `size` stays in that block."""
    low, high = a.reach
    return (rest + low >= 0) & (rest + high < size)


def _follow(
    node: Node, still: Enclosure, a: Enclosure, b: Any = None, c: Any = None
) -> tuple[Any, Enclosure]:
    """The runs over which the gate's line is known, and that line."""
    origin = still.origin
    match node.op:
        case "add" | "sub":
            ends = a.ends + b.ends if node.op == "add" else a.ends - b.ends
            return True, Enclosure(origin, ends, a.radius + b.radius)
        case "mul":
            ends = a.origin.astype(float) * b.ends + a.ends * b.line
            bow = abs((a.ends[1] - a.ends[0]) * (b.ends[1] - b.ends[0])) / 4
            blur = a.radius * (abs(b.line).max(0) + b.radius) + b.radius * abs(a.line).max(0)
            return True, Enclosure(origin, ends, bow + blur)
        case "shl":
            scale = np.exp2(b.origin.astype(float))
            return b.steady, Enclosure(origin, a.ends * scale, a.radius * scale)
        case "shr":
            scale = np.exp2(b.origin.astype(float))
            rest, half = (a.origin - (origin << b.origin)).astype(float), (1 - 1 / scale) / 2
            floored = Enclosure(origin, (rest + a.ends) / scale - half, a.radius / scale + half)
            return b.steady, _either(_within_block(a, rest, scale), still, floored)
        case "and":
            low_bits = b.steady & (b.origin >= 0) & ((b.origin & (b.origin + 1)) == 0)
            kept = _within_block(a, origin.astype(float), b.origin.astype(float) + 1)
            return low_bits & kept, a._replace(origin=origin)
        case "less" | "min" | "max":
            gap = _difference(a, b)
            low, high = (gap.origin + end for end in gap.reach)
            if node.op == "less":
                return (high < 0) | (low >= 0), still
            first = high <= 0 if node.op == "min" else low >= 0
            return (high <= 0) | (low >= 0), _either(first, a, b)._replace(origin=origin)
        case "select":
            return a.steady, _either(a.origin != 0, b, c)._replace(origin=origin)
    return False, still
