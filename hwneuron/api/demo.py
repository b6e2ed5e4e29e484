"""The built-in network and data."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.design import Design
from hwneuron.files import StrPath, replacing
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense, Network
from hwneuron.report.spreadsheet import save_csv

CREDIT = (
    "Data: Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (UCI), "
    "as scikit-learn\ncarries it. The network was trained on 1,257 other images of that set."
)
DEMO_FILES = ("digits.onnx", "digits.csv", "digits.hwn")


def load_demo() -> tuple[Network, Floats, NDArray[Any]]:
    """A 64-32-10 sigmoid network, 540 8x8 digits that it was not trained on, and their labels.

    The images are from Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak.
    """
    with (files("hwneuron") / "data" / "digits.npz").open("rb") as file, np.load(file) as arrays:
        layers = tuple(
            Dense(arrays[f"{name}_weights"], arrays[f"{name}_biases"], activation, name)
            for name, activation in (("hidden", "logistic"), ("output", "linear"))
        )
        return Network(layers), arrays["x"].astype(np.float64), arrays["labels"].astype(np.int64)


def save_demo(design: Design, folder: StrPath) -> list[Path]:
    """Write the demo's network, data and design as a user's own files would be."""
    network, x, labels = load_demo()
    Path(folder).mkdir(parents=True, exist_ok=True)
    model, data, saved = paths = [Path(folder) / name for name in DEMO_FILES]
    with replacing(model) as draft:
        draft.write_bytes(_as_onnx(network))
    columns = [*(f"pixel{i}" for i in range(network.n_in)), "label"]
    save_csv(columns, np.column_stack([x.astype(int), labels]).tolist(), data)
    design.save(saved)
    return paths


def _as_onnx(network: Network) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    constants = [
        numpy_helper.from_array(values.astype(np.float32), f"{layer.name}.{part}")
        for layer in network.layers
        for part, values in (("w", layer.weights), ("b", layer.biases))
    ]
    nodes = [
        helper.make_node("Gemm", ["pixels", "hidden.w", "hidden.b"], ["sums"], "hidden"),
        helper.make_node("Sigmoid", ["sums"], ["features"]),
        helper.make_node("Gemm", ["features", "output.w", "output.b"], ["scores"], "output"),
    ]
    pixels, scores = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["samples", size])
        for name, size in (("pixels", network.n_in), ("scores", network.n_out))
    )
    graph = helper.make_graph(nodes, "digits", [pixels], [scores], constants, CREDIT)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return bytes(model.SerializeToString())
