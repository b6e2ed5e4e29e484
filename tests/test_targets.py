import json
import random

import numpy as np
import pytest
import support
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.design.accumulation import Accumulation
from hwneuron.hardware import fit

CMSIS = {
    f"arm_mat_mult_{name}": f"cmsis-{name.replace('_', '-')}"
    for name in ("q7", "q15", "q31", "fast_q15", "fast_q31")
}
SIGNALS = ("input", "weight", "bias", "output", "product", "accumulator")


def values(codes, fmt):
    return np.array(codes, float) / 2.0 ** fmt["frac"]


def test_hls4ml_vectors():
    for case in support.vectors("hls4ml"):
        layers = []
        for layer, following in zip(case["layers"], [*case["layers"][1:], None], strict=True):
            if layer["type"] == "dense":
                activation = following["type"] if following else "linear"
                weights = values(layer["w"], layer["weight"])
                layers.append(hn.Dense(weights, values(layer["b"], layer["bias"]), activation))
        x = values(case["x"], case["input"])
        design = hn.quantize(hn.Network(layers), x, precision=case["precision"], target="hls4ml")
        assert design.raw(case["x"]).tolist() == case["expected"]
        assert hn.cost(design).misfits == []


def test_cmsis_vectors_through_the_targets_mac():
    for case in support.vectors("cmsis"):
        target = hn.load_target(CMSIS[case["function"]])
        assert target.mac(case["w"])(case["x"]).tolist() == case["expected"]
        formats = target.formats()
        for signal in ("product", "accumulator", "output"):
            assert formats[signal] == (case[signal] and hn.Format(**case[signal]))


def test_cmsis_vectors_through_quantize():
    for case in support.vectors("cmsis"):
        network = hn.Network([hn.Dense(values(case["w"], case["weight"]))])
        x, precision = values(case["x"], case["input"]), f"Q{case['input']['frac']}"
        design = hn.quantize(network, x, precision=precision, target=CMSIS[case["function"]])
        assert design.raw(case["x"]).tolist() == case["expected"]


# Each processor's instructions on its own registers, as its manual describes them.
def signed(number, bits):
    number &= (1 << bits) - 1
    return number - (1 << bits) if number >> (bits - 1) else number


def limited(number, bits):
    return max(-(1 << (bits - 1)), min(number, (1 << (bits - 1)) - 1))


def c54x(x, w, bias, ovm=False):
    alu = (lambda a: limited(a, 32)) if ovm else (lambda a: signed(a, 40))
    a = bias << 16
    for xi, wi in zip(x, w, strict=True):
        a = alu(a + (xi * wi << 1))
    return limited(alu(a + 0x8000) & ~0xFFFF, 32) >> 16


def adsp(x, w, bias):
    mr = bias << 16
    for xi, wi in zip(x, w, strict=True):
        mr = signed(mr + (xi * wi << 1), 40)
    mr = signed(mr + 0x8000, 40)
    if mr & 0xFFFF == 0:
        mr &= ~0x10000
    return limited(mr, 32) >> 16


def dsp56000(x, w, bias):
    a = bias << 24
    for xi, wi in zip(x, w, strict=True):
        a = signed(a + (xi * wi << 1), 56)
    a1, a0 = a >> 24, a & 0xFFFFFF
    if a0 > 0x800000 or (a0 == 0x800000 and a1 & 1):
        a1 += 1
    return limited(a1, 24)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ti-c54x", c54x),
        ("ti-c54x-ovm", lambda *operands: c54x(*operands, ovm=True)),
        ("adsp-21xx", adsp),
        ("dsp56000", dsp56000),
    ],
)
def test_a_dsp_against_its_instructions(name, model):
    target, rng = hn.load_target(name), random.Random(name)
    fmt = target.formats()["input"]
    low, high, half = fmt.min_code, fmt.max_code, 1 << (fmt.width - 2)
    cases = [
        (support.random_codes(rng, fmt, 20, n), support.random_codes(rng, fmt, n, 8))
        for n in (1, 2, 5, 30)
    ]
    cases.append((np.arange(-9, 10)[:, None], np.array([[half, -half, half + 1]])))  # ties
    cases.append(([[low] * 300, [high] * 300], [[low, high]] * 300))  # past the guard bits
    cases.append(([[high] * 6], [[high]] * 3 + [[low]] * 3))  # out of range, and back
    for x, w in cases:
        x, w = np.array(x), np.array(w)
        b = support.random_codes(rng, fmt, w.shape[1])
        neurons = list(zip(w.T.tolist(), b.tolist(), strict=True))
        expected = [[model(row, *neuron) for neuron in neurons] for row in x.tolist()]
        assert target.mac(w, b)(x).tolist() == expected


@pytest.fixture(scope="module")
def large_weights():
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 3, (40, 12)), rng.normal(0, 5, (12, 3))]
    biases = [rng.normal(0, 20, 12), rng.normal(0, 100, 3)]
    return hn.Network.from_arrays(weights, biases, "relu"), rng.uniform(0, 4, (200, 40))


@pytest.mark.parametrize("name", hn.target_names())
def test_a_design_made_for_a_target_fits_it_and_keeps_large_weights(name, large_weights):
    network, x = large_weights
    design = hn.quantize(network, x, target=name)
    assert hn.cost(design).misfits == []
    assert not any(Accumulation(layer.mac).can_overflow for layer in design.layers)
    error = np.sqrt(np.mean((design(x) - network(x)) ** 2) / np.mean(network(x) ** 2))
    assert error < (0.06 if design.input.width <= 8 else 0.004)


def test_a_wrapping_target_is_safe_far_outside_the_calibration_data(large_weights):
    network, x = large_weights
    layer = hn.quantize(network, x, target="cmsis-fast-q15").layers[0].mac
    worst = np.where(layer.weights.T > 0, layer.input.max_code, layer.input.min_code)
    formats = {signal: getattr(layer, signal) for signal in SIGNALS}
    sums = layer.output.to_float(hn.Mac(layer.weights, layer.biases, **formats)(worst))
    exact = layer.input.to_float(worst) @ layer.weight.to_float(layer.weights)
    assert abs(sums - exact - layer.bias.to_float(layer.biases)).max() <= 2 * layer.output.step


def test_the_biases_round_on_a_target_that_floors(large_weights):
    network, x = large_weights
    design = hn.quantize(hn.Network([hn.Dense(network.layers[0].weights)]), x, target="cmsis-q7")
    error = design(x) - network.layers[0].sums(x) + network.layers[0].biases
    assert abs(error.mean()) < 0.1 * design.output.step


def test_an_accumulator_with_no_room_for_weights_is_refused(tmp_path, large_weights):
    text = CliRunner().invoke(main, ["targets", "ti-c54x", "--toml"]).stdout
    (tmp_path / "tiny.toml").write_text(text.replace("= 40", "= 16"))
    with pytest.raises(hn.HwNeuronError, match="16-bit accumulator of tiny leaves no bits"):
        hn.quantize(*large_weights, target=tmp_path / "tiny.toml")


@pytest.mark.parametrize(
    ("name", "signal", "given", "expected"),
    [
        ("cmsis-q15", "input", "u8/8", "s16/15"),
        ("cmsis-q7", "weight", "s12/8", "s8/4"),
        ("nm6403", "input", "s5/2", "s6/3"),
        ("dsp48e2", "weight", "u17/17", "u17/17"),
        ("dsp48e2", "weight", "u18/18", "s18/17"),
        ("ice40-up5k", "input", "u5/9", "u5/9"),
    ],
)
def test_a_format_keeps_its_range_in_the_targets_word(name, signal, given, expected):
    fmt = fit.constrain_format(hn.load_target(name), signal, hn.Format.parse(given))
    assert str(fmt) == expected


def test_every_built_in_target_gives_its_evidence():
    for target in map(hn.load_target, hn.target_names()):
        assert {"arithmetic", "timing"} <= {entry.topic for entry in target.evidence}
        for entry in target.evidence:
            assert bool(entry.source) == (entry.status in ("verified", "documented"))


def test_a_users_target_starts_from_a_built_in_file(tmp_path, large_weights):
    text = CliRunner().invoke(main, ["targets", "ti-c54x", "--toml"]).stdout
    path = tmp_path / "mine.toml"
    path.write_text(text.split("[[evidence]]")[0].replace("= 40", "= 36"))
    assert hn.load_target(path).status() == "assumed"
    design = hn.quantize(*large_weights, target=path)
    assert design.layers[0].mac.accumulator.width == 36
    assert hn.cost(design, path).fits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind = ", "cannot read the target"),
        ("", "missing required field `timing`"),
        ("[arithmetic]\nacumulator_width = 4", "unknown field `acumulator_width`"),
        ("[arithmetic]\naccumulator_width = 65", r"<= 64 - at `\$.arithmetic.accumulator_width`"),
        ("[arithmetic]\nrounding = 'up'", "unknown rounding 'up'; choose from floor"),
        ("[arithmetic]\ninput_widths = {least = 9, most = 8}", "`least` above `most`"),
        ("[timing]\norganisation = 'simd'\nclock_mhz = nan", "clock_mhz"),
    ],
)
def test_a_bad_target_file_is_refused(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text("kind = 'dsp'\n" + text)
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.load_target(tmp_path / "bad.toml")


def test_mistaken_names_and_formats_are_refused():
    with pytest.raises(hn.HwNeuronError, match=r"unknown target 'c54'.*ti-c54x"):
        hn.load_target("c54")
    with pytest.raises(hn.HwNeuronError, match="cmsis-q7 cannot hold s16/15"):
        hn.load_target("cmsis-q7").formats(input="Q15")


def test_the_targets_command():
    listing = CliRunner().invoke(main, ["targets"]).stdout
    for name in hn.target_names():
        assert name in listing
        assert "Evidence" in CliRunner().invoke(main, ["targets", name]).stdout
    described = json.loads(CliRunner().invoke(main, ["targets", "dsp56000", "--json"]).stdout)
    assert described["arithmetic"]["accumulator_width"] == 56
