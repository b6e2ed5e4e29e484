"""The operations that an activation unit is built from."""

import operator
from collections.abc import Callable
from functools import singledispatch

import numpy as np

from hwneuron.arithmetic.integers import Integer


@singledispatch
def select(condition: Integer, if_true: Integer, if_false: Integer) -> Integer:
    """`if_true` where `condition` is not zero, else `if_false`."""
    return np.where(condition, if_true, if_false)


def _less(left: Integer, right: Integer) -> Integer:
    zero = left & 0
    return select(left < right, zero + 1, zero)


# Gates of two or three operands, on unbounded integers. `shr` rounds toward minus infinity.
GATES: dict[str, Callable[..., Integer]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "min": lambda left, right: select(left < right, left, right),
    "max": lambda left, right: select(left > right, left, right),
    "less": _less,
    "select": select,
}
# "input" and "const" have no operands; "lookup" has one, an index into its table.
OPS = ("input", "const", "lookup", *GATES)


def operand_count(op: str) -> int:
    return {"input": 0, "const": 0, "lookup": 1, "select": 3}.get(op, 2)
