"""Fixed-point backpropagation against the same arithmetic, bit for bit, in NumPy float64."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

import hwneuron as hn
from benchmarks.harness import Contest, Peer
from hwneuron.training.datapath import FLOAT_FRAC, Datapath, noise_key
from hwneuron.training.formats import choose_formats
from hwneuron.training.learner import Learner, Rule

FRAC, LOW, HIGH, SEED, RATE = 8, -32768.0, 32767.0, 0, 0.1
TARGET = 2
U64 = np.uint64


class Emulation:
    """A ReLU network learning by cross-entropy in s16/8. Codes are held as whole float64 numbers.

    Products go through BLAS, which is exact at these widths, and all else works in place.
    """

    def __init__(self, start: hn.Network, stochastic: bool, batch: int) -> None:
        self.start, self.stochastic, self.step = start, stochastic, 0
        fraction, exponent = math.frexp(RATE / batch)
        self.rate = math.ldexp(round(fraction * 2**16), exponent - 16)
        self.streams: dict[Any, Any] = {}

    def noise(self, shape: tuple[int, int], name: tuple[int, str]) -> Any:
        """SplitMix64 at each element's position. Its last xorshift does not reach the top bits."""
        if name not in self.streams:
            ramp = np.arange(shape[0] * shape[1], dtype=U64).reshape(shape) * U64(
                0x9E3779B97F4A7C15
            )
            ramp += U64(noise_key(SEED, f"layer {name[0] + 1} {name[1]}"))
            self.streams[name] = ramp, np.empty_like(ramp), np.empty_like(ramp), np.empty(shape)
        ramp, state, spare, noise = self.streams[name]
        np.add(ramp, U64((self.step << 32) * shape[1] * 0x9E3779B97F4A7C15 % 2**64), out=state)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= np.right_shift(state, shift, out=spare)
            state *= factor
        state >>= 41
        return np.multiply(state.view(np.int64), 2.0**-23, out=noise)

    def cast(self, values: Any, scale: float, layer: int, name: str) -> Any:
        values *= scale
        if self.stochastic:
            values += self.noise(values.shape, (layer, name))
            np.floor(values, out=values)
        else:
            np.rint(values, out=values)
        return values.clip(LOW, HIGH, out=values)

    def learn(self, x: Any, targets: Any, weights: list[Any], biases: list[Any]) -> None:
        signals, last, one = [x], len(weights) - 1, 2.0**FRAC
        for layer, (w, b) in enumerate(zip(weights, biases, strict=True)):
            sums = signals[-1] @ w
            sums += b * one
            sums = self.cast(sums, 1 / one, layer, "sum")
            signals.append(np.maximum(sums, 0, out=sums) if layer < last else sums)
        scores = signals[-1] / one
        powers = np.exp(scores - np.maximum.reduce(scores, axis=1, keepdims=True))
        chances = np.floor(powers / np.add.reduce(powers, axis=1, keepdims=True) * 2.0**FLOAT_FRAC)
        delta = self.cast(targets - chances * 2.0 ** (FRAC - FLOAT_FRAC), 1, last, "gradient")
        for layer in range(last, -1, -1):
            w, b, inputs = weights[layer], biases[layer], signals[layer]
            change, bias_change = np.dot(inputs.T, delta), np.add.reduce(delta, keepdims=True)
            if layer:
                error = delta @ w.T
                error *= inputs > 0
                delta = self.cast(error, 1 / one, layer - 1, "gradient")
            w += self.cast(change, self.rate / one, layer, "weight update")
            b += self.cast(bias_change, self.rate, layer, "bias update")
            w.clip(LOW, HIGH, out=w)
            b.clip(LOW, HIGH, out=b)


def contest(shape: tuple[int, ...], batch: int, steps: int, rounding: str) -> Contest:
    """Inputs are dense, so that nothing is gained by skipping zeros. Each run starts afresh."""
    random = np.random.default_rng(0)
    weights = [random.normal(0, (2 / m) ** 0.5, (m, n)) for m, n in pairwise(shape)]
    start = hn.Network.from_arrays(weights, None, "relu")
    formats = choose_formats({}, format=f"s16/{FRAC}", rounding=rounding)
    x = formats.input.replace(rounding="floor").quantize(
        random.uniform(-0.25, 0.25, (steps, batch, shape[0]))
    )
    classes = (x @ random.normal(size=(shape[0], shape[-1]))).argmax(axis=-1)
    targets = (np.eye(shape[-1], dtype=x.dtype) << FRAC)[classes]
    learner = Learner(Datapath(formats, SEED), start, Rule(RATE, "cross_entropy"))
    first = learner.values()
    emulation = Emulation(start, rounding == "stochastic", batch)
    float_x, float_targets = x.astype(float), targets.astype(float)

    # Both count their steps on from run to run, so they draw the same noise in their first runs.
    def ours() -> Any:
        learner.load(first)
        for rows in zip(x, targets, strict=True):
            learner.step(*rows)
        return np.concatenate([values.ravel() for values in learner.values().values()])

    def theirs() -> Any:
        held = [values * 2.0**FRAC for values in first.values()]
        learn = partial(emulation.learn, weights=held[::2], biases=held[1::2])
        for rows in zip(float_x, float_targets, strict=True):
            learn(*rows)
            emulation.step += 1
        return np.concatenate([values.ravel() for values in held]) / 2.0**FRAC

    sizes = [w.size for w in weights]
    manner = f"batches of {batch}" if batch > 1 else "online"
    return Contest(
        f"train {'-'.join(map(str, shape))}, s16/{FRAC} {rounding}, {manner}",
        ours,
        [Peer("NumPy float64 emulation", theirs, TARGET)],
        macs=steps * batch * (3 * sum(sizes) - sizes[0]),
    )


def contests() -> list[Contest]:
    return [
        contest(shape, batch, steps, rounding)
        for shape, batch, steps in (
            ((784, 64, 10), 100, 20),
            ((784, 64, 10), 1, 100),
            ((64, 32, 10), 16, 100),
            ((64, 32, 10), 1, 100),
        )
        for rounding in ("stochastic", "half_even")
    ]
