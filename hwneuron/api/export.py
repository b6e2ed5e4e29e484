"""Writing a design or a unit as Verilog, C or memory files."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from hwneuron.api.exported import (
    Outcome,
    as_design,
    make_job,
    model_file,
    predict_resources,
    stimulus,
    vector_file,
)
from hwneuron.api.samples import Samples
from hwneuron.codegen.bundles import make_bundle
from hwneuron.codegen.folder import MANIFEST, write_texts, writing
from hwneuron.codegen.job import KINDS, Settings
from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.files import StrPath, checked_path
from hwneuron.hardware.cost import RESOURCES
from hwneuron.hardware.mismatch import mismatches
from hwneuron.hardware.targets import Target, load_target, own_target
from hwneuron.io.design_file import save_design
from hwneuron.report.export import export_report


class Export(Outcome):
    """It stands for its folder wherever a path is taken."""

    def __fspath__(self) -> str:
        return str(self.folder)


def export(
    model: DesignSpec | UnitSpec,
    folder: StrPath,
    to: str = "verilog",
    *,
    macs: int = 1,
    name: str | None = None,
    target: StrPath | Target | None = None,
    reloadable: bool = False,
    x: Samples | None = None,
    samples: int | None = None,
    layer: int | None = None,
    force: bool = False,
) -> Export:
    """Write a design, or one activation unit, as "verilog", "c" or "mem" files.

    `macs` are shared by the layers. `reloadable` adds write ports for weights and biases.
    `layer` exports only that layer's unit, counting from 1. The self-test runs the values `x`,
    or else `samples` random and extreme codes. A design that `target`'s arithmetic cannot run is
    refused. Files in `folder` that no export wrote, or that were edited, are kept unless `force`.
    """
    if layer is not None and isinstance(model, DesignSpec):
        model = model.layers[whole_number("layer", layer, 1, len(model.layers)) - 1].unit
    design, is_unit = as_design(model), isinstance(model, UnitSpec)
    one_of("kind of export", to, KINDS)
    if not checked_path(folder, "folder"):
        raise HwNeuronError("the folder's name is empty; give one, or . for the current folder")
    if reloadable and (to != "verilog" or is_unit):
        raise HwNeuronError("only the Verilog of a whole design can be reloadable")
    part = own_target(design.target) if target is None else load_target(target)
    if target is not None and part and not is_unit and (reasons := mismatches(design, part)):
        remedy = f"Make the design for it, with --target {part.name} or target={part.name!r}."
        raise HwNeuronError(" ".join([f"{part.name} cannot run this design.", *reasons, remedy]))

    name = ("activation" if is_unit else "network") if name is None else name
    macs = whole_number("macs", macs, 1)
    widest = max(design.reference.shape[1:])
    settings = Settings(to, name, min(macs, widest), bool(reloadable), part and part.name, is_unit)  # type: ignore[arg-type]
    job = make_job(design, settings, stimulus(design, settings, x, samples))
    bundle = make_bundle(job)

    predicted, notes = None, []
    if macs > widest and not is_unit:
        notes.append(f"The widest layer has {widest:,} neurons, so {macs:,} MACs became as many.")
    if to == "verilog" and part and part.family:
        predicted = predict_resources(job, part)
        notes += [
            f"It is predicted to need {used:,} {RESOURCES[kind]}, but {part.name} has {room:,}."
            for kind, used in predicted.items()
            if used > (room := getattr(part.part, kind) or used)
        ]

    records = [model_file(name), *[vector_file(name)] * (to != "mem"), MANIFEST]
    with writing(Path(folder), settings, force=force) as draft:
        write_texts(draft, bundle.files)
        save_design(design, draft / model_file(name))
        if to != "mem":
            np.save(draft / vector_file(name), job.inputs)
    facts = {
        "folder": os.fspath(folder),
        "to": to,
        "name": name,
        "target": settings.target,
        "samples": len(job.inputs),
        **bundle.facts,
        "predicted": predicted,
        "notes": notes,
        "files": [*bundle.files, *records],
    }
    roles = {
        "source": [*bundle.sources],
        "constants": [*bundle.data],
        "self-test": [*bundle.bench, *bundle.vectors],
        "description": [*bundle.pages],
        "for verify": records,
    }
    return Export(facts, export_report(facts, roles))
