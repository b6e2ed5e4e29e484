"""The same arithmetic in other tools, each written the fastest way we know."""

import apytypes
import numba
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from hwneuron import Format


def blas(weights: np.ndarray, shift: int, output: Format, dtype: type):
    """A float matrix product, with the conversions and the cast that give codes."""
    scaled = weights.astype(dtype) * dtype(2.0**-shift)

    def run(x: np.ndarray) -> np.ndarray:
        sums = x.astype(dtype) @ scaled
        if shift:
            np.rint(sums, out=sums).clip(output.min_code, output.max_code, out=sums)
        return sums.astype(output.dtype)

    return run


def apy_array(codes: np.ndarray, fmt: Format) -> apytypes.APyFixedArray:
    return apytypes.APyFixedArray.from_float(
        fmt.to_float(codes), bits=fmt.width, frac_bits=fmt.frac
    )


def apy_cast(array: apytypes.APyFixedArray, fmt: Format) -> apytypes.APyFixedArray:
    modes = apytypes.QuantizationMode
    rounding = {"half_even": modes.RND_CONV, "half_up": modes.RND, "floor": modes.TRN}[fmt.rounding]
    overflow = apytypes.OverflowMode.WRAP if fmt.overflow == "wrap" else apytypes.OverflowMode.SAT
    return array.cast(bits=fmt.width, frac_bits=fmt.frac, quantization=rounding, overflow=overflow)


def apy_codes(array: apytypes.APyFixedArray) -> np.ndarray:
    spare = 64 - array.bits
    return (np.array(array.to_bits(), np.uint64) << np.uint64(spare)).view(np.int64) >> spare


def matmul_integer(weights: np.ndarray, dtype: np.dtype, threads: int):
    """onnxruntime's MatMulInteger, with the weights packed ahead as a constant."""
    kind = helper.np_dtype_to_tensor_dtype(dtype)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "mac",
        [helper.make_tensor_value_info("x", kind, ["n", len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, ["n", weights.shape[1]])],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda x: session.run(None, {"x": x})[0]


@numba.njit(parallel=True)
def numba_loop(x, w, shift, to_even, low, high):
    """Round each product to nearest, and saturate each add. The inner loop vectorises."""
    out = np.zeros((len(x), w.shape[1]), np.int64)
    half = 1 << (shift - 1)
    for sample in numba.prange(len(x)):
        total = out[sample]
        for i in range(len(w)):
            code = np.int64(x[sample, i])
            for j in range(w.shape[1]):
                product = code * w[i, j]
                nudge = half - 1 + ((product >> shift) & 1) if to_even else half
                total[j] = min(max(total[j] + ((product + nudge) >> shift), low), high)
    return out
