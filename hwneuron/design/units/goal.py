"""What a search for a unit may build, and what it minimises."""

import math
from dataclasses import dataclass

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.logic import unit_area, unit_logic

# In the order tried: what is quick or often cheapest sets a ceiling that cuts the others short.
KINDS = ("exact", "table", "quadratic", "pwl", "shift_add", "interpolated")
OBJECTIVES = ("memory", "logic")
LAYOUTS = ("uniform", "free")
_SLOW_PENALTY = 8


@dataclass(frozen=True)
class Goal:
    """`effort` scales how long a search polishes its fits; at 0 it takes the first of each kind.

    `knots` fixes the breakpoints, as input codes. `fold` is None to fold where that pays.
    `quick_to_run` favours circuits whose wires fit the 64 bits that the engine runs fastest on.
    """

    objective: str = "memory"
    kinds: tuple[str, ...] = KINDS
    layouts: tuple[str, ...] = LAYOUTS
    multipliers: float = math.inf
    memory_bits: float = math.inf
    segments: float = math.inf
    knots: tuple[int, ...] = ()
    fold: bool | None = None
    effort: float = 2
    quick_to_run: bool = False

    def cost(self, unit: UnitSpec) -> float:
        if self.objective == "logic":
            slow = self.quick_to_run and unit.circuit.bits > 64
            return unit_area(unit) * (_SLOW_PENALTY if slow else 1)
        return unit.memory_bits + unit_logic(unit).size * 2.0**-20

    def allows(self, unit: UnitSpec) -> bool:
        return (
            unit.memory_bits <= self.memory_bits
            and unit_logic(unit).multipliers <= self.multipliers
        )

    def __str__(self) -> str:
        limits = [f"kind {' or '.join(self.kinds)}"] if self.kinds != KINDS else []
        limits += [f"{self.layouts[0]} breakpoints"] if self.layouts != LAYOUTS else []
        for name in "multipliers", "memory_bits", "segments":
            if math.isfinite(most := getattr(self, name)):
                limits.append(f"at most {most:,} {name.replace('_', ' ')}")
        return ", ".join(limits) or "tables and segments of a size that can be built"
