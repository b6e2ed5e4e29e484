"""Tells what a model file is from its contents, and hands it to the right reader."""

from hwneuron.design.design import DesignSpec
from hwneuron.files import StrPath
from hwneuron.io.reading import ZIP_MAGIC, first_bytes, reading
from hwneuron.reference.network import Network


def load_model(path: StrPath) -> Network | DesignSpec:
    with reading(path, "a model") as file:
        if first_bytes(file).startswith(ZIP_MAGIC):
            from hwneuron.io.design_file import load_design

            return load_design(path)
        from hwneuron.io.models.onnx_graph import read_onnx

        return read_onnx(file)
