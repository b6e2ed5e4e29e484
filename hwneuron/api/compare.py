"""A fixed-point design beside its float network."""

from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, labelled
from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError
from hwneuron.explore.comparison import Measurement
from hwneuron.explore.metrics import Truth
from hwneuron.fixed.convert import checked_seed
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target, load_target, own_target
from hwneuron.report.comparison import advice, comparison_facts, comparison_report
from hwneuron.report.document import Report


class Comparison(Measurement, Reportable):
    """What `compare` found. Each figure of `as_dict` is also an attribute."""

    target: Target | None = None

    @cached_property
    def misfits(self) -> list[str]:
        """Why the target cannot run the design, if there is a target and it cannot."""
        return fit.misfits(self.target, self.design) if self.target else []

    @property
    def advice(self) -> str:
        """What to widen first."""
        return advice(self)

    @property
    def _target_name(self) -> str | None:
        return self.target.name if self.target else self.design.target

    def report(self) -> Report:
        return comparison_report(self, self._target_name, self.misfits)

    def as_dict(self) -> dict[str, Any]:
        return comparison_facts(self) | {
            "target": self._target_name,
            "misfits": self.misfits,
        }

    def __repr__(self) -> str:
        return str(self)


def compare(
    design: DesignSpec,
    x: Samples,
    labels: ArrayLike | None = None,
    *,
    target: Any = None,
    seed: int = 0,
) -> Comparison:
    """Run `x` through the design and its float network, and explain the difference.

    `labels` are classes, or a regression's targets; the result's `design` remembers which. The
    design is checked against `target`, or the built-in one that it was made for. `seed` picks the
    rows for the costly analyses.
    """
    if not isinstance(design, DesignSpec):
        raise HwNeuronError(
            f"compare takes a design, not a {type(design).__name__}; "
            "hn.quantize(network, x) makes one"
        )
    target = own_target(design.target) if target is None else load_target(target)
    network, rows, labels = labelled(design.reference, x, labels)
    design = design if network is design.reference else design.replace(reference=network)
    comparison = Comparison(design, rows, Truth.of(labels, network), checked_seed(seed))
    comparison.target = target
    return comparison
