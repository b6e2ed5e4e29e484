"""The ONNX operators that compute: products, scaling, normalisation and activations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.chain import (
    UNBOUNDED,
    Gain,
    Head,
    Product,
    Shift,
    batch_norm,
    clip,
    shared_value,
    uniform_slope,
)
from hwneuron.io.models.gating import BRANCH, gated
from hwneuron.io.models.onnx_values import Array, Context, Value, check_growth, constant, signal
from hwneuron.io.models.signal import Signal
from hwneuron.limits import MAX_WEIGHTS, check_layer_shape, check_limit
from hwneuron.reference.activation import SELU, Activation


def mat_mul(context: Context, a: Value, b: Value) -> Signal:
    if isinstance(a, Signal) and isinstance(b, Signal):
        raise HwNeuronError(BRANCH)
    if isinstance(b, Signal):  # weights @ x, with the sample as a column
        x, matrix, axis = b, constant(a, "weights"), -min(len(b.shape), 2)
        weights = matrix.T
    else:
        x, matrix, axis = signal(a), constant(b, "weights"), -1
        weights = matrix
    weights = weights[:, None] if matrix.ndim == 1 else weights
    check_layer_shape(weights.shape)
    x.check_spanned(x.shape[axis], axis)
    if len(weights) != x.layout.size:
        raise HwNeuronError(
            f"its weights take {len(weights)} inputs, but it receives {x.layout.size}"
        )
    earlier = sum(step.weights.size for step in x.steps if isinstance(step, Product))
    check_limit("the number of weights", earlier + weights.size, MAX_WEIGHTS)
    shape = list(x.shape)
    shape[axis] = weights.shape[1]
    if matrix.ndim == 1:
        del shape[axis]
    order = np.argsort(x.layout.ravel())
    in_order = weights if (np.diff(order) == 1).all() else weights[order]
    return Signal.shaped(tuple(shape), x.then(Product(in_order, context.name)).steps)


def gemm(
    context: Context, a: Any, b: Any, c: Any = None,
    *, alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0, broadcast: int = 0,
) -> Value:  # fmt: skip
    def oriented(matrix: Any, transposed: int) -> Value:
        if len(matrix.shape) != 2:
            raise HwNeuronError(f"it takes matrices, not a tensor shaped {list(matrix.shape)}")
        if not transposed:
            return matrix
        return replace(matrix, layout=matrix.layout.T) if isinstance(matrix, Signal) else matrix.T

    y = mat_mul(context, oriented(a, transA), oriented(b, transB)).then(Gain(alpha))
    if isinstance(c, Signal):
        raise HwNeuronError(BRANCH)
    biases = np.array(0.0 if c is None else constant(c, "biases"), np.float64)
    biases *= beta
    return arithmetic(np.add, context, y, biases)


def arithmetic(
    operation: np.ufunc, _: Context, a: Any, b: Any, *, broadcast: int = 0, axis: int | None = None
) -> Value:
    """Add, Sub, Mul and Div. Before opset 7, `axis` says where the second operand lines up."""
    if broadcast and axis is not None and isinstance(b, np.ndarray):
        b = b.reshape(b.shape + (1,) * (len(a.shape) - axis % len(a.shape) - b.ndim))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        check_growth(prod(np.broadcast_shapes(a.shape, b.shape)), a, b)
        return np.asarray(operation(a, b)).astype(a.dtype)  # integer division truncates
    if not isinstance(a, np.ndarray) and not isinstance(b, np.ndarray):
        if operation is not np.multiply:
            raise HwNeuronError(BRANCH)
        return gated(signal(a), signal(b))
    signal_first = isinstance(b, np.ndarray)
    x, operand = (signal(a), b) if signal_first else (signal(b), a)
    x = x.broadcast_with(operand)
    values = x.by_feature(operand)
    if operation is np.add:
        return x.then(Shift(values))
    if operation is np.multiply:
        return x.then(Gain(values))
    if operation is np.subtract:
        return x.then(Shift(-values)) if signal_first else x.then(Gain(-1), Shift(values))
    if not signal_first or not values.all():
        raise HwNeuronError(f"it divides by {'zero' if signal_first else 'the signal'}")
    return x.then(Gain(1 / values))


def add_all(context: Context, first: Value, *others: Value) -> Value:
    for other in others:
        first = arithmetic(np.add, context, first, other)
    return first


def negate(_: Context, x: Value) -> Value:
    return np.asarray(-x) if isinstance(x, np.ndarray) else signal(x).then(Gain(-1))


def on_constant(function: np.ufunc, _: Context, x: Value) -> Value:
    return np.asarray(function(constant(x, "operand")))


def batch_normalization(
    context: Context, x: Any, gamma: Value, beta: Value, mean: Value, variance: Value,
    *, epsilon: float = 1e-5, momentum: Any = None, spatial: int = 1, is_test: int = 0,
    training_mode: int = 0,
) -> Value:  # fmt: skip
    x = signal(x)
    context.check_inference(is_test, training_mode)
    expected = (x.shape[1:2] if spatial else x.shape[1:]) or (1,)

    def by_feature(value: Value) -> Array:
        array = constant(value, "statistics")
        if array.shape != expected:
            raise HwNeuronError(
                f"it has {array.size} channels, but axis 1 of its input, shaped {list(x.shape)} "
                f"for one sample, has {prod(expected)}: the features are on the wrong axis, as "
                "after a Transpose with no perm; the model is malformed, so export it again"
            )
        return x.by_feature(array.reshape(expected + (1,) * (len(x.shape) - 1 - len(expected))))

    mean, variance, gamma, beta = map(by_feature, (mean, variance, gamma, beta))
    return x.then(*batch_norm(mean, variance, epsilon, gamma, beta))


def scaler(_: Context, x: Any, *, offset: Any = (0.0,), scale: Any = (1.0,)) -> Value:
    x = signal(x)
    return x.then(Shift(-x.by_feature(offset)), Gain(x.by_feature(scale)))


def softmax(head: str, context: Context, x: Any, *, axis: int | None = None) -> Value:
    """Before opset 13, it works on all the axes from `axis` on."""
    x = signal(x)
    axis = (-1 if context.opset >= 13 else 1) if axis is None else axis
    x.check_spanned(x.shape[axis] if context.opset >= 13 else prod(x.shape[axis:]), axis)
    return x.then(Head(head))


def log(_: Context, x: Any) -> Value:
    if signal(x).steps[-1:] != (Head("softmax"),):
        raise HwNeuronError("a logarithm is supported only straight after a softmax")
    return replace(x, steps=(*x.steps[:-1], Head("log_softmax")))


def activation(name: str, _: Context, x: Value) -> Value:
    return signal(x).then(Activation(name))


def leaky_relu(_: Context, x: Value, *, alpha: float = 0.01) -> Value:
    return signal(x).then(Activation("leaky_relu", alpha=alpha))


def elu(_: Context, x: Value, *, alpha: float = 1) -> Value:
    return signal(x).then(Activation("elu", alpha=alpha))


def selu(
    _: Context, x: Value, *, alpha: float = SELU["alpha"], gamma: float = SELU["gain"]
) -> Value:
    return signal(x).then(Activation("elu", alpha=alpha, gain=gamma))


def hard_sigmoid(_: Context, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return signal(x).then(Activation("hard_sigmoid", alpha=alpha, beta=beta))


def erf(_: Context, x: Value) -> Value:
    return signal(x).then(Activation("gaussian_cdf", alpha=2**0.5), Gain(2), Shift(-1))


def gelu(context: Context, x: Value, *, approximate: str = "none") -> Value:
    if approximate != "none":
        raise HwNeuronError(f"only the exact GELU is supported, not approximate={approximate!r}")
    return activation("gelu", context, x)


def swish(context: Context, x: Value, *, alpha: float = 1) -> Value:
    if alpha != 1:
        raise HwNeuronError(f"only alpha=1 is supported, not {alpha}")
    return activation("silu", context, x)


def p_relu(_: Context, x: Value, slope: Value) -> Value:
    return signal(x).then(uniform_slope(constant(slope, "slope")))


def clip_between(
    _: Context, x: Value, low: Any = None, high: Any = None,
    *, min: float = -UNBOUNDED, max: float = UNBOUNDED,
) -> Value:  # fmt: skip
    low = min if low is None else shared_value(constant(low, "minimum"), "minimum")
    high = max if high is None else shared_value(constant(high, "maximum"), "maximum")
    return signal(x).then(clip(low, high))


def bound(side: str, context: Context, *operands: Value) -> Value:
    """Max and Min against a constant."""
    bounds = [operand for operand in operands if isinstance(operand, np.ndarray)]
    others = [operand for operand in operands if not isinstance(operand, np.ndarray)]
    if len(others) > 1:
        raise HwNeuronError(BRANCH)
    x: Value = signal(others[0] if others else None)
    for limit in bounds:
        x = signal(x).broadcast_with(limit)
        x = clip_between(context, x, *((limit, None) if side == "low" else (None, limit)))
    return x


OPERATORS: dict[str, Callable[..., Value]] = {
    "Add": partial(arithmetic, np.add),
    "BatchNormalization": batch_normalization,
    "Clip": clip_between,
    "Div": partial(arithmetic, np.divide),
    "Elu": elu,
    "Erf": erf,
    "Gelu": gelu,
    "Gemm": gemm,
    "HardSigmoid": hard_sigmoid,
    "LeakyRelu": leaky_relu,
    "Log": log,
    "LogSoftmax": partial(softmax, "log_softmax"),
    "MatMul": mat_mul,
    "Max": partial(bound, "low"),
    "Min": partial(bound, "high"),
    "Mul": partial(arithmetic, np.multiply),
    "Neg": negate,
    "PRelu": p_relu,
    "Reciprocal": partial(on_constant, np.reciprocal),
    "Relu": partial(activation, "relu"),
    "Selu": selu,
    "Sigmoid": partial(activation, "logistic"),
    "Softmax": partial(softmax, "softmax"),
    "Softplus": partial(activation, "softplus"),
    "Softsign": partial(activation, "softsign"),
    "Sqrt": partial(on_constant, np.sqrt),
    "Sub": partial(arithmetic, np.subtract),
    "Sum": add_all,
    "Swish": swish,
    "Tanh": partial(activation, "tanh"),
    "ai.onnx.ml.Scaler": scaler,
}
