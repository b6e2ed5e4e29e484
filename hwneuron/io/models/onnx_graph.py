"""Reads an ONNX file by tracing one sample through its graph, node by node."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from hwneuron.errors import HwNeuronError
from hwneuron.io.models import onnx_math, onnx_shapes, onnx_tail
from hwneuron.io.models.chain import assemble
from hwneuron.io.models.onnx_values import Array, Context, Signal, Value, Verdict
from hwneuron.io.reading import listing, shorten
from hwneuron.limits import MAX_WEIGHTS, check_limit
from hwneuron.reference.network import Network

OPERATORS = onnx_math.OPERATORS | onnx_shapes.OPERATORS | onnx_tail.OPERATORS
MAX_MODEL_BYTES = 1 << 30
_HINTS = {"consumed_inputs"}  # opset 1's note on reusing memory, which changes no result


def read_onnx(path: Path) -> Network:
    check_limit("the file's size in bytes", path.stat().st_size, MAX_MODEL_BYTES)
    model = onnx.load_model_from_string(path.read_bytes())
    if not model.graph.node or not model.graph.output:
        raise ValueError("it holds no graph")
    with np.errstate(all="ignore"):  # what is not finite is refused when the layers are made
        return _Tracer(model, path.parent).network()


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator_name(node: onnx.NodeProto) -> str:
    return f"{_domain(node.domain)}.{node.op_type}".removeprefix(".")


def _describe(node: onnx.NodeProto, position: int) -> str:
    name = repr(shorten(node.name)) if node.name else position
    return f"node {name} ({shorten(_operator_name(node))})"


class _Tracer:
    def __init__(self, model: onnx.ModelProto, folder: Path) -> None:
        self.graph, self.folder = model.graph, folder
        self.opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
        if model.ir_version < 3:
            self.opsets.setdefault("", 1)
        self.values: dict[str, Value] = {}
        self.batch: int | None = None
        self.constant_elements = 0

    def network(self) -> Network:
        nodes = list(enumerate(self.graph.node, 1))
        for position, node in nodes:
            if _operator_name(node) not in OPERATORS:
                raise HwNeuronError(
                    f"{_describe(node, position)} is not supported: hwneuron runs dense networks, "
                    "made of MatMul or Gemm, scaling, batch normalisation and activations"
                )
        for tensor in self.graph.initializer:
            self.values[tensor.name] = self._array(tensor)
        self._bind_input()
        for position, node in nodes:
            try:
                self._run(node)
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                joint = ":" if isinstance(error, HwNeuronError) else " is malformed:"
                raise HwNeuronError(f"{_describe(node, position)}{joint} {error}") from error
        return self._result()

    def _count(self, elements: int) -> None:
        self.constant_elements += elements
        check_limit("the number of constants", self.constant_elements, 4 * MAX_WEIGHTS)

    def _array(self, tensor: onnx.TensorProto) -> Array:
        size = int(np.prod(tensor.dims, dtype=object))
        check_limit(f"the size of tensor {shorten(tensor.name)!r}", size, MAX_WEIGHTS)
        self._count(abs(size))
        if uses_external_data(tensor):
            self._load_external(tensor, size)
        return numpy_helper.to_array(tensor)

    def _load_external(self, tensor: onnx.TensorProto, size: int) -> None:
        info = ExternalDataInfo(tensor)
        file = (self.folder / info.location).resolve()
        place = f"tensor {shorten(tensor.name)!r} is kept in {shorten(info.location)!r}"
        if not file.is_relative_to(self.folder.resolve()):
            raise HwNeuronError(f"{place}, outside the model's folder; move it beside the model")
        if not file.is_file():
            raise HwNeuronError(f"{place}, which is missing; copy it beside the model")
        length = size * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        with file.open("rb") as stream:
            stream.seek(info.offset or 0)
            tensor.raw_data = content = stream.read(max(length, 0))
        if len(content) != length or info.length not in (None, 0, length):
            raise HwNeuronError(f"{place}, which is cut short or belongs to another model")
        tensor.data_location = onnx.TensorProto.DEFAULT

    def _bind_input(self) -> None:
        inputs = [entry for entry in self.graph.input if entry.name not in self.values]
        if len(inputs) != 1:
            raise HwNeuronError(
                f"the model has {len(inputs)} inputs ({listing(entry.name for entry in inputs)}), "
                "and hwneuron runs networks with one"
            )
        sizes = [max(dim.dim_value, 0) for dim in inputs[0].type.tensor_type.shape.dim]
        # The first axis is the batch, unless the model takes one sample as a vector or a column.
        if len(sizes) > 1 and not (sizes[0] and self._takes_whole(sizes)):
            self.batch, sizes[0] = sizes[0] or None, 1
        elif sizes and all(sizes):
            self.batch = 1
        if not sizes or not all(sizes):
            if len(sizes) > 2:
                raise HwNeuronError(
                    f"input {inputs[0].name!r} has an axis of unknown size besides the batch; "
                    "export the model with a fixed sample shape"
                )
            sizes = [1, self._first_weights()[0]]
        self.values[inputs[0].name] = Signal.shaped(tuple(sizes))

    def _first_weights(self) -> tuple[int, ...]:
        """The shape of the first product's stored weights, inputs first."""
        for node in self.graph.node:
            if node.op_type in ("MatMul", "Gemm"):
                flags = {attribute.name: attribute.i for attribute in node.attribute}
                for side, name in zip("AB", node.input, strict=False):
                    if isinstance(weights := self.values.get(name), np.ndarray):
                        reverse = bool(flags.get(f"trans{side}")) != (side == "A")
                        return weights.shape[::-1] if reverse else weights.shape
                break
        return (0,)

    def _takes_whole(self, sizes: list[int]) -> bool:
        """Whether the first product takes every element, as for an input shaped [28, 28]."""
        return self._first_weights()[0] == np.prod(sizes, dtype=object) != 0

    def _run(self, node: onnx.NodeProto) -> None:
        domain = _domain(node.domain)
        if domain not in self.opsets:
            raise ValueError("the model names no opset for it")
        try:
            schema = onnx.defs.get_schema(node.op_type, self.opsets[domain], domain)
        except onnx.defs.SchemaError as error:
            raise ValueError(f"opset {self.opsets[domain]} has no such operator") from error
        if not schema.min_input <= len(node.input) <= schema.max_input:
            raise ValueError(f"it has {len(node.input)} inputs")
        for name in node.input:
            if name and name not in self.values:
                raise HwNeuronError(f"no earlier node gives its input {shorten(name)!r}")
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            raise HwNeuronError("it is in training mode; export the model in evaluation mode")
        inputs = [self.values[name] if name else None for name in node.input]
        context = Context(node.name, self.opsets[domain], self.batch)
        result = OPERATORS[_operator_name(node)](context, *inputs, **self._attributes(node, schema))
        if isinstance(result, np.ndarray) and result.flags.owndata:
            self._count(result.size)
        self.values[node.output[0]] = result

    def _attributes(self, node: onnx.NodeProto, schema: onnx.defs.OpSchema) -> dict[str, Any]:
        """The node's attributes, over the defaults that its opset specifies."""
        known = schema.attributes
        chosen = {name: rule.default_value for name, rule in known.items()}
        for attribute in node.attribute:
            if attribute.name not in known:
                raise HwNeuronError(f"it has an unknown attribute, {shorten(attribute.name)!r}")
            if attribute.type != int(known[attribute.name].type):
                raise ValueError(f"its attribute {attribute.name!r} has the wrong type")
            chosen[attribute.name] = attribute
        return {
            name: self._plain(onnx.helper.get_attribute_value(attribute))
            for name, attribute in chosen.items()
            if attribute.type and name not in _HINTS
        }

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._plain(item) for item in value]
        if isinstance(value, onnx.TensorProto):
            return self._array(value)
        return value.decode() if isinstance(value, bytes) else value

    def _result(self) -> Network:
        """All outputs must be one signal, or what a classifier's tail derives from it."""
        names = [output.name for output in self.graph.output]
        outputs = [self.values.get(name) for name in names]
        signals = [out.scores if isinstance(out, Verdict) else out for out in outputs]
        traced = [out for out in signals if isinstance(out, Signal)]
        if len(traced) < len(names):
            raise HwNeuronError(f"not all outputs ({listing(names)}) come from the input")
        longest = max(traced, key=lambda out: len(out.steps))
        if any(out.steps != longest.steps for out in traced):
            raise HwNeuronError(
                f"the graph branches into different outputs ({listing(names)}); "
                "export it with only the one to run"
            )
        if any((np.diff(out.layout.ravel()) != 1).any() for out in traced):
            raise HwNeuronError("a Transpose reorders the outputs; export the model without it")
        classes = (out.classes for out in outputs if isinstance(out, Verdict) and out.classes)
        return assemble(longest.steps, next(classes, None))
