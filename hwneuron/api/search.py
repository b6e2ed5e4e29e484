"""The cheapest design that keeps the accuracy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

from numpy.typing import ArrayLike

from hwneuron.api.design import Design
from hwneuron.api.quantize import float_network
from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, labelled
from hwneuron.design.design import DesignSpec
from hwneuron.errors import one_of, whole_number
from hwneuron.explore.budget import Budget
from hwneuron.explore.executors import one_blas_thread
from hwneuron.explore.metrics import Truth
from hwneuron.explore.options import read_style
from hwneuron.explore.search import Findings, run_search
from hwneuron.explore.trials import Cost
from hwneuron.files import StrPath
from hwneuron.fixed.convert import checked_seed
from hwneuron.hardware.cost import search_cost
from hwneuron.hardware.targets import Target, chosen_target
from hwneuron.reference.network import Network
from hwneuron.report.document import Report
from hwneuron.report.search import front_rows, search_facts, search_report
from hwneuron.report.spreadsheet import save_csv
from hwneuron.report.terminal import progress_bar

_USUAL_EPOCHS = 10


def _memory_bits(design: DesignSpec) -> int:
    return design.weight_bits + sum(layer.unit.memory_bits for layer in design.layers)


def _bit_products(design: DesignSpec) -> int:
    macs = (layer.mac for layer in design.layers)
    return sum(mac.weights.size * mac.input.width * mac.weight.width for mac in macs)


COSTS: dict[str, Cost] = {
    "weight_bits": attrgetter("weight_bits"),
    "memory_bits": _memory_bits,
    "bit_products": _bit_products,
}


@dataclass(frozen=True, repr=False)
class Search(Findings, Reportable):
    """What `search` found. `design` is the chosen one; each point of `front` holds its own."""

    cost_unit: str

    @property
    def design(self) -> Design:
        return Design.of(self.chosen.design)

    def report(self) -> Report:
        return search_report(self, self.cost_unit)

    def as_dict(self) -> dict[str, Any]:
        return search_facts(self, self.cost_unit)

    def save_csv(self, path: StrPath) -> None:
        """Write the front."""
        rows = front_rows(self)
        save_csv(list(rows[0]), [list(row.values()) for row in rows], path)

    def __repr__(self) -> str:
        return str(self)


def search(
    network: Network | DesignSpec,
    x: Samples,
    labels: ArrayLike | None = None,
    *,
    max_drop: float | None = None,
    max_error: float | None = None,
    min_sqnr: float | None = None,
    cost: str | Callable[[Design], float] | None = None,
    target: Any = None,
    fine_tune: bool | int = False,
    plain: bool = False,
    rounding: str | None = None,
    seed: int = 0,
    executor: Any = None,
    scheduler: str | None = None,
) -> Search:
    """Choose every layer's formats and unit for the least cost within a budget.

    `max_drop` is in points of accuracy, or of R² for a regression; it is 0.5 if no budget is
    given. `max_error` and `min_sqnr` (dB) bound the outputs' error. Every budget given must hold.
    `cost` is "weight_bits", "memory_bits", "bit_products" or a function of a design; a `target`
    brings its own. `fine_tune` (True, or a number of epochs) also retrains the cheaper designs.

    A third of the data is held out for the report. Ctrl-C keeps the best design found so far.
    """
    reference, budget = float_network(network), Budget(max_drop, max_error, min_sqnr)
    target = chosen_target(target, getattr(network, "target", None))
    cost_of, unit = _read_cost(cost, target)
    epochs = _USUAL_EPOCHS * fine_tune if isinstance(fine_tune, bool) else fine_tune
    reference, rows, labels = labelled(reference, x, labels)
    with progress_bar("Searching") as progress, one_blas_thread():
        found = run_search(
            reference,
            rows,
            Truth.of(labels, reference),
            budget,
            cost_of,
            target=target,
            style=read_style(target, plain, rounding=rounding),
            epochs=whole_number("fine_tune", epochs, 0),
            seed=checked_seed(seed),
            executor=executor,
            scheduler=scheduler,
            progress=progress,
        )
    scale = getattr(network, "scale", 1.0)
    front = [
        point._replace(design=Design.of(point.design).replace(scale=scale)) for point in found.front
    ]
    chosen = next(point for point in front if point.trial is found.chosen.trial)
    if target and not unit:
        unit = search_cost(target, chosen.design)[1]
    return Search(**vars(replace(found, front=front, chosen=chosen)), cost_unit=unit)


def _read_cost(cost: Any, target: Target | None) -> tuple[Cost, str]:
    """The cost function, which can be pickled if the user's can, and its unit if that is known."""
    if callable(cost):
        return partial(_users_cost, cost), "in cost"
    if cost is None and target:
        return partial(_target_figure, target), ""
    name = one_of("cost", "weight_bits" if cost is None else cost, COSTS)
    return COSTS[name], name.replace("_", " ")


def _users_cost(cost: Callable[[Design], float], design: DesignSpec) -> float:
    return cost(Design.of(design))


def _target_figure(target: Target, design: DesignSpec) -> float:
    return search_cost(target, design)[0]
