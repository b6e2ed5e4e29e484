"""The Padé neuron: y = (w . x) / (v . x), with x0 = 1, and its gradient descent."""

from typing import NamedTuple

import numpy as np

from hwneuron.reference.functions import Floats
from hwneuron.training.arithmetic import Arithmetic, Signal, Tally
from hwneuron.training.losses import mean_loss

_CURVE_POINTS = 50


class PadeRun(NamedTuple):
    """The final weights, bias first, the outputs that they give, and the learning curve."""

    numerator: Floats
    denominator: Floats
    outputs: Floats
    epoch: Floats
    loss: Floats
    tallies: tuple[Tally, ...]


def run_pade(
    a: Arithmetic,
    x: Floats,
    targets: Floats,
    start: tuple[Floats, Floats],
    epochs: int,
    rate: float,
) -> PadeRun:
    """Descend on the whole batch: dy/dw = x / D and dy/dv = -y x / D, where D = v . x."""
    w, v = a.variable(start[0][:, None], "numerator"), a.variable(start[1][:, None], "denominator")

    def forward(a: Arithmetic, inputs: Signal) -> tuple[Signal, Signal]:
        top = a.cast(inputs @ w, "sum", "numerator sum")
        bottom = a.cast(inputs @ v, "sum", "denominator sum")
        return a.divide(top, bottom, "activation", "quotient"), bottom

    def descend(inputs: Signal, wanted: Signal) -> None:
        y, bottom = forward(a, inputs)
        delta = a.divide(a.cast(wanted - y, "gradient", "error"), bottom, "gradient", "gradient")
        pull = a.cast(delta * y, "gradient", "denominator gradient")
        columns = inputs.T
        a.learn(w, (columns @ delta) * (rate / len(inputs)), "numerator")
        a.learn(v, (columns @ pull) * (-rate / len(inputs)), "denominator")

    inference = a.for_inference()
    step = a.compile(descend, "input", "activation")
    outputs_for = inference.compile(lambda inputs: forward(inference, inputs)[0], "input")
    rows = a.encode(np.c_[np.ones(len(x)), x], "input")
    wanted, curve = a.encode(targets, "activation"), []
    with np.errstate(all="ignore"):
        for epoch in range(epochs + 1):
            if epoch:
                step(rows, wanted)
            if epoch == epochs or not epoch % -(-epochs // _CURVE_POINTS):
                outputs = outputs_for(rows)
                curve.append((epoch, mean_loss("squared", outputs, targets)))
    tallies = tuple(a.tallies() or inference.tallies())
    numbers, loss = np.array(curve).T
    return PadeRun(a.read(w)[:, 0], a.read(v)[:, 0], outputs[:, 0], numbers, loss, tallies)
