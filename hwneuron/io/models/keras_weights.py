"""Finds a layer's weights in an HDF5 file, in either of the layouts that Keras has used."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError, import_extra
from hwneuron.io.reading import shorten
from hwneuron.limits import MAX_WEIGHTS, check_limit

_CONTAINERS = ("layers", "_layer_checkpoint_dependencies")


class Place(NamedTuple):
    """A layer within its model: its name, its class, and how many of that class precede it."""

    name: str
    kind: str
    earlier: int


def text_of(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


class KerasWeights:
    def __init__(self, file: Any) -> None:
        self.h5py = import_extra("h5py", "keras")
        self.root = self._child(file, "model_weights") if "model_weights" in file else file
        self.by_name = any(key.startswith("layer_names") for key in self.root.attrs)
        self.elements = 0

    def of(self, path: Sequence[Place]) -> list[NDArray[Any]]:
        """`path` leads through any nested models to the layer."""
        datasets = self._by_name(path) if self.by_name else self._by_class(path)
        return [self._read(dataset) for dataset in datasets]

    def _by_name(self, path: Sequence[Place]) -> list[Any]:
        """The .h5 layout: a group for each outermost layer, which lists its weights' names."""
        if path[0].name not in self.root:
            return []
        group = self._child(self.root, path[0].name)
        names = [text_of(name) for name in group.attrs.get("weight_names", ())]
        if len(path) > 1:
            names = [name for name in names if name.split("/")[-2:-1] == [path[-1].name]]
        return [self._child(group, name) for name in names]

    def _by_class(self, path: Sequence[Place]) -> list[Any]:
        """The .keras layout: layers/dense, layers/dense_1 and so on, whatever their names."""
        group = self.root
        for place in path:
            members: dict[str, str] = {}
            for key in group:
                if key in _CONTAINERS:
                    members |= {name: f"{key}/{name}" for name in self._child(group, key)}
                elif "\\" in key:  # as Keras 2 wrote them on Windows
                    members[key.partition("\\")[2]] = key
            numbered = sorted(
                (int(match[2] or 0), key)
                for name, key in members.items()
                if (match := re.fullmatch(r"(.*?)(?:_(\d+))?", name))
                and match[1].replace("_", "") == place.kind.lower()
            )
            if place.earlier >= len(numbered):
                return []
            group = self._child(group, numbered[place.earlier][1])
        if "vars" not in group:
            return []
        variables = self._child(group, "vars")
        return [self._child(variables, key) for key in sorted(variables, key=int)]

    def _child(self, group: Any, name: str) -> Any:
        """Links are refused: one could lead to any other file on the machine."""
        for part in name.split("/"):
            if not isinstance(group.get(part, getlink=True), self.h5py.HardLink):
                raise HwNeuronError(f"{shorten(name)!r} is missing, or is a link to elsewhere")
            group = group[part]
        return group

    def _read(self, dataset: Any) -> NDArray[Any]:
        if dataset.external or dataset.is_virtual:
            raise HwNeuronError(f"{shorten(dataset.name)!r} is kept in another file")
        if dataset.dtype.kind not in "iuf":
            raise HwNeuronError(f"its weights are {dataset.dtype}; save them as float32")
        self.elements += dataset.size
        check_limit("the number of weights", self.elements, MAX_WEIGHTS)
        return np.asarray(dataset[()])
