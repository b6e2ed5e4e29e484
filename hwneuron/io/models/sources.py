"""Tells what a model is, from a file's contents or an object's type, and calls its reader."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath
from hwneuron.io.design_file import DESCRIPTION, load_design
from hwneuron.io.models import arrays, keras_model
from hwneuron.io.models.onnx_graph import read_onnx, trace_onnx
from hwneuron.io.models.pytorch import from_torch
from hwneuron.io.models.scikit import from_scikit
from hwneuron.io.reading import (
    HDF5_MAGIC,
    NPY_MAGIC,
    ZIP_MAGIC,
    array_names,
    first_bytes,
    open_archive,
    reading,
)
from hwneuron.reference.network import Network

_KINDS = "a model (ONNX, Keras, .npz or safetensors) or a saved design"
_PICKLE = (
    "this is a pickle, which could run code when opened; load it in Python and pass the model to "
    "hn.load, or export it to ONNX or safetensors"
)


def load_model(
    source: Any, activations: arrays.Activations = None, weights: StrPath | None = None
) -> Network | DesignSpec:
    """`activations` goes only with bare weights, and `weights` only with a Keras JSON."""
    given = {"activations": activations, "weights": weights}
    if isinstance(source, str | os.PathLike):
        with reading(source, _KINDS) as path:
            return _call(*_file_reader(path), path, given)
    return _call(*_object_reader(source), source, given)


def _call(reader: Any, option: str | None, source: Any, given: dict[str, Any]) -> Any:
    model = reader(source, given[option]) if option else reader(source)
    for name, value in given.items():
        if value is not None and name != option:
            raise HwNeuronError(f"this model has its own {name}; leave out --{name} or {name}=")
    return model


def _file_reader(path: Path) -> tuple[Any, str | None]:
    """The function that reads the file, and the option that it takes."""
    start = first_bytes(path)
    if start.startswith(ZIP_MAGIC):
        with open_archive(path) as archive:
            members = archive.namelist()
            if DESCRIPTION in members:
                return load_design, None
            if "config.json" in members:
                return keras_model.read_keras_archive, None
            if any(name.endswith(".pkl") for name in members):
                raise HwNeuronError(_PICKLE)
            if not array_names(archive):
                raise ValueError("it is a zip of other things")
        return arrays.read_npz_model, "activations"
    if start.startswith(HDF5_MAGIC):
        return keras_model.read_keras_hdf5, None
    if start[4:9] == b"\0\0\0\0{":  # a header's length, then the header
        return arrays.read_safetensors, "activations"
    if start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{"):
        return keras_model.read_keras_json, "weights"
    if start.startswith(b"\x80") or path.suffix in (".pkl", ".pickle", ".joblib"):
        raise HwNeuronError(_PICKLE)
    if start.startswith(b"version https://git-lfs"):
        raise HwNeuronError("this is a Git LFS pointer, and not the model; run git lfs pull")
    if start[4:8] == b"TFL3":
        raise HwNeuronError("TensorFlow Lite files are not read; use the Keras model or ONNX")
    if start.startswith(NPY_MAGIC) or {".csv", ".tsv"} & set(path.suffixes):
        raise HwNeuronError(f"this looks like data, and should be {_KINDS}, which comes first")
    return read_onnx, None


def _object_reader(source: Any) -> tuple[Any, str | None]:
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if isinstance(source, Network | DesignSpec):
        return (lambda model: model), None
    if "sklearn" in packages:
        return from_scikit, None
    if "torch" in packages and hasattr(source, "forward"):
        return from_torch, None
    if type(source).__name__ == "ModelProto":
        return _from_onnx_object, None
    if isinstance(source, Mapping):
        return arrays.from_named_arrays, "activations"
    if isinstance(source, list | tuple):
        return arrays.from_array_list, "activations"
    remedy = (
        "save it as .keras, and load that"
        if "keras" in packages
        else ("give a file's path, a scikit-learn MLP, a torch.nn.Sequential, or arrays")
    )
    raise HwNeuronError(f"cannot load a model from a {type(source).__name__}; {remedy}")


def _from_onnx_object(model: Any) -> Network:
    return trace_onnx(model.SerializeToString(), None)
