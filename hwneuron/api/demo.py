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
_FLOAT32 = 1  # ONNX's number for the type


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
    from hwneuron.io.models.onnx_file import model_class

    def port(name: str, size: int) -> dict[str, Any]:
        shape = {"dim": [{"dim_param": "samples"}, {"dim_value": size}]}
        return {"name": name, "type": {"tensor_type": {"elem_type": _FLOAT32, "shape": shape}}}

    nodes = (
        ("hidden", "Gemm", ["pixels", "hidden.w", "hidden.b"], "sums"),
        ("sigmoid", "Sigmoid", ["sums"], "features"),
        ("output", "Gemm", ["features", "output.w", "output.b"], "scores"),
    )
    graph = {
        "name": "digits",
        "doc_string": CREDIT,
        "input": [port("pixels", network.n_in)],
        "output": [port("scores", network.n_out)],
        "node": [
            {"name": name, "op_type": kind, "input": inputs, "output": [output]}
            for name, kind, inputs, output in nodes
        ],
        "initializer": [
            {
                "name": f"{layer.name}.{part}",
                "dims": values.shape,
                "data_type": _FLOAT32,
                "raw_data": values.astype("<f4").tobytes(),
            }
            for layer in network.layers
            for part, values in (("w", layer.weights), ("b", layer.biases))
        ],
    }
    model = model_class()(ir_version=7, graph=graph, opset_import=[{"version": 13}])
    return bytes(model.SerializeToString())
