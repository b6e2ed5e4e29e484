"""Runs a whole design. Each block of samples goes through every layer while it is in cache."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.design import DesignSpec
from hwneuron.engine.mac import MacRunner
from hwneuron.engine.runner import Runner
from hwneuron.engine.unit import UnitRunner
from hwneuron.fixed.arrays import as_codes, check_rows
from hwneuron.fixed.convert import (
    add_values,
    check_values,
    checked_codes,
    machine_numbers,
    quantize,
    to_float,
)
from hwneuron.fixed.slabs import in_slabs
from hwneuron.kernels.pipeline import PipelineBuilder, kind_of, word_for
from hwneuron.kernels.steps import add_dequantize
from hwneuron.reference.functions import Floats


class LayerCodes(NamedTuple):
    """The codes that enter a layer, that leave its MAC, and that leave its unit."""

    input: NDArray[Any]
    sum: NDArray[Any]
    output: NDArray[Any]


class DesignRunner(Runner):
    """`first_row` is the samples' place in a longer run, which keys stochastic rounding."""

    def __init__(
        self, spec: DesignSpec, *, isa: str | None = None, threads: int | None = None
    ) -> None:
        super().__init__(isa, threads)
        self.spec = spec
        self.macs = [
            MacRunner(layer.mac, seed=derive_seed(spec.seed, number), isa=isa, threads=threads)
            for number, layer in enumerate(spec.layers, 1)
        ]
        self.units = [UnitRunner(layer.unit, isa=isa, threads=threads) for layer in spec.layers]

    def input_codes(self, x: ArrayLike, *, first_row: int = 0) -> NDArray[Any]:
        """What the datapath receives for the network's own inputs."""
        reference = self.spec.reference
        values = reference.standardize(reference.rows(x))
        return quantize(values, self.spec.input, self.spec.seed, first_row * reference.n_in)

    def layer_codes(self, codes: ArrayLike, *, first_row: int = 0) -> list[LayerCodes]:
        """Every layer's codes, for input codes."""
        signals, inputs = [], as_codes(codes, "input code")
        for mac, unit in zip(self.macs, self.units, strict=True):
            sums = mac(inputs, first_row=first_row)
            signals.append(LayerCodes(inputs, sums, unit(sums)))
            inputs = signals[-1].output
        return signals

    def raw(self, codes: ArrayLike, *, first_row: int = 0) -> NDArray[Any]:
        """Output codes for input codes."""
        inputs = as_codes(codes, "input code")
        check_rows(inputs, self.spec.reference.n_in, "the design")
        outputs = self._run_fused(inputs, first_row, values=False)
        if outputs is not None:
            return outputs
        checked_codes(inputs, self.spec.input, "input code")
        return in_slabs(
            lambda slab, row: self.layer_codes(slab, first_row=first_row + row)[-1].output,
            inputs,
            max(self.spec.reference.shape),
        )

    def scores(self, x: ArrayLike) -> Floats:
        """Output values for input values, before any softmax."""
        reference = self.spec.reference
        rows = reference.rows(x)
        if (
            reference.input_offset is None
            and (scores := self._run_fused(rows, 0, values=True)) is not None
        ):
            return scores

        def scores_of(slab: NDArray[Any], first_row: int) -> Floats:
            scores = self._run_fused(reference.standardize(slab), first_row, values=True)
            if scores is not None:
                return scores
            if not np.isfinite(slab.astype(float)).all():
                check_values(rows, self.spec.input)  # to name the place in the whole input
            codes = self.raw(self.input_codes(slab, first_row=first_row), first_row=first_row)
            return to_float(codes, self.spec.output.frac)

        return in_slabs(scores_of, rows, max(reference.shape))

    def _run_fused(
        self, rows: NDArray[Any], first_row: int, *, values: bool
    ) -> NDArray[Any] | None:
        """None if an input is refused, or if some step is too wide for the kernels."""
        key = rows.dtype, values
        pipeline = self._pipelines.get(key)
        if pipeline is None and machine_numbers(rows):
            pipeline = self._pipeline(key, rows.dtype, rows.shape[-1], partial(self._plan, values))
        return pipeline.run(rows, first_row) if pipeline else None

    def _plan(self, values: bool, built: PipelineBuilder) -> tuple[np.dtype[Any], int]:
        spec, plane = self.spec, built.input
        if values:
            plane = add_values(built, plane, spec.input, derive_seed(spec.seed, 0))
        for mac, unit in zip(self.macs, self.units, strict=True):
            if not unit.spec.is_identity:
                plane = unit.add_stages(built, mac.add_stages(built, plane, unit.source_kind))
            elif values and mac is self.macs[-1]:
                plane = mac.add_stages(built, plane, word_for(spec.output.span.bits))
            else:
                plane = mac.add_stages(built, plane, kind_of(unit.spec.output.dtype))
        if values:
            add_dequantize(built, plane, spec.output.frac)
        return np.dtype(np.float64) if values else spec.output.dtype, spec.reference.n_out
