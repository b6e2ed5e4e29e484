"""Records work on matrices that stay in place, so that a whole learning step is one native call."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.engine.unit import UnitRunner
from hwneuron.kernels.emitter import type_bytes
from hwneuron.kernels.interpreter import BATCH
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.matrices import PADDING
from hwneuron.kernels.pipeline import PipelineBuilder, Plane, TooWide, word_for
from hwneuron.kernels.stage import PARAMETER_BYTES
from hwneuron.kernels.steps import add_load

Action = Callable[[int], Any]  # takes the step's number, which keys stochastic rounding


def _padded(size: int) -> int:
    return -(-size // PADDING) * PADDING


def _aligned_zeros(size: int) -> NDArray[np.uint8]:
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


class Matrix(NamedTuple):
    """Integers within `span`. `memory` holds them with their padding, a row of bytes to a row."""

    memory: NDArray[np.uint8]
    shape: tuple[int, int]
    kind: str
    span: Span

    @staticmethod
    def zeros(shape: tuple[int, int], span: Span, kind: str = "i32") -> "Matrix":
        rows, stride = _padded(shape[0]), _padded(shape[1]) * type_bytes(kind)
        return Matrix(_aligned_zeros(rows * stride).reshape(rows, stride), shape, kind, span)

    @property
    def codes(self) -> NDArray[Any]:
        """A view that can be written to."""
        return self.memory.view(f"i{type_bytes(self.kind)}")[: self.shape[0], : self.shape[1]]


class _PlacedStages(PipelineBuilder):
    """A builder whose planes are `rows` rows at fixed addresses."""

    rows = 0

    def plane(self, kind: str, columns: int, span: Span | None, room: int = 0) -> Plane:
        stride = max(columns, room) * type_bytes(kind)
        memory = _aligned_zeros(self.rows * stride + BATCH * type_bytes(kind))
        return Plane(kind, columns, span, self.address(memory), stride)

    def add(self, *arguments: Any, **options: Any) -> Plane:
        target = super().add(*arguments, **options)
        self.records[-1].insert(0, self.rows)
        return target


class Recorder:
    """Each method adds work, and returns the matrix that the work will fill."""

    def __init__(self, isa: Isa) -> None:
        self._isa = isa
        self._built = self._builder()
        self._actions: list[Action] = []
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.c_int64)
        self._run = signature(self._built.library.address("run_sequence"))

    def _builder(self) -> _PlacedStages:
        return _PlacedStages(self._isa, np.dtype(np.int32), 0)

    def take(self) -> list[Action]:
        """All that was recorded since the last call, to be run in order at each step."""
        self._close_sequence()
        actions, self._actions = self._actions, []
        return actions

    def call(self, action: Action) -> None:
        """Leave the kernels for a step in Python."""
        self._close_sequence()
        self._actions.append(action)

    def _close_sequence(self) -> None:
        built, run = self._built, self._run
        if not built.records:
            return
        words = [*(word for record in built.records for word in record), 0]
        program = b"".join(word.to_bytes(PARAMETER_BYTES, "little", signed=True) for word in words)

        def action(step: int, _kept_alive: object = built) -> None:
            status = run(program, step)
            assert not status, "a code left its proved range"

        self._actions.append(action)
        self._built = self._builder()

    def address(self, array: NDArray[Any]) -> int:
        return self._built.address(array)

    def plane(self, matrix: Matrix) -> Plane:
        stride = matrix.memory.strides[0]
        return Plane(matrix.kind, matrix.shape[1], matrix.span, self.address(matrix.memory), stride)

    def add(self, name: str, rows: int, source: Plane, target: Matrix, *parameters: int) -> Matrix:
        self._built.rows = rows
        self._built.add(name, source, self.plane(target), parameters)
        return target

    def transpose(self, source: Matrix) -> Matrix:
        rows, columns = source.shape
        target = Matrix.zeros((columns, rows), source.span)
        return self.add("transpose_i32", rows, self.plane(source), target, columns)

    def product(self, left: Matrix, right: Matrix) -> Matrix:
        (rows, terms), columns = left.shape, right.shape[1]
        assert terms == right.shape[0] and left.kind == right.kind == "i32"
        span = left.span.times(right.span).times(Span(0, terms))
        word = word_for(max(span.bits, 64))
        rooms = left.memory.size, right.memory.size, _padded(columns) * type_bytes(word)
        return self.add(
            f"product_{word}",
            rows,
            self.plane(left),
            Matrix.zeros((rows, columns), span, word),
            *self.plane(right)[3:],
            terms,
            columns,
            *(self.address(_aligned_zeros(size)) for size in rooms),
        )

    def unit(self, runner: UnitRunner, source: Matrix) -> Matrix:
        """The unit's output for each code. Units read and write dense planes, with no padding."""
        built, spec = self._built, runner.spec
        target = Matrix.zeros(source.shape, spec.output.span)
        built.rows, before = source.shape[0], len(built.records)
        try:
            dense = add_load(built, self.plane(source), "i32", spec.input.span, copy=True)
            add_load(built, runner.add_stages(built, dense), "i32", spec.output.span, copy=True)
            built.records[-1][5:7] = self.plane(target)[3:]
        except TooWide:
            del built.records[before:]
            inputs, outputs = source.codes, target.codes
            self.call(lambda _: np.copyto(outputs, runner(inputs), "unsafe"))
        return target
