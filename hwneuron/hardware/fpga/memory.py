"""The memories of the exported Verilog: their shapes, their contents and what they are built of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.hardware.fpga_gates import Gate, Gates

# The deepest memories that are built of logic. The Verilog says so, and leaves no tool to guess.
DEEPEST_LOGIC_TABLE = 64
DEEPEST_LOGIC_WEIGHTS = 16
DEEPEST_REGISTER_FILE = 4
_SLAB_BITS = 1 << 20


@dataclass(frozen=True, eq=False)
class Memory:
    """`depth` words, each of `fields` codes within `span`, the first in the lowest bits.

    `codes` makes the contents, [depth, fields]; a memory that starts empty has none.
    """

    depth: int
    fields: int
    span: Span
    codes: Callable[[], NDArray[Any]] | None = None
    writable: bool = False
    deepest_in_logic: int = DEEPEST_LOGIC_TABLE

    @property
    def width(self) -> int:
        return self.fields * self.span.width

    @property
    def address_width(self) -> int:
        return Span(0, self.depth - 1).width

    @property
    def is_block(self) -> bool:
        return self.depth > (DEEPEST_REGISTER_FILE if self.writable else self.deepest_in_logic)

    def slabs(self) -> Iterator[NDArray[np.uint8]]:
        """The contents, a part at a time, as [words, width] zeros and ones, lowest bit first."""
        assert self.codes is not None
        codes, words = self.codes(), max(_SLAB_BITS // self.width, DEEPEST_LOGIC_TABLE)
        for first in range(0, self.depth, words):
            slab = codes[first : first + words]
            bits = np.empty((*slab.shape, self.span.width), np.uint8)
            for place in range(self.span.width):
                bits[..., place] = (slab >> place) & 1
            yield bits.reshape(len(slab), self.width)


def holding(codes: NDArray[Any], span: Span) -> Memory:
    """A read-only memory with one code in each word."""
    return Memory(codes.size, 1, span, lambda: codes.reshape(-1, 1))


def table_memory(gate: Gate, gates: Gates) -> Memory:
    """The entries of a lookup gate that its index can reach."""
    assert gate.table is not None
    return holding(gate.table[: gates[gate.operands[0]].span.high + 1], gate.span)
