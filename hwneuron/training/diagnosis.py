"""Says whether a run learned, and if not, why."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hwneuron.fixed.format import Format
from hwneuron.reference.network import Network
from hwneuron.training.arithmetic import Tally
from hwneuron.training.fit import Run
from hwneuron.training.losses import mean_loss
from hwneuron.training.outcome import Outcome
from hwneuron.training.plan import Plan
from hwneuron.training.problem import faint_input

_LEAST_GAIN = 0.1  # of the loss of the best constant answer
_DRIFTING = ("floor", "ceil")
_PROBED_ROWS = 1000


class Verdict(NamedTuple):
    """`status` is "learned", "unfinished" (errors remain on a task with nothing held out),
    "degraded" (clearly behind float), "stalled" or "diverged". `cause` is empty for "learned".
    """

    status: str
    cause: str = ""


def verdicts(outcome: Outcome) -> tuple[Verdict, Verdict]:
    """The float run's, then the fixed-point run's."""
    plan, exact, fixed = outcome.plan, outcome.float_run, outcome.fixed_run
    constant = _constant_loss(plan)
    exact_status, status = (_status(plan, run, constant) for run in (exact, fixed))
    cause = _cause_in_any_arithmetic(plan, exact, exact_status)
    exact_verdict = Verdict(exact_status, cause and cause + _scaling_advice(plan))
    exact_gain, gain = (1 - run.loss[-1] / constant for run in (exact, fixed))
    lost_accuracy = exact.accuracy[-1] - fixed.accuracy[-1]
    behind = exact_status in ("learned", "unfinished") and (
        gain < exact_gain - _LEAST_GAIN or lost_accuracy > 0.03
    )
    if behind and status == "learned":
        status = "stalled" if gain < exact_gain / 2 else "degraded"
    if status == "learned":
        return exact_verdict, Verdict(status)
    if behind or exact_status == "learned":
        causes = " ".join(_datapath_causes(plan, fixed))
        noise = "Few values overflow, so the cause is rounding noise that adds up; use more bits."
        return exact_verdict, Verdict(status, causes or noise)
    return exact_verdict, Verdict(status, exact_verdict.cause)


def _constant_loss(plan: Plan) -> float:
    targets = plan.targets[plan.problem.train]
    answer = targets.mean(axis=0)
    if plan.rule.loss == "cross_entropy":
        answer = np.log(answer + 1e-12)
    loss = mean_loss(plan.rule.loss, np.broadcast_to(answer, targets.shape), targets)
    return loss or mean_loss("squared", targets * 0, targets) or 1.0


def _status(plan: Plan, run: Run, constant: float) -> str:
    loss, by_heart = run.loss[-1], not len(plan.problem.test)
    if plan.rule.derivative and not loss <= run.loss[0] + max(run.loss[0], _LEAST_GAIN * constant):
        return "diverged"
    if run.accuracy[-1] == 1 and (by_heart or not plan.rule.derivative):
        return "learned"
    if plan.rule.derivative and loss > (1 - _LEAST_GAIN) * constant:
        return "stalled"
    if not plan.rule.derivative and run.accuracy[-1] <= max(run.accuracy[0], 0.5):
        return "stalled"
    return "unfinished" if by_heart and run.accuracy[-1] < 1 else "learned"


def _cause_in_any_arithmetic(plan: Plan, run: Run, status: str) -> str:
    rate, inputs = plan.rule.rate, plan.start.standardize(plan.problem.x[:_PROBED_ROWS])
    if status == "learned":
        return ""
    if status == "diverged" or run.network is None or run.loss.max() > 10 * run.loss[0] > 0:
        largest = float(abs(inputs).max())
        advice = f", or scale the inputs, which reach {largest:.3g}" if largest > 4 else ""
        return f"The steps overshoot: the rate of {rate:g} is too high. Lower it{advice}."
    if plan.rule_name == "random_search":
        return "The more weights there are, the less often a random try helps. Run more epochs."
    for number, layer in enumerate(run.network.layers if plan.rule.derivative else (), 1):
        sums = layer.sums(inputs)
        if abs(layer.activation.derivative(sums)).mean() < 0.01:
            return (
                f"Layer {number}'s neurons sit where {layer.activation} is flat, so no gradient "
                "passes. Lower the rate, change the starting weights, or scale the inputs."
            )
        inputs = layer.activation(sums)
    middle = run.loss[len(run.loss) // 2 :]
    steady = len(middle) == 1 or (np.diff(middle) < 0).mean() > 0.8
    fall = min(0.01 * middle[0], 0.05 * (run.loss[0] - middle[-1]))
    if (
        plan.rule.derivative
        and steady
        and run.loss[(len(run.loss) - 1) // 2] - middle[-1] > fall > 0
    ):
        return f"The loss is still falling. Run more epochs, or raise the rate from {rate:g}."
    if len(plan.start.layers) == 1 and plan.problem.classes:
        return (
            "Each neuron of a single layer draws one straight boundary. If none separates the "
            "classes, as with XOR, add a hidden layer; if one does, run more epochs."
        )
    return (
        f"The loss has levelled off at a rate of {rate:g}. Try another rate, seed or size of "
        "starting weights, or more hidden neurons; or the inputs may not tell the labels apart."
    )


def _scaling_advice(plan: Plan) -> str:
    inputs = plan.start.standardize(plan.problem.x[plan.problem.train[:_PROBED_ROWS]])
    if (column := faint_input(inputs)) is None:
        return ""
    return (
        f" Input {column}, counting from 0, varies by only {np.ptp(inputs[:, column] * 1.0):.3g} "
        f"where the inputs reach {abs(inputs * 1.0).max():.3g}, so it is learned slowly; "
        "scale the inputs alike, as normalize does for a new network."
    )


def _total(run: Run, role: str) -> Tally:
    counts = [tally[2:] for tally in run.tallies if tally.role == role]
    return Tally(role, role, *np.sum([(0, 0, 0, 0), *counts], axis=0).tolist())


def _share_at_ends(network: Network, fmt: Format) -> float:
    values = np.concatenate(
        [np.r_[layer.weights.ravel(), layer.biases] for layer in network.layers]
    )
    return float((abs(values) >= fmt.max_value).mean())


def _datapath_causes(plan: Plan, run: Run) -> Iterator[str]:
    formats = plan.formats
    worst = max(run.tallies, key=lambda tally: tally.overflows / max(tally.values, 1))
    share, fmt = worst.overflows / max(worst.values, 1), formats[worst.role]
    if share > (0 if fmt.overflow == "wrap" else 0.005):
        yield (
            f"{share * 100:.3g}% of the values of {worst.name} overflow {fmt}, which ends at "
            f"{fmt.max_value:.4g}; give the {worst.role} format more integer bits."
        )
    elif run.network and _share_at_ends(run.network, formats.weight) > 0.02:
        yield (
            f"Weights have reached the end of {formats.weight}, {formats.weight.max_value:.4g}; "
            "give them more integer bits."
        )
    if formats.update.rounding in _DRIFTING:
        yield (
            f"Rounding by {formats.update.rounding} moves every tiny update the same way, so the "
            "weights drift; round the updates stochastically."
        )
    late = run.vanished[len(run.vanished) // 2 :]
    late = late[np.isfinite(late)]
    if formats.update.rounding != "stochastic" and len(late) and late.mean() > 0.5:
        yield (
            f"{run.vanished_share:.2%} of the non-zero updates are too small for the step of "
            f"{formats.update} and round to zero; round them stochastically, give them more "
            "fraction bits, or raise the rate."
        )
    for role in ("input", "sum", "gradient"):
        total = _total(run, role)
        if formats[role].rounding != "stochastic" and total.vanished > 0.75 * total.nonzero:
            yield (
                f"{total.vanished / total.nonzero:.1%} of the non-zero {role}s round to zero in "
                f"{formats[role]}; give them more fraction bits."
            )
