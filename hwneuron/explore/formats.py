"""Chooses the format of each kind of signal from what calibration saw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hwneuron.explore.calibration import Calibration, Extent
from hwneuron.explore.plan import Request, Style
from hwneuron.explore.points import (
    WIDEST,
    Sketch,
    covering,
    exponent,
    fine_enough,
    finer,
    row_energies,
    snapped,
)
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats

_VALUES_THAT_SHOW_A_SIGN = 16  # fewer may all be positive by chance
_SPARE_BITS = {"linear": 10, "curved": 4}  # the most that the last layer's outputs gain


@dataclass(frozen=True)
class Chooser:
    calibration: Calibration
    style: Style
    target: Target | None

    def _allowed(self, signal: str, fmt: Format) -> Format:
        return fit.constrain_format(self.target, signal, fmt) if self.target else fmt

    def _candidates(
        self, signal: str, extent: Extent, width: int, signed: bool | None = None
    ) -> list[Format]:
        widest = self._allowed(signal, covering(extent, width, self.style, signed))
        return [widest] if self.style.plain else finer(widest)

    def _least_error(
        self,
        candidates: Sequence[Format],
        values: Floats,
        ends: Sequence[float],
        columns: Floats | None = None,
        through: Callable[[Floats], Floats] = np.asarray,
    ) -> Format:
        """Each of `ends` counts as one value among all the calibration rows."""
        if len(candidates) == 1:
            return candidates[0]
        sketch = Sketch.of(values, columns).plus(ends, len(values) / self.calibration.count)
        return candidates[int(np.argmin(sketch.errors(candidates, through)))]

    def input(self, request: Request, weights: Floats) -> Format:
        if isinstance(request, Format):
            return request
        values, seen = self.calibration.inputs, self.calibration.input_extent
        signed = seen.low < 0 or values.size < _VALUES_THAT_SHOW_A_SIGN
        tight = self._candidates("input", seen, request, signed)[0]
        if self.style.plain or (snapped(values, tight) == values).all():
            return tight
        roomy = self.calibration.with_headroom(seen)
        roomy = roomy if signed else Extent(0, roomy.high)
        candidates = self._candidates("input", roomy, request, signed)
        return self._least_error(candidates, values, (*seen, *roomy), row_energies(weights))

    def weights(self, request: Request, weights: Floats, energies: Floats | None) -> list[Format]:
        """The few formats worth a trial with error feedback. `energies` are the inputs'."""
        if isinstance(request, Format):
            return [request]
        candidates = self._candidates("weight", Extent().including(weights), request)
        if energies is None:
            return candidates[:1]
        best = int(np.argmin(Sketch.of(weights.T, energies / energies.max()).errors(candidates)))
        return candidates[max(best - 1, 0) : best + 2]

    def bias(
        self, request: Request | None, biases: Floats, noise: float, input: Format, weight: Format
    ) -> Format:
        """`noise` is the error that the sums have already."""
        if isinstance(request, Format):
            return request
        extent, product_frac = Extent().including(biases), input.frac + weight.frac
        if request is not None:
            candidates = self._candidates("bias", extent, request, signed=True)
            fmt = self._least_error(candidates, biases[None], ())
        else:
            fmt = covering(extent, weight.width, self.style, signed=True)
            frac = min(_frac_below(noise / 4), product_frac)
            fmt = self._allowed("bias", fine_enough(extent, frac, (fmt.width, WIDEST), self.style))
        # Bits below the products' would widen the accumulator, and are seldom worth it.
        useful = max(product_frac, _frac_below(noise / 4)) if biases.any() else product_frac
        return fmt.replace(frac=min(fmt.frac, useful))

    def output(
        self, width: int, function: Activation, sums: Floats, seen: Extent, weights: Floats | None
    ) -> Format:
        """For a unit's output. `seen` is the sums' extent; `weights` are the next layer's."""
        outputs = _image(function, seen)
        roomy = (
            outputs if self.style.plain else _image(function, self.calibration.with_headroom(seen))
        )
        candidates = self._candidates("output" if weights is None else "input", roomy, width)
        columns = None if weights is None else row_energies(weights)
        return self._least_error(candidates, function(sums), (*outputs, *roomy), columns)

    def last_output(
        self, function: Activation, seen: Extent, noise: float, bits: int, exact_frac: int
    ) -> Format:
        """For the network's outputs: none clipped, and rounded well below their `noise`."""
        roomy = _image(function, self.calibration.with_headroom(seen))
        if function.name not in ("linear", "relu", "leaky_relu"):
            width = min(bits + _SPARE_BITS["curved"], WIDEST)
            return self._allowed("output", covering(roomy, width, self.style))
        frac = _frac_below(noise / 2)
        if function.is_identity:
            frac = min(frac, exact_frac)
        widths = bits, bits + _SPARE_BITS["linear"]
        return self._allowed("output", fine_enough(roomy, frac, widths, self.style))

    def sum(
        self,
        request: Request | None,
        function: Activation,
        sums: Floats,
        seen: Extent,
        output: Format,
        exact_frac: int,
    ) -> Format:
        """For the sums that enter a unit."""
        if isinstance(request, Format):
            return request
        roomy = self.calibration.with_headroom(seen)
        if request is not None:
            candidates = self._candidates("output", roomy, request, signed=True)
            fmt = self._least_error(candidates, sums, (*seen, *roomy), through=function)
        elif function.is_identity:
            return output
        else:
            frac = min(_frac_for_unit(function, roomy, output), exact_frac)
            fmt = self._allowed("output", fine_enough(roomy, frac, (2, WIDEST), self.style))
        # Only flooring keeps the sign of every sum, which is all that a step looks at.
        return fmt.replace(rounding="floor") if _is_step(function) else fmt


def _frac_below(size: float) -> int:
    """The fewest fraction bits whose step is at most `size`."""
    return 1 - exponent(size) if size else 2000


def _grid(extent: Extent) -> Floats:
    """Even over the extent, and ever denser toward zero, where activations bend."""
    near_zero = np.ldexp(extent.magnitude, -np.arange(1, 64))
    return np.concatenate([np.linspace(*extent, 513), near_zero, -near_zero, [0]]).clip(*extent)


def _image(function: Activation, extent: Extent) -> Extent:
    with np.errstate(over="ignore"):
        return Extent().including(np.nan_to_num(function(_grid(extent))))


def _is_step(function: Activation) -> bool:
    return not math.isclose(function(-1e-300), function(1e-300), abs_tol=1e-200)


def _frac_for_unit(function: Activation, extent: Extent, output: Format) -> int:
    """Enough that one step of the sum moves the function by half an output step at most."""
    if function.name == "relu":
        return output.frac
    with np.errstate(over="ignore"):
        slope = float(np.nan_to_num(abs(function.derivative(_grid(extent)))).max())
    if not slope:  # it steps or is flat: the sum needs no more bits than the output has
        return output.width - exponent(extent.magnitude)
    return output.frac + 1 + math.ceil(math.log2(slope))
