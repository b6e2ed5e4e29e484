"""A design on disk: a zip of one JSON description and NumPy arrays. See docs/design-file.md."""

import zipfile
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hwneuron import __version__
from hwneuron.design.circuit import Circuit, Node
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath, replacing
from hwneuron.fixed.format import Format
from hwneuron.io.reading import MAX_DESCRIPTION_BYTES, open_archive, read_member, reading
from hwneuron.limits import MAX_LAYERS, check_limit
from hwneuron.reference.activation import Activation
from hwneuron.reference.network import Dense, Network

FORMAT = "hwneuron design"
VERSION = 1
DESCRIPTION = "design.json"
SIGNALS = ("input", "weight", "bias", "product", "accumulator", "output")

Store = Callable[[str, NDArray[Any]], str]
Fetch = Callable[[str], NDArray[Any]]


class Stamp(msgspec.Struct):
    """The part of the description that every version has."""

    format: str
    version: int
    written_by: str


class Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Formats and activations are in their text forms, and an array is its member's name."""


class GateRecord(Record):
    op: str
    operands: tuple[int, ...] = ()
    value: int = 0
    table: str | None = None
    stored: bool = False
    name: str = ""


class UnitRecord(Record):
    kind: str
    description: str
    function: str | None
    input: str
    output: str
    gates: list[GateRecord]


class MacRecord(Record):
    weights: str
    biases: str
    input: str
    weight: str
    bias: str
    product: str | None
    accumulator: str | None
    output: str
    lanes: int


class FloatRecord(Record):
    weights: str
    biases: str
    activation: str


class LayerRecord(Record):
    name: str
    mac: MacRecord
    unit: UnitRecord
    reference: FloatRecord


class DesignRecord(Stamp, forbid_unknown_fields=True):
    scale: float
    target: str | None
    seed: int
    head: str | None
    classes: tuple[bool | int | float | str, ...] | None
    input_offset: str | None
    input_gain: str | None
    layers: list[LayerRecord]
    regression: bool = False


def save_design(spec: DesignSpec, path: StrPath) -> None:
    """The same design always gives the same bytes."""
    arrays: dict[str, NDArray[Any]] = {}

    def store(name: str, array: NDArray[Any]) -> str:
        arrays[f"{name}.npy"] = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return f"{name}.npy"

    description = msgspec.json.format(msgspec.json.encode(_describe(spec, store)), indent=1)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), description)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_design(path: StrPath) -> DesignSpec:
    with reading(path, "a saved design") as file, open_archive(file) as archive:
        size = archive.getinfo(DESCRIPTION).file_size
        check_limit("its description's size in bytes", size, MAX_DESCRIPTION_BYTES)
        description = archive.read(DESCRIPTION)
        stamp = msgspec.json.decode(description, type=Stamp)
        if stamp.format != FORMAT or stamp.version < 1:
            raise ValueError(f"it calls itself {stamp.format!r}, version {stamp.version}")
        if stamp.version > VERSION:
            raise HwNeuronError(
                f"the design is in format version {stamp.version}, from a newer hwneuron, and "
                f"hwneuron {__version__} reads up to version {VERSION}; upgrade hwneuron"
            )
        unread = set(archive.namelist())

        def fetch(name: str) -> NDArray[Any]:
            # Each member serves once, so that memory is bounded by the archive's size.
            if name not in unread:
                raise ValueError(f"the array {name!r} is missing, or is used twice")
            unread.remove(name)
            return read_member(archive, name)

        return _rebuild(msgspec.json.decode(description, type=DesignRecord), fetch)


def _describe(spec: DesignSpec, store: Store) -> DesignRecord:
    network = spec.reference
    offset, gain = (
        None if getattr(network, name) is None else store(name, getattr(network, name))
        for name in ("input_offset", "input_gain")
    )
    layers = [
        _describe_layer(layer, dense, f"layer{number}", store)
        for number, (layer, dense) in enumerate(zip(spec.layers, network.layers, strict=True), 1)
    ]
    return DesignRecord(
        FORMAT, VERSION, f"hwneuron {__version__}", float(spec.scale), spec.target, spec.seed,
        network.head, network.classes, offset, gain, layers, network.regression,
    )  # fmt: skip


def _describe_layer(layer: Layer, dense: Dense, folder: str, store: Store) -> LayerRecord:
    mac, unit = layer.mac, layer.unit
    gates = [
        GateRecord(
            node.op,
            tuple(map(int, node.operands)),
            int(node.value),
            None if node.table is None else store(f"{folder}/table{position}", node.table),
            bool(node.stored),
            node.name,
        )
        for position, node in enumerate(unit.circuit.nodes)
    ]
    formats: dict[str, Any] = {signal: _text(getattr(mac, signal)) for signal in SIGNALS}
    return LayerRecord(
        dense.name,
        MacRecord(
            store(f"{folder}/weights", mac.weights),
            store(f"{folder}/biases", mac.biases),
            lanes=mac.lanes,
            **formats,
        ),
        UnitRecord(
            unit.kind,
            unit.description,
            _text(unit.function),
            str(unit.input),
            str(unit.output),
            gates,
        ),
        FloatRecord(
            store(f"{folder}/float_weights", dense.weights),
            store(f"{folder}/float_biases", dense.biases),
            str(dense.activation),
        ),
    )


def _text(value: Format | Activation | None) -> str | None:
    return None if value is None else str(value)


def _rebuild(record: DesignRecord, fetch: Fetch) -> DesignSpec:
    """The specs' own constructors check every code, shape, table index and shift."""
    check_limit("the number of layers", len(record.layers), MAX_LAYERS)
    layers, floats = [], []
    for layer in record.layers:
        mac, dense = msgspec.structs.asdict(layer.mac), layer.reference
        mac.update(weights=fetch(layer.mac.weights), biases=fetch(layer.mac.biases))
        layers.append(Layer(MacSpec(**mac), _rebuild_unit(layer.unit, fetch)))
        floats.append(
            Dense(fetch(dense.weights), fetch(dense.biases), dense.activation, layer.name)
        )
    offset, gain = (
        None if name is None else fetch(name) for name in (record.input_offset, record.input_gain)
    )
    network = Network(tuple(floats), record.head, record.classes, offset, gain, record.regression)
    return DesignSpec(tuple(layers), network, record.scale, record.target, record.seed)


def _rebuild_unit(record: UnitRecord, fetch: Fetch) -> UnitSpec:
    input, output = Format.parse(record.input), Format.parse(record.output)
    nodes = []
    for gate in record.gates:
        table = None if gate.table is None else fetch(gate.table)
        if table is not None:
            table.flags.writeable = False
        nodes.append(Node(gate.op, gate.operands, gate.value, table, gate.stored, gate.name))
    function = None if record.function is None else Activation.parse(record.function)
    circuit = Circuit(input.span, tuple(nodes))
    return UnitSpec(record.kind, record.description, function, input, output, circuit)
