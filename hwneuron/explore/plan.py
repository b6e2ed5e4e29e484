"""What is asked of quantising: for each signal a format, a width, or a free choice."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from hwneuron.design.unit import UnitSpec
from hwneuron.fixed.format import Format

# A width leaves the binary point and the sign to calibration.
Request = Format | int


@dataclass(frozen=True)
class LayerPlan:
    """`sum` is what the MAC hands to the unit, and `output` what the unit hands on.

    None gives a product or an accumulator that is exact, and any other signal the bits that it
    needs to add no noticeable error. `unit` is "default", "plain", a scheme's name or a unit.
    """

    weight: Request
    output: Request | None = None
    bias: Request | None = None
    sum: Request | None = None
    product: Request | None = None
    accumulator: Request | None = None
    unit: str | UnitSpec = "default"
    lanes: int | None = None


@dataclass(frozen=True)
class Style:
    """The modes of the formats that calibration chooses.

    `plain` sets binary points by the largest value, and rounds each weight and bias by itself.
    """

    rounding: str = "half_even"
    overflow: str = "saturate"
    plain: bool = False


@dataclass(frozen=True)
class Plan:
    input: Request
    layers: tuple[LayerPlan, ...]
    style: Style = Style()

    def with_layer(self, index: int, **changes: Any) -> Plan:
        changed = replace(self.layers[index], **changes)
        return replace(self, layers=(*self.layers[:index], changed, *self.layers[index + 1 :]))

    @property
    def needs_calibration(self) -> bool:
        """Whether any format is left to choose."""
        return not isinstance(self.input, Format) or not all(
            all(isinstance(s, Format) for s in (layer.weight, layer.bias, layer.sum, layer.output))
            for layer in self.layers
        )
