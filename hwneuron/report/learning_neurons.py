"""The reports of the Padé neuron, the stochastic neuron and the Hopfield network."""

from typing import Any

import numpy as np

from hwneuron.report.document import Plot, Report, Table
from hwneuron.report.training import FIXED_STYLE, FLOAT_STYLE, signal_table

_SHOWN_PATTERNS = 12


def _sides(result: Any) -> tuple[tuple[Any, dict[str, Any]], ...]:
    return (result.float_run, FLOAT_STYLE), (result.fixed_run, FIXED_STYLE)


def pade_report(pade: Any) -> Report:
    def listed(weights: Any) -> str:
        return ", ".join(f"{weight:.4g}" for weight in weights)

    rows = [
        (
            style["label"],
            listed(run.numerator),
            listed(run.denominator),
            f"{(2 * run.loss[-1]) ** 0.5:.3g}",
        )
        for run, style in _sides(pade)
    ]
    conclusion = (
        f"After {pade.fixed_run.epoch[-1]:,.0f} epochs the RMS error is {rows[1][3]} with a "
        f"divider into {pade.formats.activation}, and {rows[0][3]} in float."
    )
    if any(not run.loss[-1] <= run.loss[0] for run, _ in _sides(pade)):
        conclusion += " The error grew, as it does when a step nears a pole; lower the rate."

    def draw(figure: Any) -> None:
        fit, curves = figure.subplots(1, 2)
        along = pade.x[:, 0] if pade.x.shape[1] == 1 else pade.targets
        order = np.argsort(along)
        fit.plot(along, pade.targets, "k.", label="target", zorder=3)
        for run, style in _sides(pade):
            fit.plot(along[order], run.outputs[order], **style)
            curves.semilogy(run.epoch, run.loss.clip(1e-20, 1e20), **style)
        fit.set(xlabel="x" if pade.x.shape[1] == 1 else "target", ylabel="y")
        curves.set(xlabel="epoch", ylabel="loss")
        fit.legend()

    blocks = (
        Table("Weights, bias first", ("", "numerator", "denominator", "RMS error"), rows),
        Plot("The fit", draw),
        signal_table(pade.formats, pade.fixed_run.tallies),
    )
    return Report("The Padé neuron", conclusion, blocks)


def stochastic_report(neuron: Any) -> Report:
    exact, fixed, sums = neuron.float_run, neuron.fixed_run, neuron.sums
    gaps = [abs(run.rate - exact.probability).max() for run in (exact, fixed)]
    conclusion = (
        f"Over {exact.spikes.shape[1]:,} draws at a temperature of {neuron.temperature:g}, the "
        f"firing rate is within {gaps[1]:.3f} of the logistic with {neuron.formats.activation} "
        f"chances and an LFSR of {neuron.lfsr_bits} bits, and within {gaps[0]:.3f} in float."
    )
    columns = exact.probability, exact.rate, fixed.probability, fixed.rate
    rows = [
        [f"{sums[at]:.4g}", *(f"{column[at]:.4f}" for column in columns)]
        for at in range(0, len(sums), -(-len(sums) // 9))
    ]

    def draw(figure: Any) -> None:
        rates, raster = figure.subplots(1, 2)
        order = np.argsort(sums)
        rates.plot(sums[order], exact.probability[order], "k:", label="logistic", zorder=3)
        for run, style in _sides(neuron):
            rates.plot(sums[order], run.rate[order], marker=".", markersize=4, **style)
        rates.set(xlabel="sum", ylabel="firing rate")
        rates.legend()
        where, when = np.nonzero(fixed.spikes[:200, :80])
        raster.plot(when + 1, sums[where], "s", color="C1", markersize=1.6)
        raster.set(xlabel="draw", ylabel="sum", title="spikes in fixed point")

    names = "sum", "float chance", "float rate", "fixed chance", "fixed rate"
    return Report(
        "The stochastic neuron",
        conclusion,
        (Table("Firing", names, rows), Plot("Firing rates and spikes", draw)),
    )


def hopfield_report(net: Any) -> Report:
    exact, fixed, count = net.float_run, net.fixed_run, len(net.patterns)
    size = net.patterns[0].size
    conclusion = (
        f"With {net.flips} of {size} cells inverted, {fixed.recalled.mean():.0%} of "
        f"{len(fixed.recalled):,} probes are recalled exactly with {net.formats.weight} weights, "
        f"and {exact.recalled.mean():.0%} in float."
    )
    if net.rule == "hebb" and exact.recalled.mean() < 0.75:
        conclusion += (
            f" Hebb's rule holds about {0.138 * size:.0f} unrelated patterns here, and fewer that "
            "are alike; the delta rule holds more."
        )
    rows = [
        [name, *(f"{run.recalled[index::count].mean():.0%}" for run in (exact, fixed))]
        for index, name in enumerate(net.names)
    ]

    def draw_pictures(figure: Any) -> None:
        shown = min(count, _SHOWN_PATTERNS)
        stages = {"stored": net.patterns, "probe": exact.states[0]}
        stages |= {"float": exact.states[-1], "fixed point": fixed.states[-1]}
        grid = figure.subplots(len(stages), shown, squeeze=False)
        for plots, (name, pictures) in zip(grid, stages.items(), strict=True):
            for plot, picture in zip(plots, pictures, strict=False):
                cells = np.atleast_2d(picture.reshape(net.patterns.shape[1:]))
                plot.imshow(cells, cmap="Greys", vmin=-1.2, vmax=1)
                plot.set(xticks=[], yticks=[])
                plot.spines[:].set_visible(False)
            plots[0].set_ylabel(name)

    def draw_energy(figure: Any) -> None:
        plot = figure.subplots()
        for run, style in _sides(net):
            plot.plot(run.energy.mean(axis=1), **style)
        plot.set(xlabel="neurons updated", ylabel="mean energy")
        plot.legend()

    blocks = (
        Table("Exact recalls", ("pattern", "float", "fixed point"), rows),
        Plot("Recall", draw_pictures, (8, 4.2)),
        Plot("Energy", draw_energy, (8, 2.4)),
    )
    return Report("A Hopfield network", conclusion, blocks)
