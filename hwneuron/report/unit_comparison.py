"""The schemes of activation unit side by side."""

from functools import partial
from typing import Any

from hwneuron.report.document import Block, Plot, Report, Table, Text
from hwneuron.report.unit import (
    LATENCY_NOTE,
    draw_error,
    draw_unit,
    drawn_codes,
    heading,
    unit_facts,
    verdict,
)

_EFFECTS = "fixed_accuracy", "agreement", "fixed_rmse", "max_error", "sqnr_db"
_PANELS_ACROSS = 4


def _ranked(result: Any) -> list[tuple[str, Any]]:
    """The designed units, the cheapest first, and then the published ones."""
    designed = [pair for pair in result.units.items() if not pair[1].is_published]
    designed.sort(key=lambda pair: result.goal.cost(pair[1]))
    return designed + [pair for pair in result.units.items() if pair[1].is_published]


def comparison_facts(result: Any) -> dict[str, Any]:
    def facts(name: str, unit: Any) -> dict[str, Any]:
        effect = result.effects.get(name)
        network = {"network": {key: getattr(effect, key) for key in _EFFECTS}} if effect else {}
        return {"scheme": name} | unit_facts(unit) | network

    whole = {
        "chosen": facts(result.chosen.scheme, result.chosen),
        "units": [facts(*pair) for pair in _ranked(result)],
    }
    if effect := result.effects.get(result.chosen.scheme):
        whole |= {key: getattr(effect, key) for key in ("samples", "float_accuracy", "float_rmse")}
    return whole


def comparison_report(result: Any) -> Report:
    chosen, rows = result.chosen, -(-len(result.units) // _PANELS_ACROSS)
    blocks: list[Block] = [_schemes(result)]
    forms = [[name, unit.description] for name, unit in _ranked(result) if not unit.is_published]
    if len(forms) > 1:
        blocks.append(Table("The designed units", ["scheme", "form"], forms))
    if result.effects:
        blocks.append(_effects(result))
    blocks += [
        Text(f"Errors were {chosen.method}."),
        Plot("The chosen unit against its function", partial(draw_unit, chosen), (9, 4.6)),
        Plot("Each scheme's error", partial(_draw_errors, result), (9, 0.6 + 1.5 * rows)),
    ]
    if chosen.max_error_in_range:
        blocks.append(Plot("Error against memory", partial(_draw_trade_offs, result), (9, 4.6)))
    return Report(f"Activation units: {heading(chosen)}", f"Chosen: {verdict(chosen)}", blocks)


def _label(result: Any, name: str) -> str:
    return name + " *" * (result.units[name] is result.chosen)


def _row(name: str, unit: Any) -> list[Any]:
    accuracy = unit.accuracy_in_range
    errors = f"{accuracy.max_error:.2e}", f"{accuracy.mean_error:.2e}"
    shape = f"{accuracy.worst_code * unit.input.step:.4g}", "yes" if unit.monotonic else "no"
    logic = unit.multipliers, unit.adders, unit.comparators, unit.latency
    return [name, *errors, *shape, f"{unit.memory_bits:,}", *logic]


def _schemes(result: Any) -> Table:
    rows = [_row(_label(result, name), unit) for name, unit in _ranked(result)]
    columns = "scheme", "worst", "mean", "at", "monotonic", "bits", "mul", "add", "cmp", "latency"
    note = f"* The chosen unit. Bits are all that a unit stores. {LATENCY_NOTE}"
    if result.curve.overflows:
        note += " Errors are against the function as the output saturates it."
    return Table("Schemes", columns, rows, note)


def _effects(result: Any) -> Table:
    first = result.effects[result.chosen.scheme]
    shown = {
        "accuracy": lambda e: f"{e.fixed_accuracy:.2%}",
        "change": lambda e: f"{100 * (e.fixed_accuracy - e.float_accuracy):+.2f}",
    } if first.float_accuracy is not None else {}  # fmt: skip
    baseline = f" Float accuracy is {first.float_accuracy:.2%}." if shown else ""
    if first.agreement is not None:
        shown["agreement"] = lambda e: f"{e.agreement:.2%}"
    if first.float_rmse is not None:
        shown["RMSE"] = lambda e: f"{e.fixed_rmse:.5g}"
        baseline = f" Float RMSE is {first.float_rmse:.5g}."
    shown |= {
        "output error": lambda e: f"{e.max_error:.2e}",
        "SQNR, dB": lambda e: f"{e.sqnr_db:.1f}",
    }
    rows = [
        [_label(result, name), *(cell(result.effects[name]) for cell in shown.values())]
        for name, _ in _ranked(result)
    ]
    note = f"{first.samples:,} samples, with all but the units at 16 bits.{baseline}"
    return Table("In the network", ["scheme", *shown], rows, note)


def _draw_errors(result: Any, figure: Any) -> None:
    ranked, codes = _ranked(result), drawn_codes(result.curve)
    rows = -(-len(ranked) // _PANELS_ACROSS)
    panels = figure.subplots(rows, _PANELS_ACROSS, squeeze=False).ravel()
    for axes, (name, unit) in zip(panels, ranked, strict=False):
        draw_error(axes, unit, codes, "C1" if unit.is_published else "C0")
        axes.set_title(_label(result, name), fontsize="medium", loc="right")
        axes.ticklabel_format(axis="y", scilimits=(-2, 3))
        axes.tick_params(labelsize="small")
    for axes in panels[len(ranked) :]:
        axes.remove()


def _draw_trade_offs(result: Any, figure: Any) -> None:
    axes, chosen = figure.subplots(), result.chosen
    for kind, points in result.trade_offs.items():
        axes.plot(*zip(*points, strict=True), marker="o", markersize=3.5, label=kind)
    published = [pair for pair in result.units.items() if pair[1].is_published]
    for (name, unit), marker in zip(published, "s^vD<>PXp", strict=False):
        point = unit.memory_bits, unit.max_error_in_range
        axes.plot(*point, marker, color="0.25", fillstyle="none", label=name, clip_on=False)
    axes.plot(chosen.memory_bits, chosen.max_error_in_range, "k*", markersize=13, label="chosen")
    axes.axhline(chosen.output.step / 2, color="0.5", linestyle=":", label="half a step")
    axes.set_xscale("symlog", linthresh=10, linscale=0.4)
    axes.set(yscale="log", xlabel="memory bits", ylabel="worst error", xlim=(0, None))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
