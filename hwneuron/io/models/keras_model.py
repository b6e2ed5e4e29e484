"""Reads Keras models without Keras: .h5, .keras, and JSON with a file of weights."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError, import_extra
from hwneuron.files import StrPath
from hwneuron.io.models.chain import assemble
from hwneuron.io.models.keras_layers import LAYERS, KerasLayer
from hwneuron.io.models.keras_weights import KerasWeights, Place, text_of
from hwneuron.io.models.signal import Signal
from hwneuron.io.reading import MAX_DESCRIPTION_BYTES, open_archive, reading, shorten
from hwneuron.limits import check_limit
from hwneuron.reference.network import Network

_MODELS = ("Sequential", "Model", "Functional")
_WEIGHT_ENDINGS = (".weights.h5", "_weights.h5", "-weights.h5", ".h5", "_weights.hdf5", ".hdf5")

Entry = dict[str, Any]


def _open_hdf5(source: Any) -> Any:
    return import_extra("h5py", "keras").File(source, "r", locking=False)


def _read_json(path: Path) -> Entry:
    check_limit("the description's size in bytes", path.stat().st_size, MAX_DESCRIPTION_BYTES)
    model = json.loads(path.read_bytes())
    if not isinstance(model, dict) or "class_name" not in model:
        raise HwNeuronError("this JSON does not describe a Keras model, as model.to_json() does")
    return model


def read_keras_archive(path: Path) -> Network:
    with open_archive(path) as archive:
        for name in ("config.json", "metadata.json"):
            check_limit(
                f"the size of {name}", archive.getinfo(name).file_size, MAX_DESCRIPTION_BYTES
            )
        model = json.loads(archive.read("config.json"))
        version = json.loads(archive.read("metadata.json")).get("keras_version")
        with _open_hdf5(io.BytesIO(archive.read("model.weights.h5"))) as file:
            return _network(model, file, version)


def read_keras_hdf5(path: Path) -> Network:
    """A whole model, or weights whose architecture is in the JSON file of the same name."""
    with _open_hdf5(path) as file:
        if "model_config" in file.attrs:
            return _network(json.loads(text_of(file.attrs["model_config"])), file, None)
    names = (f"{path.name.removesuffix(ending)}.json" for ending in _WEIGHT_ENDINGS)
    beside = next(filter(Path.is_file, map(path.with_name, names)), None)
    if beside is None:
        raise HwNeuronError(
            "this HDF5 file holds no Keras architecture; if it holds only weights, give the "
            "JSON from model.to_json() as the model, and this file with --weights or weights="
        )
    with reading(beside, "a Keras model"):
        return read_keras_json(beside, path)


def read_keras_json(path: Path, weights: StrPath | None) -> Network:
    model = _read_json(path)
    candidates = (path.with_name(path.stem + ending) for ending in _WEIGHT_ENDINGS)
    weights = weights or next(filter(Path.is_file, candidates), None)
    if weights is None:
        raise HwNeuronError(
            f"this is only the architecture, and there is no {path.stem}.weights.h5 or "
            f"{path.stem}_weights.h5 beside it; name the file of weights with --weights "
            "or weights="
        )
    layers = list(_layers(model, ()))
    with reading(weights, "Keras weights") as source, _open_hdf5(source) as file:
        loaded = _with_weights(layers, file, model.get("keras_version"))
    return _trace(loaded)


def _network(model: Entry, file: Any, version: Any) -> Network:
    return _trace(_with_weights(list(_layers(model, ())), file, version))


def _describe(place: Place) -> str:
    return f"layer {shorten(place.name)!r} ({shorten(place.kind)})"


def _layers(model: Entry, outer: tuple[Place, ...]) -> Iterator[tuple[tuple[Place, ...], Entry]]:
    """Each layer's path and configuration, in the order in which a sample meets them."""
    if model["class_name"] not in _MODELS:
        raise HwNeuronError(
            f"the model is of a custom class, {shorten(str(model['class_name']))}, whose code "
            "the file does not hold; export it to ONNX"
        )
    config = model["config"]
    entries = config if isinstance(config, list) else config["layers"]
    counts: Counter[str] = Counter()
    previous: list[str] = []
    for entry in entries:
        kind = entry["class_name"]
        place = Place(str(entry.get("name") or entry["config"]["name"]), kind, counts[kind])
        counts[kind] += 1
        custom = not str(entry.get("module") or "keras").startswith(
            ("keras", "tf_keras", "tensorf")
        )
        if custom or (kind not in LAYERS and kind not in _MODELS):
            raise HwNeuronError(
                f"{_describe(place)} is not supported: hwneuron runs dense networks, made of "
                "Dense, scaling, batch normalisation and activation layers"
            )
        if model["class_name"] != "Sequential" and _sources(entry["inbound_nodes"]) != previous:
            raise HwNeuronError(
                f"{_describe(place)} starts a branch or is used twice, "
                "and hwneuron runs one chain of dense layers"
            )
        previous = [place.name]
        if kind in _MODELS:
            yield from _layers(entry, (*outer, place))
        else:
            yield (*outer, place), entry["config"]
    if model["class_name"] != "Sequential" and _sources(config["output_layers"]) != previous:
        raise HwNeuronError("the model has several outputs, and hwneuron runs networks with one")


def _sources(nodes: Any) -> list[str]:
    """The layers' names in any nesting of [name, node, tensor] references."""
    match nodes:
        case [str(name), int(), int(), *_]:
            return [name]
        case {"keras_history": history}:
            return _sources(history)
        case dict():
            return _sources(list(nodes.values()))
        case list():
            return [name for node in nodes for name in _sources(node)]
    return []


def _with_weights(
    layers: list[tuple[tuple[Place, ...], Entry]], file: Any, version: Any
) -> list[tuple[Place, KerasLayer]]:
    # Of the files that Keras writes, only version 3's JSON and weights state no version.
    major = int(text_of(version or file.attrs.get("keras_version", "3")).partition(".")[0])
    weights = KerasWeights(file)
    return [(path[-1], KerasLayer(config, weights.of(path), major)) for path, config in layers]


def _trace(loaded: list[tuple[Place, KerasLayer]]) -> Network:
    x = Signal.shaped(_input_shape([layer for _, layer in loaded]))
    for place, layer in loaded:
        try:
            with np.errstate(all="ignore"):
                x = LAYERS[place.kind](layer, x)
        except (ValueError, TypeError, LookupError) as error:
            joint = ":" if isinstance(error, HwNeuronError) else " is malformed:"
            raise HwNeuronError(f"{_describe(place)}{joint} {error}") from error
    return assemble(x.steps)


def _input_shape(layers: list[KerasLayer]) -> tuple[int, ...]:
    """As the first layer states it, or else as the first weights imply."""
    config = layers[0].config if layers else {}
    stated = config.get("batch_shape") or config.get("batch_input_shape")
    if isinstance(stated, dict):  # a tuple, as Keras marks one
        stated = stated.get("items") or stated["config"]
    if stated and all(stated[1:]):
        return (1, *stated[1:])
    arrays = (array for layer in layers for array in layer.weights if array.ndim)
    return (1, len(next(arrays, [0])))
