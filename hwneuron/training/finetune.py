"""Fine-tunes a quantised design: a bit-exact forward pass, and float shadow weights behind it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.engine.design import DesignRunner, LayerCodes
from hwneuron.engine.mac import MacRunner
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.fixed.convert import checked_seed, to_float
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network, finite_floats
from hwneuron.training.checks import positive
from hwneuron.training.formats import nearest
from hwneuron.training.losses import softmax

EPOCHS = 10
_PACE = 0.16  # over the root of the number of steps, as a short run must take longer ones
_MARGIN = 0.45  # steps from its code that a shadow may start
_LABEL_SHARE = 0.5  # of a class target; the rest is the float reference's own output


class Shadow:
    """Float copies of a weight or bias array, moved by Adam. They start on the design's codes."""

    def __init__(self, codes: NDArray[Any], exact: Floats, fmt: Format, reach: float) -> None:
        self.format = nearest(fmt)
        held, margin = to_float(codes, fmt.frac), _MARGIN * fmt.step
        self.values = exact.clip(held - margin, held + margin)
        self._reach = reach
        self._mean, self._square = np.zeros_like(held), np.zeros_like(held)

    def codes(self) -> NDArray[Any]:
        return self.format.quantize(self.values)

    def descend(self, gradient: Floats, rate: float, step: int) -> None:
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        spread = np.sqrt(self._square)
        # Without a floor, a weight that almost no sample touches would move as far as any other.
        spread += 0.1 * spread.mean() + 1e-300
        unbiased = math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        self.values -= (rate * self._reach * unbiased) * self._mean / spread
        self.values.clip(self.format.min_value, self.format.max_value, out=self.values)


class Goal:
    """What the outputs should be. Classes on a linear layer use cross-entropy; all else squares."""

    def __init__(self, network: Network, rows: NDArray[Any], targets: ArrayLike | None) -> None:
        self.network, self.classes = network, None
        self._decisions: NDArray[np.intp] | None = None
        given = None if targets is None else np.asarray(targets)
        if given is not None and (given.ndim == 0 or len(given) != len(rows)):
            raise HwNeuronError(
                f"targets shaped {list(given.shape)} do not suit {len(rows)} samples"
            )
        if given is not None and given.dtype.kind in "iub" and given.ndim == 1:
            count = max(network.n_out, 2)
            if given.min() < 0 or given.max() >= count:
                raise HwNeuronError(f"class indices must be from 0 to {count - 1}")
            self.classes, given = given.astype(np.intp), None
        linear = network.layers[-1].activation.is_identity
        self.logits = linear and (self.classes is not None or network.head is not None)
        if given is not None:
            self.wanted = finite_floats(given, "target").reshape(len(rows), -1)
            if self.wanted.shape[1] != network.n_out:
                raise HwNeuronError(
                    f"each target has {self.wanted.shape[1]} values, for {network.n_out} outputs"
                )
            if network.head == "log_softmax":
                self.wanted = np.exp(self.wanted)
            return
        scores = network.scores(rows)
        self.wanted = self._outputs(scores)
        if (
            network.n_out > 1 and not network.regression
        ):  # it may be a classifier, though it does not say so
            self._decisions = network.decide(scores)
        if self.classes is not None:
            low, high = (0, 1) if self.logits else (scores.min(), scores.max())
            positions = np.arange(network.n_out) if network.n_out > 1 else 1
            ideal = np.where(self.classes[:, None] == positions, high, low)
            self.wanted += _LABEL_SHARE * (ideal - self.wanted)

    def _outputs(self, scores: Floats) -> Floats:
        if not self.logits:
            return scores
        return softmax(scores) if scores.shape[1] > 1 else (1 + np.tanh(scores / 2)) / 2

    def gradient(self, scores: Floats, chosen: Any) -> Floats:
        return self._outputs(scores) - self.wanted[chosen]

    def badness(self, scores: Floats) -> tuple[int, float]:
        """Wrong classes, then the squared distance from the wanted outputs."""
        right = self._decisions if self.classes is None else self.classes
        wrong = 0 if right is None else (self.network.decide(scores) != right).sum()
        return int(wrong), float(np.square(self.gradient(scores, ...)).sum())

    def prefers(
        self, new: tuple[int, float], best: tuple[int, float], first: tuple[int, float]
    ) -> bool:
        """With no labels, closer outputs count only if no more decisions differ than at first."""
        return new < best if self.classes is not None else new[1] < best[1] and new[0] <= first[0]


def fine_tune(
    design: DesignSpec,
    x: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    epochs: int = EPOCHS,
    seed: int = 0,
    rate: float = 1,
    progress: Callable[[int, int], None] | None = None,
) -> DesignSpec:
    """The design with new weight and bias codes; its formats, units and reference are kept.

    `targets` are integer class indices, float outputs, or None to imitate the float reference.
    `rate` multiplies a learning rate that suits each layer's format and the length of the run.
    The best epoch on `x` is returned, so the result is never worse there than `design`.
    """
    epochs, rate = whole_number("epochs", epochs, 1), positive("rate", rate)
    random = np.random.default_rng(checked_seed(seed))
    rows = np.atleast_2d(design.reference.rows(x))
    if not len(rows):
        raise HwNeuronError("fine-tuning needs at least one sample")
    runner, goal = DesignRunner(design), Goal(design.reference, rows, targets)
    inputs, shadows = runner.input_codes(rows), _shadows(design)

    def badness() -> tuple[int, float]:
        codes = DesignRunner(tuned).raw(inputs)
        return goal.badness(to_float(codes, design.output.frac))

    best = tuned = design
    batch = min(max(len(rows) // 16, 16), 64)
    least = first = badness()
    step, steps = 0, epochs * -(-len(rows) // batch)
    for epoch in range(epochs):
        order = random.permutation(len(rows))
        for start in range(0, len(rows), batch):
            chosen = order[start : start + batch]
            signals = runner.layer_codes(inputs[chosen])
            error = goal.gradient(to_float(signals[-1].output, design.output.frac), chosen)
            pace = rate * _PACE / math.sqrt(steps) * (1 + math.cos(math.pi * step / steps)) / 2
            step += 1
            for pair, gradients in zip(shadows, _gradients(tuned, signals, error), strict=True):
                for shadow, gradient in zip(pair, gradients, strict=True):
                    shadow.descend(gradient, pace, step)
            tuned = _with_codes(design, shadows)
            # The units do not change, so their runners and tables are kept.
            runner.macs = [
                MacRunner(layer.mac, seed=derive_seed(design.seed, number))
                for number, layer in enumerate(tuned.layers, 1)
            ]
        if goal.prefers(score := badness(), least, first):
            best, least = tuned, score
        if progress:
            progress(epoch + 1, epochs)
    return best


def _shadows(design: DesignSpec) -> list[tuple[Shadow, Shadow]]:
    pairs = []
    for layer, exact in zip(design.layers, design.reference.layers, strict=True):
        mac = layer.mac
        # A coarse format needs long moves to change a code; a fine one only small corrections.
        spread = float(np.square(exact.weights).mean()) ** 0.5 or mac.weight.step
        reach = math.sqrt(spread * mac.weight.step)
        weights = Shadow(mac.weights, exact.weights, mac.weight, reach)
        bias_reach = reach * max(mac.input.max_value, -mac.input.min_value)
        pairs.append((weights, Shadow(mac.biases, exact.biases, mac.bias, bias_reach)))
    return pairs


def _with_codes(design: DesignSpec, shadows: list[tuple[Shadow, Shadow]]) -> DesignSpec:
    layers = (
        Layer(layer.mac.replace(weights=weights.codes(), biases=biases.codes()), layer.unit)
        for layer, (weights, biases) in zip(design.layers, shadows, strict=True)
    )
    return design.replace(layers=tuple(layers))


def _gradients(
    design: DesignSpec, signals: list[LayerCodes], error: Floats
) -> list[tuple[Floats, Floats]]:
    """Rounding passes a gradient straight through; saturation stops one that pushes outward."""
    gradients = []
    for index in reversed(range(len(signals))):
        mac, output = design.layers[index].mac, design.layers[index].unit.output
        codes, activation = signals[index], design.reference.layers[index].activation
        slope = activation.derivative(to_float(codes.sum, mac.output.frac))
        delta = _inward(_inward(error, codes.output, output) * slope, codes.sum, mac.output)
        gradients.append((to_float(codes.input, mac.input.frac).T @ delta, delta.sum(axis=0)))
        if index:
            error = delta @ to_float(mac.weights, mac.weight.frac).T
    return gradients[::-1]


def _inward(gradient: Floats, codes: NDArray[Any], fmt: Format) -> Floats:
    low, high = fmt.limits
    return gradient * np.where(gradient > 0, codes > low, codes < high)
