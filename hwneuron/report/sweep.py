"""A sweep as a table and a heat map."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hwneuron.explore.sweep import Grid, Point
from hwneuron.report.comparison import counted, figure_db
from hwneuron.report.document import Block, Plot, Report, Table, Text
from hwneuron.report.figures import literal

_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("accuracy", "{:.2%}".format),
    "agreement": ("agreement", "{:.2%}".format),
    "sqnr_db": ("SQNR dB", figure_db),
    "max_error": ("max error", "{:.3g}".format),
    "weight_bits": ("weight bits", "{:,}".format),
    "unit_bits": ("unit bits", "{:,}".format),
    "cost": ("cost", "{:,.6g}".format),
}
_LABELLED_CELLS, _MOST_TICKS, _PROBLEMS_SHOWN = 300, 40, 8


def _plain(setting: Any) -> Any:
    """A setting as JSON and CSV can hold it."""
    if isinstance(setting, bool | int | str | None):
        return setting
    return getattr(setting, "description", None) or str(setting)


def sweep_rows(grid: Grid) -> list[dict[str, Any]]:
    return [
        {name: _plain(value) for name, value in point.settings.items()} | point.figures._asdict()
        for point in grid.points
    ]


def _varied(grid: Grid) -> list[str]:
    return [name for name, values in grid.axes.items() if len(values) > 1] or list(grid.axes)[:1]


def _label(point: Point, names: list[str]) -> str:
    return ", ".join(f"{name} {_plain(point.settings[name])}" for name in names)


def sweep_report(grid: Grid) -> Report:
    varied, built = _varied(grid), [p for p in grid.points if p.figures.weight_bits is not None]
    shown = [name for name in _COLUMNS if getattr(built[0].figures, name) is not None]
    rows = [
        [_plain(point.settings[name]) for name in varied]
        + [
            None if (value := getattr(point.figures, name)) is None else _COLUMNS[name][1](value)
            for name in shown
        ]
        for point in grid.points
    ]
    headings = [
        (name == "cost" and built[0].figures.cost_unit) or _COLUMNS[name][0] for name in shown
    ]
    fixed = _label(built[0], [name for name in grid.axes if name not in varied])
    blocks: list[Block] = [
        Table("Points", [*varied, *headings], rows, fixed and f"Throughout: {fixed}.")
    ]
    if problems := [
        f"- {_label(p, varied)}: {p.figures.problem}" for p in grid.points if p.figures.problem
    ]:
        heading = f"{counted(len(problems), 'point')} cannot be built, or do not fit:"
        blocks.append(Text("\n".join([heading, *problems[:_PROBLEMS_SHOWN]])))
    lines = len({_label(point, varied[1:]) for point in grid.points})
    for name in ("accuracy", "sqnr_db"):
        if name in shown:
            title = (
                "Accuracy, %" if name == "accuracy" else "Signal-to-noise ratio of the outputs, dB"
            )
            blocks.append(
                Plot(
                    title, partial(_draw_map, grid, name), (8, 1.3 + 0.3 * min(lines, _MOST_TICKS))
                )
            )
    title = f"Sweep of {counted(len(grid.points), 'point')}, {counted(grid.samples, 'sample')}"
    return Report(title, _conclusion(grid, built, varied), blocks)


def _conclusion(grid: Grid, built: list[Point], varied: list[str]) -> str:
    lines = [
        "The sweep was interrupted; these are the points that were finished."
    ] * grid.interrupted
    best = max(built, key=lambda point: point.figures.sqnr_db or 0)
    lines.append(
        f"Closest to float: {_label(best, varied)}, at {figure_db(best.figures.sqnr_db or 0)} dB."
    )
    if grid.float_accuracy is not None:
        lines.append(f"Float accuracy is {grid.float_accuracy:.2%}.")
        least = grid.float_accuracy - 0.005
        if close := [
            p for p in built if (p.figures.accuracy or 0) >= least and not p.figures.problem
        ]:
            smallest = min(close, key=lambda point: point.figures.weight_bits or 0)
            lines[-1] += (
                f" The fewest weight bits within 0.5 points of it: {_label(smallest, varied)}."
            )
    return "\n".join(lines)


def _draw_map(grid: Grid, name: str, figure: Any) -> None:
    """The first axis runs across; each combination of the others is a line."""
    across, *others = _varied(grid)
    places = [(_label(point, others), str(_plain(point.settings[across]))) for point in grid.points]
    lines, columns = (
        {label: i for i, label in enumerate(dict.fromkeys(side))}
        for side in zip(*places, strict=True)
    )
    values = np.full((len(lines), len(columns)), np.nan)
    for (line, column), point in zip(places, grid.points, strict=True):
        if (value := getattr(point.figures, name)) is not None:
            values[lines[line], columns[column]] = value * (100 if name == "accuracy" else 1)
    axes = figure.subplots()
    # The last few points of accuracy are the ones that matter, so the colours are spent on them.
    floor = max(np.nanmin(values), np.nanmax(values) - 5) if name == "accuracy" else None
    image = axes.imshow(values, aspect="auto", cmap="viridis", vmin=floor)
    if values.size <= _LABELLED_CELLS and len(columns) <= 20:
        for (line, column), value in np.ndenumerate(values):
            dark = np.isfinite(value) and image.norm(value) < 0.6
            text = "-" if np.isnan(value) else figure_db(value)
            axes.text(
                column, line, text, ha="center", va="center", color="white" if dark else "black"
            )
    else:
        figure.colorbar(image)
    for axis, labels in ((axes.xaxis, list(columns)), (axes.yaxis, list(lines))):
        every = len(labels) // _MOST_TICKS + 1
        axis.set_ticks(range(0, len(labels), every), [literal(label) for label in labels[::every]])
    if sum(map(len, columns)) > 70:
        axes.tick_params("x", labelrotation=45)
    axes.set_xlabel(across)
    axes.grid(visible=False)
