"""Small plots that are quick enough to follow a slider."""

import io
import threading
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from hwneuron.lab.numerals import figure

FLOAT, FIXED, OTHER, GREY = "#1f6fb2", "#d9620f", "#2b8a57", "#6b7480"

_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.7},
    "band": {"linewidth": 4, "alpha": 0.45},
    "dashes": {"linewidth": 1.1, "linestyle": "--"},
    "steps": {"linewidth": 1.3, "drawstyle": "steps-mid"},
    "beads": {"linewidth": 1.4, "marker": "o", "markersize": 3.5},
    "dots": {"linestyle": "", "marker": "o", "markersize": 4},
    "rings": {"linestyle": "", "marker": "o", "markersize": 10, "fillstyle": "none", "mew": 1.8},
}
_SETTINGS: Any = {
    "svg.fonttype": "none",  # the browser's fonts cover any translation
    "font.size": 9.5,
    "text.parse_math": False,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
}
_DRAWING = threading.Lock()  # each browser tab has a thread, and matplotlib is not thread-safe


@dataclass(frozen=True)
class Series:
    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    colour: str
    style: str


def series(label: str, x: ArrayLike, y: ArrayLike, colour: str, style: str = "line") -> Series:
    return Series(label, tuple(np.ravel(x).tolist()), tuple(np.ravel(y).tolist()), colour, style)


@dataclass(frozen=True)
class Chart:
    """`log` names the logarithmic axes, and the y axis reaches to any `levels`.

    `heights` is a square map over -reach..reach, drawn under the lines.
    """

    title: str
    x_label: str
    y_label: str
    lines: tuple[Series, ...]
    log: str = ""
    levels: tuple[float, ...] = ()
    heights: tuple[tuple[float, ...], ...] = ()
    reach: float = 0

    @property
    def image(self) -> str:
        return _image(self)


@lru_cache(maxsize=256)
def _image(chart: Chart) -> str:
    picture = io.BytesIO()
    with _DRAWING, rc_context(_SETTINGS):
        # Fixed margins: an automatic layout would draw everything twice.
        whole = Figure((4.8, 2.9))
        _draw(chart, whole.add_axes((0.155, 0.155, 0.825, 0.825)))
        whole.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(picture.getvalue()).decode()


def _draw(chart: Chart, axes: Any) -> None:
    if chart.heights:
        edge, bands = (-chart.reach, chart.reach), colormaps["Greys"].resampled(14)
        axes.imshow(chart.heights, bands, origin="lower", extent=edge * 2, aspect="auto", alpha=0.6)
        axes.set(xlim=edge, ylim=edge)
    axes.update_datalim([(0, level) for level in chart.levels], updatex=False)
    for line in chart.lines:
        axes.plot(line.x, line.y, color=line.colour, **_STYLES[line.style])
    for name, axis in ("x", axes.xaxis), ("y", axes.yaxis):
        if name in chart.log:
            axes.set(**{f"{name}scale": "log"})
            axis.minorticks_off()
        else:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.xaxis.set_label_coords(0.5, -0.115)
    axes.yaxis.set_label_coords(-0.145, 0.5)


def _tick(value: float, _: Any) -> str:
    return f"{value:.2g}" if abs(value) >= 1e6 else figure(round(value, 12), 6)
