"""Finds the cheapest unit of any kind that stays within a tolerance."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units import fit_piecewise
from hwneuron.design.units.classics import CLASSICS, classic_unit, has_classics
from hwneuron.design.units.curve import Codes, Curve, Symmetry
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.fit_table import interpolated_tables, tables
from hwneuron.design.units.frame import Frame, frame_for
from hwneuron.design.units.goal import KINDS, Goal
from hwneuron.design.units.logic import TABLE_BITS_PER_LUT
from hwneuron.limits import MAX_TABLE_ENTRIES

# Each piecewise kind's degree and the terms in its slopes; and the multipliers of each kind.
PIECEWISE = {"quadratic": [(2, 0)], "pwl": [(1, 0)], "shift_add": [(1, 2), (1, 1)]}
_MULTIPLIERS = {"quadratic": 2, "pwl": 1, "interpolated": 1}
_MOST_UNIFORM, _MOST_FREE, _MOST_KNOTS = 1 << 14, 1 << 12, 1 << 16
_BEST_CLASSIC = 0.018  # none errs by less
_AMPLE_GUARD = 24
_LEAST_DIVISOR = 2.0**-950  # any span of codes over this is still a finite float
_REFITS = 4
_NEW_LANDMARKS = 16


@dataclass
class Search:
    """`best` is the cheapest unit so far that has been run on the whole survey, and passed."""

    curve: Curve
    tolerance: float
    goal: Goal
    landmarks: list[int] = field(default_factory=list)
    best: UnitSpec | None = None

    def __post_init__(self) -> None:
        # Functions turn near zero and near one, which a long segment's samples would step over.
        frac, span = self.curve.input.frac, self.curve.input.span
        powers = [1 << bit for bit in range(max(frac - 1, 0), min(frac + 5, span.bits - 1))]
        self.landmarks = [*self.landmarks, 0, *powers, *(-power for power in powers)]

    @property
    def ceiling(self) -> float:
        cost = self.goal.cost(self.best) if self.best else math.inf
        return min(cost, self.goal.memory_bits) if self.goal.objective == "memory" else cost

    def run(self, *, first: bool = False) -> UnitSpec | None:
        """The cheapest unit, or the `first` that passes."""
        goal, symmetry = self.goal, self.curve.symmetry
        folds: list[Symmetry | None] = [symmetry] if symmetry and goal.fold is not False else []
        if not folds or (goal.fold is None and goal.objective == "logic"):
            folds.append(None)
        if goal.kinds == KINDS:
            self._consider(list(self._classics()))
        for kind in goal.kinds:
            if kind == "exact":
                self._consider(list(self._exact()))
            elif _MULTIPLIERS.get(kind, 0) <= goal.multipliers:
                for fold in folds:
                    self._fit(kind, fold)
            if self.best and (first or self.ceiling < 1):
                break
        return self.best

    def _fit(self, kind: str, fold: Symmetry | None) -> None:
        """Fits see only samples, so the codes where one goes wrong are sampled in the next."""
        loss = 0 if self.goal.knots else 1 / 16 if self.goal.objective == "memory" else 1 / 4
        layouts = self.goal.layouts if kind in PIECEWISE else ("",)
        for layout in layouts:
            for _ in range(_REFITS if layout else 1):
                marks = np.array(self.landmarks, np.int64)
                frame = frame_for(
                    self.curve, self.tolerance, fold, loss, marks, may_go_through=bool(layout)
                )
                before = self.best
                misses = self._consider(list(self._candidates(kind, layout, frame)))
                fresh = set(misses) - set(self.landmarks)
                if not fresh or not layout or self.best is not before:
                    break
                self.landmarks += sorted(fresh)

    def _most_rows(self, bits_per_row: int, limit: float) -> int:
        bits = self.ceiling * (TABLE_BITS_PER_LUT if self.goal.objective == "logic" else 1)
        return int(
            min(min(bits, self.goal.memory_bits) / bits_per_row + 2, limit, self.goal.segments)
        )

    def _candidates(self, kind: str, layout: str, frame: Frame) -> Iterator[UnitSpec]:
        goal = self.goal
        # Neighbouring rows differ, so a row takes about the bits that tell the outputs apart.
        levels = (frame.codes.high - frame.codes.low) / max(self.tolerance, _LEAST_DIVISOR)
        bits = max(int(math.log2(levels + 1)) - 1, 1)
        if kind == "table":
            yield from tables(frame, 2 * self._most_rows(bits, MAX_TABLE_ENTRIES // 2))
        elif kind == "interpolated":
            yield from interpolated_tables(frame, self._most_rows(bits, _MOST_KNOTS))
        for degree, terms in PIECEWISE.get(kind, ()):
            polish = goal.cost, self.ceiling, goal.effort
            if goal.knots:
                edges = np.array(goal.knots) >> frame.drop
                if edges[0] <= frame.first and frame.last < edges[-1]:
                    yield from fit_piecewise.on_edges(frame, edges, degree, terms, *polish)
            elif layout == "uniform":
                most = self._most_rows(bits + 2 * degree, _MOST_UNIFORM)
                yield from fit_piecewise.uniform(frame, degree, terms, most, *polish)
            else:
                most = self._most_rows(2 * bits + 2 * degree, _MOST_FREE * max(goal.effort, 0.25))
                yield from fit_piecewise.free(frame, degree, terms, most, *polish)

    def _classics(self) -> Iterator[UnitSpec]:
        """At a loose tolerance, a formula with no table can be the smallest of all."""
        curve, function = self.curve, self.curve.activation
        loose = self.tolerance * curve.output.step > _BEST_CLASSIC
        if function and has_classics(function) and loose:
            for name in CLASSICS:
                unit = classic_unit(name, function, curve.input, curve.nearest_rules)
                yield replace(unit, output=curve.output)

    def _exact(self) -> Iterator[UnitSpec]:
        """With constants ever more precise."""
        curve, multiply = self.curve, self.goal.multipliers > 0
        if function := curve.activation:
            rules, least = curve.nearest_rules, -int(math.log2(self.tolerance + 1)) - 1
            for guard in *range(least, least + 8), _AMPLE_GUARD:
                if unit := exact_unit(function, curve.input, rules, guard=guard, multiply=multiply):
                    yield replace(unit, output=curve.output)

    def _consider(self, units: list[UnitSpec]) -> list[int]:
        """Keep the cheapest that passes, if it beats the best. Gives codes where others failed."""
        goal, misses = self.goal, list[int]()
        for unit in sorted(units, key=goal.cost):
            if self.best and goal.cost(unit) >= goal.cost(self.best):
                break
            if not goal.allows(unit):
                continue
            if not (wrong := self._misses(unit)).size:
                self.best = unit
                break
            misses = misses or wrong.tolist()
        return misses

    def _misses(self, unit: UnitSpec) -> Codes:
        """Surveyed codes, the worst of each stretch, where the unit errs or turns back."""
        codes, ideal = self.curve.survey
        given = unit.circuit.outputs(codes)
        excess = abs(given - ideal) - self.tolerance
        if self.curve.direction:
            later, earlier = given[1:], given[:-1]
            excess[1:][later < earlier if self.curve.direction > 0 else later > earlier] = np.inf
        wrong = np.flatnonzero(excess > 0)
        stretches = np.array_split(wrong, min(_NEW_LANDMARKS, len(wrong))) if wrong.size else []
        return codes[[stretch[excess[stretch].argmax()] for stretch in stretches]]
