"""ONNX's messages and tensors, parsed by protobuf alone.

Importing the onnx package takes longer than all the rest of opening a model and its data, so the
few fields that are used are declared here. A test holds them to onnx's own schema.
"""

from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.arrays import from_bfloat16
from hwneuron.io.reading import shorten
from hwneuron.limits import MAX_WEIGHTS, check_limit

# Each field's number and type; * marks a repeated one.
MESSAGES = {
    "ModelProto": {
        "ir_version": (1, "int64"),
        "graph": (7, "GraphProto"),
        "opset_import": (8, "*OperatorSetIdProto"),
    },
    "OperatorSetIdProto": {"domain": (1, "string"), "version": (2, "int64")},
    "GraphProto": {
        "node": (1, "*NodeProto"),
        "name": (2, "string"),
        "initializer": (5, "*TensorProto"),
        "doc_string": (10, "string"),
        "input": (11, "*ValueInfoProto"),
        "output": (12, "*ValueInfoProto"),
    },
    "NodeProto": {
        "input": (1, "*string"),
        "output": (2, "*string"),
        "name": (3, "string"),
        "op_type": (4, "string"),
        "attribute": (5, "*AttributeProto"),
        "domain": (7, "string"),
    },
    "AttributeProto": {
        "name": (1, "string"),
        "f": (2, "float"),
        "i": (3, "int64"),
        "s": (4, "bytes"),
        "t": (5, "TensorProto"),
        "floats": (7, "*float"),
        "ints": (8, "*int64"),
        "strings": (9, "*bytes"),
        "type": (20, "int32"),
    },
    "TensorProto": {
        "dims": (1, "*int64"),
        "data_type": (2, "int32"),
        "float_data": (4, "*float"),
        "int32_data": (5, "*int32"),
        "string_data": (6, "*bytes"),
        "int64_data": (7, "*int64"),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
        "double_data": (10, "*double"),
        "uint64_data": (11, "*uint64"),
        "external_data": (13, "*StringStringEntryProto"),
        "data_location": (14, "int32"),
    },
    "StringStringEntryProto": {"key": (1, "string"), "value": (2, "string")},
    "ValueInfoProto": {"name": (1, "string"), "type": (2, "TypeProto")},
    "TypeProto": {"tensor_type": (1, "Tensor")},
    "Tensor": {"elem_type": (1, "int32"), "shape": (2, "TensorShapeProto")},
    "TensorShapeProto": {"dim": (1, "*Dimension")},
    "Dimension": {"dim_value": (1, "int64"), "dim_param": (2, "string")},
}
ATTRIBUTE_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 6: "floats", 7: "ints", 8: "strings"}
# Each element type's name, its NumPy type, and the field that holds it if raw_data does not.
ELEMENTS = {
    1: ("FLOAT", "<f4", "float_data"),
    2: ("UINT8", "u1", "int32_data"),
    3: ("INT8", "i1", "int32_data"),
    4: ("UINT16", "<u2", "int32_data"),
    5: ("INT16", "<i2", "int32_data"),
    6: ("INT32", "<i4", "int32_data"),
    7: ("INT64", "<i8", "int64_data"),
    8: ("STRING", "O", "string_data"),
    9: ("BOOL", "?", "int32_data"),
    10: ("FLOAT16", "<f2", "int32_data"),
    11: ("DOUBLE", "<f8", "double_data"),
    12: ("UINT32", "<u4", "uint64_data"),
    13: ("UINT64", "<u8", "uint64_data"),
    16: ("BFLOAT16", "<u2", "int32_data"),
}


@cache
def model_class() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="onnx_subset.proto", package="subset")
    for message, fields in MESSAGES.items():
        declared = schema.message_type.add(name=message)
        for name, (number, spelled) in fields.items():
            kind = spelled.removeprefix("*")
            label = field.LABEL_OPTIONAL if kind == spelled else field.LABEL_REPEATED
            entry = declared.field.add(name=name, number=number, label=label)
            if kind in MESSAGES:
                entry.type, entry.type_name = field.TYPE_MESSAGE, f".subset.{kind}"
            else:
                entry.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([schema])["subset.ModelProto"]


def parse_model(content: bytes) -> Any:
    return model_class().FromString(content)


def element_type(code: int) -> tuple[str, str, str]:
    if code not in ELEMENTS:
        raise HwNeuronError(f"element type {code} is not supported; export the model in float32")
    return ELEMENTS[code]


def tensor_values(tensor: Any, folder: Path | None) -> NDArray[Any]:
    """`folder` is the model's, and holds any external data."""
    name, dtype, field = element_type(tensor.data_type)
    if min(tensor.dims, default=0) < 0:
        raise ValueError(f"a tensor is shaped {list(tensor.dims)}")
    check_limit(f"the size of tensor {shorten(tensor.name)!r}", prod(tensor.dims), MAX_WEIGHTS)
    if name == "STRING":
        values = np.array([text.decode() for text in tensor.string_data], object)
    elif tensor.data_location:
        length = prod(tensor.dims) * np.dtype(dtype).itemsize
        values = np.frombuffer(_external_bytes(tensor, length, folder), dtype)
    elif tensor.HasField("raw_data"):
        values = np.frombuffer(tensor.raw_data, dtype)
    else:  # a 16-bit float is listed as its bits
        listed = np.array(getattr(tensor, field))
        values = listed.astype("<u2" if name == "FLOAT16" else dtype).view(dtype)
    return (from_bfloat16(values) if name == "BFLOAT16" else values).reshape(tuple(tensor.dims))


def _external_bytes(tensor: Any, length: int, folder: Path | None) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    place = f"tensor {shorten(tensor.name)!r} is kept in {shorten(entries['location'])!r}"
    if folder is None:
        raise HwNeuronError(f"{place}; load the model by its path")
    file = (folder / entries["location"]).resolve()
    if not file.is_relative_to(folder.resolve()):
        raise HwNeuronError(f"{place}, outside the model's folder; move it beside the model")
    if not file.is_file():
        raise HwNeuronError(f"{place}, which is missing; copy it beside the model")
    with file.open("rb") as stream:
        stream.seek(int(entries.get("offset", 0)))
        content = stream.read(length)
    if len(content) != length or int(entries.get("length", length)) != length:
        raise HwNeuronError(f"{place}, which is cut short or belongs to another model")
    return content
