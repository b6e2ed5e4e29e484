"""Fixed-point arithmetic for learning rules. A rule is traced once, and kernels replay it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Limit, confine
from hwneuron.arithmetic.integers import Span
from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.default import default_unit
from hwneuron.design.units.plain import plain_unit
from hwneuron.design.wire import without_noise
from hwneuron.engine.expression import Expression, Rounding, new_counts
from hwneuron.engine.recorder import Matrix, Recorder
from hwneuron.engine.unit import UnitRunner
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.convert import cast_unbounded, checked_seed, to_float
from hwneuron.kernels.elementwise import GUARD_BITS
from hwneuron.kernels.isa import choose_isa
from hwneuron.kernels.matrices import STEP_SHIFT
from hwneuron.kernels.pipeline import TooWide
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.training.arithmetic import Arithmetic, Tally
from hwneuron.training.formats import Formats, nearest
from hwneuron.training.slope import slope_unit

FLOAT_FRAC = 30  # the fraction bits with which a float step's results come back


def noise_key(seed: int, name: str) -> int:
    """Each named cast has its own stream of noise."""
    return derive_seed(seed, zlib.crc32(name.encode()))


def activation_unit(function: Activation, formats: Formats) -> UnitSpec:
    """A linear layer's sums are its outputs; any other's go through a unit."""
    sums = without_noise(formats.sum)
    if function.is_identity:
        return plain_unit(function, sums, sums)
    make = plain_unit if formats.plain else default_unit
    return make(function, sums, without_noise(formats.activation))


@dataclass
class _Counter:
    role: str
    counts: NDArray[np.int64] = field(default_factory=new_counts)
    values: int = 0


@dataclass
class _Program:
    """A rule traced for one shape of input. `sizes` is the values that each cast sees in a run."""

    inputs: list[NDArray[Any]]
    actions: list[Callable[[int], Any]]
    result: Expression | None
    sizes: list[tuple[_Counter, int]]
    runs: int = 0


class Datapath(Arithmetic):
    def __init__(self, formats: Formats, seed: int = 0, recorder: Recorder | None = None) -> None:
        self.formats, self._seed = formats, checked_seed(seed)
        self._recorder = recorder or Recorder(choose_isa())
        self._masters: dict[str, Expression] = {}
        self._counters: dict[str, _Counter] = {}
        self._programs: list[_Program] = []
        self._sizes: list[tuple[_Counter, int]] = []

    def encode(self, values: NDArray[Any], role: str) -> NDArray[Any]:
        return without_noise(self.formats[role]).quantize(values)

    def compile(self, rule: Callable[..., Any], *roles: str) -> Callable[..., Any]:
        programs: dict[int, _Program] = {}
        step = 0

        def run(*arrays: NDArray[Any]) -> Floats | None:
            nonlocal step
            rows = len(arrays[0])
            program = programs.get(rows) or programs.setdefault(
                rows, self._trace(rule, roles, arrays)
            )
            for codes, array in zip(program.inputs, arrays, strict=True):
                codes[...] = array
            for action in program.actions:
                action(step)
            step += 1
            program.runs += 1
            return None if program.result is None else self.read(program.result)

        return run

    def _trace(
        self, rule: Callable[..., Any], roles: tuple[str, ...], arrays: tuple[NDArray[Any], ...]
    ) -> _Program:
        inputs = [self._empty(array.shape, role) for array, role in zip(arrays, roles, strict=True)]
        self._sizes = []
        try:
            result = rule(*inputs)
        except TooWide:
            raise HwNeuronError(
                "with these formats and this rate, an exact sum or update passes 128 bits; "
                "use narrower formats, or bring their binary points closer together"
            ) from None
        views = [signal.base.codes for signal in inputs]
        self._programs.append(_Program(views, self._recorder.take(), result, self._sizes))
        return self._programs[-1]

    def for_inference(self) -> "Datapath":
        return Datapath(self.formats.for_inference(), self._seed, self._recorder)

    def tallies(self) -> list[Tally]:
        for program in self._programs:
            for counter, size in program.sizes:
                counter.values += size * program.runs
            program.runs = 0
        return [
            Tally(name, counter.role, counter.values, *counter.counts.tolist())
            for name, counter in self._counters.items()
        ]

    def variable(self, values: Floats, name: str) -> Expression:
        variable = self._masters[name] = self._empty(values.shape, "weight")
        if self.formats.master != self.formats.weight:
            self._masters[name] = self._empty(values.shape, "master")
        self.write(variable, values, name)
        return variable

    def read(self, variable: Expression) -> Floats:
        return to_float(variable.base.codes, variable.frac)

    def write(self, variable: Expression, values: Floats, name: str) -> None:
        for signal, role in ((variable, "weight"), (self._masters[name], "master")):
            signal.base.codes[...] = nearest(self.formats[role]).quantize(values)

    def learn(self, variable: Expression, change: Expression, name: str) -> None:
        master = self._masters[name]
        update = self._rounding(change, "update", f"{name} update")
        total = self._rounding(change, "weight", name)._replace(format=self.formats.master)
        change.add_to(master, update, total)
        if master is not variable:
            master.cast(Rounding(without_noise(self.formats.weight), 0, new_counts()), variable)

    def cast(self, signal: Expression, role: str, name: str) -> Expression:
        return signal.cast(self._rounding(signal, role, name))

    def column_sums(self, signal: Expression) -> Expression:
        if len(signal) == 1:
            return signal
        ones = Matrix.zeros((1, len(signal)), Span(0, 1))
        ones.codes[...] = 1
        return Expression(self._recorder, ones, 0) @ signal

    def activate(self, function: Activation, sums: Expression) -> Expression:
        return self._through(activation_unit(function, self.formats), sums)

    def slope(self, function: Activation, sums: Expression) -> Expression:
        width = max(self.formats.activation.width, 2)
        return self._through(slope_unit(function, self.formats.sum, width), sums)

    def divide(self, top: Expression, bottom: Expression, role: str, name: str) -> Expression:
        (fmt, key, counts), quotient = self._rounding(top, role, name), self._empty(top.shape, role)
        tops, bottoms, outputs = top.matrix.codes, bottom.matrix.codes, quotient.base.codes
        shift = fmt.frac + GUARD_BITS + bottom.frac - top.frac
        rule = fmt.cast_rule(fmt.frac + GUARD_BITS)

        def action(step: int) -> None:
            dividend = tops.astype(object) << max(shift, 0)
            divisor = np.where(bottoms == 0, 1, bottoms).astype(object) << max(-shift, 0)
            guarded = (dividend // divisor) | (dividend % divisor != 0)
            first = (step << STEP_SHIFT) * outputs.shape[1]
            rounded = cast_unbounded(guarded, rule._replace(limit=Limit.NONE), key, first)
            infinite = (bottoms == 0) & (tops != 0)
            ends = np.where(tops > 0, rule.high, rule.low)
            outputs[...] = np.where(infinite, ends, confine(rounded, rule))
            vanished = (tops != 0) & (rounded == 0) & ~infinite
            events = tops != 0, vanished, infinite | (outputs != rounded)
            counts[:] += [np.count_nonzero(event) for event in events]

        self._recorder.call(action)
        return quotient

    def in_float(self, function: Callable[[Floats], Floats], signal: Expression) -> Expression:
        result = Matrix.zeros(signal.shape, Span(0, 1 << FLOAT_FRAC))
        inputs, outputs, step = signal.matrix.codes, result.codes, 2.0**-signal.frac

        def action(_: int) -> None:
            outputs[...] = function(inputs * step) * 2.0**FLOAT_FRAC

        self._recorder.call(action)
        return Expression(self._recorder, result, FLOAT_FRAC)

    def _empty(self, shape: Any, role: str) -> Expression:
        fmt = self.formats[role]
        return Expression(self._recorder, Matrix.zeros(shape, fmt.span), fmt.frac)

    def _rounding(self, signal: Expression, role: str, name: str) -> Rounding:
        counter = self._counters.setdefault(name, _Counter(role))
        self._sizes.append((counter, signal.shape[0] * signal.shape[1]))
        return Rounding(self.formats[role], noise_key(self._seed, name), counter.counts)

    def _through(self, unit: UnitSpec, sums: Expression) -> Expression:
        outputs = self._recorder.unit(UnitRunner(unit), sums.matrix)
        return Expression(self._recorder, outputs, unit.output.frac)
