"""`train`, `fine_tune` and the train command."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from support import MODELS, needs_models

import hwneuron as hn
from hwneuron.cli.main import main


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def demo():
    return hn.load_demo()


@needs_models
def test_guptas_finding():
    words = "--scale 1/255 --hidden 64 --activation relu --format s16/8 --epochs 30 --batch 100"
    words += " --rate 0.1 --init-std 0.01 --json --rounding"
    data = MODELS / "mnist" / "mnist_5k.csv.gz"
    stochastic, nearest = (
        json.loads(command("train", data, *words.split(), mode).stdout)
        for mode in ("stochastic", "half_even")
    )
    assert stochastic["held_out_samples"] == 1000 and not stochastic["normalized"]
    assert stochastic["float_accuracy"] == nearest["float_accuracy"] > 0.88
    assert abs(stochastic["fixed_accuracy"] - stochastic["float_accuracy"]) <= 0.015
    assert stochastic["status"] == "learned" and stochastic["overflows"] == 0
    assert nearest["fixed_accuracy"] < 0.5 and nearest["zero_update_share"] > 0.99
    assert nearest["status"] == "stalled" and "round to zero" in nearest["cause"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bits": 8, "activation": "tanh", "steepness": True, "hidden": (12, 9)},
        {"format": "ap_fixed<16,6>", "loss": "squared", "batch": 1},
        {"bits": 8, "update_format": "s16/14", "activation_format": "u6/3"},
        {"bits": 32, "hidden": 0},
    ],
)
def test_the_saved_design_gives_the_outputs_that_were_reported(demo, tmp_path, options):
    _, x, labels = demo
    result = hn.train(x, labels, epochs=8, plain=True, **options)
    result.save(tmp_path / "learned.hwn")
    design, rows = hn.load(tmp_path / "learned.hwn"), result.held_out
    assert len(rows) == len(x) // 5
    assert (design.runner.scores(x[rows]) == result.fixed_run.outputs).all()
    assert (design(x[rows]).argmax(axis=1) == labels[rows]).mean() == result.fixed_accuracy > 0.7
    assert (result.network(x[rows]).argmax(axis=1) == labels[rows]).mean() == result.float_accuracy


def test_the_seed_decides_everything_and_held_out_rows_teach_nothing(demo):
    _, x, labels = demo
    first = hn.train(x, labels, epochs=2)
    spoiled = labels.copy()
    spoiled[first.held_out] = 0
    again, other = hn.train(x, spoiled, epochs=2), hn.train(x, labels, epochs=2, seed=1)
    codes = [result.design.layers[0].mac.weights for result in (first, again, other)]
    assert (codes[0] == codes[1]).all() and (codes[0] != codes[2]).any()


def test_a_regression_is_learned_in_its_own_units():
    x = np.random.default_rng(0).uniform(0, 500, (300, 2))
    targets = 3 * x[:, 0] - x[:, 1] + 1000
    result = hn.train(x, targets, epochs=60)
    errors = result.design(x)[:, 0] - targets
    assert result.fixed_accuracy is None and errors.std() < 0.1 * targets.std()
    rms = np.sqrt((errors[result.held_out] ** 2).mean())
    assert result.as_dict()["fixed"]["rms_error"] == pytest.approx(rms)
    assert abs(result.network(x)[:, 0] - targets).mean() < 0.1 * targets.std()


@pytest.mark.parametrize("offsets", [[1013], [-1e7], [0, 300]])
def test_an_offset_in_the_targets_costs_no_accuracy(tmp_path, offsets):
    x = np.random.default_rng(0).uniform(0, 1, (200, 3))
    targets = x[:, :1] + x[:, 1:2] + offsets
    result = hn.train(x, targets, epochs=60, hidden=8)
    resumed = hn.train(x, targets, start=result.design, epochs=5)
    for run in (result, resumed):
        run.save(tmp_path / "learned.hwn")
        errors = (hn.load(tmp_path / "learned.hwn")(x) - targets)[run.held_out]
        assert run.status == "learned" and abs(run.network(x) - targets).mean() < 0.05
        assert run.as_dict()["fixed"]["rms_error"] == pytest.approx(np.sqrt((errors**2).mean()))
        assert abs(errors).mean() < 0.05


@pytest.mark.parametrize(
    ("gains", "offsets"), [([1000, 1], 0), ([1e-6, 1e6], 0), ([1e-3, 500], [1013, -1e6])]
)
def test_each_target_is_learned_on_its_own_scale(tmp_path, gains, offsets):
    x = np.random.default_rng(0).normal(size=(600, 4))
    targets = x[:, :2] * gains + offsets
    result = hn.train(x, targets, epochs=60)
    for run in (result, hn.train(x, targets, start=result.design, epochs=2)):
        run.save(tmp_path / "learned.hwn")
        design, facts = hn.load(tmp_path / "learned.hwn"), run.as_dict()
        for name, model in (("fixed", design), ("float", run.network)):
            errors = np.sqrt(np.square(model(x) - targets)[run.held_out].mean(axis=0))
            assert (errors / gains < 0.1).all()
            assert facts[name]["rms_errors"] == pytest.approx(errors, rel=0.01)
        mac, learned = design.layers[-1].mac, design.reference.layers[-1]
        assert (mac.weights * mac.weight.step == learned.weights).all()
        assert (mac.biases * mac.bias.step == learned.biases).all()


def test_a_constant_target_is_as_exact_as_the_finest():
    x = np.random.default_rng(0).uniform(size=(200, 2))
    targets = np.c_[x[:, 0] / 1000, np.zeros(200), np.full(200, 5000.0)]
    assert abs(hn.train(x, targets, task="regress").design(x) - targets).max() < 1e-4


@pytest.mark.parametrize(("gain", "offset"), [(0.05, 0), (0.01, 0), (0.01, 0.9)])
def test_one_faint_input_is_normalised_or_blamed(gain, offset):
    u = np.random.default_rng(0).uniform(size=(600, 4))
    x, labels = u * [1, gain, 1, 1] + [0, offset, 0, 0], (u[:, 1] > 0.5) * 1
    assert hn.train(x, labels, epochs=60).fixed_accuracy > 0.95
    raw = hn.train(x, labels, epochs=20, normalize=False)
    assert raw.status == "stalled" and "Input 1," in raw.cause and "scale the inputs" in raw.cause


@pytest.mark.parametrize("samples", [12, 40, None])
def test_rare_and_dead_pixels_are_not_normalised(demo, samples):
    x, labels = demo[1][:samples] / 16, demo[2][:samples]
    assert not hn.train(x, labels, task="classify", epochs=1).as_dict()["normalized"]


@pytest.mark.parametrize("seed", [0, 3, 6])
def test_the_delta_rule_finishes_the_letters(seed):
    facts = json.loads(command("train", "letters", "--rule=delta", "--seed", seed, "--json").stdout)
    assert facts["status"] == facts["float_status"] == "learned" and facts["fixed_accuracy"] == 1


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["b", "a"] * 10, ("a", "b")),
        ([7.0, -1.0] * 10, (-1, 7)),
        ([[0, 1], [1, 0]] * 10, (0, 1)),
        ([0.5, 1.25] * 10, None),
        (list(range(100, 120)), None),
    ],
)
def test_labels_are_read_as_classes_or_targets(labels, classes):
    assert hn.train(np.arange(20.0), labels, epochs=1).start.classes == classes


def test_a_starting_network_keeps_its_class_order():
    start = hn.Network.from_arrays([[[4, -4]]], classes=["yes", "no"])
    result = hn.train([1, -1] * 5, ["yes", "no"] * 5, start=start, epochs=1)
    assert result.fixed_run.accuracy[0] == 1 and result.design.reference.classes == ("yes", "no")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"rate": 1e6, "loss": "squared", "output": "linear"}, "diverged", "too high"),
        ({"rate": 1e-6}, "stalled", "raise the rate"),
        ({"init_std": 0}, "stalled", "relu is flat"),
        ({"format": "Q15"}, "stalled", "give the sum format more integer bits"),
        ({"bits": 8, "rounding": "half_even"}, "stalled", "round them stochastically"),
        ({"bits": 8, "rounding": "floor"}, "stalled", "weights drift"),
        ({"gradient_format": "s8/-2"}, "stalled", "gradients round to zero"),
        ({"bits": 8, "rounding": "half_even", "update_format": "s16/14"}, "learned", ""),
    ],
)
def test_a_failure_is_reported_with_its_cause(options, status, cause):
    result = hn.train("digits", epochs=10, **options)
    assert result.status == status and cause in result.cause
    assert result.cause in result.report().conclusion


def test_progress_counts_up_to_its_total():
    calls = []
    hn.train("xor", epochs=3, plain=True, progress=lambda *call: calls.append(call))
    assert calls == [(done, 24) for done in range(4, 25, 4)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "sudoku"}, "unknown task 'sudoku'"),
        ({"x": [[1], [np.nan]], "labels": [0, 1]}, r"input nan at \[1, 0\] is not finite"),
        ({"x": [[1], [2]]}, "needs a label or a target"),
        ({"x": [[1], [2]], "labels": [0, 1, 1]}, "do not suit 2 samples"),
        ({"x": [[1], [2]], "labels": ["a", "a"]}, "at least two"),
        ({"x": [[1], [2]], "labels": [[1e-9, 1e9], [0, 0]]}, "too far apart in size"),
        ({"format": "s40/20"}, "up to 32 bits"),
        ({"format": "u8/4"}, "take both signs"),
        ({"format": "s16/8", "bits": 8}, "bits or format, not both"),
        ({"format": "s32/8", "update_format": "s16/14"}, "fewer fraction bits"),
        ({"activation": "step"}, "no slope to descend"),
        ({"rule": "perceptron", "hidden": 3}, "trains one layer"),
        ({"loss": "cross_entropy", "output": "tanh"}, "needs classes and a linear last layer"),
        ({"rate": 0}, "rate must be a finite number above zero"),
        ({"hidden": 10**9}, "past the limit"),
        ({"start": hn.Network.from_arrays([np.ones((3, 2))])}, "takes 3 inputs"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.train(**{"x": "xor"} | options)


def test_the_command_saves_a_design_that_other_commands_take(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("digits.csv", np.c_[demo[1], demo[2]], "%d", ",")
    words = (
        "train digits.csv --scale 1/16 --hidden 12 --bits 10 -o d.hwn --html d.html --plot d.png"
    )
    assert "held-out accuracy" in command(*words.split(), "--epochs", 30).stdout
    assert all((tmp_path / name).stat().st_size for name in ("d.html", "d.png"))
    compared = json.loads(command("compare", "d.hwn", "digits.csv", "--json").stdout)
    assert compared["fixed_accuracy"] > 0.85 and compared["agreement"] > 0.98
    assert command("cost", "d.hwn", "--target", "ice40-up5k").exit_code == 0
    assert command("export", "d.hwn", "--to", "verilog", "-o", "rtl").exit_code == 0
    resumed = command("train", "digits.csv", "--start", "d.hwn", "--epochs", 1, "--json")
    assert json.loads(resumed.stdout)["fixed"]["curves"]["accuracy"][0] > 0.85


def test_the_command_refuses_in_one_line():
    for words in (("xor", "--scale", "2"), ("xor", "--hidden", "a"), ("absent.csv",)):
        result = command("train", *words)
        assert result.exit_code == 2 and not result.stdout


def test_fine_tuning_wins_back_accuracy_on_unseen_samples(demo):
    network, x, labels = demo
    design = hn.quantize(network, x[::2], precision="s8/3")
    for given in (labels[::2], None):
        tuned = hn.fine_tune(design, x[::2], given, epochs=20)
        before, after = (
            (d(x[1::2]).argmax(axis=1) == labels[1::2]).mean() for d in (design, tuned)
        )
        assert after > before + 0.08
        for old, new in zip(design.layers, tuned.layers, strict=True):
            assert new.unit is old.unit and new.mac.weight == old.mac.weight


def test_fine_tuning_never_returns_a_worse_design(demo):
    network, x, labels = demo
    design = hn.quantize(network, x, bits=8)
    tuned = hn.fine_tune(design, x, labels, epochs=2, rate=1e4)
    assert (tuned(x) == design(x)).all()


def test_fine_tuning_fits_float_targets():
    x = np.linspace(-1, 1, 200)[:, None]
    design = hn.quantize(hn.Network.from_arrays([[[0.5]]]), x, precision="s8/5")
    tuned = hn.fine_tune(design, x, 0.75 * x + 0.25, epochs=40, rate=10)
    assert abs(tuned(x) - (0.75 * x + 0.25)).max() < 0.04
