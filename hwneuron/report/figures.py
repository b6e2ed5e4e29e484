"""Draws a report's plots with matplotlib, without touching pyplot's global state."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hwneuron.errors import HwNeuronError, import_extra, one_of
from hwneuron.files import StrPath, checked_path, replacing
from hwneuron.report.document import Plot, Report

_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "font.size": 9.5,
    "legend.frameon": False,
}


def _style() -> Any:
    return import_extra("matplotlib", "plot").rc_context(_STYLE)


def figure(plots: Sequence[Plot], *, titled: bool = True) -> Any:
    """One matplotlib Figure with the plots stacked."""
    heights = [plot.size[1] for plot in plots]
    with _style():
        size = max(plot.size[0] for plot in plots), sum(heights)
        whole = import_extra("matplotlib.figure", "plot").Figure(size, layout="constrained")
        parts = whole.subfigures(len(plots), height_ratios=heights, squeeze=False)[:, 0]
        for part, plot in zip(parts, plots, strict=True):
            plot.draw(part)
            if titled:
                part.suptitle(plot.title, fontweight="bold", parse_math=False)
    return whole


def svg(plot: Plot) -> bytes:
    image = io.BytesIO()
    figure([plot], titled=False).savefig(
        image, format="svg", metadata={"Date": None, "Creator": None}
    )
    return image.getvalue()


def save_plots(report: Report, path: StrPath) -> None:
    """Write all of a report's plots as one PNG, SVG or PDF."""
    kind = one_of("picture type", Path(checked_path(path)).suffix.lower(), (".png", ".svg", ".pdf"))
    plots = [block for block in report.blocks if isinstance(block, Plot)]
    if not plots:
        raise HwNeuronError("this report has nothing to plot")
    with replacing(path) as draft:
        figure(plots).savefig(draft, format=kind[1:], dpi=130)


def literal(text: str) -> str:
    """Users' text for a label, which matplotlib would otherwise read as mathematics."""
    return text.replace("$", r"\$")
