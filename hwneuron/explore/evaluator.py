"""Quantises and runs many plans on the same data, without redoing the layers that they share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from numpy.typing import NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.engine.design import DesignRunner
from hwneuron.engine.mac import MacRunner
from hwneuron.engine.unit import UnitRunner
from hwneuron.explore.assembly import direct_design
from hwneuron.explore.plan import Plan
from hwneuron.explore.quantizer import Quantizer
from hwneuron.fixed.convert import to_float
from hwneuron.fixed.format import Format
from hwneuron.hardware.targets import Target
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

KEPT_ELEMENTS = 1 << 23  # the most codes of one run that are worth remembering


@dataclass(frozen=True, eq=False)
class _Codes:
    """The codes that leave layer `number`. Its identity keys the cache."""

    number: int
    array: NDArray[Any]


class Evaluator:
    """Designs are calibrated on some rows and run on others. A pickled copy starts afresh."""

    def __init__(
        self,
        network: Network,
        calibration_rows: NDArray[Any],
        rows: NDArray[Any],
        target: Target | None,
        seed: int,
    ) -> None:
        self.network, self.calibration_rows, self.rows = network, calibration_rows, rows
        self.target, self.seed = target, seed
        self._memory = 6 * len(network.layers) + 8
        self._input = lru_cache(4)(self._quantize_input)
        self.layer = lru_cache(self._memory)(self._run_layer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.network, self.calibration_rows, self.rows, self.target, self.seed)

    @cached_property
    def quantizer(self) -> Quantizer:
        return Quantizer(self.network, self.calibration_rows, self.target, self.seed, self._memory)

    @cached_property
    def wanted(self) -> Floats:
        """The float network's outputs, before any softmax."""
        return self.network.scores(self.rows)

    def design(self, plan: Plan) -> DesignSpec:
        if plan.needs_calibration:
            return self.quantizer.design(plan)
        return direct_design(self.network, plan, self.target, self.seed)

    def scores(self, design: DesignSpec) -> Floats:
        if len(self.rows) * sum(self.network.shape) > KEPT_ELEMENTS:
            return DesignRunner(design).scores(self.rows)
        codes = self._input(design.input)
        for layer in design.layers:
            codes = self.layer(codes, layer)
        return to_float(codes.array, design.output.frac)

    def _quantize_input(self, fmt: Format) -> _Codes:
        return _Codes(0, fmt.quantize(self.network.standardize(self.rows), seed=self.seed))

    def _run_layer(self, codes: _Codes, layer: Layer) -> _Codes:
        number = codes.number + 1
        sums = MacRunner(layer.mac, seed=derive_seed(self.seed, number))(codes.array)
        return _Codes(number, UnitRunner(layer.unit)(sums))
