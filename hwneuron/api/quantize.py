"""From a float network to a fixed-point design."""

from collections.abc import Sequence
from typing import Any

from hwneuron.api.design import Design
from hwneuron.api.samples import Samples, inputs_of
from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError
from hwneuron.explore.assembly import direct_design
from hwneuron.explore.options import read_plan
from hwneuron.explore.quantizer import Quantizer
from hwneuron.explore.samples import checked_rows
from hwneuron.fixed.convert import checked_seed
from hwneuron.fixed.format import Format
from hwneuron.hardware.targets import load_target
from hwneuron.reference.network import Network


def float_network(model: Any) -> Network:
    """A network as it is, or a design's float reference."""
    if isinstance(model, DesignSpec):
        return model.reference
    if not isinstance(model, Network):
        raise HwNeuronError(
            f"this takes a Network, not a {type(model).__name__}; hn.load makes one of a model"
        )
    return model


def quantize(
    network: Network | DesignSpec,
    x: Samples | None = None,
    *,
    bits: int | Sequence[int] | None = None,
    precision: Format | str | None = None,
    target: Any = None,
    seed: int = 0,
    **options: Any,
) -> Design:
    """Put a float network on a fixed-point datapath.

    `bits` is the width of weights, inputs and hidden outputs (8 by default; a list gives each
    layer's). The samples `x` place the binary points and guide the rounding of the weights.
    `precision` is instead one format for every signal, rounded by its own rule; it needs no `x`.
    `target` is a target's name or file, whose arithmetic the design then has.

    The other options refine either. A signal takes a format, or a width to calibrate:

    - `input`, `hidden`, `output`: the network's inputs, hidden layers' outputs, and outputs.
    - `weight`, `bias`, `product`, `accumulator`, `sum`, `unit`, `lanes`: one value, or a list.
    - `layers`: these by layer number or name, as in `{2: {"input": 6, "weight": "s4/3"}}`.
    - `rounding`, `overflow`: the modes of `precision`, or of the formats that are calibrated.
    - `plain=True`: binary points by the largest value, and no error feedback or bias correction.
    """
    reference, seed = float_network(network), checked_seed(seed)
    target = None if target is None else load_target(target)
    plan = read_plan(reference, target, bits=bits, precision=precision, **options)
    if not plan.needs_calibration:
        spec = direct_design(reference, plan, target, seed)
    elif x is None:
        raise HwNeuronError(
            "choosing binary points needs samples: pass x, or give a format as precision="
        )
    else:
        rows = checked_rows(reference, inputs_of(x))
        spec = Quantizer(reference, rows, target, seed).design(plan)
    scale = network.scale if isinstance(network, DesignSpec) else spec.scale
    return Design(spec.layers, reference, scale, spec.target, seed)
