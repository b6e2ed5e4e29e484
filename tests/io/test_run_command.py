import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main

VERSION_1 = Path(__file__).parent / "files" / "version1.hwn"
PIXELS = np.random.default_rng(0).integers(-900, 2000, (40, 3))
DESIGN = hn.load(VERSION_1)
X = PIXELS * DESIGN.scale
CODES = DESIGN.input_codes(X)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(VERSION_1, "design.hwn")
    np.savetxt("data.csv", PIXELS, "%d", ",")


def run(options="", data="data.csv", model="design.hwn", status=0):
    result = CliRunner().invoke(
        main, ["run", model, data, *options.split()], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


def printed(result):
    return np.loadtxt(io.StringIO(result.stdout), delimiter=",", skiprows=1)


def test_outputs_keep_every_digit_and_data_is_scaled_once():
    assert np.array_equal(printed(run()), DESIGN(X))
    assert np.array_equal(printed(run("--scale 1/255")), DESIGN(X))
    assert np.array_equal(printed(run("--scale 1/500 --limit 9")), DESIGN(PIXELS[:9] * (1 / 500)))
    run("-o y.npy")
    assert np.array_equal(np.load("y.npy"), DESIGN(X))


def test_codes_out_and_codes_in():
    result = run("--codes")
    assert np.array_equal(printed(result), DESIGN.raw(CODES))
    assert f"output: 3 codes in {DESIGN.output}" in result.stderr
    run("--signal input -o codes.txt")
    assert np.array_equal(printed(run("--input-codes --codes", "codes.txt")), DESIGN.raw(CODES))


def test_every_layers_codes():
    expected = {"input": CODES}
    for number, layer in enumerate(DESIGN.layer_codes(CODES), 1):
        expected |= {f"layer{number}_sum": layer.sum, f"layer{number}_output": layer.output}
    run("--layers -o all.npz")
    with np.load("all.npz") as saved:
        assert list(saved) == list(expected)
        assert all(np.array_equal(saved[name], expected[name]) for name in expected)
    result = run("--layers")
    assert result.stdout.startswith("input_0,input_1,input_2,layer1_sum_0,")
    assert np.array_equal(printed(result), np.hstack(list(expected.values())))


def test_hexadecimal_words_are_twos_complement():
    run("--signal input -o x.hex")
    width = DESIGN.input.width
    assert CODES.min() < 0
    assert Path("x.hex").read_text().split() == [f"{int(c) % 2**width:03x}" for c in CODES.flat]


def test_classes_stay_text_in_a_spreadsheet():
    names = np.array(["ant", "bee", "'=cat"])[DESIGN(X).argmax(axis=1)]
    assert "'=cat" in names
    assert run("--predict").stdout.split() == ["class", *names]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o data.csv", "would overwrite an input"),
        ("-o y.xlsx", "its name should end in"),
        ("--layers -o y.npy", "holds one signal, not 7"),
        ("-o y.hex", "add --codes"),
        ("--signal layer9_sum -o y.csv", "unknown signal 'layer9_sum'"),
        ("--input-codes -o y.csv", "is outside"),
        ("-o absent/y.csv", "cannot write absent/y.csv"),
    ],
)
def test_a_mistake_writes_nothing(options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(options, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_float_model_is_sent_to_compare():
    np.savez("weights.npz", W=np.eye(3))
    assert "hwneuron compare" in run("--activations relu", model="weights.npz", status=2).stderr
