from itertools import pairwise

import numpy as np
import oracle
import pytest
from support import MODELS, needs_models, vectors

import hwneuron as hn
from hwneuron.design.accumulation import Accumulation
from hwneuron.explore import feedback
from hwneuron.reference.functions import FUNCTIONS

NET, X, LABELS = hn.load_demo()


def random_network(activations, sizes=(6, 9, 3), scale=0.5):
    rng = np.random.default_rng(1)
    weights = [rng.normal(size=shape) * scale for shape in pairwise(sizes)]
    network = hn.Network.from_arrays(weights, [rng.normal(size=n) for n in sizes[1:]], activations)
    return network, rng.normal(size=(200, sizes[0]))


def sqnr(design, x):
    wanted = design.reference.scores(x)
    size = abs(wanted).max()
    errors = (design.runner.scores(x) - wanted) / size
    return 10 * np.log10(((wanted / size) ** 2).sum() / max((errors**2).sum(), 1e-300))


@pytest.mark.parametrize("case", vectors("hls4ml"), ids=lambda case: case["precision"])
def test_hls4ml_vectors_match_bit_for_bit(case):
    fmt = hn.Format(**case["input"])
    dense, units = case["layers"][::2], case["layers"][1::2]
    network = hn.Network.from_arrays(
        [fmt.to_float(layer["w"]) for layer in dense],
        [fmt.to_float(layer["b"]) for layer in dense],
        [*(unit["type"] for unit in units), "linear"][: len(dense)],
    )
    x = fmt.to_float(case["x"])
    design = hn.quantize(network, x, precision=case["precision"], target="hls4ml")
    assert design.raw(case["x"]).tolist() == case["expected"]
    assert np.array_equal(design(x), fmt.to_float(case["expected"]))


@pytest.mark.parametrize("precision", ["ap_fixed<7,2>", "s9/5:half_away", "s40/30:ceil"])
def test_precision_rounds_everything_by_its_own_rule(precision):
    network, x = random_network("relu", scale=1.5)
    design, fmt = hn.quantize(network, precision=precision), hn.Format.parse(precision)
    code = np.vectorize(lambda value: oracle.quantize(value, fmt))
    signal = code(x[:20])
    for dense in network.layers:
        formats = dict.fromkeys(("input", "weight", "bias", "output"), fmt)
        signal = np.array(oracle.mac(signal, code(dense.weights), code(dense.biases), **formats))
        signal = np.maximum(signal, 0) if dense.activation.name == "relu" else signal
    assert np.array_equal(design(x[:20]), fmt.to_float(signal))


@pytest.mark.parametrize("bits", [2, 3, 8, 13])
def test_bits_sets_the_operands_and_no_accumulator_can_overflow(bits):
    design = hn.quantize(NET, X, bits=bits)
    for layer in design.layers:
        assert layer.mac.input.width == layer.mac.weight.width == bits
        assert not layer.mac.input.signed  # counts, then a logistic's outputs
        assert layer.mac.accumulator is None
    assert design.output.width >= bits
    assert sqnr(design, X) > 6 * bits - 3


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"step"}))
def test_every_activation_gains_with_width(name):
    network, x = random_network([name, "linear"])
    assert sqnr(hn.quantize(network, x, bits=5), x) > 8
    assert sqnr(hn.quantize(network, x, bits=10), x) > 38


@pytest.mark.parametrize("bits", [24, 32, 41, 63, 64])
def test_wide_words(bits):
    network, x = random_network("relu")
    assert sqnr(hn.quantize(network, x, bits=bits), x) > min(6 * bits - 20, 280)


def test_steps_on_their_threshold_survive():
    xor = hn.Network.from_arrays(
        [[[0.5, -0.5], [-0.5, 0.5]], [[1], [1]]], [[-0.5, -0.5], [-0.5]], ["step", "step"]
    )
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for bits in (2, 4, 8):
        assert hn.quantize(xor, x, bits=bits)(x).ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e9, 1e150])
def test_the_scale_of_the_data_does_not_matter(scale):
    network, x = random_network("relu")
    network = hn.Network.from_arrays([layer.weights for layer in network.layers], None, "relu")
    assert sqnr(hn.quantize(network, x * scale, bits=12), x * scale) > 50


@pytest.mark.parametrize("x", [np.zeros((9, 6)), np.full((9, 6), 0.3), np.linspace(-1, 1, 6)])
def test_constant_inputs_and_a_single_row(x):
    network, _ = random_network("tanh")
    assert sqnr(hn.quantize(network, x, bits=10), x) > 40


def test_dead_and_empty_layers():
    x = np.random.default_rng(0).normal(size=(30, 2))
    for weights in (np.ones((2, 2)), np.zeros((2, 2))):
        network = hn.Network.from_arrays([weights] * 2, [[-99, -99], [1, 2]], "relu")
        assert np.array_equal(hn.quantize(network, x)(x), network(x))


def test_an_outlier_outside_the_sample_is_covered_when_bits_allow():
    network, _ = random_network("relu")
    x = np.random.default_rng(2).normal(size=(100_000, 6))
    x[77_777, 2] = 40
    assert hn.compare(hn.quantize(network, x, bits=16), x).input.overflows == 0
    narrow = hn.compare(hn.quantize(network, x, bits=4), x).input
    assert narrow.format.max_value < 40 and narrow.overflows > 0


@pytest.mark.parametrize("block", [1024, 24])
def test_feedback_beats_plain_rounding_on_unseen_rows(block, monkeypatch):
    monkeypatch.setattr(feedback, "_BLOCK", block)
    plain, fed_back = (hn.quantize(NET, X[:300], weight=3, plain=p) for p in (True, False))
    assert sqnr(fed_back, X[300:]) > sqnr(plain, X[300:]) + 6
    for layer, dense in zip(plain.layers, NET.layers, strict=True):
        assert np.array_equal(layer.mac.weights, layer.mac.weight.quantize(dense.weights))
        assert not layer.mac.weight.overflows(dense.weights).any()


def test_formats_and_units_by_layer_and_signal():
    design = hn.quantize(
        NET, X, bits=[5, 7], bias=9, unit="plan", rounding="floor", output="s12/6",
        layers={"hidden": {"weight": "s4/6", "accumulator": 14, "lanes": 4}, 2: {"input": 6}},
    )  # fmt: skip
    first, second = (layer.mac for layer in design.layers)
    assert (first.input.width, first.weight, first.lanes) == (5, hn.Format(4, 6), 4)
    assert first.accumulator.width == 14 and not Accumulation(first).can_overflow
    assert (second.input.width, second.weight.width, second.bias.width) == (6, 7, 9)
    assert second.input.rounding == "floor" and design.output == hn.Format(12, 6)
    assert "plan" in design.layers[0].unit.kind.lower()


def test_a_unit_of_ones_own_fixes_its_formats():
    unit = hn.design_unit("sigmoid", input="s10/6", output="u7/7", max_error=0.02)
    design = hn.quantize(NET, X, unit=[unit, None])
    assert design.layers[0].unit is unit and design.layers[1].mac.input == unit.output
    with pytest.raises(hn.HwNeuronError, match="fixes layer 1's sum as s10/6"):
        hn.quantize(NET, X, unit=[unit, None], sum=9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 0}, "bits must be from 1 to 64, not 0"),
        ({"bits": 8, "precision": "s8/4"}, "not both"),
        ({"weight": [4, 4, 4]}, "a list of 2"),
        ({"wieght": 4}, "unknown option 'wieght'"),
        ({"layers": {3: {"weight": 4}}}, "must be from 1 to 2, not 3"),
        ({"layers": {1: 4}}, "layers is written like"),
        ({"unit": "magic"}, "choose from default"),
        ({"rounding": "up"}, "unknown rounding 'up'"),
        ({"accumulator": 3}, "no 3-bit accumulator is safe"),
        ({"bits": 17, "target": "cmsis-q15"}, "have at most 16 bits"),
        ({"x": None}, "needs samples"),
        ({"x": X[:0]}, "no samples"),
        ({"x": X[:, :5]}, "takes 64 inputs"),
        ({"x": np.where(X > 15, np.inf, X)}, r"value inf at \[0, \d+\] is not finite"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.quantize(NET, **{"x": X} | options)


@needs_models
def test_the_sigmoid_mnist_model():
    network = hn.load(MODELS / "marabou" / "robust_model_sigmoid_linear.onnx")
    x, labels = hn.load_data(MODELS / "mnist" / "mnist_5k.csv.gz", scale=1 / 255)
    at = {bits: hn.compare(hn.quantize(network, x, bits=bits), x, labels) for bits in (4, 8, 16)}
    assert at[8].float_accuracy == 0.9586
    assert abs(at[8].fixed_accuracy - 0.9586) <= 0.003
    assert at[4].fixed_accuracy >= 0.9586 - 0.015
    assert at[16].agreement >= 0.999
