"""Exporting a design or a unit, and checking and synthesising the export."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.api.design import Design
from hwneuron.api.result import Reportable
from hwneuron.codegen.bundles import make_bundle
from hwneuron.codegen.checking import check
from hwneuron.codegen.folder import MANIFEST, read_manifest, write_texts, writing
from hwneuron.codegen.job import KINDS, Job, Settings, design_around
from hwneuron.codegen.synthesis import synthesise
from hwneuron.codegen.vectors import check_vector_count, stress_codes
from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.files import StrPath
from hwneuron.hardware.cost import RESOURCES
from hwneuron.hardware.fpga import estimate
from hwneuron.hardware.mismatch import mismatches
from hwneuron.hardware.targets import Target, load_target, target_names
from hwneuron.io.design_file import load_design, save_design
from hwneuron.report.document import Report
from hwneuron.report.export import export_report, synthesis_report, verification_report

_USUAL_PART = "ice40-up5k"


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


class Export(Outcome):
    """It stands for its folder wherever a path is taken."""

    def __fspath__(self) -> str:
        return str(self.folder)


class Verification(Outcome):
    def __bool__(self) -> bool:
        return bool(self.passed)


def export(
    model: DesignSpec | UnitSpec,
    folder: StrPath,
    to: str = "verilog",
    *,
    macs: int = 1,
    name: str | None = None,
    target: StrPath | Target | None = None,
    reloadable: bool = False,
    x: ArrayLike | None = None,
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
    design, is_unit = _as_design(model), isinstance(model, UnitSpec)
    one_of("kind of export", to, KINDS)
    if not os.fspath(folder):
        raise HwNeuronError("the folder's name is empty; give one, or . for the current folder")
    if reloadable and (to != "verilog" or is_unit):
        raise HwNeuronError("only the Verilog of a whole design can be reloadable")
    part = _own_target(design.target) if target is None else load_target(target)
    if target is not None and part and not is_unit and (reasons := mismatches(design, part)):
        remedy = f"Make the design for it, with --target {part.name}."
        raise HwNeuronError(" ".join([f"{part.name} cannot run this design.", *reasons, remedy]))

    name = ("activation" if is_unit else "network") if name is None else name
    macs = whole_number("macs", macs, 1)
    widest = max(design.reference.shape[1:])
    settings = Settings(to, name, min(macs, widest), bool(reloadable), part and part.name, is_unit)  # type: ignore[arg-type]
    job = _job(design, settings, _input_codes(design, settings, x, samples))
    bundle = make_bundle(job)

    predicted, notes = None, []
    if macs > widest and not is_unit:
        notes.append(f"The widest layer has {widest:,} neurons, so {macs:,} MACs became as many.")
    if to == "verilog" and part and part.family:
        predicted = _predict(job, part)
        notes += [
            f"It is predicted to need {used:,} {RESOURCES[kind]}, but {part.name} has {room:,}."
            for kind, used in predicted.items()
            if used > (room := getattr(part.part, kind) or used)
        ]

    records = [_model_file(name), *[_vector_file(name)] * (to != "mem"), MANIFEST]
    with writing(Path(folder), settings, force=force) as draft:
        write_texts(draft, bundle.files)
        save_design(design, draft / _model_file(name))
        if to != "mem":
            np.save(draft / _vector_file(name), job.inputs)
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


def verify(
    folder: StrPath,
    model: DesignSpec | UnitSpec | None = None,
    *,
    x: ArrayLike | None = None,
    samples: int | None = None,
    simulator: str = "auto",
) -> Verification:
    """Run an export against `model`, or the model saved with it. The result is true if it passed.

    It runs the export's own vectors, or the values `x`, or `samples` new random and extreme codes.
    `mismatches` counts wrong output codes and wrong words among the weights, biases and tables.
    """
    settings = read_manifest(Path(folder)).settings
    design = _as_design(load_design(model_path(folder)) if model is None else model)
    if x is None and samples is None and settings.to != "mem":
        inputs = _saved_codes(Path(folder, _vector_file(settings.name)), design)
    else:
        inputs = _input_codes(design, settings, x, samples, seed=1)
    job = _job(design, settings, inputs)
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


def synth(
    folder: StrPath, target: StrPath | Target | None = None, *, route: bool = True
) -> Outcome:
    """Synthesise exported Verilog for an FPGA, and with `route` find its Fmax.

    The target is by default the export's own if that is an FPGA, or else ice40-up5k.
    """
    settings = read_manifest(Path(folder)).settings
    if settings.to != "verilog":
        raise HwNeuronError(f"{os.fspath(folder)} is a {settings.to} export; synth needs Verilog")
    own = _own_target(settings.target)
    part = load_target(target or (own if own and own.family else _USUAL_PART))
    if part.family is None:
        parts = ", ".join(name for name in target_names() if load_target(name).family)
        raise HwNeuronError(f"there is no synthesis flow for {part.name}; choose from {parts}")
    design = _as_design(load_design(model_path(folder)))
    job = _job(design, settings, stress_codes(design, 1))
    built = synthesise(Path(folder), make_bundle(job), settings.name, part.part, route=route)
    facts = {
        "folder": os.fspath(folder),
        "target": part.name,
        **built.resources._asdict(),
        **{key: value for key, value in vars(built).items() if key != "resources"},
        "predicted": _predict(job, part),
    }
    capacities = {kind: getattr(part.part, kind) for kind in RESOURCES}
    return Outcome(facts, synthesis_report(facts, capacities, part.family))


def model_path(folder: StrPath) -> str:
    """Where an export keeps its copy of the design."""
    return str(Path(folder, _model_file(read_manifest(Path(folder)).settings.name)))


def _model_file(name: str) -> str:
    return f"{name}_model.hwn"


def _vector_file(name: str) -> str:
    return f"{name}_vectors.npy"


def _as_design(model: Any) -> Design:
    if isinstance(model, UnitSpec):
        return Design.of(design_around(model))
    if not isinstance(model, DesignSpec):
        raise HwNeuronError(
            f"this takes a fixed-point design or a unit, not a {type(model).__name__}; make a "
            "design with hn.quantize, or with hwneuron compare MODEL DATA -o design.hwn"
        )
    return model if isinstance(model, Design) else Design.of(model)


def _own_target(name: str | None) -> Target | None:
    """A name from a file is looked up among the built-in targets only, and never opened."""
    return load_target(name) if name and name in target_names() else None


def _predict(job: Job, part: Target) -> dict[str, Any]:
    assert part.family is not None
    settings = job.settings
    return estimate(
        job.subject, part.family, settings.macs, reloadable=settings.reloadable
    )._asdict()


def _job(design: Design, settings: Settings, inputs: NDArray[Any]) -> Job:
    if not len(inputs):
        return Job(design, settings, inputs, inputs)
    return Job(design, settings, inputs, design.raw(inputs))


def _input_codes(
    design: Design, settings: Settings, x: ArrayLike | None, samples: int | None, seed: int = 0
) -> NDArray[Any]:
    samples = None if samples is None else whole_number("samples", samples, 1)
    if settings.to == "mem":
        return np.empty((0, design.reference.n_in), design.input.dtype)
    if x is None:
        return stress_codes(design, samples, seed, is_unit=settings.is_unit)
    rows = np.atleast_2d(design.reference.rows(x))[:samples]
    check_vector_count(design, whole_number("the number of samples", len(rows), 1))
    return design.input_codes(rows)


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
