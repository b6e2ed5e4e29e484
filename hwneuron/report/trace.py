"""The report that shows one sample cycle by cycle."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hwneuron.engine.trace import ROUNDED, LayerTrace, Output, Step
from hwneuron.engine.waveform import Waveform
from hwneuron.fixed.convert import to_float
from hwneuron.report.document import Block, Plot, Report, Table

COLUMNS = (
    *("cycle", "layer", "neuron", "mac", "input", "x", "w", "product", "before", "accumulator"),
    *("sum", "address", "output", "flags"),
)
_MOST_CURVES = 32
_MOST_SHOWN_OUTPUTS = 16


def event_row(event: Step | Output) -> list[Any]:
    fields = event._asdict() | {"flags": ", ".join(event.flags)}
    return ["" if fields.get(column) is None else fields[column] for column in COLUMNS]


def _values(codes: Iterable[int], frac: int) -> Any:
    return to_float(np.array(codes, object), frac)


def _overflows(each: LayerTrace) -> int:
    flags = each.bias_flags, each.product_flags, each.accumulator_flags
    return sum(int((place > ROUNDED).sum()) for place in flags)


def trace_report(
    waveform: Waveform,
    events: Sequence[Step | Output],
    more: bool,
    layer: int | None,
    neuron: int | None,
) -> Report:
    """`events` are the rows to show, and `more` says whether others were left out."""
    layers, plan = waveform.layers, waveform.plan
    last = layers[-1]
    outputs = _values(last.outputs, last.layer.unit.output.frac)
    shown = ", ".join(f"{value:.6g}" for value in outputs[:_MOST_SHOWN_OUTPUTS])
    overflows = sum(map(_overflows, layers))
    conclusion = (
        f"The sample takes {plan.cycles:,} cycles on {plan.macs:,} MAC{'s' * (plan.macs != 1)} and "
        f"gives {shown}{', …' * (len(outputs) > _MOST_SHOWN_OUTPUTS)}. "
        + (f"Overflows while summing: {overflows:,}." if overflows else "No accumulator overflows.")
    )
    note = (
        "Numbers are codes. A product's cycle is the one in which x and w are in their registers; "
        f"the product follows after {waveform.product_delay}, and the accumulator after "
        f"{waveform.accumulator_delay}. A neuron's first `before` is its bias. A finished "
        "neuron's cycle is the one in which its output leaves the activation unit."
    )
    if more:
        note += (
            f"\nThese are the first {len(events):,} rows. Choose others with --layer, --neuron and "
            "--cycles, or see all with --rows 0."
        )
    plotted = layers[(layer or 1) - 1]
    blocks: list[Block] = [
        _formats(layers),
        Table("Cycle by cycle", COLUMNS, list(map(event_row, events)), note),
        Plot(f"Layer {plotted.number}'s accumulators", lambda fig: _draw(fig, plotted, neuron)),
    ]
    return Report("Trace of one sample", conclusion, blocks)


def _formats(layers: Sequence[LayerTrace]) -> Table:
    columns = "layer", "cycles", "x", "w", "product", "accumulator", "sum", "unit", "output"
    rows = [
        (
            each.number,
            f"{each.operand_cycle(0, 0)}-{each.timing.output_cycle(each.timing.n_out - 1)}",
            mac.input,
            mac.weight,
            mac.product or f"s{each.plan.term_span.bits}/{each.product_frac}",
            mac.accumulator or f"s{each.plan.span.bits}/{each.plan.frac}",
            mac.output,
            each.layer.unit.description,
            each.layer.unit.output,
            _overflows(each),
            int((each.sum_flags > ROUNDED).sum()),
        )
        for each in layers
        for mac in [each.layer.mac]
    ]
    note = "In s16/10, a code has 16 bits and stands for code / 2^10."
    return Table("Layers", (*columns, "overflows", "sums out of range"), rows, note)


def _draw(figure: Any, each: LayerTrace, neuron: int | None) -> None:
    axes = figure.subplots()
    every = range(min(each.timing.n_out, _MOST_CURVES))
    for number in every if neuron is None or neuron >= each.timing.n_out else [neuron]:
        sums = _values(each.accumulators[:, number], each.plan.frac)
        axes.step(range(len(sums)), sums, where="post", linewidth=1)
        steps = 1 + np.flatnonzero(each.accumulator_flags[:, number] > ROUNDED)
        axes.plot(steps, sums[steps], "x", color="red", markersize=4)
    marked = "; a red cross is an overflow" if (each.accumulator_flags > ROUNDED).any() else ""
    axes.set(xlabel=f"steps done (0 is the bias){marked}", ylabel="value, a line for each neuron")
    axes.locator_params(axis="x", integer=True)
