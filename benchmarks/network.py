"""Contests for whole networks and for activation units."""

import contextlib
import io
import itertools
import tempfile
from collections.abc import Iterator

import apytypes
import numpy as np

import hwneuron as hn
from benchmarks.harness import Contest, Peer
from benchmarks.peers import apy_cast
from hwneuron.design.units.classics import hls4ml_unit


def logistic32(u: np.ndarray) -> np.ndarray:
    result = np.negative(u)
    np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


def whole_network(samples: int) -> Contest:
    generator = np.random.default_rng(0)
    shapes = list(itertools.pairwise((784, 64, 32, 10)))
    weights = [
        generator.normal(0, 3 / shape[0] ** 0.5, shape).astype(np.float32) for shape in shapes
    ]
    biases = [generator.normal(0, 0.3, shape[1]).astype(np.float32) for shape in shapes]
    x = generator.random((5000, 784), np.float32)
    design = hn.quantize(hn.Network.from_arrays(weights, biases, "logistic"), x, bits=8)
    x = x[:samples]

    def in_float32() -> np.ndarray:
        hidden = logistic32(logistic32(x @ weights[0] + biases[0]) @ weights[1] + biases[1])
        return hidden @ weights[2] + biases[2]

    name = f"784-64-32-10 at 8 bits, {samples} sample{'s' * (samples > 1)}"
    peers = [Peer("NumPy float32", in_float32, 1, None)]
    return Contest(name, lambda: design(x), peers, samples * sum(w.size for w in weights))


def _with_hls4ml(net: hn.Network, x: np.ndarray, precision: str) -> np.ndarray:
    from hls4ml.model import ModelGraph

    layers = [{"class_name": "InputLayer", "name": "x", "input_shape": [net.n_in]}]
    for number, layer in enumerate(net.layers):
        sizes = {"n_in": layer.n_in, "n_out": layer.n_out, "use_bias": True}
        data = {"weight_data": layer.weights.copy(), "bias_data": layer.biases.copy()}
        layers.append({"class_name": "Dense", "name": f"dense{number}", **sizes, **data})
        if not layer.activation.is_identity:
            layers.append(
                {"class_name": "Activation", "name": f"f{number}", "activation": "sigmoid"}
            )
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        config = {
            "HLSConfig": {"Model": {"Precision": precision, "ReuseFactor": 1}},
            "OutputDir": folder,
            "ProjectName": "point",
            "IOType": "io_parallel",
            "Backend": "Vivado",
        }
        model = ModelGraph.from_layer_list(config, layers)
        model.compile()
        return model.predict(x)


def design_points() -> Iterator[Contest]:
    """Nothing made for one point is kept: there are more precisions than the unit cache holds."""
    demo, x, _ = hn.load_demo()
    net = hn.Network(demo.layers)
    x = np.ascontiguousarray(np.resize(demo.standardize(x), (540, net.n_in)), np.float64)
    roundings = ("half_even", "half_up", "floor")
    formats = [
        hn.Format(width, width - whole, True, rounding, overflow)
        for width, whole, rounding, overflow in itertools.product(
            range(10, 25), range(5, 10), roundings, ("saturate", "wrap")
        )
    ]
    ours, theirs = itertools.cycle(formats), itertools.cycle(formats)

    def with_apytypes(fmt: hn.Format) -> np.ndarray:
        def fixed(values: np.ndarray) -> apytypes.APyFixedArray:
            return apytypes.APyFixedArray.from_float(values, bits=fmt.width, frac_bits=fmt.frac)

        signal = fixed(x)
        for layer in net.layers:
            signal = apy_cast(signal @ fixed(layer.weights) + fixed(layer.biases), fmt)
            if not layer.activation.is_identity:
                signal = fixed(layer.activation(signal.to_numpy()))
        return signal.to_numpy()

    def new_point() -> np.ndarray:
        return hn.quantize(net, x, precision=next(ours))(x)

    peer = Peer("APyTypes", lambda: with_apytypes(next(theirs)), 20, None)
    yield Contest("a new design point, exact sums", new_point, [peer])
    precision = "ap_fixed<16,6>"

    def hls4ml_point() -> np.ndarray:
        hls4ml_unit.cache_clear()
        return hn.quantize(net, x, precision=precision, target="hls4ml")(x)

    def in_context() -> np.ndarray:
        floor = apytypes.QuantizationMode.TRN
        with apytypes.APyFixedAccumulatorContext(bits=16, frac_bits=10, quantization=floor):
            return with_apytypes(hn.Format.parse(precision))

    peers = [
        Peer("hls4ml compile and predict", lambda: _with_hls4ml(net, x, precision), 1000),
        Peer("APyTypes accumulator context", in_context, 20, None),
    ]
    yield Contest("a new design point, rounded products", hls4ml_point, peers)


def unit() -> Contest:
    designed = hn.design_unit("sigmoid", input="s16/12", output="u16/15", max_error=3.1e-5)
    codes = np.random.default_rng(0).integers(-32768, 32768, 10**6, np.int16)
    values = designed.input.to_float(codes).astype(np.float32)
    peers = [Peer("NumPy float32 logistic", lambda: logistic32(values), 2, None)]
    return Contest("sigmoid unit, 10⁶ 16-bit codes", lambda: designed(codes), peers)


def contests() -> Iterator[Contest]:
    yield whole_network(5000)
    yield whole_network(1)
    yield from design_points()
    yield unit()
