"""The report of a training run."""

import math
from typing import Any

import numpy as np

from hwneuron.report.document import Block, Plot, Report, Table, Text
from hwneuron.training.arithmetic import Tally
from hwneuron.training.diagnosis import Verdict
from hwneuron.training.fit import Run
from hwneuron.training.formats import Formats
from hwneuron.training.outcome import Outcome
from hwneuron.training.plan import Plan

FLOAT_STYLE: dict[str, Any] = {"color": "C0", "label": "float", "linewidth": 2.5}
FIXED_STYLE: dict[str, Any] = {"color": "C1", "label": "fixed point", "linewidth": 1.4}

_RULE_NAMES = {
    "backprop": "Backpropagation",
    "perceptron": "The perceptron rule",
    "delta": "The delta rule",
    "lms": "LMS",
    "random_search": "Random search",
}
_ENDINGS = {
    "unfinished": "still makes errors",
    "degraded": "falls behind",
    "stalled": "stalled",
    "diverged": "diverged",
}
_LISTED_OUTPUTS = 16
_CURVES = ("epoch", "loss", "accuracy", "test_loss", "test_accuracy", "vanished")


def rms_errors(plan: Plan, run: Run) -> list[float] | None:
    """Each output's error in a regression, in its target's own units."""
    if plan.problem.classes is not None:
        return None
    rows = plan.problem.test if len(plan.problem.test) else plan.problem.train
    with np.errstate(all="ignore"):  # a diverged run's errors are not finite
        errors = np.sqrt(np.square(run.outputs - plan.targets[rows]).mean(axis=0))
        return list(map(float, errors * plan.units.gain))


def rms_error(plan: Plan, run: Run) -> float | None:
    """Over all outputs."""
    errors = rms_errors(plan, run)
    return None if errors is None else math.hypot(*errors) / math.sqrt(len(errors))


def run_facts(plan: Plan, run: Run) -> dict[str, Any]:
    return {
        "epochs": int(run.epoch[-1]),
        "rms_error": rms_error(plan, run),
        "rms_errors": rms_errors(plan, run),
        "connection_updates_per_second": run.updates_per_second,
        "curves": {name: getattr(run, name).tolist() for name in _CURVES},
    }


def training_report(outcome: Outcome, exact: Verdict, fixed: Verdict) -> Report:
    plan, runs = outcome.plan, (outcome.float_run, outcome.fixed_run)
    shape = "-".join(map(str, plan.start.shape))
    blocks: list[Block] = [
        _results(plan, runs),
        Plot("Learning curves", lambda figure: draw_curves(figure, outcome), (9, 3.2)),
        signal_table(plan.formats, outcome.fixed_run.tallies),
        Text(" ".join(_method(plan))),
    ]
    title = f"{_RULE_NAMES[plan.rule_name]} on a {shape} network"
    return Report(title, _conclusion(plan, runs, exact, fixed), blocks)


def _conclusion(plan: Plan, runs: tuple[Run, Run], exact: Verdict, fixed: Verdict) -> str:
    held = len(plan.problem.test)
    samples = f"{held:,} held-out samples" if held else f"the {len(plan.problem.x):,} samples"
    if np.isnan(runs[1].test_accuracy[-1]):
        errors = [f"{rms_error(plan, run):.4g}" for run in runs]
        text = f"The RMS error on {samples} is {errors[1]} in fixed point and {errors[0]} in float."
    else:
        right = [f"{run.test_accuracy[-1]:.1%}" for run in runs]
        text = f"Fixed point gets {right[1]} of {samples} right, and float {right[0]}."
    if exact == fixed and fixed.cause:
        return f"{text} Each {_ENDINGS[fixed.status]}. {fixed.cause}"
    for name, verdict in (("Fixed point", fixed), ("Float", exact)):
        if verdict.cause:
            again = verdict is exact and exact.cause == fixed.cause
            text += f" {name} {_ENDINGS[verdict.status]}." + ("" if again else f" {verdict.cause}")
    return text


def _results(plan: Plan, runs: tuple[Run, Run]) -> Table:
    def row(name: str, form: str, figure: Any) -> list[Any]:
        values = [figure(run) for run in runs]
        return [name, *(None if value is None else format(value, form) for value in values)]

    rows = [row("epochs", ",", lambda run: run.epoch[-1])]
    for prefix, samples in (("", "training"), ("test_", "held-out"))[
        : 1 + bool(len(plan.problem.test))
    ]:
        for curve, form in (("loss", ".4g"), ("accuracy", ".1%")):
            if curve == "loss" or not np.isnan(runs[1].accuracy[-1]):
                name = prefix + curve
                rows.append(row(f"{samples} {curve}", form, lambda r, n=name: getattr(r, n)[-1]))
    errors = [rms_errors(plan, run) or [] for run in runs]
    if 1 < len(errors[0]) <= _LISTED_OUTPUTS:
        for output, pair in enumerate(zip(*errors, strict=True)):
            rows.append([f"RMS error of output {output}", *(f"{error:.4g}" for error in pair)])
    rows.append(["updates rounded to zero", None, f"{runs[1].vanished_share:.2%}"])
    rows.append(["overflows", None, f"{runs[1].overflows:,}"])
    rows.append(
        row("million connection updates a second", ",.1f", lambda r: r.updates_per_second / 1e6)
    )
    return Table("Results", ("", "float", "fixed point"), rows)


def signal_table(formats: Formats, tallies: tuple[Tally, ...]) -> Table:
    rows = [
        (
            tally.name,
            str(formats[tally.role]),
            f"{tally.values:,}",
            f"{tally.vanished / tally.nonzero:.2%}" if tally.nonzero else None,
            f"{tally.overflows:,}",
        )
        for tally in sorted(
            tallies, key=lambda tally: (len(tally.name.split()[:2][-1]), tally.name)
        )
    ]
    return Table(
        "Where the datapath rounds",
        ("signal", "format", "values", "rounded to zero", "overflows"),
        rows,
        f"Activations are {formats.for_inference().activation}. "
        "The share rounded to zero is of the values that were not zero.",
    )


def _method(plan: Plan) -> list[str]:
    rule, schedule, problem = plan.rule, plan.schedule, plan.problem
    manner = f"batches of {schedule.batch:,}" if schedule.batch > 1 else "one sample at a time"
    if schedule.search_step:
        manner = "one random try in each epoch"
    loss = "softmax cross-entropy" if rule.loss == "cross_entropy" else "squared error"
    functions = ", ".join(str(layer.activation) for layer in plan.start.layers)
    kind = "a regression" if problem.classes is None else f"{len(problem.classes)} classes"
    sentences = [
        f"Learned {kind} from {len(problem.train):,} samples, by {loss} at a rate of "
        f"{rule.rate:.4g}, {manner}. The layers are {functions}."
    ]
    if plan.start.input_offset is not None:
        sentences.append("Each input is centred and scaled before the datapath.")
    least, most = -np.max(plan.units.shift), -np.min(plan.units.shift)
    if least != most:
        sentences.append(
            f"Losses are of each target times its own power of two, from 2^{least} to 2^{most}; "
            f"the design's last layer is {most - least} bits wider, to give the targets' own units."
        )
    elif least:
        sentences.append(
            f"Losses are of the targets times 2^{least}; the design gives the targets' own units."
        )
    if np.any(plan.units.offset):
        sentences.append(
            "The targets are centred for learning, and the design's last biases and outputs are "
            "wider, to add the offset back."
        )
    outside = ["the softmax"] if rule.loss == "cross_entropy" else []
    outside += ["the random tries"] if schedule.search_step else []
    sentences.append(f"Float is used only for {' and '.join([*outside, 'measuring the curves'])}.")
    return sentences


def draw_curves(figure: Any, outcome: Outcome) -> None:
    exact, fixed = outcome.float_run, outcome.fixed_run
    held = "held-out " if len(outcome.plan.problem.test) else ""
    panels = [("loss", "training loss", 1), ("test_accuracy", f"{held}accuracy, %", 100)]
    if np.isnan(fixed.accuracy[-1]):
        panels[1:] = [("test_loss", "held-out loss", 1)] if held else []
    if np.isfinite(fixed.vanished).any():
        panels.append(("vanished", "updates rounded to zero, %", 100))
    axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for plot, (curve, label, factor) in zip(axes, panels, strict=True):
        for run, style in ((exact, FLOAT_STYLE), (fixed, FIXED_STYLE)):
            # A diverging loss leaves the plot, rather than flattening the other curve.
            values = getattr(run, curve) * factor
            plot.plot(
                run.epoch, np.minimum(values, 1e6 * max(np.nan_to_num(values[0]), 1)), **style
            )
        plot.set(xlabel="epoch", ylabel=label)
        if factor == 100:
            plot.set_ylim(-2, 102)
        elif (
            0
            < 50 * min(exact.loss.min(), fixed.loss.min())
            < max(exact.loss.max(), fixed.loss.max())
        ):
            plot.set_yscale("log")
    axes[0].legend()
