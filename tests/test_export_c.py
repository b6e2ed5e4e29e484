import random
import re

import numpy as np
import pytest
from export_support import random_design, random_gates, run, run_strict_c
from support import MODELS, needs_models, random_format, require_tools

import hwneuron as hn


@pytest.fixture(autouse=True)
def compiler():
    require_tools("cc")


@pytest.mark.parametrize("seed", range(16))
def test_random_designs_match_with_no_warning_and_no_undefined_behaviour(seed, tmp_path):
    rng = random.Random(seed)
    hn.export(random_design(rng, rng.choice([2, 5, 8, 12, 16])), tmp_path, "c", samples=40)
    run_strict_c(tmp_path)


def test_units_of_random_gates(tmp_path):
    rng = random.Random(1)
    for _ in range(6):
        unit = random_gates(rng, random_format(rng, (1, 9)), random_format(rng, (1, 40)))
        hn.export(unit, tmp_path, "c")
        run_strict_c(tmp_path)


@pytest.mark.parametrize(
    "target", ["cmsis-q7", "cmsis-q31", "cmsis-fast-q31", "ti-c54x", "dsp56000"]
)
def test_dsp_targets_fit_c_integers(target, tmp_path):
    network, x, _ = hn.load_demo()
    hn.export(hn.quantize(network, x, target=target, plain=True), tmp_path, "c", target=target)
    run_strict_c(tmp_path)


def test_a_design_too_wide_is_refused_with_the_reason(tmp_path):
    design = hn.quantize(hn.Network.from_arrays([np.full((3, 2), 100.0)]), precision="s48/24")
    with pytest.raises(hn.HwNeuronError, match=r"layer 1's products would need 79-bit .* Verilog"):
        hn.export(design, tmp_path / "out", "c")
    assert not list(tmp_path.iterdir())


def test_only_run_is_visible_and_the_stated_flash_is_right(tmp_path):
    require_tools("nm")
    network, x, _ = hn.load_demo()
    result = hn.export(hn.quantize(network, x, plain=True), tmp_path, "c", name="digits")
    run(tmp_path, "cc", "-std=c99", "-fno-stack-protector", "-c", "digits.c")
    symbols = [line.split() for line in run(tmp_path, "nm", "-S", "digits.o").splitlines()]
    assert [name for *_, kind, name in symbols if kind not in "rt"] == ["digits_run"]
    assert result.flash_bytes == sum(int(size, 16) for _, size, kind, _ in symbols if kind == "r")
    assert result.ram_bytes == 32


def test_an_input_outside_its_format_counts_as_the_nearest_code(tmp_path):
    design = hn.quantize(hn.Network.from_arrays([[[1.0]]]), precision="s5/0")
    hn.export(design, tmp_path, "c", x=[[15], [-16]])
    vectors = tmp_path / "network_vectors.h"
    text = vectors.read_text()
    vectors.write_text(text.replace("{15}", "{127}", 1).replace("{-16}", "{-128}", 1))
    assert vectors.read_text() != text
    run_strict_c(tmp_path)


def test_verify_finds_edited_weights_and_edited_code(tmp_path):
    network, x, _ = hn.load_demo()
    hn.export(hn.quantize(network, x, plain=True), tmp_path, "c")
    assert hn.verify(tmp_path).mismatches == 0
    code = (tmp_path / "network.c").read_text()
    (tmp_path / "network.c").write_text(code.replace("acc +=", "acc -="))
    assert hn.verify(tmp_path).wrong_outputs > 0
    (tmp_path / "network.c").write_text(code)
    weights = tmp_path / "network_weights.h"
    weights.write_text(
        re.sub(r"\{(-?\d+),", lambda m: f"{{{int(m[1]) ^ 1},", weights.read_text(), count=1)
    )
    result = hn.verify(tmp_path)
    assert (result.passed, result.wrong_words) == (False, 1)


@needs_models
def test_the_sigmoid_mnist_model(tmp_path):
    network = hn.load(MODELS / "marabou" / "robust_model_sigmoid_linear.onnx")
    x = hn.load_data(MODELS / "mnist" / "mnist_5k.csv.gz", network, scale=1 / 255, limit=200).x
    hn.export(hn.quantize(network, x, bits=8, plain=True), tmp_path, "c", x=x)
    run_strict_c(tmp_path)


@pytest.mark.parametrize("activation", ["hard_sigmoid", "leaky_relu:alpha=0.1"])
def test_q31_units_fit_the_widest_c_integer(activation):
    generator = np.random.default_rng(0)
    weights = [generator.normal(size=shape) for shape in ((5, 4), (4, 2))]
    network = hn.Network.from_arrays(weights, activations=activation)
    design = hn.quantize(network, generator.normal(size=(300, 5)), target="cmsis-q31")
    assert design.layers[0].unit.circuit.bits <= 64
