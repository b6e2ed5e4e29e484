"""What running a MAC, a unit and a design have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwneuron.kernels.isa import choose_isa
from hwneuron.kernels.pipeline import Pipeline, PipelineBuilder, TooWide
from hwneuron.kernels.threads import thread_count

# Adds a job's stages, and gives the dtype and the number of columns that they write.
Plan = Callable[[PipelineBuilder], tuple[np.dtype[Any], int]]


class Runner:
    """Plans each pipeline on first use and keeps it. Safe across threads, and to pickle."""

    def __init__(self, isa: str | None, threads: int | None) -> None:
        self._settings = isa, threads
        self.isa, self.threads = choose_isa(isa), thread_count(threads)
        self._pipelines: dict[Any, Pipeline | None] = {}

    def _pipeline(
        self, key: Any, dtype: np.dtype[Any], columns: int, plan: Plan
    ) -> Pipeline | None:
        """The pipeline, or None where only Python's integers are wide enough."""
        if key not in self._pipelines:
            built = PipelineBuilder(self.isa, dtype, columns)
            try:
                self._pipelines[key] = Pipeline(built, *plan(built), self.threads)
            except TooWide:
                self._pipelines[key] = None
        return self._pipelines[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pipelines": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Runner.__init__(self, *self._settings)  # it may have moved to another CPU
