"""What `export`, `verify` and `synth` share: their result, and the job that a folder holds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.design import Design
from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, inputs_of
from hwneuron.codegen.folder import read_manifest
from hwneuron.codegen.job import Job, Settings, design_around
from hwneuron.codegen.vectors import check_vector_count, stress_codes
from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.files import StrPath
from hwneuron.hardware.fpga import estimate
from hwneuron.hardware.targets import Target
from hwneuron.report.document import Report


@dataclass(frozen=True, repr=False)
class Outcome(Reportable):
    """Each key of `as_dict()` is also an attribute."""

    _facts: dict[str, Any]
    _report: Report

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._facts:
            raise AttributeError(name)
        return self._facts[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._facts]

    def report(self) -> Report:
        return self._report

    def as_dict(self) -> dict[str, Any]:
        return dict(self._facts)

    def __repr__(self) -> str:
        return f"<{self._report.title}. {self._report.conclusion}>"


def model_path(folder: StrPath) -> str:
    """Where an export keeps its copy of the design."""
    return str(Path(folder, model_file(read_manifest(Path(folder)).settings.name)))


def model_file(name: str) -> str:
    return f"{name}_model.hwn"


def vector_file(name: str) -> str:
    return f"{name}_vectors.npy"


def as_design(model: Any) -> Design:
    if isinstance(model, UnitSpec):
        return Design.of(design_around(model))
    if not isinstance(model, DesignSpec):
        raise HwNeuronError(
            f"this takes a fixed-point design or a unit, not a {type(model).__name__}; make a "
            "design with hn.quantize, or with hwneuron compare MODEL DATA -o design.hwn"
        )
    return model if isinstance(model, Design) else Design.of(model)


def predict_resources(job: Job, part: Target) -> dict[str, Any]:
    assert part.family is not None
    settings = job.settings
    return estimate(
        job.subject, part.family, settings.macs, reloadable=settings.reloadable
    )._asdict()


def make_job(design: Design, settings: Settings, inputs: NDArray[Any]) -> Job:
    if not len(inputs):
        return Job(design, settings, inputs, inputs)
    return Job(design, settings, inputs, design.raw(inputs))


def stimulus(
    design: Design, settings: Settings, x: Samples | None, samples: int | None, seed: int = 0
) -> NDArray[Any]:
    samples = None if samples is None else whole_number("samples", samples, 1)
    if settings.to == "mem":
        return np.empty((0, design.reference.n_in), design.input.dtype)
    if x is None:
        return stress_codes(design, samples, seed, is_unit=settings.is_unit)
    rows = np.atleast_2d(design.reference.rows(inputs_of(x)))[:samples]
    check_vector_count(design, whole_number("the number of samples", len(rows), 1))
    return design.input_codes(rows)
