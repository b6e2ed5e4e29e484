"""The design that users hold."""

from __future__ import annotations

from dataclasses import fields
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike, NDArray

from hwneuron.api.unit import Unit
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.engine.design import DesignRunner, LayerCodes
from hwneuron.files import StrPath
from hwneuron.reference.functions import Floats


class Design(DesignSpec):
    """A network on a fixed-point datapath. It is frozen; `replace` makes a changed copy."""

    def __post_init__(self) -> None:
        vars(self)["layers"] = [Layer(layer.mac, Unit.of(layer.unit)) for layer in self.layers]
        super().__post_init__()

    @staticmethod
    def of(spec: DesignSpec) -> Design:
        return Design(**{field.name: getattr(spec, field.name) for field in fields(spec)})

    @cached_property
    def runner(self) -> DesignRunner:
        return DesignRunner(self)

    def __call__(self, x: ArrayLike) -> Floats:
        """Values in, values out, through the datapath and then any softmax."""
        return self.reference.apply_head(self.runner.scores(x))

    def raw(self, codes: ArrayLike) -> NDArray[Any]:
        """Codes in, codes out: the hardware's own bits."""
        return self.runner.raw(codes)

    def input_codes(self, x: ArrayLike) -> NDArray[Any]:
        """The codes that the datapath receives for the network's inputs."""
        return self.runner.input_codes(x)

    def layer_codes(self, codes: ArrayLike) -> list[LayerCodes]:
        """Each layer's input, sum and output codes, for the design's input codes."""
        return self.runner.layer_codes(codes)

    def save(self, path: StrPath) -> None:
        """Write one file that `load` opens, with the float reference inside."""
        from hwneuron.io.design_file import save_design

        save_design(self, path)

    def _repr_html_(self) -> str:
        from hwneuron.report.design import design_report

        return design_report(self)._repr_html_()
