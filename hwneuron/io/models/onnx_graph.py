"""Reads an ONNX file by tracing one sample through its graph, node by node."""

import inspect
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.models import onnx_math, onnx_shapes, onnx_tail
from hwneuron.io.models.chain import Head, assemble
from hwneuron.io.models.onnx_file import ATTRIBUTE_FIELDS, parse_model, tensor_values
from hwneuron.io.models.onnx_values import Array, Context, Value, Verdict
from hwneuron.io.models.signal import Signal
from hwneuron.io.reading import listing, shorten
from hwneuron.limits import MAX_WEIGHTS, check_limit
from hwneuron.reference.network import Network

OPERATORS = onnx_math.OPERATORS | onnx_shapes.OPERATORS | onnx_tail.OPERATORS
MAX_MODEL_BYTES = 1 << 30
_HINT = "consumed_inputs"  # opset 1's note on reusing memory, which changes no result


def read_onnx(path: Path) -> Network:
    check_limit("the file's size in bytes", path.stat().st_size, MAX_MODEL_BYTES)
    return trace_onnx(path.read_bytes(), path.parent)


def trace_onnx(content: bytes, folder: Path | None) -> Network:
    model = parse_model(content)
    if not model.graph.node or not model.graph.output:
        raise ValueError("it holds no graph")
    with np.errstate(all="ignore"):  # what is not finite is refused when the layers are made
        return _Tracer(model, folder).network()


def attribute_names(operator: Any) -> set[str]:
    """An operator's function takes its attributes by keyword, with their specified defaults."""
    parameters = inspect.signature(operator).parameters.values()
    return {entry.name for entry in parameters if entry.kind == entry.KEYWORD_ONLY}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator_name(node: Any) -> str:
    return f"{_domain(node.domain)}.{node.op_type}".removeprefix(".")


def _describe(node: Any, position: int) -> str:
    name = repr(shorten(node.name)) if node.name else position
    return f"node {name} ({shorten(_operator_name(node))})"


class _Tracer:
    def __init__(self, model: Any, folder: Path | None) -> None:
        self.graph, self.folder = model.graph, folder
        self.opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
        if model.ir_version < 3:
            self.opsets.setdefault("", 1)
        self.values: dict[str, Value] = {}
        self.batch: int | None = None
        self.stored = self.computed = 0  # elements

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

    def _spend(self, elements: int) -> None:
        """Keeps the memory that tracing takes in proportion to the file's."""
        self.computed += elements
        check_limit("the number of values computed", self.computed, 16 * self.stored + (1 << 22))

    def _array(self, tensor: Any) -> Array:
        values = tensor_values(tensor, self.folder)
        self.stored += values.size
        check_limit("the number of constants", self.stored, 2 * MAX_WEIGHTS)
        return values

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
        return self._first_weights()[0] == prod(sizes) != 0

    def _run(self, node: Any) -> None:
        domain = _domain(node.domain)
        if domain not in self.opsets:
            raise ValueError("the model names no opset for it")
        for name in node.input:
            if name and name not in self.values:
                raise HwNeuronError(f"no earlier node gives its input {shorten(name)!r}")
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            raise HwNeuronError("it is in training mode; export the model in evaluation mode")
        inputs = [self.values[name] if name else None for name in node.input]
        context = Context(node.name, self.opsets[domain], self.batch)
        operator = OPERATORS[_operator_name(node)]
        result = operator(context, *inputs, **self._attributes(node, attribute_names(operator)))
        if isinstance(result, Signal):
            self._spend(result.layout.size)
        elif isinstance(result, np.ndarray) and result.flags.owndata:
            self._spend(result.size)
        self.values[node.output[0]] = result

    def _attributes(self, node: Any, known: set[str]) -> dict[str, Any]:
        attributes = [attribute for attribute in node.attribute if attribute.name != _HINT]
        for attribute in attributes:
            if attribute.name not in known:
                raise HwNeuronError(
                    f"its attribute {shorten(attribute.name)!r} is unknown or not supported"
                )
        return {attribute.name: self._attribute_value(attribute) for attribute in attributes}

    def _attribute_value(self, attribute: Any) -> Any:
        # The oldest files state no type, and only fill the field.
        filled = (field.name for field, _ in attribute.ListFields() if field.name != "name")
        field = ATTRIBUTE_FIELDS.get(attribute.type) if attribute.type else next(filled, None)
        if field is None:
            raise ValueError(f"its attribute {attribute.name!r} has the wrong type")
        value = getattr(attribute, field)
        match field:
            case "t":
                return self._array(value)
            case "f":  # 0.1, as its author wrote it, and not 0.10000000149
                return float(str(np.float32(value)))
            case "s":
                return value.decode()
            case "strings":
                return [text.decode() for text in value]
        return value if field == "i" else list(value)

    def _result(self) -> Network:
        """All outputs must be one signal, or what a softmax or a classifier's tail makes of it."""
        names = [output.name for output in self.graph.output]
        if missing := [name for name in names if name not in self.values]:
            raise HwNeuronError(
                f"no node gives the graph's output {listing(missing)}; export the model again"
            )
        outputs = [self.values[name] for name in names]
        # A constant output, such as the list of classes, says nothing about a sample.
        traced = [
            out.scores if isinstance(out, Verdict) else out
            for out in outputs
            if not isinstance(out, np.ndarray)
        ]
        if all(
            isinstance(out, np.ndarray) or getattr(out, "kind", "") == "flags" for out in outputs
        ):
            raise HwNeuronError(f"no output ({listing(names)}) gives the network's scores")
        longest = max(traced, key=lambda out: len(out.steps))
        has_head = any(isinstance(step, Head) for step in longest.steps[-1:])
        scores = longest.steps[:-1] if has_head else longest.steps
        if any(out.steps not in (longest.steps, scores) for out in traced):
            raise HwNeuronError(
                f"the graph branches into different outputs ({listing(names)}); "
                "export it with only the one to run"
            )
        if any((np.diff(out.layout.ravel()) != 1).any() for out in traced):
            raise HwNeuronError("a Transpose reorders the outputs; export the model without it")
        classes = (out.classes for out in outputs if isinstance(out, Verdict) and out.classes)
        return assemble(longest.steps, next(classes, None))
