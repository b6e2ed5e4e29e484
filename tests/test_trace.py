import json
import random
import re
import subprocess
from itertools import pairwise

import numpy as np
import oracle
import pytest
import support
from click.testing import CliRunner
from vcd.reader import TokenKind, tokenize

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.design.design import Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.units.plain import plain_unit


def random_design(rng, roundings=tuple(oracle.ROUND)):
    def fmt(widths=(2, 10)):
        return support.random_format(rng, widths, roundings=roundings)

    shape = [rng.randint(1, 7) for _ in range(rng.randint(2, 4))]
    network = hn.Network.from_arrays([np.zeros(size) for size in pairwise(shape)])
    layers, source = [], fmt()
    for size in pairwise(shape):
        weight, bias, total, output = fmt(rng.choice([(2, 10), (60, 64)])), fmt(), fmt(), fmt()
        codes = support.random_codes(rng, weight, *size), support.random_codes(rng, bias, size[1])
        lossy = [rng.choice([None, fmt((4, 16))]) for _ in range(2)]
        mac = MacSpec(*codes, source, weight, bias, total, *lossy, rng.randint(1, 3))
        function = hn.Activation(rng.choice(["tanh", "relu"]))
        layers.append(Layer(mac, plain_unit(function, total, output)))
        source = output
    return hn.Design(tuple(layers), network, seed=rng.randrange(99))


@pytest.mark.parametrize("seed", range(25))
def test_every_step_against_the_oracle(seed):
    rng = random.Random(seed)
    design, macs = random_design(rng), rng.randint(1, 4)
    x = support.random_codes(rng, design.input, design.reference.n_in)
    trace = hn.trace(design, x, macs, raw=True)
    assert len(trace.steps) == sum(layer.mac.weights.size for layer in design.layers)
    assert trace.output.tolist() == design.raw(x).tolist()
    cycles = [event.cycle for event in trace.events()]
    assert cycles == sorted(cycles)
    assert cycles[-1] + 2 == trace.cycles == hn.cost(design, "ecp5-25f", macs).cycles
    since = rng.choice(cycles)
    late = [event for event in trace.events() if event.cycle >= since]
    assert list(trace.select(cycles=(since, trace.cycles)).events()) == late
    for step in trace.steps:
        mac = design.layers[step.layer - 1].mac
        product = oracle.value(step.x, mac.input) * oracle.value(step.w, mac.weight)
        exact = step.x * step.w
        assert step.product == (oracle.quantize(product, mac.product) if mac.product else exact)
        if mac.accumulator and mac.lanes == 1:
            term = oracle.value(step.product, mac.product) if mac.product else product
            total = oracle.value(step.before, mac.accumulator) + term
            assert step.accumulator == oracle.quantize(total, mac.accumulator)
            lost = oracle.value(step.accumulator, mac.accumulator) != total
            assert lost == any(flag.startswith("accumulator") for flag in step.flags)


def test_stochastic_rounding_draws_the_same_bits_as_a_run():
    for seed in range(8):
        rng = random.Random(seed)
        design = random_design(rng, ("stochastic",))
        x = support.random_codes(rng, design.input, 3, design.reference.n_in)
        for layer, codes in enumerate(design.layer_codes(x), 1):
            outputs = hn.trace(design, x, sample=2, raw=True).select(layer).outputs
            assert [done.sum for done in outputs] == codes.sum[2].tolist()


@pytest.fixture(scope="module")
def neuron():
    network = hn.Network([hn.Dense([[3], [3], [-2]], [0.5], "logistic")])
    return hn.quantize(network, np.ones((1, 3)), precision="s6/3", target="hls4ml")


def test_flags_and_the_table_address(neuron):
    trace = hn.trace(neuron, [1, 1, 0.125])
    assert [step.accumulator for step in trace.steps] == [28, 31, 29]
    assert [step.flags for step in trace.steps] == [(), ("accumulator saturated",), ()]
    assert trace.outputs[0].address == 512 + 64 * 29 // 8


def test_registers_follow_the_pipeline():
    rng = random.Random(1)
    weights = [np.array([[rng.uniform(-1, 1) for _ in range(5)] for _ in range(4)])]
    design = hn.quantize(hn.Network.from_arrays(weights), np.ones((1, 4)), precision="s8/5")
    trace = hn.trace(design, [0.5, -1, 2, 0.25], macs=2)
    assert set(trace.registers(0).values()) == {None}
    for step in trace.steps:
        mac = f"mac{step.mac}"
        assert trace.registers(step.cycle)[f"{mac}.w"] == step.w
        assert trace.registers(step.cycle + 1)[f"{mac}.product"] == step.product
        assert trace.registers(step.cycle + 2)[f"{mac}.accumulator"] == step.accumulator
        assert f"{mac}.accumulator" in trace.written(step.cycle + 2)
    for done in trace.outputs:
        assert trace.registers(done.cycle)["unit.output"] == done.output


@pytest.mark.parametrize("seed", range(6))
def test_the_vcd_holds_the_same_registers(seed, tmp_path):
    rng = random.Random(seed)
    design = random_design(rng)
    x = support.random_codes(rng, design.input, design.reference.n_in)
    trace = hn.trace(design, x, 2, raw=True)
    trace.save_vcd(tmp_path / "t.vcd")
    names, held, scope, time, checked = {}, {}, "", 0, 0
    with (tmp_path / "t.vcd").open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.data.ident
            elif token.kind is TokenKind.VAR:
                names[token.data.id_code] = f"{scope}.{token.data.reference}"
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                held[names[token.data.id_code]] = str(token.data.value)
            elif token.kind is TokenKind.CHANGE_TIME and (time := token.data) % 10 == 5:
                for name, code in trace.registers(time // 10).items():
                    bits = trace.waveform.widths[name]
                    assert held[name] == ("x" if code is None else str(code % 2**bits))
                checked += 1
    assert checked == trace.cycles


def test_the_trace_command(neuron, tmp_path):
    neuron.save(tmp_path / "n.hwn")
    (tmp_path / "x.csv").write_text("0,0,0\n1,1,0.125\n")

    def run(*options):
        files = str(tmp_path / "n.hwn"), str(tmp_path / "x.csv")
        return CliRunner().invoke(main, ["trace", *files, *options])

    shown = run(
        "--sample", "1", "--csv", str(tmp_path / "t.csv"), "--html", str(tmp_path / "h.html")
    )
    assert "accumulator saturated" in shown.stdout
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 5
    assert "first 2 rows" in run("--rows", "2").stdout
    steps = json.loads(run("--json", "--cycles", "4..5").stdout)["steps"]
    assert [step["cycle"] for step in steps] == [4, 5]
    for mistake in ("--sample", "2"), ("--layer", "0"), ("--neuron", "1"), ("--cycles", "999"):
        assert run(*mistake).exit_code == 2


SPY = """module spy;
  always @(negedge network_tb.clk)
    if (network_tb.phase == 0 && !network_tb.rst)
      $display("SPY %0d %0d %0d", network_tb.now,
        $signed(network_tb.dut.bank[1].mac.w), $signed(network_tb.dut.bank[1].mac.acc));
endmodule
"""


@pytest.mark.parametrize("target", [None, "hls4ml"])
def test_registers_change_when_the_verilogs_do(target, tmp_path):
    support.require_tools("iverilog")
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=size) for size in ((6, 5), (5, 4))]
    network, x = hn.Network.from_arrays(weights, None, "tanh"), rng.normal(size=(1, 6))
    design = hn.quantize(network, x, precision="s8/4", target=target)
    hn.export(design, folder := tmp_path / "verilog", macs=2, x=x)
    (folder / "spy.v").write_text(SPY)
    subprocess.run(["iverilog", "-o", "sim", *folder.glob("*.v")], cwd=folder, check=True)
    log = subprocess.run(["vvp", "sim"], cwd=folder, capture_output=True, text=True).stdout
    seen = {int(cycle): held for cycle, *held in re.findall(r"SPY (\d+) (\S+) (\S+)", log)}
    trace, checked = hn.trace(design, x, macs=2), 0
    for cycle in range(trace.cycles):
        for name, held in zip(("mac1.w", "mac1.accumulator"), seen[cycle], strict=True):
            if name in trace.written(cycle):
                assert int(held) == trace.registers(cycle)[name], (cycle, name)
                checked += 1
    assert checked == 2 * (2 * 6 + 2 * 5)
