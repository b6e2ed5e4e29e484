"""Ranks the sources of error by what making each one exact would recover.

Each trial runs the real datapath, with one signal given its exact value. The steps after it still
round and overflow, so a fault that only shows further on is charged to its origin.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.engine.mac import MacRunner
from hwneuron.engine.unit import UnitRunner
from hwneuron.explore.metrics import decibels, norm
from hwneuron.explore.points import snapped
from hwneuron.explore.samples import float_layers
from hwneuron.fixed.convert import to_float
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network

MOST_LAYERS = 64  # the trials' work grows with the square of the depth
_TRIAL_ELEMENTS = 1 << 21
_FEWEST_ROWS, _MOST_ROWS = 32, 1024
_COARSE_UNIT = 1  # its RMS distance from the best codes, in output steps
_PARAMETERS = ("weights", "bias")


class Source(NamedTuple):
    """`share` of the outputs' squared error would go if this signal alone were exact.

    Shares need not add up to one, and are negative where one error offsets another.
    `coarse_unit` says that a unit's approximation is at fault, more than its output's format.
    """

    layer: int
    kind: str
    share: float
    gain_db: float
    coarse_unit: bool = False

    @property
    def name(self) -> str:
        return f"layer {self.layer} {self.kind}"


def telling_rows(network: Network, errors: Floats, seed: int) -> tuple[NDArray[np.intp], Floats]:
    """A bounded sample, and how many rows each stands for. The worst rows are all in it."""
    most = _TRIAL_ELEMENTS // (sum(network.shape) * len(network.layers))
    most, count = min(max(most, _FEWEST_ROWS), _MOST_ROWS), len(errors)
    if count <= most:
        return np.arange(count), np.ones(count)
    worst = most // 4
    order = np.argpartition(-errors, worst)
    others = np.random.default_rng(seed).choice(np.sort(order[worst:]), most - worst, replace=False)
    weights = np.repeat([1, (count - worst) / len(others)], [worst, len(others)])
    return np.concatenate([np.sort(order[:worst]), others]), weights


class _Stage:
    """A layer on float values, in which any of its signals can be made exact."""

    def __init__(self, layer: Layer, dense: Dense, seed: int) -> None:
        self.layer, self.dense, self.seed = layer, dense, seed
        self.runner, self.unit = MacRunner(layer.mac, seed=seed), UnitRunner(layer.unit)
        self.weights = to_float(layer.mac.weights, layer.mac.weight.frac)

    @property
    def kinds(self) -> list[str]:
        mac = self.layer.mac
        lossy = [kind for kind in ("product", "accumulator") if getattr(mac, kind) is not None]
        unit = [] if self.layer.unit.is_identity else ["activation unit"]
        return ["weights", "bias", *lossy, "output cast", *unit]

    def __call__(self, x: Floats, exact: Collection[str] = (), shift: Floats | float = 0) -> Floats:
        """What the input codes miss of `x` is added to the sums, and so is `shift`."""
        mac, dense, runner = self.layer.mac, self.dense, self.runner
        codes = mac.input.replace(rounding="half_even", overflow="saturate").quantize(x)
        if dropped := [kind for kind in ("product", "accumulator") if kind in exact]:
            runner = MacRunner(mac.replace(**dict.fromkeys(dropped)), seed=self.seed)
        sums = to_float(runner.sums(codes), runner.accumulation.frac) + shift
        if (missed := x - to_float(codes, mac.input.frac)).any():
            sums += missed @ self.weights
        if "weights" in exact:
            sums += x @ (dense.weights - self.weights)
        if "bias" in exact:
            sums += dense.biases - to_float(mac.biases, mac.bias.frac)

        sum_codes = mac.output.quantize(np.nan_to_num(sums), seed=self.seed)
        stored, output = to_float(sum_codes, mac.output.frac), self.layer.unit.output
        if "activation unit" in exact:
            return np.nan_to_num(dense.activation(stored))
        outputs = to_float(self.unit(sum_codes), output.frac)
        if "output cast" in exact:
            outputs += dense.activation(sums) - dense.activation(stored)
        return np.nan_to_num(outputs)

    def rounding_noise_removed(self, x: Floats, float_sums: Floats) -> Floats:
        """The shift of the sums that unrounded weights would bring, if they kept their corrections.

        Calibrated weights differ from the float ones on purpose too: they cancel a part of the
        earlier layers' error, and the bias cancels their mean. The float weights would undo both.
        """
        own, earlier = x @ (self.weights - self.dense.weights), self.dense.sums(x) - float_sums
        own, earlier = own - own.mean(axis=0), earlier - earlier.mean(axis=0)
        size = norm(earlier)
        cancelled = np.clip(-np.vdot(own / size, earlier / size), 0, 1) if size else 0
        return (np.sqrt(1 - cancelled) - 1) * earlier - own


@np.errstate(over="ignore", invalid="ignore")
def rank_sources(design: DesignSpec, inputs: Floats, row_weights: Floats) -> list[Source]:
    """`inputs` are the first layer's, in float."""
    network = design.reference
    stages = [
        _Stage(layer, dense, derive_seed(design.seed, number))
        for number, (layer, dense) in enumerate(zip(design.layers, network.layers, strict=True), 1)
    ]
    float_sums = [sums for sums, _ in float_layers(network, inputs)]
    wanted = network.layers[-1].activation(float_sums[-1])
    entering = [to_float(design.input.quantize(inputs, seed=design.seed), design.input.frac)]
    for stage in stages:
        entering.append(stage(entering[-1]))

    def error(index: int, values: Floats, exact: Collection[str] = ()) -> float:
        for stage in stages[index:]:
            values = stage(values, exact)
        return norm((values - wanted) * np.sqrt(row_weights)[:, None])

    if not (whole := error(len(stages), entering[-1])):
        return []

    def gain(index: int, values: Floats, exact: Collection[str] = ()) -> float:
        return 1 - min(error(index, values, exact) / whole, 1e100) ** 2

    without_later = [max(gain(i, x, _PARAMETERS), 0) for i, x in enumerate(entering)]

    def recovered(index: int, values: Floats) -> float:
        # Later weights and biases may have been fitted to cancel this very error, and would then
        # add it back. So it is also measured with those exact, less what they alone recover.
        return max(gain(index, values), gain(index, values, _PARAMETERS) - without_later[index])

    sources = [_source(1, "input", recovered(0, inputs))]
    for number, (stage, x) in enumerate(zip(stages, entering, strict=False), 1):
        shares = {kind: recovered(number, stage(x, [kind])) for kind in stage.kinds}
        unrounded = stage(x, shift=stage.rounding_noise_removed(x, float_sums[number - 1]))
        shares["weights"] = max(shares["weights"], recovered(number, unrounded))
        sources += [_source(number, kind, share) for kind, share in shares.items()]
        if "activation unit" in shares:
            output = stage.layer.unit.output
            misses = entering[number] - snapped(stage(x, ["activation unit"]), output)
            coarse = norm(misses) > output.step * misses.size**0.5 * _COARSE_UNIT
            sources[-1] = sources[-1]._replace(coarse_unit=coarse)
    return sorted(sources, key=lambda source: -source.share)


def _source(layer: int, kind: str, share: float) -> Source:
    return Source(layer, kind, share, decibels(1, max(1 - share, 0) ** 0.5))
