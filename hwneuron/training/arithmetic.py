"""What a learning rule needs of its arithmetic, and that arithmetic in float64.

A rule is a function on `Signal`s. Their `+`, `-`, `*`, `@` and `.T` are exact; every rounding is a
call to the arithmetic, with a role that picks its format and a name under which losses are counted.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats

Signal = Any  # a 2-D float array, or an engine Expression


class Tally(NamedTuple):
    """How many of one cast's values were not zero, rounded to zero, and overflowed."""

    name: str
    role: str
    values: int
    nonzero: int
    vanished: int
    overflows: int


class Arithmetic:
    """Float64, where nothing is rounded. `Datapath` overrides every method."""

    def encode(self, values: NDArray[Any], role: str) -> NDArray[Any]:
        """Data as a compiled rule takes it."""
        return np.asarray(values, np.float64)

    def compile(self, rule: Callable[..., Signal], *roles: str) -> Callable[..., Any]:
        """The rule as a function from encoded arrays to its result's values, if it has one."""
        return rule

    def for_inference(self) -> "Arithmetic":
        """The same arithmetic and variables, with no random rounding and its own tallies."""
        return self

    def tallies(self) -> list[Tally]:
        return []

    def variable(self, values: Floats, name: str) -> Signal:
        """A matrix of weights, which keeps its values from step to step."""
        return np.array(values, np.float64)

    def read(self, variable: Signal) -> Floats:
        return variable.copy()

    def write(self, variable: Signal, values: Floats, name: str) -> None:
        variable[...] = values

    def learn(self, variable: Signal, change: Signal, name: str) -> None:
        """Add a change to a variable."""
        variable += change

    def cast(self, signal: Signal, role: str, name: str) -> Signal:
        return signal

    def column_sums(self, signal: Signal) -> Signal:
        return signal if len(signal) == 1 else np.add.reduce(signal, axis=0, keepdims=True)

    def activate(self, function: Activation, sums: Signal) -> Signal:
        return function(sums)

    def slope(self, function: Activation, sums: Signal) -> Signal:
        return function.derivative(sums)

    def divide(self, top: Signal, bottom: Signal, role: str, name: str) -> Signal:
        """The quotient. Division by zero gives an infinity, or the format's end; 0 / 0 is 0."""
        with np.errstate(divide="ignore"):
            return top / np.where(top == 0, 1, bottom + 0.0)

    def in_float(self, function: Callable[[Floats], Floats], signal: Signal) -> Signal:
        """A step that stays in float64 on either arithmetic. Its results must lie in 0..1."""
        return function(signal)
