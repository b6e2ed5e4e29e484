"""The activation unit that users hold, and its designer."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from hwneuron.api.result import Reportable
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.accuracy import Accuracy, measure
from hwneuron.design.units.curve import Curve, Function
from hwneuron.design.units.designer import (
    rounded_up,
    scheme_label,
    unit_of_least_error,
    unit_under_one_step,
    unit_within,
)
from hwneuron.design.units.exact import exact_unit
from hwneuron.design.units.goal import KINDS, LAYOUTS, OBJECTIVES, Goal
from hwneuron.design.units.logic import Logic, unit_logic
from hwneuron.design.units.schemes import PUBLISHED, scheme_name
from hwneuron.engine.unit import UnitRunner
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.fixed.format import Format
from hwneuron.hardware.fpga_gates import pipeline
from hwneuron.reference.activation import Activation

if TYPE_CHECKING:
    from hwneuron.report.document import Report

_MOST_FRAC = 256  # of a designed unit's formats, whose errors are float64


def _measured(name: str, against: str = "accuracy") -> Any:
    return property(lambda self: getattr(getattr(self, against), name, None))


def _counted(name: str) -> Any:
    return property(lambda self: getattr(self.logic, name))


@dataclass(frozen=True, eq=False, repr=False)
class Unit(UnitSpec, Reportable):
    """An activation unit: `unit(raw)` gives output codes for input codes.

    Errors are absolute, in values, over every input code; `method` says how they were found.
    `reference` is a user's own function. A design file holds no code, so a unit loaded without its
    function still runs, but its errors are None until `Unit.of(unit, function)` gives it back.
    """

    reference: Function | None = None

    @staticmethod
    def of(spec: UnitSpec, reference: Function | None = None) -> Unit:
        if isinstance(spec, Unit) and reference is None:
            return spec
        parts = {field.name: getattr(spec, field.name) for field in fields(UnitSpec)}
        return Unit(**parts, reference=None if spec.function else reference)

    @cached_property
    def runner(self) -> UnitRunner:
        return UnitRunner(self)

    def __call__(self, raw: ArrayLike) -> NDArray[Any]:
        return self.runner(raw)

    def values(self, x: ArrayLike) -> NDArray[Any]:
        """Values in, values out, through the input's quantisation and the unit."""
        return self.output.to_float(self(self.input.quantize(x)))

    @cached_property
    def curve(self) -> Curve | None:
        function = self.function or self.reference
        return None if function is None else Curve(function, self.input, self.output)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        return measure(self.circuit, self.curve) if self.curve else None

    @cached_property
    def accuracy_in_range(self) -> Accuracy | None:
        """Against the function as saturated, if it leaves the output's range by over a step."""
        if self.curve and self.curve.overflows:
            return measure(self.circuit, replace(self.curve, clipped=True))
        return self.accuracy

    @cached_property
    def logic(self) -> Logic:
        return unit_logic(self)

    max_error = _measured("max_error")
    max_error_in_range = _measured("max_error", "accuracy_in_range")
    mean_error = _measured("mean_error")
    worst_code = _measured("worst_code")
    monotonic = _measured("monotonic")
    method = _measured("method")
    multipliers = _counted("multipliers")
    adders = _counted("adders")
    comparators = _counted("comparators")
    shifters = _counted("shifters")

    @property
    def latency(self) -> int:
        """The clock cycles from input to output, as the exported Verilog is pipelined."""
        return pipeline(self.circuit)[1]

    @property
    def worst_input(self) -> float | None:
        """The value of `worst_code`."""
        return self.accuracy and self.worst_code * self.input.step

    @property
    def scheme(self) -> str:
        return scheme_label(self)

    @property
    def is_published(self) -> bool:
        return self.kind in PUBLISHED

    def report(self) -> Report:
        from hwneuron.report.unit import unit_report

        return unit_report(self)

    def as_dict(self) -> dict[str, Any]:
        from hwneuron.report.unit import unit_facts

        return unit_facts(self)

    def __repr__(self) -> str:
        name = self.function or "own function"
        ends = f"{self.input} to {self.output}"
        return f"<Unit {name}, {ends}: {self.description}; {self.memory_bits:,} bits>"


def curve_for(function: str | Function, input: Format | str, output: Format | str) -> Curve:
    if not callable(function):
        function = Activation.parse(function)
    curve = Curve(function, Format.parse(input), Format.parse(output))
    for fmt in curve.input, curve.output:
        whole_number(f"the frac of a unit's format, {fmt},", fmt.frac, -_MOST_FRAC, _MOST_FRAC)
    return curve


def named_function(curve: Curve, scheme: str) -> Activation:
    if curve.activation is None:
        raise HwNeuronError(
            f"the {scheme} scheme takes a named activation, such as 'logistic', "
            "not a Python function; design_unit fits one to any function"
        )
    return curve.activation


def required_exact_unit(curve: Curve) -> UnitSpec:
    if spec := exact_unit(named_function(curve, "exact"), curve.input, curve.output):
        return spec
    raise HwNeuronError(
        f"{curve.function} has no exact unit, as steps, lines, ramps and powers do; "
        "design_unit fits one of another kind"
    )


def read_goal(
    objective: str,
    kind: str | None,
    breakpoints: str | None,
    multipliers: int | None,
    memory_bits: int | None,
) -> Goal:
    def most(name: str, value: int | None) -> float:
        return math.inf if value is None else whole_number(name, value, 0)

    kinds = KINDS if kind is None else (one_of("kind", scheme_name(kind), (*KINDS, *PUBLISHED)),)
    return Goal(
        one_of("objective", objective, OBJECTIVES),
        ("shift_add",) if kinds == ("pwl",) and multipliers == 0 else kinds,
        LAYOUTS if breakpoints is None else (one_of("breakpoints", breakpoints, LAYOUTS),),
        most("multipliers", multipliers),
        most("memory_bits", memory_bits),
    )


def checked_error(max_error: Any) -> float | None:
    if max_error is None:
        return None
    if isinstance(max_error, bool) or not isinstance(max_error, Real) or not float(max_error) >= 0:
        raise HwNeuronError(f"max_error must be a number from 0 up, not {max_error!r}")
    return float(max_error)


def design_unit(
    function: str | Function,
    input: Format | str,
    output: Format | str,
    max_error: float | None = None,
    *,
    objective: str = "memory",
    kind: str | None = None,
    breakpoints: str | None = None,
    multipliers: int | None = None,
    memory_bits: int | None = None,
) -> Unit:
    """The unit with the least memory whose error is at most `max_error` at every input code.

    `function` is an activation's name, an `Activation` or any Python function. Given `memory_bits`
    instead of an error, the result is the most accurate unit that fits; given neither, it errs by
    less than one output step, so a value that the output can hold is given exactly.
    `objective="logic"` minimises logic and memory together.

    `kind` fixes the scheme: exact, table, interpolated, pwl, shift_add, quadratic or a classic's
    name. `breakpoints` is "uniform" or "free". `multipliers` is the most allowed.
    """
    goal = read_goal(objective, kind, breakpoints, multipliers, memory_bits)
    return unit_for_goal(curve_for(function, input, output), checked_error(max_error), goal)


def unit_for_goal(curve: Curve, max_error: float | None, goal: Goal) -> Unit:
    if goal.kinds[0] in PUBLISHED:
        return _published(curve, max_error, goal)
    if goal.kinds == ("exact",):
        required_exact_unit(curve)
    if max_error is not None:
        spec, accuracy = unit_within(curve, max_error, goal)
        unit = Unit.of(spec, curve.function)
        vars(unit)["accuracy"] = accuracy  # proving it again could take seconds
        return unit
    if math.isfinite(goal.memory_bits):
        return Unit.of(unit_of_least_error(curve, goal), curve.function)
    return Unit.of(unit_under_one_step(curve, goal), curve.function)


def _published(curve: Curve, max_error: float | None, goal: Goal) -> Unit:
    (name,) = goal.kinds
    unit = Unit.of(PUBLISHED[name](named_function(curve, name), curve.input, curve.output))
    if not goal.allows(unit) or (max_error is not None and unit.max_error > max_error):
        raise HwNeuronError(
            f"{name} has a fixed form, with a worst error of {rounded_up(unit.max_error)}, "
            f"{unit.memory_bits:,} memory bits and {unit.multipliers} multipliers; "
            "allow those, or leave out kind"
        )
    return unit
