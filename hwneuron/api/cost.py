"""Cycles, resources and energy, predicted without synthesis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from hwneuron.api.result import Reportable
from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath
from hwneuron.hardware.cost import Estimate
from hwneuron.hardware.targets import Target, chosen_target, load_target, target_names
from hwneuron.report.cost import cost_report
from hwneuron.report.document import Report

MAX_COUNTS = 1024
AnyTarget = StrPath | Target


@dataclass(frozen=True, repr=False)
class Cost(Reportable):
    """One estimate for each target and MAC count. `cost.cycles` and the like are the first's."""

    estimates: tuple[Estimate, ...]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.estimates[0], name)

    def __getitem__(self, index: int) -> Estimate:
        return self.estimates[index]

    def __len__(self) -> int:
        return len(self.estimates)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.estimates))

    def report(self) -> Report:
        return cost_report(self.estimates)

    def as_dict(self) -> dict[str, Any]:
        each = [estimate.as_dict() for estimate in self.estimates]
        return each[0] if len(each) == 1 else {**each[0], "estimates": each}


def cost(
    design: DesignSpec | Sequence[DesignSpec],
    target: AnyTarget | Iterable[AnyTarget] | None = None,
    macs: int | Iterable[int] | None = None,
    *,
    batch: int = 1,
) -> Cost:
    """Predict what a design costs on one target or several, with one MAC count or several.

    With no `target`, a design goes on the one it was made for, or on every built-in one if it was
    made for none. Several designs go side by side, each on its own target. `batch` samples are
    sent together, which keeps a vector unit or a systolic array busier.
    """
    designs: list[Any] = list(design) if isinstance(design, list | tuple) else [design]
    if not designs or not all(isinstance(each, DesignSpec) for each in designs):
        raise HwNeuronError(
            "cost needs a fixed-point design: make one from a float network with hn.quantize, "
            "or with `hwneuron compare MODEL DATA -o DESIGN`"
        )
    if len(designs) > 1 and (target is not None or not all(each.target for each in designs)):
        raise HwNeuronError(
            "several designs go side by side on the targets they were made for: "
            "make each with a target, and give none here"
        )
    estimates: list[Estimate] = []
    counts = _several("MAC counts", macs)
    for each in designs:
        sources = _default_targets(each) if target is None else _several("targets", target)
        for hardware in dict.fromkeys(map(load_target, sources)):
            # Counts past what a design can use, or on fixed hardware, come to the same thing.
            by_macs: dict[int, Estimate] = {}
            for estimate in (Estimate(each, hardware, count, batch) for count in counts):
                by_macs.setdefault(estimate.macs, estimate)
            estimates += by_macs.values()
    return Cost(tuple(estimates))


def _several(what: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes) or not np.iterable(given):
        return [given]
    items = list(islice(given, MAX_COUNTS + 1))
    if not 0 < len(items) <= MAX_COUNTS:
        raise HwNeuronError(f"give from 1 to {MAX_COUNTS:,} {what}")
    return items


def _default_targets(design: DesignSpec) -> list[Any]:
    own = chosen_target(None, design.target)
    return [own] if own else [*target_names()]
