"""The reports of XOR and of the error surface."""

from typing import Any

import numpy as np

from hwneuron.report.document import Plot, Report, Table
from hwneuron.report.training import FIXED_STYLE, FLOAT_STYLE


def xor_report(xor: Any) -> Report:
    one, two = xor.one_layer, xor.two_layers
    right = int(((xor.fixed_outputs > 0.5) == (xor.float_outputs > 0.5)).sum())
    conclusion = (
        f"No straight line separates XOR's rows, so one layer ends with a loss of "
        f"{one.fixed_run.loss[-1]:.3g} in fixed point and {one.float_run.loss[-1]:.3g} in float. "
        f"The course's two layers get {right} of the 4 rows right on the datapath. Backpropagation "
        f"through two layers learns {two.fixed_accuracy * 4:.0f} in fixed point and "
        f"{two.float_accuracy * 4:.0f} in float. {two.cause or two.float_cause}"
    )
    given = np.c_[xor.inputs, xor.hidden, xor.float_outputs, xor.fixed_outputs]
    runs = one.float_run, one.fixed_run, two.float_run, two.fixed_run
    learned = np.c_[xor.inputs, *(run.outputs for run in runs)]
    blocks = (
        Table(
            "The course's network",
            ("x1", "x2", "neuron 1", "neuron 2", "float", "fixed point"),
            [[f"{cell:.3g}" for cell in row] for row in given],
        ),
        Table(
            "What is learned",
            ("x1", "x2", "1 layer, float", "1 layer, fixed", "2 layers, float", "2 layers, fixed"),
            [[f"{cell:.3g}" for cell in row] for row in learned],
        ),
        Plot("Learning XOR", lambda figure: _draw_xor(figure, xor), (9.5, 3.1)),
    )
    return Report("XOR", conclusion.strip(), blocks)


def _draw_xor(figure: Any, xor: Any) -> None:
    curves, *maps = figure.subplots(1, 3)
    axis = np.linspace(-0.25, 1.25, 61)
    plane = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    trainings = (xor.one_layer, "1 layer", "--"), (xor.two_layers, "2 layers", "-")
    for plot, (training, name, line) in zip(maps, trainings, strict=True):
        for run, style in ((training.float_run, FLOAT_STYLE), (training.fixed_run, FIXED_STYLE)):
            curves.plot(run.epoch, run.loss, line, **style | {"label": f"{name}, {style['label']}"})
        outputs = training.design(plane)[:, -1].reshape(len(axis), -1)
        image = plot.pcolormesh(axis, axis, outputs, cmap="RdBu_r", vmin=0, vmax=1, rasterized=True)
        colours = np.where(xor.float_outputs > 0.5, "C3", "C0")
        plot.scatter(*xor.inputs.T, c=colours, s=90, edgecolors="white", linewidths=1.5)
        plot.set(title=f"{name}, fixed point", xlabel="x1", ylabel="x2", aspect="equal")
    figure.colorbar(image, ax=maps, label="output")
    curves.set(xlabel="epoch", ylabel="loss")
    curves.legend(fontsize="small")


def surface_report(surface: Any) -> Report:
    training = surface.training
    sides = (
        ("float", surface.float_error, surface.float_path, training.float_run),
        ("fixed point", surface.fixed_error, surface.fixed_path, training.fixed_run),
    )
    rows = [
        [name, *(f"{v:.4g}" for v in (*path[-1], run.loss[-1], error.min())), len(np.unique(error))]
        for name, error, path, run in sides
    ]
    conclusion = (
        f"From an error of {training.float_run.loss[0]:.3g}, descent reaches {rows[0][3]} on the "
        f"smooth float surface and {rows[1][3]} on the stepped one of {training.formats.weight} "
        f"weights. {training.cause}"
    )

    def draw(figure: Any) -> None:
        plots, axis = figure.subplots(1, 2, sharex=True, sharey=True), surface.axis
        top = max(surface.float_error.max(), surface.fixed_error.max())
        for plot, (name, error, path, _) in zip(plots, sides, strict=True):
            image = plot.pcolormesh(axis, axis, error, vmin=0, vmax=top, rasterized=True)
            plot.contour(
                axis, axis, error, top * np.linspace(0.1, 1, 8) ** 2, colors="w", linewidths=0.4
            )
            plot.plot(*path.T, ".-", color="C1", markersize=4)
            plot.plot(*path[-1], "*", color="white", markersize=11)
            plot.set(title=name, xlabel="weight", xlim=axis[[0, -1]], ylim=axis[[0, -1]])
        plots[0].set_ylabel("bias")
        figure.colorbar(image, ax=plots, label="error")

    columns = "", "weight", "bias", "error", "least on the grid", "levels on the grid"
    blocks = Table("Where descent ends", columns, rows), Plot("The descent", draw, (9, 4))
    return Report("The error surface", conclusion.strip(), blocks)
