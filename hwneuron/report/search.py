"""A search: the chosen design, how it did on the held-out rows, and the front."""

from functools import partial
from typing import Any

from hwneuron.explore.budget import Outcome
from hwneuron.explore.choice import is_safe
from hwneuron.explore.search import Findings, Point
from hwneuron.explore.strategy import thinned
from hwneuron.report.comparison import figure_db, misfit_blocks
from hwneuron.report.design import design_tables, layer_facts, shape_of
from hwneuron.report.document import Block, Plot, Report, Table

_FRONT_SHOWN, _WIDTHS_SHOWN = 14, 7


def search_report(found: Findings, unit: str) -> Report:
    design = found.chosen.design
    blocks: list[Block] = [
        *misfit_blocks(design.target, found.chosen.trial.misfits),
        *design_tables(design),
        _front(found, unit),
        Plot("Cost against error", partial(_draw_front, found, unit)),
    ]
    target = f" on {design.target}" if design.target else ""
    title = f"Search: {shape_of(design)}{target}, {found.evaluated:,} designs tried"
    return Report(title, _conclusion(found, unit), blocks)


def _amount(cost: float) -> str:
    return f"{cost:,.0f}" if cost == round(cost) else f"{cost:,.4g}"


def _conclusion(found: Findings, unit: str) -> str:
    trial, outcome, budget = found.chosen.trial, found.chosen.held_out, found.budget
    lines = ["The search was interrupted; this is the best design so far."] * found.interrupted
    if not is_safe(trial):
        lines.append(
            "No design was safely within the budget in tuning; this is the most exact one."
        )
    tuned = f", fine-tuned for {trial.candidate.epochs} epochs" * bool(trial.candidate.epochs)
    verdict = "holds" if found.holds_budget else "MISSES"
    lines += [
        f"Chosen: {_amount(trial.cost)} {unit}{tuned}.".replace(" %", "%"),
        f"Its weights have {_listed(found.chosen, 'weight')} bits by layer, "
        f"and their inputs {_listed(found.chosen, 'input')}.",
        f"It {verdict} the budget on {len(found.split.held_out):,} held-out samples, "
        "which the search never used:",
    ]
    if outcome.float_accuracy is not None:
        lines.append(
            f"  accuracy: float {outcome.float_accuracy:.2%}, fixed {outcome.fixed_accuracy:.2%}"
        )
    for limit, what, figure, form in (
        (budget.max_drop, f"drop in {found.measure}, points", outcome.drop, ".2f"),
        (budget.max_error, "largest output error", outcome.max_error, ".3g"),
        (budget.min_sqnr, "signal-to-noise ratio, dB", outcome.sqnr_db, ".1f"),
    ):
        if limit is not None:
            lines.append(
                f"  {what}: {figure.value:{form}} (budget {limit:g}; "
                f"95% interval {figure.low:{form}} to {figure.high:{form}})"
            )
    if not found.holds_budget:
        remedy = "more data or a tighter budget" if is_safe(trial) else "a looser budget"
        lines.append(f"Search again with {remedy}.")
    return "\n".join(lines)


def _widths(point: Point, signal: str) -> list[int]:
    return [getattr(layer.mac, signal).width for layer in point.design.layers]


def _listed(point: Point, signal: str) -> str:
    widths = _widths(point, signal)
    return ",".join(map(str, widths[:_WIDTHS_SHOWN])) + " …" * (len(widths) > _WIDTHS_SHOWN)


def _budgeted(found: Findings) -> tuple[str, str]:
    """The figure of the first budget, and its heading."""
    if found.budget.max_drop is not None:
        return "drop", "drop"
    return ("sqnr_db", "dB") if found.budget.max_error is None else ("max_error", "error")


def _front(found: Findings, unit: str) -> Table:
    place = next(i for i, point in enumerate(found.front) if point is found.chosen)
    others = thinned(range(len(found.front)), _FRONT_SHOWN - 3)
    figure, heading = _budgeted(found)
    form = ".3g" if figure == "max_error" else ".2f"
    rows = []
    for point in (p for i, p in enumerate(found.front) if i in others or abs(i - place) < 2):
        trial = point.trial
        remarks = {
            "CHOSEN": point is found.chosen,
            "fine-tuned": trial.candidate.epochs,
            "does not fit": trial.misfits,
        }
        figures = (getattr(outcome, figure).value for outcome in (trial.outcome, point.held_out))
        rows.append([
            _amount(trial.cost), _listed(point, "input"), _listed(point, "weight"),
            figure_db(trial.outcome.sqnr_db.value), f"{trial.outcome.risk:.0%}",
            *(f"{value:{form}}" for value in figures),
            ", ".join(remark for remark, applies in remarks.items() if applies),
        ])  # fmt: skip
    columns: tuple[str, ...] = (
        unit.removeprefix("in "),
        "input widths",
        "weight widths",
        "SQNR dB",
        "risk",
    )
    columns += f"tuning {heading}", f"held-out {heading}", ""
    note = "Risk is the chance of missing the budget on the held-out part, as estimated in tuning."
    if len(rows) < len(found.front):
        note += (
            f"\nThese are {len(rows)} of {len(found.front)} designs; CSV and JSON have them all."
        )
    return Table("The front", columns, rows, note)


def _draw_front(found: Findings, unit: str, figure: Any) -> None:
    left, right = figure.subplots(1, 2, sharex=True)
    chosen, costs = found.chosen, [point.trial.cost for point in found.front]
    name = "max_error" if _budgeted(found)[0] == "max_error" else "drop"
    tried = [(trial.cost, trial.outcome.sqnr_db.value) for trial in found.trials]
    left.plot(*zip(*tried, strict=True), ".", color="0.75", markersize=4, label="tried")
    left.plot(costs, [p.trial.outcome.sqnr_db.value for p in found.front], ".-", label="front")
    left.set_ylabel("signal-to-noise ratio in tuning, dB")
    figures = [getattr(point.held_out, name) for point in found.front]
    right.plot(costs, [own.value for own in figures], ".-", label="front")
    right.fill_between(
        costs, [f.low for f in figures], [f.high for f in figures], alpha=0.2, label="95% interval"
    )
    right.set_ylabel(
        f"held-out drop in {found.measure}, points" if name == "drop" else "held-out largest error"
    )
    limit = found.budget.max_drop if name == "drop" else found.budget.max_error
    if (reach := max(limit or 0, getattr(chosen.held_out, name).high)) > 0:
        right.set_ylim(max(min(own.low for own in figures) - reach / 10, -2 * reach), 5 * reach)
    marks = (
        (left, chosen.trial.outcome.sqnr_db, found.budget.min_sqnr),
        (right, getattr(chosen.held_out, name), limit),
    )
    for axes, mark, budget in marks:
        axes.plot(
            chosen.trial.cost, mark.value, "*", color="#c0392b", markersize=13, label="chosen"
        )
        if budget is not None:
            axes.axhline(budget, color="0.3", linestyle="--", linewidth=1, label="budget")
        if min(costs) > 0 and max(costs) > 20 * min(costs):
            axes.set_xscale("log")
        else:
            axes.locator_params("x", nbins=5)
        axes.set_xlabel(unit.removeprefix("in "))
        axes.legend()


def _figures(outcome: Outcome) -> dict[str, Any]:
    return {
        "float_accuracy": outcome.float_accuracy,
        "fixed_accuracy": outcome.fixed_accuracy,
        "drop": outcome.drop.value,
        "drop_low": outcome.drop.low,
        "drop_high": outcome.drop.high,
        "max_error": outcome.max_error.value,
        "sqnr_db": outcome.sqnr_db.value,
        "sqnr_db_low": outcome.sqnr_db.low,
        "sqnr_db_high": outcome.sqnr_db.high,
    }


def _row(found: Findings, point: Point) -> dict[str, Any]:
    trial = point.trial
    return {
        "cost": trial.cost,
        "weight_bits": point.design.weight_bits,
        **_figures(point.held_out),
        "holds_budget": found.budget.holds(point.held_out),
        "tuning_drop": trial.outcome.drop.value,
        "tuning_sqnr_db": trial.outcome.sqnr_db.value,
        "tuning_within_budget": trial.within_budget,
        "risk": trial.outcome.risk,
        "fits": not trial.misfits,
        "fine_tune_epochs": trial.candidate.epochs,
        "chosen": point is found.chosen,
        **{
            f"{signal}_widths": " ".join(map(str, _widths(point, signal)))
            for signal in ("input", "weight", "bias")
        },
    }


def front_rows(found: Findings) -> list[dict[str, Any]]:
    """Figures are the held-out rows', unless they are named for tuning."""
    return [_row(found, point) for point in found.front]


def search_facts(found: Findings, unit: str) -> dict[str, Any]:
    chosen = found.chosen
    return {
        "chosen": _row(found, chosen)
        | {"misfits": list(chosen.trial.misfits), "layers": layer_facts(chosen.design)},
        "front": front_rows(found),
        "evaluated": found.evaluated,
        "holds_budget": found.holds_budget,
        "budget": vars(found.budget),
        "drop_measure": found.measure,
        "cost_unit": unit.removeprefix("in "),
        "samples": {part: len(rows) for part, rows in found.split._asdict().items()},
        "interrupted": found.interrupted,
    }
