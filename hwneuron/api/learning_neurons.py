"""The Padé neuron, the stochastic neuron and the Hopfield network, each beside its float twin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwneuron.api.result import Reportable
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.fixed.convert import checked_seed
from hwneuron.limits import MAX_WEIGHTS, check_limit
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import finite_floats
from hwneuron.report.document import Report
from hwneuron.report.learning_neurons import hopfield_report, pade_report, stochastic_report
from hwneuron.training.arithmetic import Arithmetic
from hwneuron.training.checks import paired, positive
from hwneuron.training.datapath import Datapath
from hwneuron.training.formats import Formats, choose_formats
from hwneuron.training.hopfield import STORAGE_RULES, Recall, recall, stored_weights
from hwneuron.training.letters import letters
from hwneuron.training.pade import PadeRun, run_pade
from hwneuron.training.plan import MOST_EPOCHS
from hwneuron.training.stochastic import MOST_DRAWS, Firing, fire, lfsr_draws


class _Twins(Reportable):
    def as_dict(self) -> dict[str, Any]:
        return _plain(vars(self))


def _plain(value: Any) -> Any:
    if isinstance(value, Formats):
        return value.as_dict()
    if isinstance(value, dict) or hasattr(value, "_asdict"):
        items = value if isinstance(value, dict) else value._asdict()
        return {name: _plain(item) for name, item in items.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


@dataclass(frozen=True, repr=False)
class Pade(_Twins):
    x: Floats
    targets: Floats
    float_run: PadeRun
    fixed_run: PadeRun
    formats: Formats

    def report(self) -> Report:
        return pade_report(self)


def pade(
    x: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    *,
    numerator: ArrayLike | None = None,
    denominator: ArrayLike | None = None,
    epochs: int = 200,
    rate: float = 0.2,
    seed: int = 0,
    **precision: Any,
) -> Pade:
    """Fit y = (w0 + w . x) / (v0 + v . x), by default to (x + 0.5) / (0.5x + 1) on -1..1.

    `numerator` and `denominator` are the starting w and v, bias first; with `epochs=0` they are
    only evaluated. The divider rounds once, and saturates on a zero denominator.
    """
    if x is None and targets is None:
        x = np.linspace(-1, 1, 21)
        targets = (x + 0.5) / (0.5 * x + 1)
    inputs, wanted = paired(x, targets)
    size = inputs.shape[1] + 1
    w = finite_floats(np.zeros(size) if numerator is None else numerator, "weight")
    v = finite_floats(np.eye(1, size)[0] if denominator is None else denominator, "weight")
    if not w.shape == v.shape == (size,):
        raise HwNeuronError(f"numerator and denominator need {size} weights each, the bias first")
    epochs, rate = whole_number("epochs", epochs, 0, MOST_EPOCHS), positive("rate", rate)
    widest, highest = max(abs(inputs).max(), 1), max(abs(wanted).max(), 1)
    weight = 2 * max(abs(w).max(), abs(v).max(), highest)
    reach = {"input": 1.001 * widest, "weight": weight, "sum": weight * widest * size**0.5}
    reach |= {"activation": 2 * highest, "gradient": 2 * highest**2}
    formats = choose_formats(reach, 12, **precision)
    exact, fixed = (
        run_pade(arithmetic, inputs, wanted, (w, v), epochs, rate)
        for arithmetic in (Arithmetic(), Datapath(formats, seed))
    )
    return Pade(inputs, wanted[:, 0], exact, fixed, formats)


@dataclass(frozen=True, repr=False)
class StochasticNeuron(_Twins):
    sums: Floats
    temperature: float
    lfsr_bits: int
    float_run: Firing
    fixed_run: Firing
    formats: Formats

    def report(self) -> Report:
        return stochastic_report(self)


def stochastic_neuron(
    sums: ArrayLike | None = None,
    *,
    temperature: float = 1,
    draws: int = 1000,
    lfsr_bits: int = 16,
    seed: int = 0,
    **precision: Any,
) -> StochasticNeuron:
    """Fire `draws` times at each sum, with the chance logistic(sum / temperature).

    Float draws from NumPy's generator; fixed point compares a unit's output with an LFSR.
    """
    values = finite_floats(np.linspace(-6, 6, 49) if sums is None else sums, "sum").ravel()
    temperature, seed = positive("temperature", temperature), checked_seed(seed)
    draws = whole_number("draws", draws, 1, MOST_DRAWS)
    check_limit(
        "sums times draws", whole_number("the number of sums", values.size, 1) * draws, MAX_WEIGHTS
    )
    widest = 1.001 * float(abs(values).max())
    reach = {"input": widest, "weight": 1, "sum": widest, "activation": 1, "gradient": 1}
    formats = choose_formats(reach, 8, **{"plain": True, **precision})
    exact = fire(Arithmetic(), values, temperature, np.random.default_rng(seed).random(draws))
    fixed = fire(Datapath(formats), values, temperature, lfsr_draws(lfsr_bits, draws, seed))
    return StochasticNeuron(values, temperature, lfsr_bits, exact, fixed, formats)


@dataclass(frozen=True, repr=False)
class Hopfield(_Twins):
    """`patterns` are pictures of -1 and +1. Probe `i` is a noisy pattern `i % len(patterns)`."""

    names: tuple[str, ...]
    patterns: Floats
    rule: str
    flips: int
    float_run: Recall
    fixed_run: Recall
    formats: Formats

    def report(self) -> Report:
        return hopfield_report(self)


def hopfield(
    patterns: ArrayLike | str = "ГЖЛУ",
    *,
    flips: int | None = None,
    trials: int = 25,
    rule: str = "hebb",
    grid: str = "5x7",
    seed: int = 0,
    **precision: Any,
) -> Hopfield:
    """Store letters or pictures, and recall each `trials` times with `flips` cells inverted.

    A cell above zero is black. `rule` is "hebb", or "delta", which holds more and similar patterns.
    """
    pictures = finite_floats(
        letters(patterns, grid) if isinstance(patterns, str) else patterns, "cell"
    )
    if pictures.ndim not in (2, 3) or not pictures.size:
        raise HwNeuronError(f"patterns must be rows or pictures, not shaped {list(pictures.shape)}")
    pictures = np.where(pictures > 0, 1.0, -1.0)
    stored = pictures.reshape(len(pictures), -1)
    (count, size), rule = stored.shape, one_of("rule", rule, STORAGE_RULES)
    flips = whole_number("flips", size // 8 if flips is None else flips, 0, size)
    check_limit("the number of weights", size * size, MAX_WEIGHTS)
    check_limit(
        "the probes' number of cells", whole_number("trials", trials, 1) * stored.size, 1 << 20
    )
    originals = np.tile(stored, (trials, 1))
    signs = np.tile(np.where(np.arange(size) < flips, -1, 1), (len(originals), 1))
    probes = originals * np.random.default_rng(checked_seed(seed)).permuted(signs, axis=1)
    weight = 1.001 * count / size if rule == "hebb" else 1
    reach = {"input": 2, "weight": weight, "sum": 2, "activation": 2, "gradient": 2}
    formats = choose_formats(reach, 8, "half_even" if rule == "hebb" else "stochastic", **precision)
    exact, fixed = (
        recall(arithmetic, stored_weights(arithmetic, stored, rule), probes, originals, seed)
        for arithmetic in (Arithmetic(), Datapath(formats, seed))
    )
    names = patterns.upper() if isinstance(patterns, str) else map(str, range(1, count + 1))
    return Hopfield(tuple(names), pictures, rule, flips, exact, fixed, formats)
