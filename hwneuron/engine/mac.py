"""Runs one MAC on the fastest path that its formats allow. Every path gives the same bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.cast import Cast
from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.accumulation import OUTPUT_STREAM, Accumulation
from hwneuron.design.mac import MacSpec
from hwneuron.engine.exact import add_exact_sums
from hwneuron.engine.general import general_sums
from hwneuron.engine.runner import Runner
from hwneuron.engine.stepwise import add_stepwise_sums
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.arrays import as_codes, check_rows
from hwneuron.fixed.convert import cast_unbounded, checked_codes, checked_seed, machine_numbers
from hwneuron.fixed.slabs import in_slabs
from hwneuron.kernels.emitter import type_bytes
from hwneuron.kernels.pipeline import Pipeline, PipelineBuilder, Plane, TooWide, kind_of
from hwneuron.kernels.steps import add_cast
from hwneuron.kernels.stepwise import WATCHED_PLANES

PATHS = ("exact", "stepwise", "general")


class Watch(NamedTuple):
    """Codes [samples, neurons]: the final sums, and the extremes on the way, before any overflow.

    Products are at the product format's binary point, and sums at `Accumulation.frac`.
    """

    sums: NDArray[Any]
    least_product: NDArray[Any]
    greatest_product: NDArray[Any]
    least_sum: NDArray[Any]
    greatest_sum: NDArray[Any]


class MacRunner(Runner):
    def __init__(
        self,
        spec: MacSpec,
        *,
        seed: int = 0,
        path: str | None = None,
        isa: str | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(isa, threads)
        self.spec, self.seed = spec, checked_seed(seed)
        self.accumulation = Accumulation(spec, self.seed)
        self._row_shape = (spec.n_in,)
        self._path = "exact" if self.accumulation.is_one_sum else "stepwise"
        if path is not None:
            if one_of("path", path, PATHS) == "exact" != self._path:
                raise HwNeuronError(
                    "the exact path cannot run a MAC that rounds or saturates at each step"
                )
            self._path = path
            if self.path != path:
                raise HwNeuronError(
                    f"the {path} path has 128-bit words at most; these formats need more"
                )

    @property
    def path(self) -> str:
        """The path in use: "exact", "stepwise" or "general"."""
        return self._path if self._output_pipeline(self.spec.input.dtype) else "general"

    @property
    def kernel(self) -> str:
        """The instructions in use, in a few words."""
        pipeline = self._output_pipeline(self.spec.input.dtype)
        return f"{pipeline.notes[0]} on {self.isa.name}" if pipeline else "Python integers"

    def __call__(
        self, x: ArrayLike, *, seed: int | None = None, first_row: int = 0
    ) -> NDArray[Any]:
        """Output codes for input codes, [samples, n_in] or [n_in].

        Stochastic rounding is keyed by `seed`, if not the MAC's own, and by `first_row`, the
        samples' place in a longer run.
        """
        if seed is not None and seed != self.seed:
            isa, threads = self._settings
            other = MacRunner(self.spec, seed=seed, isa=isa, threads=threads)
            return other(x, first_row=first_row)
        # One small sample takes about a microsecond, so the usual case is tested first and once.
        if type(x) is np.ndarray and x.shape[-1:] == self._row_shape and x.ndim < 3:
            pipeline = self._pipelines.get(x.dtype)
            if pipeline and (outputs := pipeline.run(x, first_row)) is not None:
                return outputs
        codes = self._codes(x)
        if pipeline := self._output_pipeline(codes.dtype):
            return self._run(pipeline, codes, first_row)
        checked_codes(codes, self.spec.input, "input code")
        key, output = derive_seed(self.seed, OUTPUT_STREAM), self.spec.output

        def outputs_of(slab: NDArray[Any], start: int) -> NDArray[Any]:
            sums = self._planes(slab, first_row + start, watch=False)[0]
            position = (first_row + start) * self.spec.n_out
            return cast_unbounded(sums, self.accumulation.output_cast, key, position).astype(
                output.dtype
            )

        return in_slabs(outputs_of, codes, 16 * max(self.spec.weights.shape))

    def sums(self, x: ArrayLike, *, first_row: int = 0) -> NDArray[Any]:
        """The final accumulators, at `accumulation.frac`: int64, or Python ints if wider."""
        return self._planes(self._codes(x), first_row, watch=False)[0]

    def watch(self, x: ArrayLike, *, first_row: int = 0) -> Watch:
        """Run step by step, keeping the extremes. It is many times slower than a plain call."""
        return Watch(*self._planes(self._codes(x), first_row, watch=True))

    def add_stages(self, built: PipelineBuilder, source: Plane, kind: str) -> Plane:
        """Add the stages from input codes to output codes, stored as `kind`."""
        plan, sums = self.accumulation, self._add_sums(built, source, watch=False)
        unpadded = sums.stride == sums.columns * type_bytes(kind)
        if plan.output_cast == Cast() and sums.kind == kind and unpadded:
            return sums
        key = derive_seed(self.seed, OUTPUT_STREAM)
        return add_cast(built, sums, plan.span, plan.output_cast, kind, key)

    def _add_sums(self, built: PipelineBuilder, source: Plane, *, watch: bool) -> Plane:
        if self._path == "general":
            raise TooWide
        if self._path == "exact" and not watch:
            return add_exact_sums(built, source, self.spec, self.accumulation)
        return add_stepwise_sums(
            built, source, self.spec, self.accumulation, self.seed, watch=watch
        )

    def _codes(self, x: ArrayLike) -> NDArray[Any]:
        codes = as_codes(x, "input code")
        check_rows(codes, self.spec.n_in, "the MAC")
        return codes if machine_numbers(codes) else self.spec.input.codes(codes, "input code")

    def _run(self, pipeline: Pipeline, codes: NDArray[Any], first_row: int) -> NDArray[Any]:
        outputs = pipeline.run(codes, first_row)
        if outputs is None:
            checked_codes(codes, self.spec.input, "input code")
        assert outputs is not None
        return outputs

    def _output_pipeline(self, dtype: np.dtype[Any]) -> Pipeline | None:
        def plan(built: PipelineBuilder) -> tuple[np.dtype[Any], int]:
            self.add_stages(built, built.input, kind_of(self.spec.output.dtype))
            return self.spec.output.dtype, self.spec.n_out

        return self._pipeline(dtype, dtype, self.spec.n_in, plan)

    def _planes(self, codes: NDArray[Any], first_row: int, *, watch: bool) -> list[NDArray[Any]]:
        def plan(built: PipelineBuilder) -> tuple[np.dtype[Any], int]:
            sums = self._add_sums(built, built.input, watch=watch)
            size = type_bytes(sums.kind)
            return np.dtype("u8,i8" if size == 16 else f"i{size}"), sums.stride // size

        rows = np.atleast_2d(codes)
        if pipeline := self._pipeline((codes.dtype, watch), codes.dtype, self.spec.n_in, plan):
            words = self._run(pipeline, codes, first_row)
            count = WATCHED_PLANES if watch else 1
            planes = words.reshape(len(rows), count, words.shape[-1] // count)[
                ..., : self.spec.n_out
            ]
            if planes.dtype.names:
                planes = planes["f0"].astype(object) + (planes["f1"].astype(object) << 64)
            else:
                planes = planes.astype(np.int64, copy=False)
        else:
            checked_codes(codes, self.spec.input, "input code")
            planes = general_sums(
                rows, self.spec, self.accumulation, self.seed, first_row, watch=watch
            )
        return list(planes.swapaxes(0, 1) if codes.ndim == 2 else planes[0])
