"""Targets as data: one TOML file describes a chip's arithmetic, organisation and capacity."""

from __future__ import annotations

import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from hwneuron.arithmetic.cast import OVERFLOWS, ROUNDINGS
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.files import StrPath
from hwneuron.limits import check_limit

CATALOGUE = Path(__file__).parent / "catalogue"
MAX_MACS = 1 << 26
_MAX_FILE_BYTES = 1 << 20

Kind = Literal["fpga", "dsp", "neurochip"]
Width = Annotated[int, Meta(ge=1, le=64)]
Count = Annotated[int, Meta(ge=1, le=MAX_MACS)]
Amount = Annotated[int, Meta(ge=0, le=1 << 48)]
Rate = Annotated[float, Meta(ge=1e-6, le=1e6)]

# From the strongest to the weakest.
STATUSES = {
    "verified": "checked bit for bit, or count for count, against a real implementation",
    "documented": "taken or computed from a data sheet, manual, paper or source code; not run",
    "recalled": "recalled, and not checked against any source",
    "assumed": "a modelling choice that no source backs",
}


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of a target's file."""


class WidthRange(Record, frozen=True):
    least: Width
    most: Width
    step: Width = 1


Widths = Annotated[tuple[Width, ...], Meta(min_length=1)] | WidthRange


def listed(widths: Widths) -> tuple[int, ...]:
    if isinstance(widths, WidthRange):
        return tuple(range(widths.least, widths.most + 1, widths.step))
    return tuple(sorted(set(widths)))


class Arithmetic(Record, frozen=True):
    """What decides the bits. A field left out is the design's own choice."""

    input_widths: Widths = WidthRange(1, 64)
    weight_widths: Widths = WidthRange(1, 64)
    result_widths: Widths = WidthRange(1, 64)
    default_bits: Width = 8
    unsigned: Literal["always", "narrower", "never"] = "always"
    product_shift: Annotated[int, Meta(ge=-8, le=127)] = 0  # bits dropped; -1 doubles
    accumulator_width: Width | None = None
    accumulator_overflow: str = "wrap"
    lanes: Count = 1
    rounding: str | None = None
    overflow: str | None = None
    library: Literal["hls4ml"] | None = None

    def __post_init__(self) -> None:
        one_of("accumulator_overflow", self.accumulator_overflow, OVERFLOWS)
        if self.rounding is not None:
            one_of("rounding", self.rounding, ROUNDINGS)
        if self.overflow is not None:
            one_of("overflow", self.overflow, OVERFLOWS)
        if not all(map(listed, (self.input_widths, self.weight_widths, self.result_widths))):
            raise HwNeuronError("a range of widths has `least` above `most`")
        if self.accumulator_width is None and self.product_shift:
            raise HwNeuronError("a product_shift needs an accumulator_width")


class Timing(Record, frozen=True):
    """What decides the cycles. `macs` may be changed by the user only where it is `scalable`."""

    organisation: Literal["shared", "unrolled", "processor", "simd", "vector", "systolic"]
    clock_mhz: Rate
    macs: Count = 1
    scalable: bool = False
    cycles_per_mac: Rate = 1
    cycles_per_instruction: Rate = 1
    neuron_instructions: Amount = 0
    word_bits: Annotated[int, Meta(ge=8, le=4096)] = 64
    weight_load_cycles: Amount = 0
    rows: Count | None = None
    dataflow: Literal["output", "weight", "input"] = "weight"

    def __post_init__(self) -> None:
        if self.rows is not None and self.macs % self.rows:
            raise HwNeuronError(f"{self.macs} macs do not fill {self.rows} rows evenly")


class Memory(Record, frozen=True):
    """Every stored number takes whole words. With no size, any design fits."""

    word_bits: Width = 1
    bytes: Amount | None = None
    bytes_per_mac: Amount | None = None


class Part(Record, frozen=True):
    """An FPGA's capacity. `brams` are in the units of the family's resource estimate."""

    family: Literal["ice40", "ecp5", "xc7"] | None = None
    multiplier: tuple[Width, Width] | None = None
    luts: Amount | None = None
    ffs: Amount | None = None
    dsps: Amount | None = None
    brams: Amount | None = None


class Evidence(Record, frozen=True):
    """How far some of a target's figures can be trusted."""

    status: Literal["verified", "documented", "recalled", "assumed"]
    topic: Literal["arithmetic", "timing", "capacity"]
    claim: str
    source: str = ""


class Target(Record, frozen=True):
    name: str
    kind: Kind
    timing: Timing
    title: str = ""
    summary: str = ""
    arithmetic: Arithmetic = Arithmetic()
    memory: Memory = Memory()
    part: Part = Part()
    evidence: tuple[Evidence, ...] = ()

    def __post_init__(self) -> None:
        if self.part.family is not None and self.timing.organisation != "shared":
            raise HwNeuronError('a part with a family needs organisation = "shared"')

    @property
    def family(self) -> str | None:
        return self.part.family

    def status(self, topic: str = "arithmetic") -> str:
        """The kinds of evidence on a topic, strongest first. With none, it counts as assumed."""
        found = {entry.status for entry in self.evidence if entry.topic == topic}
        return " + ".join(status for status in STATUSES if status in found) or "assumed"


def target_names() -> list[str]:
    """The built-in targets' names: FPGAs, then DSPs, then neurochips."""
    return list(_catalogue())


def load_target(source: StrPath | Target) -> Target:
    """A built-in target by its name, or a user's by the path of its .toml file."""
    if isinstance(source, Target):
        return source
    if not isinstance(source, str | os.PathLike):
        raise HwNeuronError(f"a target is a name or a .toml file, not {source!r}")
    if Path(source).suffix.lower() == ".toml":
        target = _read(Path(source))
        # A design keeps only its target's name, which must not then lead to other figures.
        if _catalogue().get(target.name, target) != target:
            return msgspec.structs.replace(target, name=f"{target.name}-edited")
        return target
    name = os.fspath(source).lower()
    if name not in _catalogue():
        raise HwNeuronError(
            f"unknown target {os.fspath(source)!r}; give a .toml file, "
            f"or choose from {', '.join(target_names())}"
        )
    return _catalogue()[name]


def own_target(name: str | None) -> Target | None:
    """A name from a file is looked up among the built-in targets only, and never opened."""
    return None if name is None else _catalogue().get(name)


def chosen_target(given: StrPath | Target | None, made_for: str | None) -> Target | None:
    """The given target, else the one that a design was made for."""
    if given is not None:
        return load_target(given)
    own = own_target(made_for)
    if made_for is not None and own is None:
        raise HwNeuronError(
            f"the design was made for {made_for!r}, which is not built in; "
            "give its .toml file as the target"
        )
    return own


@cache
def _catalogue() -> dict[str, Target]:
    found = map(_read, CATALOGUE.glob("*.toml"))
    ordered = sorted(found, key=lambda target: (get_args(Kind).index(target.kind), target.name))
    return {target.name: target for target in ordered}


def _read(path: Path) -> Target:
    try:
        if not path.is_file():
            raise HwNeuronError("there is no such file")
        check_limit("its size in bytes", path.stat().st_size, _MAX_FILE_BYTES)
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return msgspec.convert({"name": path.stem, **fields}, Target)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise HwNeuronError(f"cannot read the target {path}: {error}") from None
