"""Contests for one layer, and for quantising."""

from collections.abc import Iterator

import apytypes
import cmsisdsp
import numpy as np
from fxpmath import Fxp

import hwneuron as hn
from benchmarks.harness import Contest, Peer
from benchmarks.peers import apy_array, apy_cast, apy_codes, blas, matmul_integer, numba_loop

SAMPLES, INPUTS, NEURONS = 2048, 784, 256


class Layer:
    """Seeded full-range codes, and hwneuron's MAC for them."""

    def __init__(
        self,
        input: str,
        weight: str,
        output: str,
        shape: tuple[int, int, int] = (SAMPLES, INPUTS, NEURONS),
        **options: str,
    ) -> None:
        self.fx, self.fw, self.fy = (hn.Format.parse(fmt) for fmt in (input, weight, output))
        generator = np.random.default_rng(0)
        self.x, self.w = (
            generator.integers(fmt.min_code, fmt.max_code, size, fmt.dtype, endpoint=True)
            for fmt, size in ((self.fx, shape[:2]), (self.fw, shape[1:]))
        )
        self.mac = hn.Mac(self.w, input=input, weight=weight, output=output, **options)

    def contest(self, name: str, *peers: Peer) -> Contest:
        return Contest(name, lambda: self.mac(self.x), peers, len(self.x) * self.w.size)

    def blas(self, dtype: type, target: float) -> Peer:
        run = blas(self.w, self.fx.frac + self.fw.frac - self.fy.frac, self.fy, dtype)
        exact = dtype is np.float64
        name = f"NumPy {np.dtype(dtype).name} BLAS"
        return Peer(name, lambda: run(self.x), target, np.asarray if exact else None)

    def apytypes(self, target: float, rows: int = SAMPLES) -> Peer:
        x, w = apy_array(self.x[:rows], self.fx), apy_array(self.w, self.fw)
        return Peer("APyTypes", lambda: apy_cast(x @ w, self.fy), target, apy_codes, rows / SAMPLES)


def exact() -> Iterator[Contest]:
    layer = Layer("s16/15", "s16/15", "s16/10")
    x, w = layer.fx.to_fxp(layer.x[:128]), layer.fw.to_fxp(layer.w)
    like = layer.fy.to_fxp(0)
    fxpmath = Peer(
        "fxpmath dot", lambda: Fxp(x.dot(w), like=like), 100, lambda y: y.val, 128 / SAMPLES
    )
    yield layer.contest("exact 16×16", layer.blas(np.float64, 2), layer.apytypes(10), fxpmath)

    layer = Layer("s11/10", "s11/10", "s16/10")
    yield layer.contest("exact 11×11", layer.blas(np.float32, 1.5))

    for input in ("u8/0", "s8/0"):
        layer = Layer(input, "s8/0", "s32/0")
        yield layer.contest(f"exact {input[:2]}×s8", _onnxruntime(layer))

    layer = Layer("s18/0", "s25/0", "s48/0:wrap", accumulator="s48/0:wrap")
    float64 = layer.blas(np.float64, 1)
    wrapped = Peer(float64.name, lambda: (float64.run() << 16) >> 16, 1)
    yield layer.contest("18×25 into 48 bits", layer.apytypes(2), wrapped)

    layer = Layer("s32/0", "s32/0", "s64/0:wrap", accumulator="s64/0:wrap")
    yield layer.contest("32×32 into 64 bits", layer.apytypes(2, rows=128))

    q15 = Layer("Q15", "Q15", "s16/15:floor", (256, INPUTS, NEURONS), accumulator="s64/30:wrap")
    state = np.zeros(q15.w.size, np.int16)
    cmsis = Peer("cmsisdsp", lambda: cmsisdsp.arm_mat_mult_q15(q15.x, q15.w, state)[1], 2)
    yield q15.contest("CMSIS q15, 256 samples", cmsis)


def _onnxruntime(layer: Layer) -> Peer:
    """Its u8×s8 form saturates on CPUs without VNNI; there, the exact form is u8×u8."""
    run = matmul_integer(layer.w, layer.x.dtype, layer.mac.threads)
    if np.array_equal(run(layer.x), layer.mac(layer.x)):
        at_vnni_limit = layer.mac.isa.vnni and not layer.fx.signed
        return Peer("onnxruntime", lambda: run(layer.x), 0.9 if at_vnni_limit else 2)
    unsigned = matmul_integer(layer.w.view(np.uint8) ^ 128, layer.x.dtype, layer.mac.threads)
    offsets = 128 * layer.x.sum(axis=1, keepdims=True, dtype=np.int32)
    return Peer("onnxruntime u8×u8", lambda: unsigned(layer.x), 2, lambda y: y - offsets)


def _stepwise(rounding: str, width: int, frac: int) -> Contest:
    accumulator = hn.Format(width, frac, rounding=rounding)
    product = str(accumulator.replace(width=frac + 2))
    layer = Layer("Q15", "Q15", str(accumulator), product=product, accumulator=str(accumulator))
    arguments = layer.x, layer.w, 30 - frac, rounding == "half_even", *accumulator.span
    x, w = apy_array(layer.x[:16], layer.fx), apy_array(layer.w, layer.fw)
    mode = getattr(apytypes.QuantizationMode, "RND_CONV" if rounding == "half_even" else "RND")

    def in_context() -> apytypes.APyFixedArray:
        with apytypes.APyFixedAccumulatorContext(bits=width, frac_bits=frac, quantization=mode):
            return x @ w

    return layer.contest(
        f"16×16, round {rounding}, saturate {width} bits",
        Peer("parallel numba loop", lambda: numba_loop(*arguments), 2),
        Peer("APyTypes accumulator context", in_context, 500, None, 16 / SAMPLES),
    )


def stepwise() -> Iterator[Contest]:
    yield _stepwise("half_up", 20, 15)
    yield _stepwise("half_even", 20, 15)
    yield _stepwise("half_up", 32, 28)


def quantising() -> Iterator[Contest]:
    fmt, values = (
        hn.Format(16, 10, rounding="half_even"),
        np.random.default_rng(0).normal(0, 4, 10**6),
    )

    def with_numpy() -> np.ndarray:
        scaled = values * 1024
        return np.rint(scaled, out=scaled).clip(-32768, 32767, out=scaled).astype(np.int16)

    def with_apytypes() -> apytypes.APyFixedArray:
        return apytypes.APyFixedArray.from_float(values, bits=16, frac_bits=10)

    peers = (
        Peer("NumPy rint and clip", with_numpy, 1),
        Peer("APyTypes", with_apytypes, 2, apy_codes),
    )
    yield Contest("quantise 10⁶ float64 to 16 bits", lambda: fmt.quantize(values), peers)


def one_sample() -> Iterator[Contest]:
    layer = Layer("s16/15", "s16/15", "s16/10", (1, 64, 32))
    mac, codes = layer.mac, layer.x[0]
    x, w = layer.fx.to_float(codes), layer.fw.to_float(layer.w)
    inputs = [layer.fx.to_fxp(code) for code in codes]
    columns = [[layer.fw.to_fxp(code) for code in column] for column in layer.w.T[:2]]

    def scalars() -> list[int]:
        outputs = []
        for column in columns:
            total = Fxp(0, True, 40, 30)
            for operand, weight in zip(inputs, column, strict=True):
                total(total + operand * weight)
            outputs.append(int(Fxp(total, True, 16, 10, rounding="around").val))
        return outputs

    peers = (
        Peer("NumPy x @ w", lambda: x @ w, 1 / 3, None),
        Peer("fxpmath scalars", scalars, 1000, share=2 / 32),
    )
    yield Contest("64×32 layer, one sample", lambda: mac(codes), peers, w.size)


def contests() -> Iterator[Contest]:
    for group in (exact, stepwise, quantising, one_sample):
        yield from group()
