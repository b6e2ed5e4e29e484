"""A user's own grid of widths, roundings and units."""

from typing import Any

from numpy.typing import ArrayLike

from hwneuron.api.quantize import float_network
from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, labelled
from hwneuron.design.design import DesignSpec
from hwneuron.explore.evaluator import Evaluator
from hwneuron.explore.executors import one_blas_thread
from hwneuron.explore.metrics import Truth
from hwneuron.explore.sweep import Grid, SweepJob, grid_axes, run_sweep
from hwneuron.files import StrPath
from hwneuron.fixed.convert import checked_seed
from hwneuron.hardware import fit
from hwneuron.hardware.targets import chosen_target
from hwneuron.reference.network import Network
from hwneuron.report.document import Report
from hwneuron.report.spreadsheet import save_csv
from hwneuron.report.sweep import sweep_report, sweep_rows
from hwneuron.report.terminal import progress_bar

_USUAL_BITS = (2, 3, 4, 5, 6, 8, 10, 12, 16)


class Sweep(Grid, Reportable):
    """What `sweep` found."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each point's settings and figures, as `pandas.DataFrame` takes them."""
        return sweep_rows(self)

    def report(self) -> Report:
        return sweep_report(self)

    def as_dict(self) -> dict[str, Any]:
        names = "samples", "float_accuracy", "interrupted", "rows"
        return {name: getattr(self, name) for name in names}

    def save_csv(self, path: StrPath) -> None:
        rows = self.rows
        save_csv(list(rows[0]), [list(row.values()) for row in rows], path)

    def __repr__(self) -> str:
        return str(self)


def sweep(
    network: Network | DesignSpec,
    x: Samples,
    labels: ArrayLike | None = None,
    *,
    target: Any = None,
    seed: int = 0,
    executor: Any = None,
    scheduler: str | None = None,
    **options: Any,
) -> Sweep:
    """Quantise and compare at every combination of the options, which are those of `quantize`.

    A list or range is an axis: `sweep(net, x, labels, bits=range(2, 9), rounding=["floor",
    "half_even"])`. With no options, the usual widths are swept. Ctrl-C keeps the finished points.
    """
    reference = float_network(network)
    target = chosen_target(target, getattr(network, "target", None))
    reference, rows, labels = labelled(reference, x, labels)
    truth = Truth.of(labels, reference)
    axes = grid_axes(options)
    if not axes.keys() & {"bits", "precision", "weight", "layers"} and all(
        len(v) == 1 for v in axes.values()
    ):
        widths = {"bits": list(_USUAL_BITS)}
        if target:
            allowed = set(fit.operand_widths(target, "input")) & set(
                fit.operand_widths(target, "weight")
            )
            widths["bits"] = sorted(allowed & {*_USUAL_BITS}) or [fit.default_bits(target)]
        axes = widths | axes
    job = SweepJob(Evaluator(reference, rows, rows, target, checked_seed(seed)), truth)
    with progress_bar("Sweeping") as progress, one_blas_thread():
        grid = run_sweep(job, axes, executor=executor, scheduler=scheduler, progress=progress)
    return Sweep(**vars(grid))
