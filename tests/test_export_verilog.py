import random

import numpy as np
import oracle
import pytest
from export_support import lint, random_design, random_gates, run
from support import MODELS, needs_models, random_codes, random_format, require_tools

import hwneuron as hn
from hwneuron.design.design import Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.units.plain import plain_unit
from hwneuron.design.units.schemes import SCHEMES, scheme_unit
from hwneuron.hardware.schedule import schedule

F = hn.Format.parse


@pytest.fixture(autouse=True)
def simulators():
    require_tools("iverilog", "verilator")


def check(model, folder, **options):
    hn.export(model, folder, **options)
    result = hn.verify(folder, simulator="icarus")
    assert result.passed, result.problems
    assert result.samples > 0
    lint(folder)
    return result


def one_layer(mac):
    unit = plain_unit(hn.Activation("linear"), mac.output, mac.output.replace(overflow="wrap"))
    return hn.Design([Layer(mac, unit)], hn.Network.from_arrays([mac.weights]))


@pytest.mark.parametrize("seed", range(32))
def test_random_designs_match_to_the_bit_and_the_cycle(seed, tmp_path):
    rng = random.Random(seed)
    design, macs = random_design(rng), rng.choice([1, 1, 2, 3, 5, 13])
    result = check(design, tmp_path, macs=macs, reloadable=seed % 4 == 0, samples=16)
    predicted = schedule(design, macs)
    assert (result.cycles, result.interval) == (predicted.cycles, predicted.interval)


@pytest.mark.parametrize("rounding", oracle.ROUND)
def test_every_mode_against_the_oracle(rounding, tmp_path):
    """The folder's own testbench, with expected codes that hwneuron had no part in."""
    rng = random.Random(rounding)
    for overflow in oracle.OVERFLOWS:
        modes = f":{rounding}:{overflow}"
        signals = {"input": F("s4/2"), "weight": F("s4/2"), "bias": F("s6/4"), "lanes": 2}
        signals |= {"product": F("s6/3" + modes), "accumulator": F("s6/2" + modes)}
        signals |= {"output": F("s4/1" + modes)}
        w, b = random_codes(rng, F("s4/2"), 5, 3), random_codes(rng, F("s6/4"), 3)
        x = random_codes(rng, F("s4/2"), 60, 5)
        hn.export(one_layer(MacSpec(w, b, **signals)), tmp_path / overflow, x=x / 4, macs=2)
        lines = [f"{code % 16:x}\n" for row in oracle.mac(x, w, b, **signals) for code in row]
        (tmp_path / overflow / "network_expected.mem").write_text("".join(lines))
        sources = [path.name for path in (tmp_path / overflow).glob("*.v")]
        run(tmp_path / overflow, "iverilog", "-g2005", "-Wall", "-o", "sim.vvp", *sources)
        assert run(tmp_path / overflow, "vvp", "sim.vvp").startswith("PASS samples=60 ")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_alone_on_every_code(scheme, tmp_path):
    unit = scheme_unit(scheme, hn.Activation("logistic"), F("s10/6"), F("u9/8"))
    result = check(unit, tmp_path)
    assert (result.samples, result.interval) == (1024, 1)


def test_units_of_random_gates(tmp_path):
    rng = random.Random(1)
    for _ in range(8):
        check(random_gates(rng, random_format(rng, (1, 8)), random_format(rng, (1, 12))), tmp_path)


def test_reloadable_verilog_does_not_depend_on_the_weights(tmp_path):
    signals = {"input": F("u4/0"), "weight": F("s4/0"), "bias": F("s6/0"), "output": F("s12/0")}
    for name, weight in (("small", 1), ("large", -8)):
        mac = MacSpec(np.full((9, 3), weight), np.full(3, 4 * weight), **signals)
        check(one_layer(mac), tmp_path / name, reloadable=True, macs=2, samples=8)
    for path in (tmp_path / "small").glob("*.v"):
        assert path.read_text() == (tmp_path / "large" / path.name).read_text()


def test_reloadable_widths_allow_for_biases_that_wrap(tmp_path):
    signals = {"input": F("u2/0"), "weight": F("s2/0"), "bias": F("s12/0"), "output": F("s9/0")}
    mac = MacSpec([[1, -2]], [127, 128], accumulator=F("s8/0:wrap"), **signals)
    check(one_layer(mac), tmp_path, reloadable=True, samples=8)


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("network_mac.v", "so_far +", "so_far -", "Sample 0"),
        ("network_skid.v", "s_ready ? s_data : spare", "s_data", "back-pressure"),
        ("network_skid.v", "if (moves) m_data", "m_data", "held output"),
        (
            "network_sequencer.v",
            "if (rst || (enable && pass_ends))",
            "if (enable && pass_ends)",
            "",
        ),
        ("network_delay.v", "if (rst) stages <= 0;", "if (rst && $time < 4) stages <= 0;", ""),
        ("network.v", "if (weight_write)", "if (1'b0)", "back-pressure"),
        ("network.v", "!= last_input", "== last_input", "rame_error"),
        ("network.v", "(run && sample_ends)", "m_axis_tlast", ""),
    ],
)
def test_the_testbench_finds_faults_in_the_hardware(file, old, new, problem, tmp_path):
    rng = random.Random(0)
    w, b = random_codes(rng, F("s4/0"), 2, 9), random_codes(rng, F("s4/0"), 9)
    mac = MacSpec(w, b, F("s4/0"), F("s4/0"), F("s4/0"), F("s9/0"))
    hn.export(one_layer(mac), tmp_path, macs=3, reloadable=True, samples=40)
    text = (tmp_path / file).read_text()
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new))
    result = hn.verify(tmp_path)
    assert not result
    assert problem in " ".join(result.problems)


def test_frame_error_reports_a_misplaced_last(tmp_path):
    hn.export(random_design(random.Random(2)), tmp_path, samples=2)
    bench = tmp_path / "network_tb.v"
    bench.write_text(bench.read_text().replace("(sent % N_IN == N_IN - 1)", "(1'b0)"))
    run(tmp_path, "iverilog", "-o", "sim.vvp", *(path.name for path in tmp_path.glob("*.v")))
    with pytest.raises(AssertionError, match=r"(?s)frame_error is set.*mismatches=0"):
        run(tmp_path, "vvp", "sim.vvp")


@needs_models
def test_the_sigmoid_mnist_model(tmp_path):
    network = hn.load(MODELS / "marabou" / "robust_model_sigmoid_linear.onnx")
    x = hn.load_data(MODELS / "mnist" / "mnist_5k.csv.gz", network, scale=1 / 255, limit=200).x
    design = hn.quantize(network, x, bits=8, plain=True)
    hn.export(design, tmp_path, macs=7, x=x, reloadable=True)
    result = hn.verify(tmp_path, simulator="verilator")
    assert (result.passed, result.samples, result.checker) == (True, 200, "Verilator")
    assert result.cycles == schedule(design, 7).cycles
    lint(tmp_path)
