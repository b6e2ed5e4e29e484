"""Networks from bare arrays of weights, whose activations the user names."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.fixed.arrays import as_numbers
from hwneuron.io.models.chain import Step, assemble, dense, named_step
from hwneuron.io.reading import array_names, listing, open_archive, read_member, shorten
from hwneuron.limits import MAX_WEIGHTS, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.network import Network

Activations = str | Activation | Sequence[str | Activation] | None

_ROLE = re.compile(
    r"(?<![a-z])(?:(weights?|kernels?|coefs?|w)|(bias(?:es)?|intercepts?|b))(?![a-z])", re.I
)
_MOST_FAMILIES = 6


class Matrix(NamedTuple):
    """A layer's arrays as they were stored, either way round."""

    name: str
    weights: NDArray[Any]
    biases: NDArray[Any] | None


def as_array(value: Any) -> NDArray[Any]:
    """It may be a torch tensor, on any device."""
    return as_numbers(
        value.detach().cpu().double() if hasattr(value, "detach") else value, "weight"
    )


def read_npz_model(path: Path, activations: Activations) -> Network:
    with open_archive(path) as archive:
        arrays = {name: read_member(archive, f"{name}.npy") for name in array_names(archive)}
    return from_named_arrays(arrays, activations)


def read_safetensors(path: Path, activations: Activations) -> Network:
    from safetensors import deserialize, safe_open

    check_limit("the file's size in bytes", path.stat().st_size, 16 * MAX_WEIGHTS)
    with safe_open(path, "numpy") as file:
        activations = activations or (file.metadata() or {}).get("activations")
    arrays = {}
    for name, tensor in sorted(deserialize(path.read_bytes())):
        kind = tensor["dtype"]
        if kind == "BF16":
            values = from_bfloat16(np.frombuffer(tensor["data"], "<u2"))
        elif kind in ("F16", "F32", "F64", "I64"):
            values = np.frombuffer(tensor["data"], f"<{kind[0].lower()}{int(kind[1:]) // 8}")
        else:
            raise HwNeuronError(f"array {shorten(name)!r} is {kind}; save the float weights")
        arrays[name] = values.reshape(tensor["shape"])
    return from_named_arrays(arrays, activations, ordered=False)


def from_bfloat16(bits: NDArray[Any]) -> NDArray[np.float32]:
    """NumPy lacks the type, which is a float32's upper half."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def from_array_list(arrays: Sequence[Any], activations: Activations) -> Network:
    """[(w, b), ...], or [w, b, w, b, ...] with any of the biases left out."""
    flat = [
        as_array(array)
        for item in arrays
        for array in (item if _is_pair(item) else [item])
        if array is not None
    ]
    layers: list[Matrix] = []
    for position, array in enumerate(flat):
        if array.ndim == 2:
            layers.append(Matrix("", array, None))
        elif array.ndim == 1 and layers and layers[-1].biases is None:
            layers[-1] = layers[-1]._replace(biases=array)
        else:
            raise HwNeuronError(
                f"array {position}, shaped {list(array.shape)}, is neither a layer's weights nor "
                "the biases that follow them"
            )
    return _network([layers], False, True, activations, None)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and as_array(item[0]).ndim == 2


def from_named_arrays(
    arrays: Mapping[str, Any], activations: Activations, *, ordered: bool = True
) -> Network:
    """Names such as fc1.weight and fc1.bias, or W1 and b1. `ordered` trusts the mapping's order."""
    arrays = dict(arrays)
    stored, classes = arrays.pop("activations", None), arrays.pop("classes", None)
    if activations is None and stored is not None:
        activations = np.asarray(stored).astype(str).tolist()
    if arrays and all(re.fullmatch(r"arr_\d+", name) for name in arrays):
        network = from_array_list(list(arrays.values()), activations)
        return Network(network.layers, network.head, classes)
    families: dict[str, list[Matrix]] = {}
    for layer in _pair_up(arrays):
        families.setdefault(re.sub(r"_?\d+", "", layer.name), []).append(layer)
    for family in families.values():
        family.sort(key=lambda layer: [int(digits) for digits in re.findall(r"\d+", layer.name)])
    as_torch = any(name == "weight" or name.endswith(".weight") for name in arrays)
    return _network(list(families.values()), as_torch, ordered, activations, classes)


def _pair_up(arrays: dict[str, Any]) -> list[Matrix]:
    weights: dict[str, NDArray[Any]] = {}
    biases: dict[str, NDArray[Any]] = {}
    for name, value in arrays.items():
        array, roles = as_array(value), list(_ROLE.finditer(name))
        role = roles[-1] if roles else None
        layer = name[: role.start()] + name[role.end() :].removesuffix(":0") if role else name
        layer = layer.strip("._/- ")
        if role and role[1] and array.ndim == 2 and layer not in weights:
            weights[layer] = array
        elif role and role[2] and array.size in (*array.shape, 1) and layer not in biases:
            biases[layer] = array.ravel()
        else:
            raise HwNeuronError(
                f"array {shorten(name)!r}, shaped {list(array.shape)}, is not a dense layer's "
                "weights or biases, named as fc1.weight and fc1.bias or W1 and b1 are; "
                "export a model with other layers to ONNX"
            )
    if orphans := biases.keys() - weights.keys():
        raise HwNeuronError(f"there are biases but no weights for {listing(sorted(orphans))}")
    return [Matrix(name, array, biases.get(name)) for name, array in weights.items()]


def _network(
    families: list[list[Matrix]], as_torch: bool, ordered: bool, activations: Activations,
    classes: Any,
) -> Network:  # fmt: skip
    layers = _chain(families, as_torch, ordered)
    steps: list[Step] = []
    for layer, function in zip(layers, _functions(activations, len(layers)), strict=True):
        name = f"layer{layer.name}" if layer.name.isdecimal() else layer.name
        steps += [*dense(layer.weights, layer.biases, name), named_step(function)]
    return assemble(steps, classes)


def _chain(families: list[list[Matrix]], as_torch: bool, ordered: bool) -> list[Matrix]:
    """The order and orientation in which the shapes fit. A family, as fc1 and fc2, stays whole."""
    orders = list(permutations(families)) if len(families) <= _MOST_FAMILIES else [tuple(families)]
    # The stored order is tried both ways round before any other.
    for candidates in (orders[:1], orders) if ordered else (orders,):
        for transposed in (as_torch, not as_torch):
            chains = [
                [m._replace(weights=m.weights.T) if transposed else m for f in order for m in f]
                for order in candidates
            ]
            fitting = list(filter(_fits, chains))
            if len(fitting) == 1:
                return fitting[0]
            if fitting:
                raise HwNeuronError(
                    f"the layers ({listing(layer.name for layer in fitting[0])}) fit together in "
                    "more than one order; number them, as fc1, fc2 and so on"
                )
    shapes = [list(layer.weights.shape) for family in families for layer in family]
    raise HwNeuronError(
        f"weights shaped {listing(shapes) or 'none'} and their biases do not form a chain of "
        "layers, either as [inputs, neurons] or as [neurons, inputs]"
    )


def _fits(layers: list[Matrix]) -> bool:
    return (
        bool(layers)
        and all(m.biases is None or len(m.biases) == m.weights.shape[1] for m in layers)
        and all(a.weights.shape[1] == len(b.weights) for a, b in pairwise(layers))
    )


def _functions(activations: Activations, layers: int) -> list[str | Activation]:
    """One for each layer. One name serves every hidden layer, and a missing last is linear."""
    if activations is None:
        raise HwNeuronError(
            f"these are the weights of {layers} layers, without their activations; name them, "
            "as in --activations relu,softmax or hn.load(..., activations=['relu', 'softmax'])"
        )
    if isinstance(activations, str):  # a comma before "high=6" only separates parameters
        activations = [name.strip() for name in re.split(r",(?!\s*\w+=)", activations)]
    names = [activations] if isinstance(activations, Activation) else list(activations)
    if len(names) == 1 and layers > 1:
        names *= layers - 1
    if len(names) not in (layers - 1, layers):
        raise HwNeuronError(
            f"{len(names)} activations do not suit {layers} layers; name one for each layer, "
            "or a single one for all the hidden layers"
        )
    return [*names, "linear"][:layers]
