"""Classifiers and regressions are told apart, by commands and functions alike, and remembered."""

import json

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hwneuron as hn
from hwneuron.cli.main import main

X = np.random.default_rng(0).normal(size=(120, 2))
Y = (X.sum(axis=1) > 0).astype(int)
WORDS = np.array(["no", "yes"])
LOGIT = hn.Network.from_arrays([[[3.0], [3.0]]])
FITTED = hn.Network.from_arrays([[[0.28], [0.28]]], [[0.5]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write(labels, name="data.csv", x=X):
    pandas.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": labels}).to_csv(name, index=False)


def save_model(network):
    [layer] = network.layers
    np.savez("model.npz", W1=layer.weights, b1=layer.biases, activations=[str(layer.activation)])


def compared(words):
    return json.loads(command(f"compare {words} --json").stdout)


@pytest.mark.parametrize("options", ["--task regress --hidden 4", "--rule lms"])
def test_a_trained_regression_stays_one(options):
    write(Y)
    command(f"train data.csv {options} --epochs 10 -o d.hwn")
    assert hn.load("d.hwn").reference.regression
    facts = compared("d.hwn data.csv")
    assert facts["fixed_accuracy"] is facts["agreement"] is None and facts["fixed_rmse"] < 0.4
    assert "is a regression" in command("run d.hwn data.csv --predict", 2).stderr


@pytest.mark.parametrize("labels", [Y, 2 * Y - 1, WORDS[Y]])
def test_a_classifier_by_lms_decides_as_it_did_in_training(labels):
    result = hn.train(X, labels, rule="lms", task="classify", holdout=0, epochs=3)
    assert hn.compare(result.design, X, labels).fixed_accuracy == result.fixed_accuracy > 0.9


def test_training_on_from_a_network_may_change_its_kind():
    options = {"epochs": 2, "holdout": 0}
    values = hn.train(X, Y, start=hn.load(LOGIT, classes=[0, 1]), task="regress", **options)
    assert values.design.reference.regression
    assert hn.train(X, Y, start=values.design, **options).fixed_accuracy is None
    classes = hn.train(X, Y, start=values.design, task="classify", **options)
    assert classes.design.reference.classes == (0, 1) and classes.fixed_accuracy > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("targets", [Y, 2 * Y - 1, np.eye(2)[Y]])
def test_a_scikit_regressor_has_errors_and_no_accuracy(targets):
    model = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=4, max_iter=5))
    design = hn.quantize(hn.load(model.fit(X, targets)), X)
    result = hn.compare(design, X, targets)
    assert result.float_accuracy is None and hn.compare(design, X).agreement is None
    assert result.float_rmse == pytest.approx(np.sqrt(np.square(model.predict(X) - targets).mean()))


def test_a_logit_is_told_from_a_fitted_value():
    x = np.r_[X, [[500, 500]]]  # an outlier must not sway it
    labels = np.r_[Y, 1]
    logit, fitted = (hn.compare(hn.quantize(net, x), x, labels) for net in (LOGIT, FITTED))
    assert logit.float_accuracy == 1 and logit.design.reference.classes == (0, 1)
    assert fitted.float_accuracy is None and fitted.design.reference.regression
    assert fitted.float_rmse == pytest.approx(np.sqrt(np.square(FITTED(x)[:, 0] - labels).mean()))


def test_words_are_not_confirmed_by_a_fitted_value():
    x = np.column_stack([Y + X[:, 0] / 100 - 0.005, Y])  # most of "no" lie just below 0
    design = hn.quantize(hn.Network.from_arrays([[[1.0], [0.0]]]), x)
    with pytest.raises(hn.HwNeuronError, match=r"not among .* classes="):
        hn.compare(design, x, WORDS[Y])


def test_predict_needs_a_classifier():
    write(Y)
    hn.quantize(LOGIT, X).save("d.hwn")
    assert "--classes" in command("run d.hwn data.csv --predict", 2).stderr
    printed = command("run d.hwn data.csv --predict --classes no,yes --limit 5").stdout
    assert printed.split()[1:] == WORDS[Y[:5]].tolist()
    write(LOGIT(X)[:, 0])
    command("compare d.hwn data.csv -o d2.hwn")
    assert "is a regression" in command("run d2.hwn data.csv --predict", 2).stderr


@pytest.mark.parametrize(
    ("line", "names"),
    [("compare", WORDS), ("search", WORDS), ("compare --limit 1", [1, 2]), ("compare", [-1, 1])],
)
def test_inferred_classes_are_saved(line, names):
    labels, sure = np.array(names)[Y], X.sum(axis=1) > 1
    save_model(hn.Network.from_arrays([[[1.0], [1.0]]], activations=["logistic"]))
    write(labels)
    write(labels[sure], "one.csv", X[sure])
    command(f"{line} model.npz data.csv -o d.hwn")
    assert hn.load("d.hwn").reference.classes == tuple(names)
    assert set(command("run d.hwn one.csv --predict").stdout.split()[1:]) == {str(names[1])}
    assert compared("d.hwn one.csv")["float_accuracy"] == 1


@pytest.mark.parametrize("labels", [WORDS[Y], Y + 1, pandas.Series(WORDS[Y]), WORDS[Y][:, None]])
def test_functions_take_the_labels_that_commands_take(labels):
    network = hn.Network.from_arrays([[[-1.0, 1.0], [-1.0, 1.0]]])
    design, names = hn.quantize(network, X), tuple(np.unique(labels))
    result = hn.compare(design, X, labels)
    assert result.float_accuracy == hn.sweep(network, X, labels, bits=[8]).float_accuracy == 1
    tuned = hn.fine_tune(design, X, labels, epochs=1)
    trained = hn.train(X, labels, start=network, epochs=1).design
    for made in (result.design, tuned, trained):
        assert made.reference.classes == names


def test_a_dataset_stands_for_samples_and_labels():
    write(WORDS[Y])
    for data in (hn.load_data("data.csv"), hn.load_data("data.csv", LOGIT)):
        design = hn.quantize(LOGIT, data)
        assert hn.compare(design, data).float_accuracy == 1
        assert hn.compare(design, data, 2 * Y[::-1] - 1).float_accuracy < 0.8
        assert hn.sweep(LOGIT, data, bits=[8]).float_accuracy == 1
        assert hn.train(data, epochs=1).fixed_accuracy is not None
        assert hn.trace(design, data).cycles == hn.trace(design, X).cycles
    assert hn.search(LOGIT, data).design.reference.classes == ("no", "yes")
    assert hn.export(design, "out", "c", x=data).samples == len(X)


def test_a_label_that_several_classes_spell_is_called_ambiguous():
    design = hn.quantize(hn.load(LOGIT, classes=["01", "1"]), X)
    assert hn.compare(design, X, np.array(["01", "1"])[Y]).float_accuracy == 1
    with pytest.raises(hn.HwNeuronError, match="label 1 could be any of the classes '01', '1'"):
        hn.compare(design, X, Y * 0 + 1)


@pytest.mark.parametrize("path", [None, 3, b"name", "a\0b"])
def test_what_is_not_a_path_is_refused(path):
    design = hn.quantize(LOGIT, X)
    result, trace = hn.compare(design, X), hn.trace(design, X)
    savers = design.save, result.save_html, result.save_plot, trace.save_csv, trace.save_vcd
    for call in (*savers, hn.verify, hn.synth, lambda folder: hn.export(design, folder)):
        with pytest.raises(hn.HwNeuronError, match="name must be text or a path"):
            call(path)
