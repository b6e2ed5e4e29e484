"""What synthesis will find that it can leave out."""

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.hardware.fpga_gates import Gates


def all_bits(span: Span) -> int:
    return (1 << span.width) - 1


def within(mask: int, span: Span) -> int:
    """The bits of a vector that are read, when `mask` is read of its extension."""
    reads_sign = span.low < 0 and mask >> span.width != 0
    return mask & all_bits(span) | reads_sign << (span.width - 1)


def up_to_highest(mask: int) -> int:
    """What a sum or a product needs of its operands."""
    return (1 << mask.bit_length()) - 1


def needed_bits(gates: Gates, result: int = -1) -> list[int]:
    """For each gate, a mask of the bits that reach the bits `result` of the last one."""
    masks = [0] * (len(gates) - 1) + [within(result, gates[-1].span)]
    for index in range(len(gates) - 1, 0, -1):
        gate, mask = gates[index], masks[index]
        match gate.op:
            case "slice":
                reads = [mask << gate.amount]
            case "pad":
                reads = [mask >> gate.amount]
            case "below":
                top = gates[gate.operands[0]].span.width
                reads = [-1 << (abs(gate.amount).bit_length() or top) - 1]
            case "select":
                reads = [-1, mask, mask]
            case "add" | "sub" | "mul" | "and":
                reads = [up_to_highest(mask)] * 2
            case _:
                reads = [-1] * len(gate.operands)
        for operand, read in zip(gate.operands, reads, strict=True):
            masks[operand] |= within(read, gates[operand].span) if mask else 0
    return masks


def _filled(bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Up to a power of two words. Those past the end may be anything, so they repeat the last."""
    half = 1 << (len(bits) - 1).bit_length() >> 1
    if len(bits) == 1:
        return bits
    return np.concatenate([bits[:half], np.resize(_filled(bits[half:]), bits[:half].shape)])


def table_logic(bits: NDArray[np.uint8], lut_inputs: int) -> tuple[int, int]:
    """The distinct LUTs, and two-way choices among them, that give a table [words, bits]."""
    columns = _filled(bits).T.copy()
    size = columns.shape[1]
    leaf = min(1 << lut_inputs, size)
    leaves = {part.tobytes() for part in columns.reshape(-1, leaf) if part.min() != part.max()}
    choices = 0
    while (leaf := 2 * leaf) <= size:
        halves = columns.reshape(-1, 2, leaf // 2)
        choices += len({part.tobytes() for part in halves[(halves[:, 0] != halves[:, 1]).any(1)]})
    return len(leaves), choices
