import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.explore import samples

NET, X, LABELS = hn.load_demo()


def neuron(weights, bias=0, **formats):
    """A linear neuron on small integers."""
    network = hn.Network.from_arrays([np.array(weights, float)[:, None]], [[bias]])
    return hn.quantize(network, precision="s12/0", **{"input": "s4/0"} | formats)


def signal(result, name):
    return next(each for each in result.signals if each.name == name)


def test_figures_match_their_definitions_across_slabs(monkeypatch):
    monkeypatch.setattr(samples, "_SLAB_ELEMENTS", 64 * 50)
    design = hn.quantize(NET, X, bits=3, rounding="stochastic", seed=5)
    result, fixed, wanted = hn.compare(design, X, LABELS), design(X), NET(X)
    assert result.float_accuracy == (wanted.argmax(1) == LABELS).mean()
    assert result.fixed_accuracy == (fixed.argmax(1) == LABELS).mean()
    assert result.changed.tolist() == np.flatnonzero(fixed.argmax(1) != wanted.argmax(1)).tolist()
    assert result.agreement == pytest.approx(1 - len(result.changed) / 540) and result.agreement < 1
    assert result.max_error == pytest.approx(abs(fixed - wanted).max())
    ratio = (wanted**2).sum() / ((fixed - wanted) ** 2).sum()
    assert result.sqnr_db == pytest.approx(10 * np.log10(ratio))


def test_no_accuracy_without_classes():
    assert hn.compare(hn.quantize(NET, X), X).fixed_accuracy is None
    result = hn.compare(neuron([1, 2]), [[1, 1], [2, 2]], [3.5, 5.5])
    assert result.float_accuracy is result.agreement is None
    assert result.float_rmse == result.fixed_rmse == pytest.approx(0.5)
    assert "nothing needs widening" in str(result)


def test_clipping_is_counted_with_its_first_place(monkeypatch):
    monkeypatch.setattr(samples, "_SLAB_ELEMENTS", 4)
    x = [[0, 0], [1, 1], [0, 0], [2, 9], [7, 7], [-20, 0]]
    result = hn.compare(neuron([1, 3], sum="s5/0"), x)
    assert (result.input.overflows, result.input.first) == (2, (3, 1))
    assert (signal(result, "sum").overflows, signal(result, "sum").first) == (2, (3, 0))
    assert "sample 3, input 1" in str(result)


def test_a_wrap_that_cancels_is_told_from_one_that_corrupts():
    x = [[1, 1, 1], [7, 7, 7], [7, 7, 0], [-7, -7, -7]]  # the sums peak at 2, 14, 14 and -14
    wrapping = signal(hn.compare(neuron([1, 1, -1], accumulator="s4/0:wrap"), x), "accumulator")
    assert (wrapping.overflows, wrapping.harmless, wrapping.first) == (3, 2, (1, 0))
    saturating = signal(hn.compare(neuron([1, 1, -1], accumulator="s4/0"), x), "accumulator")
    assert (saturating.overflows, saturating.harmless) == (3, 0)


def test_overflows_of_a_product_and_of_the_bias_in_the_accumulator():
    result = hn.compare(neuron([7, 1], product="s5/0"), [[1, 7], [3, 0]])
    assert (signal(result, "product").overflows, signal(result, "product").first) == (1, (1, 0))
    result = hn.compare(neuron([0, 0], bias=100, accumulator="s6/0:wrap"), [[1, 1]])
    assert (signal(result, "accumulator").overflows, result.layers[0].proved_bits) == (1, 8)


@pytest.mark.parametrize("weights", [(5, -7, 3), (1, 1, 1), (-100, 0, 90)])
def test_the_proved_width_is_what_every_input_together_needs(weights):
    every = np.array(list(itertools.product(range(-8, 8), repeat=3)))
    sums = np.cumsum(every * weights, axis=1) + 9
    bits = 1 + int(max(sums.max(), -1 - sums.min())).bit_length()
    design = neuron(weights, bias=9)
    watch, quiet = (hn.compare(design, x).layers[0] for x in (every, [[0, 0, 0]]))
    assert watch.proved_bits == watch.needed_bits == quiet.proved_bits == bits
    assert quiet.needed_bits == 5


FAULTS = [
    (1, "input", {"input": 2}),
    (1, "input", {"input": "u8/5:wrap"}),
    (1, "weights", {"weight": 3}),
    (2, "weights", {"weight": "s8/9:wrap"}),
    (1, "bias", {"bias": "s2/0"}),
    (2, "bias", {"bias": "s8/11"}),
    (1, "product", {"product": "s12/5:floor"}),
    (2, "product", {"product": "s10/10"}),
    (1, "accumulator", {"accumulator": "s14/11:wrap"}),
    (2, "accumulator", {"accumulator": "s12/4"}),
    (1, "output cast", {"sum": "s5/1"}),
    (1, "output cast", {"sum": "s10/8:wrap"}),
    (2, "output cast", {"sum": "s5/0"}),
    (1, "activation unit", {"unit": "alaw"}),
    (1, "activation unit", {"output": 3}),
    (1, "activation unit", {"output": 2}),
    (1, "activation unit", {"output": "u8/10"}),
]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(("layer", "kind", "fault"), FAULTS, ids=str)
def test_a_planted_fault_is_ranked_first(layer, kind, fault, plain):
    design = hn.quantize(NET, X, bits=10, plain=plain, layers={layer: fault})
    result = hn.compare(design, X, LABELS)
    assert result.sources[0].name == f"layer {layer} {kind}"
    assert f"layer {layer}" in result.advice
    assert ("more accurate" in result.advice) == ("unit" in fault)


def test_a_rare_fault_is_found_in_a_large_set():
    x = np.tile(X / 2, (40, 1))
    x[12_345] *= 2
    design = hn.quantize(NET, x, bits=14, input="u12/8:wrap")
    assert hn.compare(design, x).sources[0].name == "layer 1 input"


def test_mistakes():
    with pytest.raises(hn.HwNeuronError, match="takes a design"):
        hn.compare(NET, X)
    with pytest.raises(hn.HwNeuronError, match="540 samples, but 3 labels"):
        hn.compare(hn.quantize(NET, X), X, [1, 2, 3])


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_the_demo_files_and_the_compare_command(tmp_path):
    demo = json.loads(run("demo", "--save", tmp_path, "--json"))
    assert demo["samples"] == 540 and demo["fixed_accuracy"] > 0.97
    model, data, design = (tmp_path / f"digits.{kind}" for kind in ("onnx", "csv", "hwn"))
    for source in (model, design):
        assert json.loads(run("compare", source, data, "--json"))["sqnr_db"] == demo["sqnr_db"]

    saved, page = tmp_path / "half.hwn", tmp_path / "page.html"
    options = "--bits", 5, "--set", "2.weight=3", "--scale", "1/2", "-o", saved
    text = run("compare", design, data, *options, "--html", page)
    assert max(map(len, text.splitlines())) <= 100 and "Widen layer 2's weights" in text
    assert page.read_text().count("<img") == 2
    assert hn.load(saved).scale == 0.5 and hn.load(saved).layers[1].mac.weight.width == 3
    assert run("compare", saved, data) == text
    assert "does not fit cmsis-q7" in run("compare", design, data, "--target", "cmsis-q7")


def test_onnxruntime_runs_the_demos_model(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    run("demo", "--save", tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "digits.onnx")
    assert np.allclose(session.run(None, {"pixels": X.astype(np.float32)})[0], NET(X), atol=1e-4)


def test_the_demo_imports_nothing_heavy():
    script = (
        "import sys; from hwneuron.cli.main import main; main(['demo'], standalone_mode=False); "
        "assert not {'scipy', 'sklearn', 'numba', 'matplotlib', 'onnx'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
