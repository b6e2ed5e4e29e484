"""Synthesising exported Verilog."""

from __future__ import annotations

import os
from pathlib import Path

from hwneuron.api.exported import (
    Outcome,
    as_design,
    make_job,
    model_path,
    predict_resources,
)
from hwneuron.codegen.bundles import make_bundle
from hwneuron.codegen.folder import read_manifest
from hwneuron.codegen.synthesis import synthesise
from hwneuron.codegen.vectors import stress_codes
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath, checked_path
from hwneuron.hardware.cost import RESOURCES
from hwneuron.hardware.targets import Target, load_target, own_target, target_names
from hwneuron.io.design_file import load_design
from hwneuron.report.export import synthesis_report

_USUAL_PART = "ice40-up5k"


def synth(
    folder: StrPath, target: StrPath | Target | None = None, *, route: bool = True
) -> Outcome:
    """Synthesise exported Verilog for an FPGA, and with `route` find its Fmax.

    The target is by default the export's own if that is an FPGA, or else ice40-up5k.
    """
    settings = read_manifest(Path(checked_path(folder, "folder"))).settings
    if settings.to != "verilog":
        raise HwNeuronError(f"{os.fspath(folder)} is a {settings.to} export; synth needs Verilog")
    own = own_target(settings.target)
    part = load_target(target or (own if own and own.family else _USUAL_PART))
    if part.family is None:
        parts = ", ".join(name for name in target_names() if load_target(name).family)
        raise HwNeuronError(f"there is no synthesis flow for {part.name}; choose from {parts}")
    design = as_design(load_design(model_path(folder)))
    job = make_job(design, settings, stress_codes(design, 1))
    built = synthesise(Path(folder), make_bundle(job), settings.name, part.part, route=route)
    facts = {
        "folder": os.fspath(folder),
        "target": part.name,
        **built.resources._asdict(),
        **{key: value for key, value in vars(built).items() if key != "resources"},
        "predicted": predict_resources(job, part),
    }
    capacities = {kind: getattr(part.part, kind) for kind in RESOURCES}
    return Outcome(facts, synthesis_report(facts, capacities, part.family))
