"""A design's signals for some samples, by the names that the `run` command uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.design import Design
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.arrays import refuse_first
from hwneuron.fixed.format import Format
from hwneuron.fixed.slabs import in_slabs
from hwneuron.io.labels import gives_probability
from hwneuron.report.signal_files import Signal


def code_formats(design: Design) -> dict[str, Format]:
    """Every signal of the datapath, in order."""
    formats = {"input": design.input}
    for number, layer in enumerate(design.layers, 1):
        formats[f"layer{number}_sum"] = layer.mac.output
        formats[f"layer{number}_output"] = layer.unit.output
    return formats


def input_codes(design: Design, x: NDArray[Any], are_codes: bool) -> NDArray[Any]:
    if not are_codes:
        quantize = design.runner.input_codes
        return in_slabs(lambda slab, row: quantize(slab, first_row=row), x, x.shape[1])
    if x.dtype.kind == "f":
        refuse_first(x, x != np.rint(x), "input code", "is not a whole number")
        refuse_first(x, abs(x) >= 2**53, "input code", "is too long for text; use an .npy file")
        x = x.astype(np.int64)
    return design.input.codes(x, "input code")


def code_signals(design: Design, codes: NDArray[Any], names: Sequence[str]) -> list[Signal]:
    """The named signals' codes. "output" is the last layer's."""
    formats = code_formats(design) | {"output": design.output}
    inner = {one_of("signal", name, formats) for name in names} - {"input", "output"}
    found = {"input": codes}
    if inner:
        for number, layer in enumerate(design.layer_codes(codes), 1):
            found |= {f"layer{number}_sum": layer.sum, f"layer{number}_output": layer.output}
    if "output" in names:
        found["output"] = design.raw(codes)
    return [Signal(name, found[name], formats[name]) for name in names]


def output_signal(design: Design, codes: NDArray[Any]) -> Signal:
    """What `design(x)` gives: values, after any softmax."""
    return Signal("output", design.reference.apply_head(design.output.to_float(design.raw(codes))))


def class_signal(design: Design, codes: NDArray[Any]) -> Signal:
    network = design.reference
    if network.regression:
        raise HwNeuronError(
            "this design is a regression, and has no classes; leave --predict out for its values"
        )
    if network.n_out == 1 and not network.classes and not gives_probability(network):
        raise HwNeuronError(
            "this design's one output may be a regression's; leave --predict out for its values, "
            "or if its sign picks a class, name the two with --classes"
        )
    indices = network.decide(design.output.to_float(design.raw(codes)))
    labels = np.asarray(network.classes)[indices] if network.classes else indices
    return Signal("class", labels[:, None])
