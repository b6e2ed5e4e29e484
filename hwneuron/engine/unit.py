"""Runs an activation unit: gate by gate if it is small or its input wide, else as one table."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.gates import OPS
from hwneuron.design.circuit import Circuit
from hwneuron.design.unit import UnitSpec
from hwneuron.engine.runner import Runner
from hwneuron.fixed.arrays import as_codes
from hwneuron.fixed.convert import checked_codes, machine_numbers, run_elementwise
from hwneuron.kernels.driver import CALLERS_ARRAY
from hwneuron.kernels.pipeline import (
    ELEMENT_WORK,
    Pipeline,
    PipelineBuilder,
    Plane,
    TooWide,
    kind_of,
    word_for,
)
from hwneuron.kernels.steps import add_load, stored_as

_TABULATED_WIDTH = 18
_FEW_GATES = 12


class UnitRunner(Runner):
    def __init__(
        self, spec: UnitSpec, *, isa: str | None = None, threads: int | None = None
    ) -> None:
        super().__init__(isa, threads)
        self.spec = spec
        self._table: NDArray[Any] | None = None

    def __call__(self, raw: ArrayLike) -> NDArray[Any]:
        """Output codes for input codes of any shape."""
        spec, codes = self.spec, as_codes(raw, "input code")
        if not machine_numbers(codes):
            codes = spec.input.codes(codes, "input code")

        def plan(built: PipelineBuilder) -> tuple[np.dtype[Any], int]:
            self.add_stages(built, built.input)
            return spec.output.dtype, 1

        if pipeline := self._pipeline(codes.dtype, codes.dtype, 1, plan):
            return run_elementwise(
                pipeline, codes, lambda: checked_codes(codes, spec.input, "input code")
            )
        results = spec.circuit.outputs(checked_codes(codes, spec.input, "input code").ravel())
        return results.astype(spec.output.dtype).reshape(codes.shape)[()]

    @property
    def source_kind(self) -> str:
        """The type in which the unit's stages best take their input."""
        return (
            kind_of(self.spec.input.dtype)
            if self._is_tabulated
            else word_for(self.spec.circuit.bits)
        )

    @property
    def _is_tabulated(self) -> bool:
        gates, width = self.spec.circuit.gate_count, self.spec.input.width
        return width <= 8 or (gates > _FEW_GATES and width <= _TABULATED_WIDTH)

    def add_stages(self, built: PipelineBuilder, source: Plane) -> Plane:
        """Add the stages from input codes to output codes in their own dtype."""
        spec = self.spec
        if not self._is_tabulated:
            return _add_gates(built, source, spec.circuit, kind_of(spec.output.dtype))
        if self._table is None:
            self._table = self._tabulate()
        codes = add_load(built, source, self.source_kind, spec.input.span)
        result = built.plane(kind_of(spec.output.dtype), source.columns, spec.circuit.spans[-1])
        entry_for_zero = built.address(self._table) - spec.input.min_code * self._table.itemsize
        return built.add(
            f"lookup_{codes.kind}_{stored_as(result.kind)}",
            codes,
            result,
            (source.columns, entry_for_zero),
            work=100,
        )

    def _tabulate(self) -> NDArray[Any]:
        spec = self.spec
        codes = np.arange(spec.input.min_code, spec.input.max_code + 1, dtype=np.int32)
        built = PipelineBuilder(self.isa, codes.dtype, 1)
        try:
            _add_gates(built, built.input, spec.circuit, kind_of(spec.output.dtype))
        except TooWide:
            return spec.circuit.outputs(codes).astype(spec.output.dtype)
        return run_elementwise(Pipeline(built, spec.output.dtype, 1, self.threads), codes, list)


def _add_gates(built: PipelineBuilder, source: Plane, circuit: Circuit, kind: str) -> Plane:
    word = word_for(circuit.bits)
    if word == "i128":
        raise TooWide
    numbered = sorted(enumerate(circuit.nodes), key=lambda pair: pair[1].op != "const")
    program = [
        [
            OPS.index(node.op),
            index,
            *(*node.operands, 0, 0, 0)[:3],
            node.value if node.table is None else built.address(np.ascontiguousarray(node.table)),
        ]
        for index, node in numbered
        if index
    ]
    constants = sum(node.op == "const" for node in circuit.nodes)
    codes = add_load(built, source, word, circuit.input_span, copy=source.offset == CALLERS_ARRAY)
    result = built.plane(word, source.columns, circuit.spans[-1])
    parameters = (
        source.columns,
        built.address(np.array(program, np.int64)),
        constants,
        len(program),
        len(program),
    )
    built.add(
        f"gates_{word}", codes, result, parameters, work=ELEMENT_WORK * (1 + len(program) // 4)
    )
    # Never the last stage: it writes whole batches, which the caller's array has no room for.
    return add_load(built, result, kind, circuit.spans[-1], copy=True)
