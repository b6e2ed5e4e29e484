"""Whatever a file holds, reading it gives a result or one line that names it."""

import gzip
import io
import pickle
import random
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from onnx import TensorProto, helper
from safetensors.numpy import save

import hwneuron as hn
from hwneuron.io import reading

FILES = Path(__file__).parent / "files"
TABLE = b'a;b;label\n1,5;2;"x y"\n-3;4e1;z\n' * 3


def member(archive, name):
    with zipfile.ZipFile(FILES / f"{archive}.zip") as opened:
        return opened.read(name)


def written(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def workbook(file):
    book = openpyxl.Workbook()
    book.active.append([1.5, 2.5])
    book.save(file)


def weights(path):
    return hn.load(path, activations="relu")


SAMPLES = {
    "design": (hn.load, (FILES / "version1.hwn").read_bytes()),
    "torch onnx": (hn.load, member("torch", "binary.opset17.onnx")),
    "keras onnx": (hn.load, member("keras2", "nested.onnx")),
    "keras": (hn.load, member("keras3", "nested.keras")),
    "npz weights": (weights, written(lambda file: np.savez(file, W=np.eye(2), b=np.ones(2)))),
    "safetensors": (weights, save({"fc.weight": np.eye(2), "fc.bias": np.ones(2)})),
    "csv": (hn.load_data, TABLE),
    "gzip": (hn.load_data, gzip.compress(TABLE)),
    "npy": (hn.load_data, written(lambda file: np.save(file, np.full((3, 2), 0.5)))),
    "xlsx": (hn.load_data, written(workbook)),
}


@pytest.mark.filterwarnings("ignore:invalid escape")  # from NumPy's parser of headers
@pytest.mark.parametrize("kind", SAMPLES)
def test_mutated_files(kind, tmp_path):
    load, content = SAMPLES[kind]
    rng, path, refused = random.Random(kind), tmp_path / "mutant", 0
    path.write_bytes(content)
    load(path)
    for _ in range(100):
        mutant = bytearray(content)
        place = rng.randrange(len(mutant))
        cut = rng.choice([1, 1, 1, 4, len(mutant)])
        mutant[place : place + cut] = rng.randbytes(rng.choice([0, 1, 1, 1, 4]))
        path.write_bytes(mutant)
        try:
            load(path)
        except hn.HwNeuronError as error:
            refused += 1
            assert str(path) in str(error)
            assert "\n" not in str(error)
    assert refused > 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (pickle.dumps(print), "pickle, which could run code"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b'{"name": 1}', "does not describe a Keras model"),
        (b"<!DOCTYPE html>", "damaged, or is not a model"),
        (SAMPLES["design"][1][:999], "damaged, or is not a model .* or a saved design"),
        (SAMPLES["npy"][1], "looks like data"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_of_the_wrong_kind(content, message, tmp_path):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(hn.HwNeuronError, match=rf"model\.onnx: .*{message}"):
        hn.load(tmp_path / "model.onnx")


def test_a_missing_file_and_a_folder(tmp_path):
    for load in (hn.load, hn.load_data):
        with pytest.raises(hn.HwNeuronError, match=r"cannot read .*absent: No such file"):
            load(tmp_path / "absent")
        with pytest.raises(hn.HwNeuronError, match="this is a folder"):
            load(tmp_path)


def zipped_zeros(name):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, bytes(16 << 20))

    return written(write)


def graph_of(nodes, shape, tensors):
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy"]
    return helper.make_model(helper.make_graph(nodes, "g", ends[:1], ends[1:], tensors))


def test_small_files_that_claim_vast_contents_are_refused_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "FREE_EXPANSION", 8 << 20)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    product = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    vast = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[10**6, 10**6])
    row, column = (
        helper.make_tensor(name, TensorProto.FLOAT, shape, np.ones(20000))
        for name, shape in (("row", (1, 20000)), ("column", (20000, 1)))
    )
    outer = [helper.make_node("Mul", ["row", "column"], ["w"]), *product]
    path = tmp_path / "small"
    for load, content, message in [
        (hn.load, zipped_zeros("design.json"), "expands past the limit"),
        (hn.load_data, zipped_zeros("x.npy"), "expands past the limit"),
        (hn.load_data, gzip.compress(b"0," * (8 << 20)), "expands past the limit"),
        (
            hn.load_data,
            written(lambda f: np.lib.format.write_array_header_1_0(f, header)),
            "do not",
        ),
        (hn.load, graph_of(product, [1, 4], [vast]).SerializeToString(), "past the limit"),
        (hn.load, graph_of(product, [1, 10**9], []).SerializeToString(), "past the limit"),
        (hn.load, graph_of(outer, [1, 4], [row, column]).SerializeToString(), "past the limit"),
    ]:
        path.write_bytes(content)
        tracemalloc.start()
        with pytest.raises(hn.HwNeuronError, match=message):
            load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 6 << 20
