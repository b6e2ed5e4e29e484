"""Writes files/keras2.zip, keras3.zip or torch.zip: small models as the frameworks save them.

    python make_exports.py keras2    # with tensorflow 2.15 and tf2onnx
    python make_exports.py keras3    # with keras 3.16
    python make_exports.py torch     # with torch 2.13 and onnxscript

Beside the files `NAME.*` of each model, `NAME.npz` holds inputs and the framework's own outputs.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
X = rng.normal(size=(5, 3, 4)).astype(np.float32)


def keras_models(keras):
    layers = keras.layers
    adapted = layers.Normalization()
    adapted.adapt(rng.normal(1, 3, (50, 12)))
    yield "plain", keras.Sequential([
        keras.Input((3, 4)), layers.Rescaling(0.5, 0.1), layers.Flatten(), adapted,
        layers.Dense(6, name="zeta"), layers.BatchNormalization(), layers.LeakyReLU(0.1),
        layers.Dropout(0.2), layers.Dense(6, "hard_sigmoid", use_bias=False, name="alpha"),
        layers.BatchNormalization(scale=False), layers.Dense(6), layers.ReLU(0.5),
        layers.Dense(6, layers.LeakyReLU(0.2)), layers.Dense(6, "swish"), layers.Dense(6, "gelu"),
        layers.Dense(3, "softmax"),
    ])  # fmt: skip
    x, inner = keras.Input((3, 4)), keras.Input((5,))
    given = layers.Normalization(mean=list(range(12)), variance=list(range(1, 13)))
    block = keras.Sequential(
        [layers.Dense(5), layers.BatchNormalization(), layers.Dense(5, "tanh")]
    )
    tail = keras.Model(inner, layers.Dense(4, "selu")(inner))
    yield "nested", keras.Model(x, layers.Dense(2)(tail(block(given(layers.Flatten()(x))))))


def write_keras(version):
    import keras

    for name, model in keras_models(keras):
        for weight in model.weights:
            if any(part in weight.name for part in ("moving", "gamma", "beta", "bias")):
                weight.assign(rng.uniform(0.2, 1.2, weight.shape))
        np.savez(f"{name}.npz", x=X, y=model.predict(X, verbose=0))
        model.save(f"{name}.keras")
        model.save(f"{name}.h5")
        model.save_weights(f"{name}.apart{'.' if version == 3 else '_'}weights.h5")
        Path(f"{name}.apart.json").write_text(model.to_json())
        if version == 2:
            import tf2onnx

            tf2onnx.convert.from_keras(model, opset=13, output_path=f"{name}.onnx")


def write_torch():
    import onnx
    import torch
    from torch import nn

    class Binary(nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.last = nn.Linear(12, 7), nn.Linear(7, 1)

        def forward(self, x):
            x = (x.permute(0, 2, 1).reshape(x.size(0), -1) / 2 - 0.1) / 0.3
            return torch.sigmoid(self.last(nn.functional.gelu(self.hidden(x)))).squeeze(-1)

    def norm(size):
        layer = nn.BatchNorm1d(size)
        for values in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
            values.uniform_(0.5, 2)
        return layer

    torch.manual_seed(0)
    deep = nn.Sequential(
        nn.Flatten(), norm(12), nn.Linear(12, 8), norm(8), nn.SiLU(), nn.Dropout(),
        nn.Linear(8, 8, bias=False), nn.ReLU6(), norm(8), nn.Linear(8, 3), nn.LogSoftmax(1),
    )  # fmt: skip
    ways = {
        "opset9": {"dynamo": False, "opset_version": 9},
        "opset17": {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": {0: "n"}}},
        "dynamo": {"dynamic_shapes": ({0: "n"},)},
    }
    x = torch.from_numpy(X)
    for name, model in (("deep", deep.eval()), ("binary", Binary().eval())):
        np.savez(f"{name}.npz", x=X, y=model(x).detach().numpy())
        for way, options in ways.items():
            path = f"{name}.{way}.onnx"
            torch.onnx.export(model, (x,), path, input_names=["x"], **options)
            exported = onnx.load(path, load_external_data=False)
            for node in exported.graph.node:
                node.ClearField("metadata_props")  # stack traces, with this machine's paths
            Path(path).write_bytes(exported.SerializeToString())


if __name__ == "__main__":
    target = Path(__file__).resolve().parent / "files" / sys.argv[1]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_torch() if sys.argv[1] == "torch" else write_keras(int(sys.argv[1][-1]))
        shutil.make_archive(target, "zip", folder)
