"""Chains stages into a program, and runs it over an array's rows on several threads."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.kernels.driver import CALLERS_ARRAY, UNFINISHED
from hwneuron.kernels.emitter import type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.library import load_library
from hwneuron.kernels.stage import PARAMETER_BYTES, Status
from hwneuron.kernels.threads import start_helpers
from hwneuron.kernels.tile import type_span

# Work is counted in 8-bit multiply-adds, of which a core does a few hundred in a nanosecond.
ELEMENT_WORK = 40
_THREADED_WORK = 25_000_000  # below this, waking a helper costs more than it saves
_BLOCK_WORK = 2_000_000
_SLAB_WORK = 50_000_000_000  # Ctrl-C is noticed between slabs
_SLAB_BYTES = 1 << 23  # of input that must be copied to be read
_SCRATCH_BYTES = 1 << 24
_BLOCK_ROWS = 24  # a whole number of every kernel's tiles


class TooWide(Exception):
    """The work needs wider words than any kernel has."""


class Plane(NamedTuple):
    """Rows of elements, in scratch memory or in the caller's input."""

    kind: str
    columns: int
    span: Span | None  # what the elements are known to lie in; None for floats
    offset: int = CALLERS_ARRAY
    stride: int = 0


def kind_of(dtype: np.dtype[Any]) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}"


def word_for(bits: int) -> str:
    """The narrowest type of at least `bits` bits that kernels compute in."""
    if bits > 128:
        raise TooWide
    return "i32" if bits <= 32 else "i64" if bits <= 64 else "i128"


class PipelineBuilder:
    def __init__(self, isa: Isa, dtype: np.dtype[Any], columns: int) -> None:
        """Start from an input of `dtype`, in any byte order. Half floats are read as singles."""
        self.isa = isa
        self.library = load_library(isa)
        kind = {"b8": "u8", "f16": "f32"}.get(kind_of(dtype), kind_of(dtype))
        self.dtype = np.dtype(f"{kind[0]}{type_bytes(kind)}")
        self.input = Plane(kind, columns, None if kind[0] == "f" else type_span(kind))
        self.records: list[list[int]] = []
        self.arrays: list[NDArray[Any]] = []
        self.notes: list[str] = []  # the MAC kernels in use, for reports
        self.row_bytes = 0
        self.work = 0

    def plane(self, kind: str, columns: int, span: Span | None, room: int = 0) -> Plane:
        """A new scratch plane, with `room` elements in a row if that is more than `columns`."""
        stride = max(columns, room) * type_bytes(kind)
        self.row_bytes += stride
        return Plane(kind, columns, span, self.row_bytes - stride, stride)

    def address(self, array: NDArray[Any]) -> int:
        """The address of an array, which the pipeline then keeps alive."""
        self.arrays.append(array)
        return array.ctypes.data

    def add(
        self,
        name: str,
        source: Plane,
        target: Plane,
        parameters: Iterable[int],
        work: float = ELEMENT_WORK,
    ) -> Plane:
        """Append a stage that does `work` for each element of its target, and return the target."""
        record = [self.library.address(name), 0, *source[3:], *target[3:], *map(int, parameters)]
        assert record[0], f"no kernel is named {name}"
        record[1] = len(record)
        self.records.append(record)
        self.work += int(work * target.columns)
        return target


class Pipeline:
    """A finished program. Its last stage writes rows of `columns` elements of `dtype`."""

    def __init__(
        self, built: PipelineBuilder, dtype: np.dtype[Any], columns: int, threads: int
    ) -> None:
        result = built.records[-1][4]
        for record in built.records:
            if record[4] == result:  # several passes may add into the last plane
                record[4] = CALLERS_ARRAY
        self._built, self._run_alone = built, built.library.run_alone
        self._input_dtype, self._dtype, self._columns = built.dtype, dtype, columns
        self._threads, self.notes = threads, built.notes
        rows = max(_BLOCK_WORK // built.work // _BLOCK_ROWS, 2) * _BLOCK_ROWS
        self._block_rows = min(
            rows, max(_SCRATCH_BYTES // built.row_bytes // _BLOCK_ROWS, 1) * _BLOCK_ROWS
        )
        self._few_rows = max(_THREADED_WORK // built.work, 1)
        words = [len(built.records), built.row_bytes, self._block_rows]
        for record in built.records:
            words += record
        self._program = b"".join(
            [word.to_bytes(PARAMETER_BYTES, "little", signed=True) for word in words]
        )

    def run(self, inputs: NDArray[Any], first_row: int = 0) -> NDArray[Any] | None:
        """Run one row or a 2-D array of rows. Returns None if a stage refused an element."""
        single = inputs.ndim == 1
        outputs = np.empty(self._columns if single else (len(inputs), self._columns), self._dtype)
        readable = inputs.dtype == self._input_dtype and (
            inputs.strides[-1] == inputs.itemsize or inputs.shape[-1] == 1
        )
        if readable and not first_row and (single or len(inputs) <= self._few_rows):
            status = self._run_alone(self._program, inputs, outputs, None)
        else:
            status = self._run_slabs(
                np.atleast_2d(inputs), np.atleast_2d(outputs), first_row, readable
            )
        if not status:
            return outputs
        if status & Status.NO_MEMORY:
            raise MemoryError("no memory for a kernel's scratch space")
        return None

    def _run_slabs(
        self, inputs: NDArray[Any], outputs: NDArray[Any], first_row: int, readable: bool
    ) -> int:
        slab = _SLAB_WORK // self._built.work
        if not readable:
            slab = min(slab, _SLAB_BYTES // (inputs.shape[1] * self._input_dtype.itemsize))
        slab = max(slab, _BLOCK_ROWS * self._threads)
        for start in range(0, len(inputs), slab):
            rows = inputs[start : start + slab]
            if not readable:
                rows = np.ascontiguousarray(rows, self._input_dtype)
            if status := self._run_job(rows, outputs[start : start + slab], first_row + start):
                return status
        return 0

    def _run_job(self, inputs: NDArray[Any], outputs: NDArray[Any], first_row: int) -> int:
        rows = len(inputs)
        threads = min(self._threads, -(-rows // self._few_rows))
        block = min(self._block_rows, -(-rows // threads))
        job = np.array([0, 0, 0, block, first_row], np.int64)
        helpers = start_helpers(threads - 1, partial(self._take_blocks, inputs, outputs, job))
        status = self._take_blocks(inputs, outputs, job)
        if status != UNFINISHED:
            return status
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return int(job[2])

    def _take_blocks(self, inputs: NDArray[Any], outputs: NDArray[Any], job: NDArray[Any]) -> int:
        return int(self._built.library.run_shared(self._program, inputs, outputs, job))
