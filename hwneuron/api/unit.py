"""The activation unit that users hold."""

from __future__ import annotations

from dataclasses import fields
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike, NDArray

from hwneuron.design.unit import UnitSpec
from hwneuron.engine.unit import UnitRunner


class Unit(UnitSpec):
    """An activation unit: `unit(raw)` gives output codes for input codes."""

    @staticmethod
    def of(spec: UnitSpec) -> Unit:
        if isinstance(spec, Unit):
            return spec
        return Unit(**{field.name: getattr(spec, field.name) for field in fields(spec)})

    @cached_property
    def runner(self) -> UnitRunner:
        return UnitRunner(self)

    def __call__(self, raw: ArrayLike) -> NDArray[Any]:
        return self.runner(raw)
