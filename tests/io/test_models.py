"""Keras files, bare weights and live objects. make_exports.py wrote the frameworks' files."""

import json
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors.numpy import save_file
from support import MODELS, needs_models

import hwneuron as hn

FILES = Path(__file__).parent / "files"
EXPORTS = [
    (archive.stem, name)
    for archive in sorted(FILES.glob("*.zip"))
    for name in sorted(zipfile.ZipFile(archive).namelist())
    if name.endswith((".onnx", ".keras", ".h5", ".json"))
]
rng = np.random.default_rng(0)
X = rng.normal(1, 2, size=(60, 4))
W1, B1, W2, B2 = (rng.normal(size=shape) for shape in [(4, 5), 5, (5, 3), 3])
EXPECTED = np.tanh(X @ W1 + B1) @ W2 + B2


def unpacked(framework, folder):
    shutil.unpack_archive(FILES / f"{framework}.zip", folder)
    return folder


@pytest.mark.parametrize(("framework", "name"), EXPORTS)
def test_real_exports_give_the_frameworks_own_outputs(framework, name, tmp_path):
    network = hn.load(unpacked(framework, tmp_path) / name)
    with np.load(tmp_path / f"{name.partition('.')[0]}.npz") as saved:
        x, y = saved["x"], saved["y"].reshape(5, -1)
    assert abs(network(x) - y).max() <= 1e-5 * abs(y).max()


def test_every_framework_has_exports():
    assert {framework for framework, _ in EXPORTS} == {"keras2", "keras3", "torch"}


def branch(layers):
    layers[-1]["inbound_nodes"][0][0][0] = layers[1]["name"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda layers: layers[1].update(class_name="Conv1D"), r"'flatten_1' \(Conv1D\) is not"),
        (lambda layers: layers[-1].update(module="my_layers"), r"\(Dense\) is not supported"),
        (lambda layers: layers[-1]["config"].update(activation="mish"), "activation, 'mish'"),
        (lambda layers: layers[-1]["config"].update(units=7), "belong to another model"),
        (lambda layers: layers[-1]["config"].update(use_bias=False), "should have 1 arrays"),
        (branch, "starts a branch"),
    ],
)
def test_a_keras_layer_that_cannot_run_is_named(edit, message, tmp_path):
    path = unpacked("keras2", tmp_path) / "nested.apart.json"
    model = json.loads(path.read_text())
    edit(model["config"]["layers"])
    path.write_text(json.dumps(model))
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.load(path)


def test_keras_weights_elsewhere_must_be_named(tmp_path):
    path = unpacked("keras3", tmp_path) / "plain.apart.json"
    weights = (tmp_path / "plain.apart.weights.h5").rename(tmp_path / "best.h5")
    for source in (path, weights):
        with pytest.raises(hn.HwNeuronError, match="--weights"):
            hn.load(source)
    assert hn.load(path, weights=weights).layers[0].name == "zeta"


@pytest.mark.parametrize(
    ("trick", "message"), [("link", "link"), ("external", "another file"), ("vast", "limit")]
)
def test_keras_weights_cannot_lead_to_other_files_or_fill_memory(trick, message, tmp_path):
    path = unpacked("keras3", tmp_path) / "plain.apart.weights.h5"
    name = "layers/dense/vars/0"
    other = shutil.copy(path, tmp_path / "other.h5")
    with h5py.File(path, "r+") as file:
        del file[name]
        if trick == "link":
            file[name] = h5py.ExternalLink(str(other), name)
        elif trick == "external":
            file.create_dataset(name, (12, 6), "f4", external=[(str(other), 0, 288)])
        else:
            file.create_dataset(name, (1 << 20, 1 << 20), "f4", chunks=(16, 16))
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.load(path)


@needs_models
def test_public_keras_models_match_their_weights_run_by_hand():
    network = hn.load(MODELS / "hls4ml" / "KERAS_3layer.json")
    with h5py.File(MODELS / "hls4ml" / "KERAS_3layer_weights.h5") as file:
        for layer in network.layers:
            assert np.array_equal(layer.weights, file[f"{layer.name}/{layer.name}/kernel:0"])
    assert (network.shape, network.head) == ((16, 64, 32, 32, 5), "softmax")

    x = y = rng.normal(size=(3, 640))
    with h5py.File(MODELS / "mlperf_tiny" / "ad01.h5") as file:

        def get(layer, *names):
            return (file[f"model_weights/{layer}/{layer}/{name}:0"][()] for name in names)

        for suffix in ["", *(f"_{i}" for i in range(1, 10))]:
            kernel, bias = get(f"dense{suffix}", "kernel", "bias")
            y = y @ kernel + bias
            if suffix != "_9":
                gamma, beta, mean, variance = get(
                    f"batch_normalization{suffix}",
                    "gamma",
                    "beta",
                    "moving_mean",
                    "moving_variance",
                )
                y = np.maximum(gamma * (y - mean) / np.sqrt(variance + 1e-3) + beta, 0)
    assert abs(hn.load(MODELS / "mlperf_tiny" / "ad01.h5")(x) - y).max() <= 1e-5 * abs(y).max()


NAMINGS = [
    {"W1": W1, "b1": B1, "W2": W2, "b2": B2},
    {"w10": W2, "w9": W1, "b10": B2, "b9": B1[None]},
    {"fc1.weight": W1.T, "fc1.bias": B1, "fc2.weight": W2.T, "fc2.bias": B2},
    {"net.0.weight": W1.T, "net.0.bias": B1, "net.2.weight": W2.T, "net.2.bias": B2},
    {"input.weight": W1.T, "input.bias": B1, "head.weight": W2.T, "head.bias": B2},
    {"dense/kernel:0": W1, "dense/bias:0": B1, "dense_1/kernel:0": W2, "dense_1/bias:0": B2},
    {"weights_0": W1.T, "biases_0": B1, "weights_1": W2.T, "biases_1": B2},
    {"arr_0": W1, "arr_1": B1, "arr_2": W2, "arr_3": B2},
]


@pytest.mark.parametrize("arrays", NAMINGS, ids=lambda arrays: next(iter(arrays)))
def test_named_weights(arrays, tmp_path):
    np.savez(tmp_path / "w.npz", **arrays)
    save_file({name: np.ascontiguousarray(a) for name, a in arrays.items()}, tmp_path / "w.st")
    for source in (arrays, tmp_path / "w.npz", tmp_path / "w.st"):
        assert np.allclose(hn.load(source, activations="tanh")(X), EXPECTED)


def test_listed_weights_and_activations(tmp_path):
    for source in ([W1, B1, W2, B2], [(W1, B1), (W2.tolist(), B2.tolist())]):
        assert np.allclose(hn.load(source, activations=["tanh", "linear"])(X), EXPECTED)
    network = hn.load([W1, W2], activations="clip:low=-1,high=2,softmax", classes=["a", "b", "c"])
    assert (str(network.layers[0].activation), network.head) == ("clip:low=-1:high=2", "softmax")
    np.savez(tmp_path / "w.npz", **NAMINGS[0], activations=["tanh"], classes=[4, 5, 6])
    assert hn.load(tmp_path / "w.npz").classes == (4, 5, 6)


def test_square_weights_follow_their_names_convention():
    square = rng.normal(size=(4, 4))
    assert np.allclose(hn.load({"fc.weight": square}, activations="linear")(X), X @ square.T)
    assert np.allclose(hn.load({"W": square}, activations="linear")(X), X @ square)


def test_weights_that_could_be_misread_are_refused(tmp_path):
    save_file({"inner.weight": np.eye(3), "outer.weight": np.eye(3)}, tmp_path / "w.safetensors")
    for source, activations, message in [
        (NAMINGS[0], None, "without their activations"),
        (NAMINGS[0], "relu,relu,relu", "3 activations do not suit 2 layers"),
        (NAMINGS[2] | {"bn.weight": B1}, "relu", "array 'bn.weight', shaped"),
        ({"W1": W1, "W2": np.ones((7, 2))}, "relu", "do not form a chain"),
        (tmp_path / "w.safetensors", "relu", "more than one order"),
        (hn.Network.from_arrays([W1]), "relu", "has its own activations"),
        (3, None, "cannot load a model from"),
    ]:
        with pytest.raises(hn.HwNeuronError, match=message):
            hn.load(source, activations=activations)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_models_live_and_exported():
    from skl2onnx import to_onnx
    from sklearn import preprocessing
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.decomposition import PCA
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline

    options = {"hidden_layer_sizes": (5,), "max_iter": 3, "random_state": 0}
    for first, classes in [
        (preprocessing.StandardScaler(), ("no", "yes")),
        (preprocessing.StandardScaler(with_mean=False), (3, 7)),
        (preprocessing.MinMaxScaler(), ("ant", "bee", "cat")),
        (preprocessing.RobustScaler(), (5, 6, 7)),
        (preprocessing.MaxAbsScaler(), (-1, 0, 1)),
        (PCA(3, whiten=True), (0, 1, 2)),
    ]:
        model = make_pipeline(first, MLPClassifier(**options)).fit(X, np.resize(classes, len(X)))
        for source in (model, to_onnx(model, X[:1].astype(np.float32))):
            network = hn.load(source)
            assert (network.classes, network.n_out) == (classes, 3 if len(classes) == 3 else 1)
            assert np.allclose(network(X), model.predict_proba(X)[:, -network.n_out :], atol=1e-6)
            assert np.array_equal(np.take(classes, network.decide(network(X))), model.predict(X))
    scaler = preprocessing.MinMaxScaler()
    model = TransformedTargetRegressor(MLPRegressor(**options), transformer=scaler).fit(X, EXPECTED)
    assert np.allclose(hn.load(model)(X), model.predict(X))
    with pytest.raises(hn.HwNeuronError, match="not fitted"):
        hn.load(MLPClassifier())
    with pytest.raises(hn.HwNeuronError, match="Normalizer is not supported"):
        hn.load(make_pipeline(preprocessing.Normalizer(), MLPRegressor(**options)).fit(X, X[:, 0]))


def test_a_live_torch_sequential():
    torch = pytest.importorskip("torch")
    nn, shared = torch.nn, torch.nn.Tanh()
    norm = nn.BatchNorm1d(5)
    norm.running_mean.normal_()
    model = nn.Sequential(
        nn.Flatten(), nn.Linear(4, 5), norm, shared, nn.Dropout(),
        nn.Sequential(nn.Linear(5, 5, bias=False), nn.ReLU6()), nn.Linear(5, 3), shared,
        nn.Softmax(1),
    ).double().eval()  # fmt: skip
    assert np.allclose(hn.load(model)(X), model(torch.from_numpy(X)).detach().numpy())
    with pytest.raises(hn.HwNeuronError, match=r"layer '1' \(LayerNorm\) is not supported"):
        hn.load(nn.Sequential(nn.Linear(4, 5), nn.LayerNorm(5)))
