"""Fixed against float: the verdict, the layers, the overflows, and what to widen first."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from hwneuron.explore.attribution import MOST_LAYERS, Source
from hwneuron.explore.comparison import Measurement
from hwneuron.explore.ranges import LayerWatch, SignalRange
from hwneuron.report.comparison_plots import draw_ranges, draw_sources
from hwneuron.report.design import (
    FORMAT_COLUMNS,
    format_cells,
    layer_facts,
    modes_note,
    outside_note,
    shape_of,
    short,
)
from hwneuron.report.document import Block, Plot, Report, Table, Text

_SOURCES_SHOWN, _CHANGES_SHOWN, _CHANGES_LISTED, _SIGNALS_DRAWN = 6, 8, 1000, 80


def comparison_report(result: Measurement, target: str | None, misfits: Sequence[str]) -> Report:
    design = result.design
    blocks: list[Block] = [*outside_note(design), *misfit_blocks(target, misfits)]
    blocks += [_layers(result), _accumulators(result), _overflows(result)]
    signals = result.signals[:_SIGNALS_DRAWN]
    size = 8, 1.2 + 0.23 * len(signals)
    blocks.append(
        Plot("Each signal's range against its format", partial(draw_ranges, signals), size)
    )
    if len(result.changed):
        blocks.append(_changes(result))
    if sources := result.sources:
        blocks += [_sources(sources), Plot("Sources of error", partial(draw_sources, sources[:12]))]
    blocks.append(Text(advice(result)))
    place = f" on {target}" if target else ""
    title = f"Fixed against float: {shape_of(design)}{place}, {counted(result.samples, 'sample')}"
    return Report(title, _conclusion(result), blocks)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def misfit_blocks(target: str | None, misfits: Sequence[str]) -> list[Block]:
    reasons = "".join(f"\n- {reason}" for reason in misfits)
    return [Text(f"This design does not fit {target}:{reasons}")] if misfits else []


def _conclusion(result: Measurement) -> str:
    lines = []
    if result.float_accuracy is not None and result.fixed_accuracy is not None:
        change = 100 * (result.fixed_accuracy - result.float_accuracy)
        lines.append(
            f"Accuracy: float {result.float_accuracy:.2%}, fixed {result.fixed_accuracy:.2%} "
            f"({change:+.2f} points). Agreement: {result.agreement:.2%}."
        )
    elif result.agreement is not None:
        lines.append(f"No labels, so no accuracy. Agreement: {result.agreement:.2%}.")
    elif result.float_rmse is not None:
        lines.append(
            f"RMS error against the targets: float {result.float_rmse:.5g}, "
            f"fixed {result.fixed_rmse:.5g}."
        )
    lines.append(
        f"Output error: largest {result.max_error:.3g}, RMS {result.rms_error:.3g}, "
        f"signal-to-noise ratio {figure_db(result.sqnr_db)} dB."
    )
    lines.append(f"Weights and biases: {result.weight_bits:,} bits.")
    return "\n".join(lines)


def figure_db(value: float) -> str:
    return f"{value:.1f}".replace("inf", "∞")


def _own_signals(result: Measurement, watch: LayerWatch) -> list[SignalRange]:
    return [result.input] * (watch is result.layers[0]) + watch.signals


def _layers(result: Measurement) -> Table:
    rows = []
    for number, watch in enumerate(result.layers, 1):
        unit, function = watch.layer.unit, watch.dense.activation.name
        rows.append([
            number, f"{watch.dense.n_in}×{watch.dense.n_out}", *format_cells(watch.layer),
            function if unit.kind == "exact" else f"{function}, {unit.kind}",
            figure_db(watch.deviation.sqnr_db),
            f"{sum(signal.overflows for signal in _own_signals(result, watch)):,}",
        ])  # fmt: skip
    columns = "layer", "shape", *FORMAT_COLUMNS, "unit", "SQNR dB", "overflows"
    return Table("Layers", columns, rows, modes_note(result.design))


def _accumulators(result: Measurement) -> Table:
    rows = [
        [
            number, short(watch.product.format), short(watch.accumulator.format),
            watch.accumulator_frac, watch.proved_bits, watch.needed_bits,
            "yes" if watch.can_overflow else "never",
        ]
        for number, watch in enumerate(result.layers, 1)
    ]  # fmt: skip
    note = "No input at all can overflow the safe width: it is proved from the weights."
    if result.watched_samples < result.samples and not all(w.watches_all for w in result.layers):
        note += (
            f"\nPartial sums were seen on {result.watched_samples:,} samples, final ones on all."
        )
    columns = "layer", "product", "accumulator", "fraction bits", "safe width", "data needed"
    return Table("Accumulators", (*columns, "can overflow"), rows, note)


def _overflows(result: Measurement) -> Block:
    rows = [
        [
            f"layer {signal.layer} {signal.name}", f"{signal.overflows:,}",
            f"{100 * signal.overflows / signal.checked:.2g}%".replace("1e+02", "100"),
            _place(signal, *signal.first), _effect(signal),
        ]
        for signal in result.signals
        if signal.first
    ]  # fmt: skip
    if not rows:
        return Text("Nothing overflowed or was clipped.")
    columns = "signal", "count", "share", "first at", "effect"
    note = "Samples and neurons count from 0. Saturating by one step, as 1.0 in u8/8, is harmless."
    return Table("Overflows and clipping", columns, rows, note)


def _place(signal: SignalRange, row: int, column: int) -> str:
    places = {
        "input": f"sample {row}, input {column}",
        "weights": f"input {row}, neuron {column}",
        "bias": f"neuron {column}",
    }
    return places.get(signal.name, f"sample {row}, neuron {column}")


def _effect(signal: SignalRange) -> str:
    assert signal.format is not None
    verb = "wrapped" if signal.format.overflow == "wrap" else "saturated"
    if signal.name == "accumulator":
        spoiled = signal.overflows - signal.harmless
        return f"{verb}: {signal.harmless:,} cancel, {spoiled:,} corrupt the sum"
    if verb == "wrapped":
        return f"wrapped; reached {signal.extent.magnitude:.3g}"
    steps = signal.excess_steps
    return f"saturated, by up to {steps:.3g} step{'s' * (f'{steps:.3g}' != '1')}"


def _changed_samples(result: Measurement, most: int) -> list[dict[str, Any]]:
    names, labels = result.design.reference.classes, result.truth.classes

    def named(index: int) -> Any:
        return names[index] if names and 0 <= index < len(names) else int(index)

    return [
        {
            "sample": int(sample),
            "label": None if labels is None else named(labels[sample]),
            "float": named(result.float_classes[sample]),
            "fixed": named(result.fixed_classes[sample]),
        }
        for sample in result.changed[:most]
    ]


def _changes(result: Measurement) -> Table:
    changed, note = result.changed, ""
    if len(changed) > _CHANGES_SHOWN:
        note = f"These are the first {_CHANGES_SHOWN} of {len(changed):,}. "
    if (labels := result.truth.classes) is not None:
        lost, won = (
            (own[changed] == labels[changed]).sum()
            for own in (result.float_classes, result.fixed_classes)
        )
        note += f"{lost:,} became wrong and {won:,} became right."
    rows = [list(change.values()) for change in _changed_samples(result, _CHANGES_SHOWN)]
    return Table(
        "Samples whose class changed", ("sample", "label", "float", "fixed"), rows, note.strip()
    )


def _sources(sources: Sequence[Source]) -> Table:
    rows = [
        [source.name, f"{source.share:.0%}", figure_db(source.gain_db)]
        for source in sources[:_SOURCES_SHOWN]
        if source.share >= 0.005 or source is sources[0]
    ]
    note = "What making that signal alone exact would take off the outputs' squared error."
    return Table("Where the bits are lost", ("source", "recovers", "gain dB"), rows, note)


def advice(result: Measurement) -> str:
    """One sentence on what to widen first."""
    if len(result.layers) > MOST_LAYERS:
        return f"The sources of error are ranked only for networks of up to {MOST_LAYERS} layers."
    if not result.sources:
        return "The outputs equal the float network's, so nothing needs widening."
    source = result.sources[0]
    if source.share < 0.01:
        return (
            "No one signal explains the error: several lose the same bits, so widen them together."
        )
    watch, number = result.layers[source.layer - 1], source.layer
    unit, recovery = watch.layer.unit, f"recover {source.share:.0%} of the error"
    if source.coarse_unit and not (watch.output.overflows and unit.output.overflow == "wrap"):
        return (
            f"Give layer {number} a more accurate activation unit than its {unit.kind} first: "
            f"an exact one would {recovery}."
        )
    signal = {
        "input": result.input, "weights": watch.weights, "bias": watch.bias,
        "product": watch.product, "accumulator": watch.accumulator, "output cast": watch.sum,
        "activation unit": watch.output,
    }[source.kind]  # fmt: skip
    what, onward = signal.name, f", also layer {number + 1}'s input" * (number < len(result.layers))
    about = short(signal.format)
    if signal is watch.output or (signal is watch.sum and unit.is_identity):
        what, about = "output", about + onward
    elif signal is watch.sum and unit.kind == "exact" and unit.input.frac == unit.output.frac:
        what, about = "sum and output", short(unit.output) + onward
    spoiled = signal.overflows > signal.harmless
    wraps = signal.format is not None and signal.format.overflow == "wrap"
    overflows = "; it overflows" * (spoiled and (wraps or signal.excess_steps > 2))
    return (
        f"Widen layer {number}'s {what} ({about}{overflows}) first: "
        f"making it exact would {recovery}."
    )


def comparison_facts(result: Measurement) -> dict[str, Any]:
    figures = (
        "samples", "float_accuracy", "fixed_accuracy", "agreement", "max_error", "rms_error",
        "sqnr_db", "float_rmse", "fixed_rmse", "weight_bits",
    )  # fmt: skip
    layers = layer_facts(result.design)
    for facts, watch in zip(layers, result.layers, strict=True):
        signals = _own_signals(result, watch)
        facts.update(
            sqnr_db=watch.deviation.sqnr_db,
            overflows={signal.name: signal.overflows for signal in signals},
            ranges={signal.name: list(signal.extent) for signal in signals},
            accumulator_frac=watch.accumulator_frac,
            accumulator_safe_bits=watch.proved_bits,
            accumulator_needed_bits=watch.needed_bits,
            accumulator_can_overflow=watch.can_overflow,
        )
    return {name: getattr(result, name) for name in figures} | {
        "outside_datapath": result.design.reference.head,
        "layers": layers,
        "overflows": [
            {
                "layer": s.layer,
                "signal": s.name,
                "count": s.overflows,
                "harmless": s.harmless,
                "first": list(s.first),
            }
            for s in result.signals
            if s.first
        ],
        "changed_count": len(result.changed),
        "changed": _changed_samples(result, _CHANGES_LISTED),
        "sources": [
            {"layer": s.layer, "kind": s.kind, "share": s.share, "gain_db": s.gain_db}
            for s in result.sources
        ],
        "advice": advice(result),
    }
