"""Predicts what the exported Verilog takes on an FPGA, without synthesis.

Multipliers and block RAMs follow Yosys's own rules. LUTs and flip-flops are weighted counts of the
parts; scripts/fit_resources.py fits the weights to synthesis runs.
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from hwneuron.design.design import DesignSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.hardware.fpga.census import Census
from hwneuron.hardware.fpga.datapath import Datapath
from hwneuron.hardware.fpga.families import family_named


class Resources(NamedTuple):
    """`brams` counts 4 Kbit blocks on ice40, 18 Kbit on ecp5, and 36 Kbit on xc7, in halves."""

    luts: int
    ffs: int
    dsps: int
    brams: float

    @staticmethod
    def of(luts: float, ffs: float, dsps: float, brams: float) -> "Resources":
        whole_blocks = brams == int(brams)
        return Resources(
            round(luts), round(ffs), round(dsps), int(brams) if whole_blocks else brams
        )


def take_census(
    subject: DesignSpec | UnitSpec, family: str, macs: int = 1, *, reloadable: bool = False
) -> Census:
    census = Census(family_named(family))
    if isinstance(subject, UnitSpec):
        census.add_unit(subject)
        census.add_output(subject.circuit.spans[-1])
    else:
        census.add_design(Datapath(subject, macs, reloadable=reloadable))
    return census


def estimate(
    subject: DesignSpec | UnitSpec, family: str, macs: int = 1, *, reloadable: bool = False
) -> Resources:
    """For a design on `macs` MACs, or for one unit. Stochastic rounding counts as half_even."""
    census = take_census(subject, family, macs, reloadable=reloadable)
    weights = _fitted_weights()[family]
    luts, ffs = (
        sum(weights[cell].get(part, 1) * count for part, count in counts.items())
        for cell, counts in (("luts", census.logic), ("ffs", census.registers))
    )
    return Resources.of(luts, ffs, census.dsps, census.brams)


@cache
def _fitted_weights() -> dict[str, dict[str, dict[str, float]]]:
    return json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
