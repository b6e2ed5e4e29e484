"""Memory files, names, the folder, and the three commands."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from export_support import lint, random_design
from support import require_tools

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.codegen import tools


@pytest.fixture(scope="module")
def design():
    rng = np.random.default_rng(0)
    network = hn.Network.from_arrays([rng.normal(size=(4, 3)), rng.normal(size=(3, 2))])
    return hn.quantize(network, precision="s8/4")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


@pytest.mark.parametrize("seed", range(8))
def test_memory_files_read_back_as_the_weights(seed, tmp_path):
    design, macs = random_design(random.Random(seed), [3, 9, 64][seed % 3]), 1 + seed % 4
    hn.export(design, tmp_path, "mem", macs=macs)
    for number, layer in enumerate(design.layers, 1):
        mac, stem = layer.mac, tmp_path / f"network_layer{number}_weights"
        words = stem.with_suffix(".mem").read_text().splitlines()
        coe, mif = stem.with_suffix(".coe").read_text(), stem.with_suffix(".mif").read_text()
        assert re.findall(r"(?m)^(\w+)[,;]$", coe) == words
        assert re.findall(r"(\d+) : (\w+);", mif) == [(str(i), w) for i, w in enumerate(words)]
        fields, width = min(macs, mac.n_out), mac.weight.width
        assert f"WIDTH={fields * width};\nDEPTH={len(words)};" in mif
        for (i, j), weight in np.ndenumerate(mac.weights):
            word = int(words[j // fields * mac.n_in + i], 16)
            assert (word >> (j % fields * width)) % 2**width == int(weight) % 2**width
    assert hn.verify(tmp_path)
    stem.with_suffix(".coe").write_text("")
    assert not hn.verify(tmp_path)


def test_exporting_again_keeps_the_users_files(design, tmp_path):
    hn.export(design, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "network_unit1_table1.mem").write_text("edited")
    hn.export(hn.quantize(hn.Network.from_arrays([[[1.0]]]), precision="s8/4"), tmp_path)
    assert not (tmp_path / "network_unit1.v").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "network_unit1_table1.mem").read_text() == "edited"


def test_nothing_of_the_users_is_overwritten_without_force(design, tmp_path):
    def refused(reason, **options):
        before = contents(tmp_path)
        with pytest.raises(hn.HwNeuronError, match=reason):
            hn.export(design, tmp_path, **options)
        assert contents(tmp_path) == before
        hn.export(design, tmp_path, force=True, **options)

    (tmp_path / "README.md").write_text("mine")
    refused("README.md is not from an export")
    (tmp_path / "network_mac.v").write_text("edited")
    refused("network_mac.v has been edited", macs=2)
    refused("holds the verilog export 'network'", to="c")
    assert not list(tmp_path.glob("*.v"))


def test_a_failure_halfway_leaves_the_earlier_export(design, tmp_path, monkeypatch):
    hn.export(design, tmp_path)
    before, rename = contents(tmp_path), Path.rename

    def failing(source, destination):
        if source.parent.name == "new" and source.name == "network_mac.v":
            raise OSError(28, "No space left on device")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(hn.HwNeuronError, match="No space left"):
        hn.export(design, tmp_path, macs=2)
    assert contents(tmp_path) == before


def test_an_edited_manifest_reaches_nothing_outside(design, tmp_path):
    folder = tmp_path / "out"
    hn.export(design, folder)
    manifest = json.loads((folder / "hwneuron.json").read_text())
    (tmp_path / "other.v").write_bytes((folder / "network.v").read_bytes())
    manifest["files"]["../other.v"] = manifest["files"]["network.v"]
    (folder / "hwneuron.json").write_text(json.dumps(manifest))
    hn.export(design, folder)
    assert (tmp_path / "other.v").exists()
    manifest["settings"]["name"] = "x; touch y"
    (folder / "hwneuron.json").write_text(json.dumps(manifest))
    for action in (hn.verify, hn.synth):
        with pytest.raises(hn.HwNeuronError, match="must start with a letter"):
            action(folder)


@pytest.mark.parametrize(
    "name", ["module", "logic", "clk", "../up", "a b", "9", "", "a\n", "é", "a" * 99]
)
def test_bad_names_are_refused(name, design, tmp_path):
    with pytest.raises(hn.HwNeuronError, match="the name"):
        hn.export(design, tmp_path / "out", name=name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["mac", "weights", "layer", "Module", "main", "int8", "dut", "MACS"]
)
def test_awkward_names_work(name, design, tmp_path):
    require_tools("iverilog", "verilator", "cc")
    for to in ("verilog", "c"):
        assert hn.verify(hn.export(design, tmp_path / to, to, name=name, samples=4))
    lint(tmp_path / "verilog")


@pytest.mark.parametrize("to", ["verilog", "c", "mem"])
def test_the_page_tells_what_is_outside_and_shows_users_text_as_text(to, tmp_path):
    text = "evil */ `x` |\n<script>"
    layer = hn.Dense(np.eye(2), name=text)
    network = hn.Network((layer,), "softmax", (text, "b"), np.array([1.0, 2]), np.array([3.0, 4]))
    hn.export(hn.quantize(network, precision="s8/4"), tmp_path, to)
    page = (tmp_path / "README.md").read_text()
    assert "standardises its inputs, and that is outside the datapath" in page
    assert "softmax, which is outside the datapath" in page
    assert page.count("`evil */ ?x? ???script?`") == 2
    assert (tmp_path / "input_scaling.csv").read_text().split()[1:] == ["0,1.0,3.0", "1,2.0,4.0"]
    assert not any("evil" in path.read_text() for path in tmp_path.glob("*.[vch]"))


@pytest.mark.parametrize("to", ["verilog", "c"])
def test_stochastic_rounding_is_refused(to, design, tmp_path):
    noisy = hn.quantize(design.reference, precision="s8/4:stochastic")
    with pytest.raises(hn.HwNeuronError, match="layer 1's output format rounds stochastically"):
        hn.export(noisy, tmp_path, to)


def test_a_target_that_cannot_run_the_design_is_refused(design, tmp_path):
    with pytest.raises(hn.HwNeuronError, match="cmsis-q15 cannot run this design"):
        hn.export(design, tmp_path, "c", target="cmsis-q15")


def test_the_commands(design, tmp_path):
    require_tools("iverilog")
    saved, folder, data = tmp_path / "d.hwn", tmp_path / "new" / "rtl", tmp_path / "x.csv"
    design.save(saved)
    np.savetxt(data, np.arange(20).reshape(5, 4) / 7, delimiter=",")
    made = command("export", saved, "--macs", 2, "-o", folder, "--data", data, "--json")
    checked = command("verify", folder, "--json")
    assert (made.exit_code, checked.exit_code) == (0, 0)
    found = json.loads(checked.stdout)
    assert (found["samples"], found["mismatches"]) == (5, 0)
    assert found["cycles"] == json.loads(made.stdout)["cycles"]
    assert "3 samples match" in command("verify", folder, "--data", data, "--limit", 3).stdout

    # One low bit, with the expected outputs gone too, so that only the model can tell.
    first, *rest = (folder / "network_weights.mem").read_text().split()
    (folder / "network_weights.mem").write_text("\n".join([f"{int(first, 16) ^ 1:04x}", *rest]))
    (folder / "network_expected.mem").unlink()
    failed = command("verify", folder)
    assert failed.exit_code == 1
    assert "network_weights.mem differs from the model in 1 of 11 words" in failed.stdout
    assert command("verify", tmp_path).exit_code == 2


def test_verify_takes_another_model(design, tmp_path):
    require_tools("iverilog")
    hn.export(design, tmp_path)
    floored = hn.quantize(design.reference, precision="s8/4:floor")
    assert hn.verify(tmp_path, design, samples=5)
    assert hn.verify(tmp_path, floored).wrong_outputs > 0


def test_a_missing_program_says_how_to_install_it(design, tmp_path, monkeypatch):
    hn.export(design, tmp_path)
    monkeypatch.setattr(tools.shutil, "which", lambda *_, **__: None)
    with pytest.raises(hn.HwNeuronError, match="apt install iverilog"):
        hn.verify(tmp_path)
    with pytest.raises(hn.HwNeuronError, match=r"pip install '\.\[synth\]'"):
        hn.synth(tmp_path)
