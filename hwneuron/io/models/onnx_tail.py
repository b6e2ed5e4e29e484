"""The operators after a classifier's scores, which give only its class labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import Gain, Shift
from hwneuron.io.models.gating import BRANCH
from hwneuron.io.models.onnx_values import Context, Value, Verdict, constant, signal
from hwneuron.io.models.signal import Signal


def binary_pair(parts: Sequence[Value], axis: int) -> Verdict:
    """[1 - p, p], as a classifier with one output reports its two classes."""
    match parts:
        case [Signal(steps=[*shared, Gain(gain), Shift(shift)]), Signal(shape=(1, 1)) as p] if (
            tuple(shared) == p.steps
            and np.all(gain == -1)
            and np.all(shift == 1)
            and axis in (1, -1)
        ):
            return Verdict("pair", p)
    raise HwNeuronError(BRANCH)


def _scores(x: Value) -> Signal:
    return x.scores if isinstance(x, Verdict) and x.kind == "pair" else signal(x)


def arg_max(
    _: Context, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    scores = _scores(x)
    if select_last_index:
        raise HwNeuronError("select_last_index is set, and hwneuron gives a tie to the first class")
    scores.check_spanned(scores.shape[axis], axis)
    return Verdict("index", scores)


def pick_class(_: Context, classes: Value, index: Value) -> Value:
    if not isinstance(index, Verdict) or index.kind != "index":
        raise HwNeuronError("it picks some of the features, and a dense network uses them all")
    return Verdict("label", index.scores, tuple(constant(classes, "classes").ravel().tolist()))


def binarize(_: Context, x: Value, *, threshold: float = 0) -> Value:
    """A multi-label classifier's decisions."""
    return Verdict("flags", signal(x))


def zip_map(
    _: Context, x: Value, *, classlabels_int64s: Any = None, classlabels_strings: Any = None
) -> Value:
    return Verdict("map", _scores(x), tuple(classlabels_strings or classlabels_int64s))


OPERATORS: dict[str, Callable[..., Value]] = {
    "ArgMax": arg_max,
    "ai.onnx.ml.ArrayFeatureExtractor": pick_class,
    "ai.onnx.ml.Binarizer": binarize,
    "ai.onnx.ml.ZipMap": zip_map,
}
