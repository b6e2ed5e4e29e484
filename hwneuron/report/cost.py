"""The report on what a design costs: one estimate in detail, or several side by side."""

from collections.abc import Sequence
from itertools import groupby
from math import floor, log10
from typing import Any

from hwneuron.hardware.cost import RESOURCES, Estimate
from hwneuron.hardware.cycles import connections
from hwneuron.report.document import Block, Plot, Report, Table, Text
from hwneuron.report.figures import literal

_PREFIXES = dict(zip(range(-4, 6), [*"pnµm", "", *"kMGTP"], strict=True))
_ENERGY_NOTE = (
    "Energy is for custom 45 nm silicon: use it to compare designs, not to size a battery."
)


def scaled(value: float, unit: str = "") -> str:
    """Three figures and an SI prefix: 24.1 µs."""
    value = float(f"{value:.3g}")
    power = min(max(floor(log10(value) / 3), -4), 5) if value else 0
    return f"{value / 1000**power:.3g} {_PREFIXES[power]}{unit}".rstrip()


def _count(value: float | None) -> str | None:
    return None if value is None else f"{value:,.1f}".removesuffix(".0")


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _with_macs(estimate: Estimate) -> str:
    return f"{estimate.target.name} with {estimate.macs:,} MAC{'s' * (estimate.macs != 1)}"


def _speed(estimate: Estimate) -> str:
    work = "a sample" if estimate.batch == 1 else f"a batch of {estimate.batch:,}"
    return (
        f"{work} takes {estimate.cycles:,} cycles ({scaled(estimate.latency, 's')} at "
        f"{estimate.target.timing.clock_mhz:g} MHz), and it does "
        f"{float(f'{estimate.throughput:.3g}'):,.12g} samples a second"
    )


def cost_report(estimates: Sequence[Estimate]) -> Report:
    shapes = dict.fromkeys("-".join(map(str, each.design.reference.shape)) for each in estimates)
    title = f"Cost of the {', '.join(shapes)} design"
    first = estimates[0]
    if len(estimates) > 1:
        blocks = [_side_by_side(estimates), *_reasons(estimates), *_plots(estimates)]
        return Report(title, _verdict(estimates), [*blocks, *_notes(estimates)])
    if first.fits:
        conclusion = f"It fits {_with_macs(first)}: {_speed(first)}."
    else:
        why = "it is too large" if first.shortages else "the target would give other bits"
        verdict = f"It does not fit {_with_macs(first)}: {why}."
        conclusion = "\n".join([verdict, *first.misfits, _remedy([first])])
    return Report(title, conclusion, [*_details(first), *_notes(estimates)])


def _remedy(estimates: Sequence[Estimate]) -> str:
    advice = []
    if names := list(dict.fromkeys(each.target.name for each in estimates if each.mismatches)):
        advice.append(
            "To get the target's own arithmetic, make the design again: `hwneuron compare MODEL "
            f"DATA --target {names[0] if len(names) == 1 else 'NAME'} -o DESIGN`."
        )
    if any(each.shortages for each in estimates):
        advice.append("To make room, try narrower weights, another MAC count or a smaller network.")
    return " ".join([*advice, "The figures show what it would cost if it did fit."])


def _verdict(estimates: Sequence[Estimate]) -> str:
    fitting = [each for each in estimates if each.fits]
    if not fitting:
        return f"It fits in none of these {len(estimates)} cases; the reasons follow the table."
    best = max(fitting, key=lambda each: (each.throughput, -each.macs))
    cases = "all" if len(fitting) == len(estimates) else f"{len(fitting)} of"
    return (
        f"It fits in {cases} {len(estimates)} cases. "
        f"The fastest that fits is {_with_macs(best)}: {_speed(best)}."
    )


def _details(estimate: Estimate) -> list[Block]:
    memory, energy, part = estimate.memory, estimate.energy, estimate.target.part
    figures = [
        ("cycles", _count(estimate.cycles), "from the first input to the last output"),
        ("interval", _count(estimate.interval), "cycles for each sample in a stream"),
        ("latency", scaled(estimate.latency, "s"), f"at {estimate.target.timing.clock_mhz:g} MHz"),
        ("throughput", scaled(estimate.throughput), "samples a second"),
        (
            "connections",
            scaled(estimate.connections_per_second, "CPS"),
            f"{connections(estimate.design):,} for each sample",
        ),
        ("utilisation", _percent(estimate.utilisation), "of the multipliers' peak rate"),
        (
            "memory",
            f"{memory.bytes:,} B",
            ", ".join(f"{name} {bits:,}" for name, bits in memory._asdict().items()) + " bits",
        ),
        (
            "energy",
            scaled(energy.total * 1e-12, "J"),
            "a sample: "
            + ", ".join(
                f"{name} {scaled(spent * 1e-12, 'J')}"
                for name, spent in energy._asdict().items()
                if spent
            ),
        ),
    ]
    for name, used in estimate.resources.items():
        if used is not None:
            share = estimate.shares.get(name)
            of_part = "" if share is None else f"{_percent(share)} of {getattr(part, name):,}"
            figures.append((RESOURCES[name], _count(used), of_part))
    layers = [
        (number, f"{layer.mac.n_in}×{layer.mac.n_out}", _count(timing.cycles), timing.mapping)
        for number, (layer, timing) in enumerate(
            zip(estimate.design.layers, estimate.timing.layers, strict=True), 1
        )
    ]
    return [
        Table("Figures", ("figure", "value", "meaning"), figures, _ENERGY_NOTE),
        Table("Layers", ("layer", "shape", "cycles", "mapping"), layers),
        Plot("Where the cycles and the memory go", lambda figure: _draw_parts(figure, estimate)),
    ]


def _side_by_side(estimates: Sequence[Estimate]) -> Table:
    used = [name for name in RESOURCES if any(each.resources[name] for each in estimates)]
    short = {"luts": "LUTs", "ffs": "FFs", "dsps": "DSPs", "brams": "BRAMs"}
    columns = ["target", "MACs", "fits", "cycles", "latency", "samples/s", "CPS", "busy", "bytes"]
    rows = [
        (
            each.target.name,
            _count(each.macs),
            "yes" if each.fits else "no: size" if each.shortages else "no: bits",
            _count(each.cycles),
            scaled(each.latency, "s"),
            scaled(each.throughput),
            scaled(each.connections_per_second),
            _percent(each.utilisation),
            _count(each.memory.bytes),
            scaled(each.energy.total * 1e-12, "J"),
            *(_count(each.resources[name]) for name in used),
        )
        for each in estimates
    ]
    note = f"CPS is connections a second. {_ENERGY_NOTE}"
    return Table("Side by side", [*columns, "energy", *map(short.__getitem__, used)], rows, note)


def _reasons(estimates: Sequence[Estimate]) -> list[Block]:
    rows: dict[tuple[str, str], None] = {}
    for each in estimates:
        rows |= {(each.target.name, reason): None for reason in each.mismatches}
        rows |= {(_with_macs(each), reason): None for reason in each.shortages}
    columns, remedy = ("target", "reason"), _remedy(estimates)
    return [Table("Why it does not fit", columns, list(rows), remedy)] if rows else []


def _notes(estimates: Sequence[Estimate]) -> list[Block]:
    targets = list(dict.fromkeys(each.target for each in estimates))
    notes = []
    for target in targets:
        last = [each for each in estimates if each.target == target][-1]
        if last.asked_macs not in (None, last.macs) and not target.timing.scalable:
            notes.append(f"{target.name} has a fixed number of MACs, so it keeps its own.")
        elif last.asked_macs and last.asked_macs > last.macs:
            notes.append(f"On {target.name} the design uses only {last.macs:,} of the MACs.")
    batching = [t.name for t in targets if t.timing.organisation in ("vector", "systolic")]
    if batching and estimates[0].batch == 1:
        notes.append(f"One sample cannot keep {', '.join(batching)} busy: try a batch (--batch).")
    if len(targets) == 1:
        arithmetic, timing = map(targets[0].status, ("arithmetic", "timing"))
        notes.append(f"Evidence for the target's arithmetic: {arithmetic}; its timing: {timing}.")
    notes.append("`hwneuron targets NAME` gives the source of each of a target's figures.")
    return [Text("\n".join(notes))]


def _plots(estimates: Sequence[Estimate]) -> list[Block]:
    series = [list(same) for _, same in groupby(estimates, lambda each: (each.design, each.target))]
    if len(series) == len(estimates):
        size = 8, 1.3 + 0.28 * len(estimates)
        return [Plot("Speed and energy", lambda figure: _draw_bars(figure, estimates), size)]
    return [
        Plot("The effect of more MACs", lambda figure: _draw_curves(figure, series), (9.5, 3.8))
    ]


def _draw_parts(figure: Any, estimate: Estimate) -> None:
    time, space = figure.subplots(1, 2)
    cycles = [layer.cycles for layer in estimate.timing.layers]
    time.bar(range(1, len(cycles) + 1), cycles)
    time.set(xlabel="layer", ylabel="cycles")
    time.locator_params(axis="x", integer=True, min_n_ticks=1)
    space.bar(estimate.memory._fields, [bits / 8 for bits in estimate.memory], color="C1")
    space.set(ylabel="bytes")


def _draw_bars(figure: Any, estimates: Sequence[Estimate]) -> None:
    speed, spent = figure.subplots(1, 2, sharey=True)
    places = range(len(estimates))
    colours = ["C0" if each.fits else "0.75" for each in estimates]
    for axes, label, values in (
        (speed, "samples a second", [each.throughput for each in estimates]),
        (spent, "nJ a sample, in 45 nm silicon", [each.energy.total / 1e3 for each in estimates]),
    ):
        axes.barh(places, values, color=colours, log=True)
        axes.set(xlabel=label, xlim=(10 ** floor(log10(min(values) / 2)), None))
    speed.set_yticks(places, [literal(each.target.name) for each in estimates])
    speed.invert_yaxis()
    if not all(each.fits for each in estimates):
        figure.supxlabel("Grey: the design does not fit.", fontsize="medium")


def _draw_curves(figure: Any, series: Sequence[Sequence[Estimate]]) -> None:
    panels: dict[str, Any] = {
        "cycles": lambda each: each.cycles,
        "multipliers busy, %": lambda each: 100 * each.utilisation,
    }
    if any(line[0].shares for line in series):
        panels["scarcest resource, % of the part"] = lambda each: 100 * max(each.shares.values())
    every_axes = figure.subplots(1, len(panels))
    for place, (axes, (label, value)) in enumerate(zip(every_axes, panels.items(), strict=True)):
        for number, line in enumerate(series):
            points = sorted((e for e in line if place < 2 or e.shares), key=lambda e: e.macs)
            # Parts that share a schedule have the same curve, so the earlier dots are larger.
            style = {"color": f"C{number}", "marker": "o", "ms": max(10 - 2.5 * number, 4)}
            name, unfit = literal(line[0].target.name), [each for each in points if not each.fits]
            axes.plot([e.macs for e in points], list(map(value, points)), label=name, **style)
            axes.plot([e.macs for e in unfit], list(map(value, unfit)), ls="", mfc="white", **style)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="MACs", ylabel=label)
        if place == 0:
            axes.set_yscale("log", subs=[2, 5])
            axes.yaxis.set_major_formatter("{x:,.0f}")
            axes.yaxis.set_minor_formatter("{x:,.0f}")
        else:
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    if len(panels) > 2:
        every_axes[2].axhline(100, color="0.4", linestyle="--", linewidth=1)
    misfit = any(not each.fits for line in series for each in line)
    figure.legend(
        *every_axes[0].get_legend_handles_labels(),
        loc="outside right center",
        title="hollow: does not fit" if misfit else None,
    )
