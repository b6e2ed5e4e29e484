"""Checking an export against its model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.design import Design
from hwneuron.api.exported import (
    Outcome,
    as_design,
    make_job,
    model_path,
    stimulus,
    vector_file,
)
from hwneuron.api.samples import Samples
from hwneuron.codegen.bundles import make_bundle
from hwneuron.codegen.checking import check
from hwneuron.codegen.folder import read_manifest
from hwneuron.codegen.vectors import check_vector_count
from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath, checked_path
from hwneuron.io.design_file import load_design
from hwneuron.report.export import verification_report


class Verification(Outcome):
    def __bool__(self) -> bool:
        return bool(self.passed)


def verify(
    folder: StrPath,
    model: DesignSpec | UnitSpec | None = None,
    *,
    x: Samples | None = None,
    samples: int | None = None,
    simulator: str = "auto",
) -> Verification:
    """Run an export against `model`, or the model saved with it. The result is true if it passed.

    It runs the export's own vectors, or the values `x`, or `samples` new random and extreme codes.
    `mismatches` counts wrong output codes and wrong words among the weights, biases and tables.
    """
    settings = read_manifest(Path(checked_path(folder, "folder"))).settings
    design = as_design(load_design(model_path(folder)) if model is None else model)
    if x is None and samples is None and settings.to != "mem":
        inputs = _saved_codes(Path(folder, vector_file(settings.name)), design)
    else:
        inputs = stimulus(design, settings, x, samples, seed=1)
    job = make_job(design, settings, inputs)
    bundle = make_bundle(job)
    found = check(Path(folder), job, bundle, simulator)
    wrong_outputs, ran = found.figures.get("mismatches", 0), found.figures.get("samples", 0)
    facts = {
        "folder": os.fspath(folder),
        "to": settings.to,
        "passed": not found.problems,
        "samples": ran,
        "mismatches": wrong_outputs + found.wrong_words,
        "outputs": ran * design.reference.n_out,
        "wrong_outputs": wrong_outputs,
        "words": found.words,
        "wrong_words": found.wrong_words,
        "cycles": found.figures.get("cycles"),
        "interval": found.figures.get("interval"),
        "predicted_cycles": bundle.facts.get("cycles"),
        "predicted_interval": bundle.facts.get("interval"),
        "checker": found.checker,
        "problems": found.problems,
    }
    return Verification(facts, verification_report(facts))


def _saved_codes(path: Path, design: Design) -> NDArray[Any]:
    try:
        codes = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        raise HwNeuronError(f"cannot read {path}: {error}; export again") from None
    if codes.ndim != 2 or not len(codes) or codes.shape[1] != design.reference.n_in:
        raise HwNeuronError(
            f"{path} is shaped {list(codes.shape)}, but the model takes "
            f"{design.reference.n_in} inputs; export again"
        )
    check_vector_count(design, len(codes))
    return design.input.codes(np.array(codes), "input code")
