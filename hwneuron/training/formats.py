"""The formats that learning runs in."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hwneuron.design.wire import without_noise
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.fixed.format import Format

MOST_BITS = 32
MOST_FRAC = 64
ROLES = ("input", "weight", "sum", "activation", "gradient", "update")


def nearest(fmt: Format) -> Format:
    """How weights are loaded into a format, whatever the datapath's own modes are."""
    return fmt.replace(rounding="half_even", overflow=fmt.overflow.replace("wrap", "saturate"))


def reaching(bits: int, reach: float) -> Format:
    """The finest signed format of this width whose range is at least -reach..reach."""
    return Format(bits, bits - 1 - math.ceil(math.log2(reach or 1)))


@dataclass(frozen=True)
class Formats:
    """Biases share the weights' format. `sum` is what enters an activation unit.

    `plain` units are tables that need no fitting; others are designed, and take less memory.
    """

    input: Format
    weight: Format
    sum: Format
    activation: Format
    gradient: Format
    update: Format
    plain: bool = False

    def __post_init__(self) -> None:
        for role, fmt in ((role, self[role]) for role in ROLES):
            if fmt.span.bits > MOST_BITS or abs(fmt.frac) > MOST_FRAC:
                raise HwNeuronError(
                    f"the {role} format is {fmt}, but learning takes up to {MOST_BITS} bits "
                    f"({MOST_BITS - 1} unsigned) and a frac within ±{MOST_FRAC}; narrow it"
                )
            if not fmt.signed and role in ("gradient", "update"):
                raise HwNeuronError(
                    f"the {role} format is {fmt}, but {role}s take both signs; use a signed one"
                )
        if self.weight.span.bits + self.update.frac - self.weight.frac > MOST_BITS:
            raise HwNeuronError(
                f"adding {self.update} updates to {self.weight} weights needs more than "
                f"{MOST_BITS} bits; give the updates fewer fraction bits"
            )

    def __getitem__(self, role: str) -> Format:
        return self.master if role == "master" else getattr(self, role)

    @property
    def master(self) -> Format:
        """What updates add up in: the weights' range, at the updates' step if that is finer."""
        extra = max(self.update.frac - self.weight.frac, 0)
        return self.weight.replace(width=self.weight.width + extra, frac=self.weight.frac + extra)

    def for_inference(self) -> Formats:
        return replace(self, **{role: without_noise(self[role]) for role in ROLES})  # type: ignore[arg-type]

    def as_dict(self) -> dict[str, str]:
        return {role: str(self[role]) for role in ROLES}


def choose_formats(
    reach: Mapping[str, float],
    usual_bits: int = 16,
    usual_rounding: str = "half_even",
    growing: Collection[str] = (),
    /,
    *,
    bits: int | None = None,
    format: Format | str | None = None,
    rounding: str | None = None,
    overflow: str | None = None,
    plain: bool = False,
    **single: Format | str | None,
) -> Formats:
    """`format` is used for every role; `bits` places each role's binary point for its `reach`.

    `weight_format` and the like override either, and `rounding` and `overflow` apply to them all.
    Updates follow the weights unless they are given a format. From 12 bits up, the `growing`
    roles spend one or two of them on more range.
    """
    for name in single:
        one_of("option", name, [f"{role}_format" for role in ROLES])
    if bits is not None and format is not None:
        raise HwNeuronError("give bits or format, not both")
    width = whole_number("bits", usual_bits if bits is None else bits, 2, MOST_BITS)
    modes: dict[str, Any] = {"rounding": rounding, "overflow": overflow}
    modes = {name: mode for name, mode in modes.items() if mode is not None}
    chosen: dict[str, Format] = {}
    for role in ROLES:
        given = single.get(f"{role}_format")
        if given is None and role == "update":
            fmt = chosen["weight"].replace(signed=True)
        elif given is None and format is None:
            room = 2 ** min(max(width - 10, 0) // 2, 2) if role in growing else 1
            fmt = reaching(width, reach[role] * room).replace(rounding=usual_rounding)
        else:
            fmt = Format.parse(format if given is None else given)  # type: ignore[arg-type]
        chosen[role] = fmt.replace(**modes)
    chosen["input"] = without_noise(chosen["input"])  # inputs are quantised only once
    return Formats(**chosen, plain=plain)
