"""The ONNX operators that move values about, or compute shapes, without changing a number."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.onnx_file import ELEMENTS, element_type
from hwneuron.io.models.onnx_tail import binary_pair, pick_class
from hwneuron.io.models.onnx_values import Array, Context, Value, Verdict, check_growth, constant
from hwneuron.io.models.signal import Signal

_FLOATS = ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")


def _rearranged(x: Value, move: Callable[[Array], Array]) -> Value:
    if isinstance(x, Verdict):
        return x
    return replace(x, layout=move(x.layout)) if isinstance(x, Signal) else move(x)


def _integers(value: Any, what: str) -> list[int]:
    """Newer opsets give as an input what older ones gave as an attribute."""
    return value if isinstance(value, list) else constant(value, what).ravel().tolist()


def identity(_: Context, x: Value) -> Value:
    return x


def constant_node(
    _: Context, *, value: Any = None, value_float: Any = None, value_floats: Any = None,
    value_int: Any = None, value_ints: Any = None, value_string: Any = None,
    value_strings: Any = None,
) -> Value:  # fmt: skip
    forms = (value, value_float, value_floats, value_int, value_ints, value_string, value_strings)
    [content] = (form for form in forms if form is not None)
    return np.asarray(content)


def dropout(
    context: Context, x: Value, rate: Any = None, training: Any = None,
    *, ratio: Any = None, seed: Any = None, is_test: int = 0,
) -> Value:  # fmt: skip
    context.check_inference(is_test, training is not None and constant(training, "mode").any())
    return x


def cast(_: Context, x: Value, *, to: Any, saturate: Any = None, round_mode: Any = None) -> Value:
    """A cast between float types leaves the signal alone: the reference is float64 throughout."""
    codes = {element[0]: code for code, element in ELEMENTS.items()}  # opset 1 names the type
    name, dtype, _field = element_type(codes.get(to, to))
    if isinstance(x, np.ndarray):
        return x.astype(np.float32 if name == "BFLOAT16" else dtype)
    if name not in _FLOATS and (isinstance(x, Signal) or x.kind == "pair"):
        raise HwNeuronError(f"it casts the signal to {name}, and only float types are supported")
    return x


def cast_like(
    context: Context, x: Value, like: Value, *, saturate: Any = None, round_mode: Any = None
) -> Value:
    if isinstance(like, Signal) or constant(like, "target").dtype.kind == "f":
        return cast(context, x, to="DOUBLE")
    return cast(context, x, to="INT64")


def flatten(_: Context, x: Value, *, axis: int = 1) -> Value:
    return _rearranged(x, lambda array: array.reshape(prod(array.shape[:axis]), -1))


def reshape(
    context: Context, x: Value, target: Any = None, *, shape: Any = None, allowzero: int = 0
) -> Value:
    sizes = list(_integers(shape if target is None else target, "shape"))
    if isinstance(x, Signal) and sizes[:1] == [context.batch] and x.shape[:1] == (1,):
        sizes[0] = 1

    def move(array: Array) -> Array:
        return array.reshape(
            [size if size or allowzero else array.shape[axis] for axis, size in enumerate(sizes)]
        )

    return _rearranged(x, move)


def transpose(_: Context, x: Value, *, perm: list[int] | None = None) -> Value:
    if isinstance(x, Verdict):
        raise HwNeuronError("it transposes a classifier's result")
    return _rearranged(x, lambda array: array.transpose(perm))


def squeeze(context: Context, x: Value, chosen: Any = None, *, axes: Any = None) -> Value:
    axes = axes if chosen is None else _integers(chosen, "axes")
    if axes is None and isinstance(x, Signal) and context.batch != 1:
        axes = [axis for axis, size in enumerate(x.shape) if size == 1][1:]  # the batch stays
    return _rearranged(x, lambda array: array.squeeze(None if axes is None else tuple(axes)))


def unsqueeze(_: Context, x: Value, chosen: Any = None, *, axes: Any = None) -> Value:
    added = tuple(_integers(axes if chosen is None else chosen, "axes"))
    return _rearranged(x, lambda array: np.expand_dims(array, added))


def shape_of(_: Context, x: Any, *, start: int = 0, end: int | None = None) -> Value:
    return np.array(x.shape[start:end], np.int64)


def _selected(x: Value) -> Array:
    if not isinstance(x, np.ndarray):
        raise HwNeuronError("it picks some of the features, and a dense network uses them all")
    return x


def gather(context: Context, x: Value, indices: Value, *, axis: int = 0) -> Value:
    if isinstance(indices, Verdict):
        return pick_class(context, x, indices)
    data, places = _selected(x), constant(indices, "indices")
    check_growth(data.size // max(data.shape[axis], 1) * places.size, data)
    return np.asarray(np.take(data, places, axis))


def slice_of(
    _: Context, x: Value, *bounds: Any, starts: Any = None, ends: Any = None, axes: Any = None
) -> Value:
    data = _selected(x)
    given = [*bounds, None, None][:4] if bounds else [starts, ends, axes, None]
    starts, ends, axes, steps = (None if b is None else _integers(b, "bounds") for b in given)
    window = [slice(None)] * data.ndim
    for place, axis in enumerate(axes or range(len(starts))):
        window[axis] = slice(starts[place], ends[place], steps[place] if steps else 1)
    return data[tuple(window)]


def concat(_: Context, *parts: Value, axis: int = 1) -> Value:
    if len(parts) == 1:
        return parts[0]
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) < len(parts):
        return binary_pair(parts, axis)
    check_growth(sum(array.size for array in arrays), *arrays)
    return np.concatenate(arrays, axis)


OPERATORS: dict[str, Callable[..., Value]] = {
    "Cast": cast,
    "CastLike": cast_like,
    "Concat": concat,
    "Constant": constant_node,
    "Dropout": dropout,
    "Flatten": flatten,
    "Gather": gather,
    "Identity": identity,
    "Reshape": reshape,
    "Shape": shape_of,
    "Slice": slice_of,
    "Squeeze": squeeze,
    "Transpose": transpose,
    "Unsqueeze": unsqueeze,
}
