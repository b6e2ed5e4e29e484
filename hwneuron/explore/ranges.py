"""Watches every signal of a design on real data: how far it goes, and where it overflows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Limit, rescale, working_bits
from hwneuron.arithmetic.integers import Span
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import Layer
from hwneuron.engine.design import LayerCodes
from hwneuron.engine.mac import MacRunner
from hwneuron.explore.calibration import Extent
from hwneuron.explore.metrics import Deviation
from hwneuron.fixed.convert import to_float
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense


@dataclass
class SignalRange:
    """`extent` is what the signal had to hold. `format` is None where it is exact.

    Inside a sum, each pair of a sample and a neuron counts once. `harmless` counts those whose
    final sum is right all the same. `first` is (sample, neuron); for weights, (input, neuron).
    """

    layer: int
    name: str
    format: Format | None
    extent: Extent = field(default_factory=Extent)
    checked: int = 0
    overflows: int = 0
    harmless: int = 0
    first: tuple[int, int] | None = None

    def count(self, overflowed: NDArray[np.bool_], first_row: int) -> None:
        found = int(np.count_nonzero(overflowed))
        if found and self.first is None:
            row, column = divmod(int(overflowed.argmax()), overflowed.shape[1])
            self.first = first_row + row, column
        self.overflows += found

    def see(self, values: Floats, first_row: int = 0) -> SignalRange:
        """Note values that are about to be put into the format."""
        assert self.format is not None
        extent = Extent().including(values)
        self.extent, self.checked = self.extent.including(extent), self.checked + values.size
        if self.format.overflows(np.array(extent)).any():
            self.count(self.format.overflows(values), first_row)
        return self

    @property
    def excess_steps(self) -> float:
        """How far past its format the signal went."""
        fmt = self.format
        if fmt is None:
            return 0.0
        low, high = to_float(np.array(fmt.limits, object), fmt.frac)
        return float(max(self.extent.high - high, low - self.extent.low, 0) / fmt.step)


class LayerWatch:
    """Gathers one layer's ranges, slab by slab."""

    def __init__(self, number: int, layer: Layer, dense: Dense, runner: MacRunner) -> None:
        mac = layer.mac
        self.layer, self.dense, self._runner = layer, dense, runner
        self.weights = SignalRange(number, "weights", mac.weight).see(dense.weights)
        self.bias = SignalRange(number, "bias", mac.bias).see(dense.biases[None])
        self.product = SignalRange(number, "product", mac.product)
        self.accumulator = SignalRange(number, "accumulator", mac.accumulator)
        self.sum = SignalRange(number, "sum", mac.output)
        self.output = SignalRange(number, "output", layer.unit.output)
        self.deviation = Deviation()
        self._needed = Span(0, 0)

        # The same MAC with room in its accumulator shows what an overflow did to a result.
        self._roomy, plan = runner, runner.accumulation
        if mac.accumulator is not None and (plan.can_overflow or plan.bias_cast.limit):
            widest = mac.accumulator.replace(width=64, signed=True, overflow="saturate")
            reach = Accumulation(mac.replace(accumulator=widest), runner.seed).reach
            if not mac.accumulator.limits.holds(reach):
                roomy = widest.replace(width=min(reach.bits + 1, 64))
                self._roomy = MacRunner(mac.replace(accumulator=roomy), seed=runner.seed)
        self.can_overflow = self._roomy is not runner
        # Only then does every step of every sample have to be looked at.
        self.watches_all = self.can_overflow or plan.product_cast.limit != Limit.NONE

    @property
    def signals(self) -> list[SignalRange]:
        product = [] if self.product.format is None else [self.product]
        output = [] if self.layer.unit.is_identity else [self.output]
        return [self.weights, self.bias, *product, self.accumulator, self.sum, *output]

    @property
    def accumulator_frac(self) -> int:
        return self._runner.accumulation.frac

    @property
    def proved_bits(self) -> int:
        """The accumulator width that no input can overflow."""
        return self._width(self._roomy.accumulation.reach)

    @property
    def needed_bits(self) -> int:
        """The accumulator width that the data needed."""
        return self._width(self._needed)

    def _width(self, span: Span) -> int:
        fmt = self.accumulator.format
        return span.bits if fmt is None or fmt.signed else span.width

    def see(
        self, codes: LayerCodes, wanted: Floats, first_row: int, sampled: NDArray[np.bool_]
    ) -> Floats:
        """Note a slab, whose float outputs are `wanted`, and return its fixed-point outputs."""
        if self.watches_all:
            sums = self._see_steps(codes.input, first_row)
        else:
            sums = self._runner.sums(codes.input, first_row=first_row)
            self._need(sums, sums)
            if sampled.any():
                watch = self._runner.watch(codes.input[sampled])
                self._need(watch.least_sum, watch.greatest_sum)
                self._see_products(watch.least_product, watch.greatest_product)
        self._see_sums(sums, first_row)
        unit = self.layer.unit
        if not unit.is_identity:
            with np.errstate(over="ignore"):
                ideal = self.dense.activation(to_float(codes.sum, unit.input.frac))
            self.output.see(np.nan_to_num(ideal), first_row)
        outputs = to_float(codes.output, unit.output.frac)
        self.deviation.add(wanted, outputs)
        return outputs

    def _need(self, least: NDArray[Any], greatest: NDArray[Any]) -> None:
        low, high = self._needed
        self._needed = Span(min(low, int(least.min())), max(high, int(greatest.max())))
        self.accumulator.extent = _extent(*self._needed, self.accumulator_frac)

    def _see_products(self, least: NDArray[Any], greatest: NDArray[Any]) -> None:
        if fmt := self.product.format:
            seen = _extent(least.min(), greatest.max(), fmt.frac)
            self.product.extent = self.product.extent.including(seen)

    def _see_steps(self, inputs: NDArray[Any], first_row: int) -> NDArray[Any]:
        real = roomy = self._runner.watch(inputs, first_row=first_row)
        self._see_products(real.least_product, real.greatest_product)
        if fmt := self.product.format:
            self.product.count(_outside(real.least_product, real.greatest_product, fmt), first_row)
        if self.can_overflow and (fmt := self.accumulator.format):
            roomy = self._roomy.watch(inputs, first_row=first_row)
            overflowed = _outside(roomy.least_sum, roomy.greatest_sum, fmt)
            overflowed |= _outside(real.least_sum, real.greatest_sum, fmt)
            self.accumulator.count(overflowed, first_row)
            self.accumulator.harmless += int((overflowed & (real.sums == roomy.sums)).sum())
        self._need(roomy.least_sum, roomy.greatest_sum)
        self.product.checked += real.sums.size
        self.accumulator.checked += real.sums.size
        return real.sums

    def _see_sums(self, sums: NDArray[Any], first_row: int) -> None:
        plan, fmt = self._runner.accumulation, self.layer.mac.output
        self.sum.extent = self.sum.extent.including(_extent(sums.min(), sums.max(), plan.frac))
        self.sum.checked += sums.size
        if (cast := plan.output_cast).limit != Limit.NONE:
            wide = sums.astype(object) if working_bits(plan.span, cast) > 63 else sums
            if not fmt.limits.holds(
                Span(*rescale(np.array([wide.min(), wide.max()], object), cast))
            ):
                stored = rescale(wide, cast)
                self.sum.count(_outside(stored, stored, fmt), first_row)


def _extent(low: Any, high: Any, frac: int) -> Extent:
    return Extent(*to_float(np.array([low, high], object), frac).tolist())


def _outside(least: NDArray[Any], greatest: NDArray[Any], fmt: Format) -> NDArray[np.bool_]:
    return (least < fmt.limits.low) | (greatest > fmt.limits.high)
