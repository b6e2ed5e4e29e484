"""What every stage of a pipeline shares: its signature, its parameters and how it casts.

A stage maps a block of rows from one plane of memory to another, and returns a `Status`. Widths,
shifts and limits reach it as parameters, so one compiled stage serves every format.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import IntFlag
from typing import Any

from hwneuron.arithmetic.cast import Cast, Limit, round_off, saturate, wrap
from hwneuron.arithmetic.noise import noise_at
from hwneuron.kernels.emitter import Emitter, Variable, type_bytes
from hwneuron.kernels.vector import Vec

PARAMETER_BYTES = 16


class Status(IntFlag):
    BAD_INPUT = 1
    NO_MEMORY = 2


class StageEmitter(Emitter):
    def __init__(self, module: Any, name: str) -> None:
        super().__init__(module, name, 7)
        self.cursor, self.source, self.source_stride = self.arguments[:3]
        self.target, self.target_stride, self.rows, self.first_row = self.arguments[3:]

    def parameter(self, kind: str = "i64") -> Vec:
        """Read the next parameter."""
        value = self.load(self.cursor, kind)
        self.cursor = self.cursor + PARAMETER_BYTES
        return value

    def cast_parameter(self, kind: str) -> Cast:
        return Cast(*(self.parameter(kind) for _ in Cast._fields))

    def runs(self, columns: Vec, source: str, target: str) -> Iterator[tuple[Vec, Vec]]:
        """Loop over each row and its length. Rows with no gaps between them are one long row."""
        dense = self.source_stride.equals(columns * type_bytes(source))
        dense &= self.target_stride.equals(columns * type_bytes(target))
        length = (columns * self.rows).where(dense, columns)
        for row in self.range(0, self.constant(1).where(dense, self.rows)):
            yield row, length

    def sweep(
        self, columns: Vec, source: str, target: str, lanes: int, body: Callable[[Vec, Vec], Vec]
    ) -> None:
        """Store `body(elements, position of the first)` for every element of the block."""

        def emit(row: Vec, column: Vec, mask: Vec | None) -> None:
            address = self.source + row * self.source_stride + column * type_bytes(source)
            position = (self.first_row + row) * columns + column
            result = body(self.load(address, source, lanes, mask), position).to(target)
            address = self.target + row * self.target_stride + column * type_bytes(target)
            self.store(address, result, mask)

        for row, length in self.runs(columns, source, target):
            whole = length & -lanes
            for column in self.range(0, whole, lanes):
                emit(row, column, None)
            if lanes > 1:
                with self.when(whole < length):
                    emit(row, whole, self.ramp("i8", lanes) < length - whole)

    def noise(self, key: Vec, first: Vec, lanes: int, spacing: Any = 1) -> Vec:
        positions = self.ramp("u64", lanes) * spacing + first
        return noise_at(key, positions)

    def round_all(
        self,
        values: Sequence[Variable],
        cast: Cast,
        wholes: Sequence[Any],
        noise: Callable[[int], Vec] | None,
    ) -> None:
        """Rescale each value and add its whole, skipping whatever work the mode does not need.

        The branches go the same way for a whole run, so they cost next to nothing.
        """
        plain = cast._replace(negative_nudge=0, odd_nudge=0)
        forms: list[Callable[[Vec, int], Vec]] = [
            lambda raw, i: wholes[i] + raw,
            lambda raw, i: wholes[i] + (raw << cast.left),
            lambda raw, i: round_off(raw, plain._replace(nudge=0), wholes[i]),
            lambda raw, i: round_off(raw, plain, wholes[i]),
            lambda raw, i: round_off(raw, cast._replace(negative_nudge=0, odd_nudge=1), wholes[i]),
            lambda raw, i: round_off(raw, cast._replace(odd_nudge=0), wholes[i]),
        ]
        if noise:
            forms.append(lambda raw, i: round_off(raw, plain, wholes[i], raw.like(noise(i))))
        tests = cast.left, cast.right, cast.nudge, cast.odd_nudge, cast.negative_nudge
        form = self.constant(0)
        for index, test in enumerate((*tests, cast.stochastic), 1):
            form = self.constant(index).where(test.differs(0), form)
        for index in self.cases(form, range(len(forms))):
            for i, value in enumerate(values):
                value.set(forms[index](value.get(), i))

    def confine_all(self, values: Sequence[Variable], cast: Cast) -> None:
        for limit in self.cases(cast.limit, (Limit.SATURATE, Limit.WRAP)):
            for value in values:
                value.set((saturate if limit == Limit.SATURATE else wrap)(value.get(), cast))
