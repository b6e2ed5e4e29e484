import inspect

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support import MODELS, needs_models

import hwneuron as hn
from hwneuron.io.models import onnx_file
from hwneuron.io.models.onnx_graph import OPERATORS, attribute_names

rng = np.random.default_rng(0)
CONSTANTS = {
    "w": rng.normal(size=(6, 4)), "wt": rng.normal(size=(4, 6)), "v": rng.normal(size=(4, 4)),
    "b": rng.normal(size=4), "c": rng.uniform(0.5, 2, 4), "six": rng.uniform(0.5, 2, 6),
    "two": rng.uniform(0.5, 2, 2), "three": rng.normal(size=3), "half": 0.5, "zero": 0.0,
    "holed": [1.0, 0, 2, 0, 3, 1], "flat": [-1, 6], "keep": [0, -1], "fixed": [5, 6], "axis2": [2],
    "rest": [-1], "axis0": [0], "first": 0, "yes": True,
}  # fmt: skip


def node(op, inputs, output=None, **attributes):
    """`_` is the previous node's output."""
    return op, inputs.split(" "), output, attributes


def build(*steps, shape=("n", 6), opset=17, dtype=np.float32, outputs=None):
    nodes, previous = [], "x"
    for place, (op, inputs, output, attributes) in enumerate(steps):
        inputs = [previous if name == "_" else name for name in inputs]
        previous = output or f"t{place}"
        nodes.append(helper.make_node(op, inputs, [previous], f"n{place}", **attributes))
    arrays = {name: np.asarray(value) for name, value in CONSTANTS.items()}
    tensors = [
        numpy_helper.from_array(array.astype(dtype) if array.dtype.kind == "f" else array, name)
        for name, array in arrays.items()
        if any(name in step.input for step in nodes)
    ]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ends = [helper.make_tensor_value_info(name, kind, None) for name in outputs or [previous]]
    start = helper.make_tensor_value_info("x", kind, shape)
    graph = helper.make_graph(nodes, "test", [start], ends, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def runtime_outputs(model, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    y = session.run(None, {session.get_inputs()[0].name: x})[-1]
    return np.array([list(row.values()) for row in y]) if isinstance(y, list) else y


def assert_agrees(model, shape=(5, 6), run=runtime_outputs):
    network = hn.load(model)
    x = np.random.default_rng(1).normal(size=shape).astype(np.float32)
    ours = network(x.reshape(-1, network.n_in))
    theirs = run(model, x).reshape(ours.shape)
    assert abs(ours - theirs).max() <= 1e-5 * abs(theirs).max()
    return network


DENSE = node("MatMul", "_ w")
NORM = node("BatchNormalization", "_ c b b c")
GRAPHS = {
    "gemm": [node("Gemm", "x wt b", alpha=0.5, beta=-2.0, transB=1)],
    "gemm without bias": [node("Gemm", "x w")],
    "gemm with a scalar bias": [node("Gemm", "x w half")],
    "gemm of a transpose": [node("Transpose", "x"), node("Gemm", "_ w b", transA=1)],
    "weights on the left": [node("Gemm", "wt x", transB=1), node("Transpose", "_")],
    "transposed weights": [node("Transpose", "wt"), node("MatMul", "x _")],
    "vector of weights": [node("MatMul", "x six")],
    "reversed operands": [DENSE, node("Sub", "b _"), node("Mul", "c _"), node("Add", "b _")],
    "scaling between layers": [DENSE, node("Tanh", "_"), node("Div", "_ c"), node("MatMul", "_ v")],
    "scaling at the end": [DENSE, node("Relu", "_"), NORM, node("Neg", "_")],
    "two activations": [DENSE, node("Tanh", "_"), node("Sigmoid", "_")],
    "activation first": [node("Relu", "x"), DENSE],
    "a zero gain first": [node("Mul", "x holed"), node("Add", "_ six"), DENSE],
    "norm before activation": [DENSE, NORM, node("Relu", "_")],
    "norm on a third axis": [
        DENSE, node("Unsqueeze", "_ axis2"), NORM, node("Squeeze", "_ axis2"),
    ],
    "idle steps": [node("Identity", "x"), node("Dropout", "_"), node("Cast", "_", to=1), DENSE],
    "relu with a ceiling": [DENSE, node("Relu", "_"), node("Min", "_ half")],
    "one-sided clip": [DENSE, node("Clip", "_  half")],
    "max": [DENSE, node("Max", "zero _")],
    "sum": [DENSE, node("Sum", "_ b c")],
    "prelu": [DENSE, node("PRelu", "_ half")],
    "silu": [node("MatMul", "x w", "u"), node("Sigmoid", "u"), node("Mul", "_ u")],
    "log of softmax": [DENSE, node("Softmax", "_"), node("Log", "_")],
    "computed scale": [node("Sqrt", "six"), node("Reciprocal", "_"), node("Mul", "x _"), DENSE],
    **{
        op: [DENSE, node(op, "_")]
        for op in ("Elu", "Erf", "HardSigmoid", "LeakyRelu", "LogSoftmax", "Selu", "Softplus",
                   "Softsign")
    },
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_operators_agree_with_onnxruntime(name):
    assert_agrees(build(*GRAPHS[name]))


@pytest.mark.parametrize(
    ("declared", "steps"),
    [
        (("n", 2, 3), [node("Reshape", "x flat")]),
        ((5, 2, 3), [node("Reshape", "x fixed")]),
        (("n", 2, 3), [node("Transpose", "x", perm=[0, 2, 1]), node("Reshape", "_ keep")]),
        (("n", 2, 3), [node("Sub", "x three"), node("Flatten", "_")]),
        (("n", 2, 3), [node("BatchNormalization", "x two two two two"), node("Flatten", "_")]),
        (("n", 1, 6), [node("Squeeze", "x")]),
        ((6,), []),
        ((2, 3), [node("Flatten", "x", axis=0)]),
        (("n", 2, 3), [
            node("Shape", "x"), node("Gather", "_ first"), node("Unsqueeze", "_ axis0"),
            node("Concat", "_ rest", axis=0), node("Reshape", "x _"),
        ]),
    ],
)  # fmt: skip
def test_input_shapes(declared, steps):
    shape = [5 if size == "n" else size for size in declared]
    assert_agrees(build(*steps, DENSE, shape=declared), shape)


@pytest.mark.parametrize("declared", [None, ("n", "features"), ("features",)])
def test_an_undeclared_width_comes_from_the_weights(declared):
    assert hn.load(build(node("Gemm", "x wt", transB=1), shape=declared)).shape == (6, 4)


def test_softmax_spans_the_later_axes_only_before_opset_13():
    steps = [DENSE, node("Softmax", "_", axis=1)]
    assert_agrees(build(*steps, shape=("n", 1, 6), opset=11), (5, 1, 6))
    with pytest.raises(hn.HwNeuronError, match="not across all 4 features"):
        hn.load(build(*steps, shape=("n", 1, 6), opset=13))


def test_opset_6_broadcasts_along_the_named_axis():
    steps = [node("Add", "x two", broadcast=1, axis=1), node("Flatten", "_"), DENSE]
    network = hn.load(build(*steps, shape=("n", 2, 3), opset=6))
    assert np.allclose(network.input_offset, -np.repeat(CONSTANTS["two"], 3))


def test_affine_steps_fold_where_that_is_exact():
    first = assert_agrees(build(node("Sub", "x six"), node("Div", "_ half"), DENSE, NORM))
    assert first.shape == (6, 4)
    assert np.array_equal(first.input_offset, np.float32(CONSTANTS["six"]))
    assert np.array_equal(first.input_gain, [2] * 6)
    assert hn.load(build(*GRAPHS["scaling between layers"])).shape == (6, 4, 4)
    assert hn.load(build(*GRAPHS["relu with a ceiling"])).shape == (6, 4)
    assert hn.load(build(*GRAPHS["scaling at the end"])).layers[1].name == "scaling"
    assert hn.load(build(node("Sub", "x zero"), DENSE)).input_offset is None


@pytest.mark.parametrize("kind", ["FLOAT", "FLOAT16", "DOUBLE", "BFLOAT16"])
@pytest.mark.parametrize("raw", [False, True])
def test_weights_of_each_float_type_keep_their_values(kind, raw):
    code = getattr(TensorProto, kind)
    weights = CONSTANTS["w"].astype(helper.tensor_dtype_to_np_dtype(code))
    model = build(DENSE)
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", code, (6, 4), weights, raw=raw))
    assert np.array_equal(hn.load(model).layers[0].weights, weights.astype(np.float64))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([node("Conv", "x w")], r"node 'n0' \(Conv\) is not supported"),
        ([DENSE, node("Relu", "_", slope=1.0)], r"'n1' \(Relu\): its attribute 'slope' is unknown"),
        ([DENSE, node("Relu", "_"), node("Add", "_ t0")], r"'n2' \(Add\): it joins two branches"),
        ([DENSE, node("Tanh", "_"), node("Mul", "_ t0")], r"'n2' \(Mul\): it joins two branches"),
        ([DENSE, node("Concat", "_ _", axis=1)], r"'n1' \(Concat\): it joins two branches"),
        ([DENSE, node("Softmax", "_", axis=0)], "works along axis 0"),
        ([DENSE, node("Softmax", "_"), node("MatMul", "_ v")], "only be the network's last step"),
        ([DENSE, node("Cast", "_", to=7)], "casts the signal to INT64"),
        ([DENSE, node("Div", "c _")], "divides by the signal"),
        ([DENSE, node("Div", "_ zero")], "divides by zero"),
        ([DENSE, node("Add", "_ v")], r"spread a sample shaped \[1, 4\] over \[4, 4\]"),
        ([DENSE, node("PRelu", "_ c")], "slope differs between neurons"),
        ([DENSE, node("Dropout", "_ half yes")], "training mode"),
        ([DENSE, node("Gelu", "_", approximate="tanh")], "only the exact GELU"),
        ([DENSE, node("Gather", "_ first", axis=1)], "picks some of the features"),
        ([DENSE, node("Add", "_ missing")], "no earlier node gives its input 'missing'"),
        ([node("MatMul", "x v")], "take 4 inputs, but it receives 6"),
        ([node("Relu", "x")], "no dense layer"),
    ],
)
def test_what_is_not_a_dense_chain_is_refused(steps, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.load(build(*steps))


def test_outputs_may_differ_only_by_a_softmax():
    steps = [node("MatMul", "x w", "u"), node("Softmax", "u", "p"), node("Tanh", "u", "t")]
    assert hn.load(build(*steps[:2], outputs=["u", "p"])).head == "softmax"
    with pytest.raises(hn.HwNeuronError, match="branches into different outputs"):
        hn.load(build(*steps, outputs=["p", "t"]))


def test_external_data_stays_within_the_models_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    path = folder / "net.onnx"
    onnx.save(
        build(node("Gemm", "x w b")), path,
        save_as_external_data=True, location="net.data", size_threshold=0,
    )  # fmt: skip
    assert np.array_equal(hn.load(path).layers[0].biases, np.float32(CONSTANTS["b"]))
    outside = (folder / "net.data").rename(tmp_path / "net.data")
    (folder / "link").symlink_to(outside)
    (folder / "short").write_bytes(outside.read_bytes()[:50])
    model = onnx.load(path, load_external_data=False)
    for location, message in [
        ("../net.data", "outside"), (str(outside), "outside"), ("link", "outside"),
        ("net.data", "missing"), ("short", "cut short"),
    ]:  # fmt: skip
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(hn.HwNeuronError, match=rf"net\.onnx: tensor .*{message}"):
            hn.load(path)


def test_the_declared_fields_are_those_of_onnx():
    ours = onnx_file.model_class().DESCRIPTOR.file.message_types_by_name
    nested = {"Tensor": onnx.TypeProto.Tensor, "Dimension": onnx.TensorShapeProto.Dimension}
    for name, message in ours.items():
        theirs = (nested.get(name) or getattr(onnx, name)).DESCRIPTOR.fields_by_name
        for field in message.fields:
            other = theirs[field.name]
            assert (field.number, field.is_repeated) == (other.number, other.is_repeated)
            assert field.type == (other.TYPE_INT32 if other.enum_type else other.type)
    for code, (name, _, field) in onnx_file.ELEMENTS.items():
        assert (TensorProto.DataType.Name(code), helper.tensor_dtype_to_field(code)) == (
            name,
            field,
        )


def test_attributes_and_their_defaults_are_those_of_every_opset():
    checked = 0
    for schema in onnx.defs.get_all_schemas_with_history():
        operator = OPERATORS.get(f"{schema.domain}.{schema.name}".removeprefix("."))
        if operator is None:
            continue
        specified = set(schema.attributes) - {"consumed_inputs", "sparse_value"}
        assert specified <= attribute_names(operator), (schema.name, schema.since_version)
        for name in specified:
            default = inspect.signature(operator).parameters[name].default
            stated = schema.attributes[name].default_value
            if stated.type and default is not None:
                value = helper.get_attribute_value(stated)
                # Opset 1 gives SELU's constants to five digits.
                expected = (
                    value.decode() if isinstance(value, bytes) else pytest.approx(value, 1e-4)
                )
                assert default == expected, (schema.name, name)
                checked += 1
    assert checked > 50


@needs_models
@pytest.mark.parametrize("path", sorted(MODELS.glob("*/*.onnx")), ids=lambda path: path.stem)
def test_public_models(path):
    refusals = {"conv_mp1": r"node 1 \(Conv\)", "three_layer_bn_keras": "Transpose with no perm"}
    if path.stem in refusals:
        with pytest.raises(hn.HwNeuronError, match=rf"{path.name}: .*{refusals[path.stem]}"):
            hn.load(path)
        return
    model = onnx.load(path)
    stored = {tensor.name for tensor in model.graph.initializer}
    [start] = (entry for entry in model.graph.input if entry.name not in stored)
    shape = (1, *(dim.dim_value for dim in start.type.tensor_type.shape.dim[1:]))
    if path.stem == "three_layer_bn_pytorch":  # onnxruntime has no opset 6
        assert_agrees(model, shape, lambda m, x: ReferenceEvaluator(m).run(None, {"0": x})[0])
    else:
        assert_agrees(model, shape)


def test_an_output_that_no_node_gives_is_named():
    model = build(node("MatMul", "x w"))
    model.graph.output[0].name = "y"
    with pytest.raises(hn.HwNeuronError, match="no node gives the graph's output 'y'"):
        hn.load(model)


def test_bare_weights_take_the_frameworks_names_of_activations():
    selu = hn.load(build(node("MatMul", "x w"), node("Selu", "_"))).layers[0].activation
    weights = [CONSTANTS["w"]]
    assert hn.load(weights, activations="selu").layers[0].activation == selu
    assert hn.Network.from_arrays(weights, activations=["SELU"]).layers[0].activation == selu
    assert hn.Dense([[1]], activation="relu6")([[-1], [7]]).tolist() == [[0], [6]]
