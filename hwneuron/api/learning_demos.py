"""Two of the course's demonstrations: XOR, and the error surface."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.api.result import Reportable
from hwneuron.api.train import Training, train
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network, finite_floats
from hwneuron.report.document import Report
from hwneuron.report.learning_demos import surface_report, xor_report
from hwneuron.training import surface
from hwneuron.training.arithmetic import Arithmetic
from hwneuron.training.checks import paired, positive
from hwneuron.training.datapath import Datapath
from hwneuron.training.learner import Learner, Rule
from hwneuron.training.tasks import small_task, xor_network


@dataclass(frozen=True, repr=False)
class Xor(Reportable):
    """`hidden`, `float_outputs` and `fixed_outputs` are the course's network on `inputs`."""

    inputs: NDArray[Any]
    hidden: Floats
    float_outputs: Floats
    fixed_outputs: Floats
    one_layer: Training
    two_layers: Training

    def report(self) -> Report:
        return xor_report(self)

    def as_dict(self) -> dict[str, Any]:
        return {
            name: value.as_dict() if isinstance(value, Training) else value.tolist()
            for name, value in vars(self).items()
        }


def xor(
    *, hidden: int = 4, epochs: int = 300, rate: float | None = None, seed: int = 0, **options: Any
) -> Xor:
    """One layer failing, the course's two layers working, and backpropagation learning XOR."""
    options = {"plain": True} | options
    one_layer, two_layers = (
        train("xor", hidden=size, epochs=epochs, rate=rate, seed=seed, **options)
        for size in (0, whole_number("hidden", hidden, 1))
    )
    network, inputs = xor_network(), small_task("xor")[0]
    datapath = Datapath(
        replace(two_layers.formats, activation=two_layers.formats.input)
    )  # 0s and 1s
    fixed = Learner(datapath, network, Rule(1)).scores(datapath.encode(inputs, "input"))
    hidden_outputs = network.layers[0](inputs)
    return Xor(inputs, hidden_outputs, network(inputs)[:, 0], fixed[:, 0], one_layer, two_layers)


@dataclass(frozen=True, repr=False)
class ErrorSurface(Reportable):
    """The errors are [bias, weight], each along `axis`. The paths are rows of (weight, bias)."""

    axis: Floats
    float_error: Floats
    fixed_error: Floats
    float_path: Floats
    fixed_path: Floats
    training: Training

    def report(self) -> Report:
        return surface_report(self)

    def as_dict(self) -> dict[str, Any]:
        arrays = {name: part.tolist() for name, part in vars(self).items() if name != "training"}
        return arrays | {"training": self.training.as_dict()}


def error_surface(
    x: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    *,
    activation: Activation | str = "logistic",
    start: tuple[float, float] = (-1.5, 2),
    rate: float = 4,
    epochs: int = 60,
    reach: float = 4,
    points: int = 121,
    seed: int = 0,
    **precision: Any,
) -> ErrorSurface:
    """The squared error of a one-input neuron over its weight and its bias, in -reach..reach,
    with the delta rule's descent from `start`. The default is 6 bits, rounded to nearest.
    """
    function = Activation.parse(activation)
    if x is None and targets is None:
        x = np.linspace(-1.5, 1.5, 7)
        targets = function(2 * x - 1)
    inputs, wanted = paired(x, targets)
    first = finite_floats(start, "starting weight")
    if inputs.shape[1] != 1 or first.shape != (2,):
        raise HwNeuronError(
            "the surface is of one weight and a bias: give one input and two starts"
        )
    reach = positive("reach", reach)
    axis = np.linspace(-reach, reach, whole_number("points", points, 2, 1000))
    precision = {"plain": True} | precision
    if precision.get("format") is None:
        precision = {"bits": 6, "rounding": "half_even"} | precision
    training = train(
        inputs,
        wanted,
        start=Network((Dense(first[None, :1], first[1:], function),)),
        **{"rule": "delta", "task": "regress", "holdout": 0, "batch": len(inputs), **precision},
        rate=rate,
        epochs=epochs,
        seed=seed,
    )
    errors = [
        surface.error_surface(arithmetic, inputs, wanted, function, axis)
        for arithmetic in (Arithmetic(), Datapath(training.formats))
    ]
    paths = [np.asarray(run.path) for run in (training.float_run, training.fixed_run)]
    return ErrorSurface(axis, errors[0], errors[1], paths[0], paths[1], training)
