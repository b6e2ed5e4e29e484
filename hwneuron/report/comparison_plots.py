"""The plots of a comparison."""

import math
from collections.abc import Sequence
from typing import Any

from hwneuron.explore.attribution import Source
from hwneuron.explore.ranges import SignalRange
from hwneuron.report.design import short

_FORMAT, _REACHED, _OVERFLOWED = "#b9cfe7", "#1f4e79", "#c0392b"


def draw_ranges(signals: Sequence[SignalRange], figure: Any) -> None:
    """Each format as the bit positions that it holds, with the highest that the data reached."""
    axes, marks = figure.subplots(), {}
    for row, signal in enumerate(signals):
        if fmt := signal.format:
            bar = axes.barh(row, fmt.width - fmt.signed, 0.62, -fmt.frac, color=_FORMAT)
            marks["format: from its step to its range"] = bar
        if 0 < signal.extent.magnitude < math.inf:
            over = signal.overflows > 0
            reached = math.log2(signal.extent.magnitude)
            (mark,) = axes.plot(
                reached, row, "X" if over else "o", color=_OVERFLOWED if over else _REACHED
            )
            marks["overflowed or clipped" if over else "largest magnitude"] = mark
    labels = [f"layer {signal.layer} {signal.name}, {short(signal.format)}" for signal in signals]
    axes.set_yticks(range(len(signals)), labels)
    axes.set_ylim(len(signals) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.xaxis.set_major_formatter(lambda power, _: f"$2^{{{power:g}}}$")
    axes.grid(axis="y", visible=False)
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=3)


def draw_sources(sources: Sequence[Source], figure: Any) -> None:
    axes = figure.subplots()
    shares = [100 * max(source.share, 0) for source in sources]
    bars = axes.barh([source.name for source in sources], shares, color=_REACHED)
    axes.bar_label(bars, fmt="%.0f%%", padding=3)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set_xlabel("squared output error recovered by making it exact, %")
