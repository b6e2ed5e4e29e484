import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas
import pytest
from support import MODELS, needs_models

import hwneuron as hn
from hwneuron.io.labels import class_indices

rng = np.random.default_rng(0)
W = rng.normal(size=(4, 3))
X = rng.normal(size=(60, 4)).round(4)
Y = (X @ W).argmax(axis=1)
NAMES = np.array(["ant", "bee", "cat"])
HEADER = ["length", "width", "height", "mass"]
NETWORK = hn.Network.from_arrays([W])
REGRESSOR = hn.Network.from_arrays([W[:, :1]])
TARGETS = (X @ W[:, 0] + rng.normal(0, 0.2, len(X))).round(3)


def table(*columns, header=None, delimiter=","):
    rows = np.hstack([np.asarray(c, object).reshape(len(c), -1) for c in columns]).tolist()
    return "".join(f"{delimiter.join(map(str, row))}\n" for row in [header, *rows] if row)


CLEAN = table(X, Y, header=[*HEADER, "label"])
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
INDEX = np.arange(len(X))
FORMS = {
    "clean": CLEAN,
    "no header": table(X, Y),
    "label first": table(Y, X),
    "label first, unknown name": table(Y, X, header=["kind", "a1", "a2", "a3", "a4"]),
    "label in the middle": table(X[:, :2], Y, X[:, 2:], header=["a", "b", "Class", "c", "d"]),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "a space after each comma": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS,
    "decimal commas, no header": SEMICOLONS.partition("\n")[2],
    "decimal commas and tabs": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": "".join(
        f'"{line}"\n'.replace(";", '","') for line in SEMICOLONS.splitlines()
    ),
    "byte-order mark": "\ufeff" + table(X, Y),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Insects, 2024\nExported,12\n\n" + CLEAN,
    "padded title": "Insects;;;;\n;;;;\n" + SEMICOLONS,
    "title and no header": "Insects\n" + table(X, Y),
    "units row": CLEAN.replace("label\n", "label\nmm,mm,mm,g,\n"),
    "wrapped header": CLEAN.replace("length", '"length\n(mm)"'),
    "savetxt header": "# " + CLEAN,
    "repeated header": table(X[:9], Y[:9], header=[*HEADER, "label"])
    + table(X[9:], Y[9:], header=[*HEADER, "label"]),
    "comments": f"# made today\n{CLEAN}# the end\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "empty first column": table([""] * len(X), X, Y),
    "pandas index": table(INDEX, X, Y, header=["", *HEADER, "label"]),
    "pandas numbers": table(INDEX, X, Y, header=["", 0, 1, 2, 3, "label"]),
    "only pandas numbers": table(X, Y, header=[0, 1, 2, 3, 4]),
    "shuffled id": table(INDEX * 7 % 61, X, Y, header=["ID", *HEADER, "label"]),
    "index and no header": table(INDEX + 1, X, Y),
    "index, then label": table(INDEX, Y, X),
    "row names from R": table(INDEX + 1, X, Y, header=[*HEADER, "label"]),
    "labels as floats": table(X, Y * 1.0),
    "unicode minus": CLEAN.replace("-", "−"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1251": SEMICOLONS.replace("length", "длина").encode("cp1251"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def assert_reads(source, model=NETWORK, labels_read=Y, **options):
    data = hn.load_data(source, model, **options)
    assert np.array_equal(data.x, X)
    assert np.array_equal(data.labels, labels_read)
    return " ".join(data.notes)


@pytest.mark.parametrize("model", [NETWORK, None], ids=["with a model", "alone"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file_does(form, model, write):
    assert "The labels are column" in assert_reads(write(FORMS[form]), model)


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_long_file_keeps_its_values_words_and_row_numbers(delimiter, write):
    """Most of it goes by the fast path, and its whole numbers come before any decimal mark."""
    x = np.vstack([np.ones((3000, 4), int).astype(object), np.tile(X, (200, 1))])
    words = np.resize(["a.b", "c d", "7"], len(x))
    text = table(x, words, delimiter=delimiter)
    if delimiter == ";":
        text = text.replace(".", ",").replace("a,b", "a.b")
    data = hn.load_data(write(text))
    assert np.array_equal(data.x, x.astype(float))
    assert np.array_equal(data.labels, words)
    with pytest.raises(hn.HwNeuronError, match="row 15002, column 2 is empty"):
        hn.load_data(write(f"{text}\n{delimiter.join(['1', '', '1', '1', 'z'])}\n{text}"))


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1.234,5\t2.000", {}, [1234.5, 2000]),
        ("1,234.5\t2,000", {}, [1234.5, 2000]),
        ("1\u00a0234,5\t1,5e3", {}, [1234.5, 1500]),
        ("1,234;2,000", {}, [1.234, 2]),
        ("1,234\t2,000", {"decimal": "."}, [1234, 2000]),
        ("1,234\t2,000", {"decimal": ","}, [1.234, 2]),
        ("1.234\t2.000", {}, [1.234, 2]),
        ("1,5", {"decimal": ","}, [1.5]),
        ("TRUE,false", {}, [1, 0]),
    ],
)
def test_decimal_marks_and_groups(cells, options, values, write):
    assert hn.load_data(write(cells), labels="none", **options).x.tolist() == [values]


def with_row(number, row, text=CLEAN):
    lines = text.splitlines()
    lines[number - 1] = row
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_row(5, "1,,3,4,0"), r"row 5, column 2 \('width'\) is empty"),
        (with_row(5, "1,2,NaN,4,0"), r"row 5, column 3 \('height'\) holds '(nan|NaN)'"),
        (with_row(60, "1,2,3,1e999,0"), r"row 60, column 4 \('mass'\) holds 'inf'"),
        (with_row(2, "n/a,2,3,4,0"), r"row 2, column 1 \('length'\) holds 'n/a'"),
        (with_row(1, "1,?,3,4,0", table(X, Y)), r"row 1, column 2 holds '\?'"),
        (with_row(1, "1,2", table(X, Y)), "row 1 has 2 cells where the table has 5"),
        (with_row(2, "1,2"), r"row 2 has 2 cells .* column 3 \('height'\) is missing"),
        (with_row(9, "1,2,3,4,0,6"), r"row 9 has 6 cells .* after column 5 \('label'\)"),
        (with_row(9, "1,2,3,4,"), r"row 9, column 5 \('label'\) is empty"),
        (with_row(9, "1,2,3,4,7"), r"row 9, column 5 \('label'\): label 7 is not among"),
        (with_row(9, "1,2,3,4,7", table(X, Y)), "row 9, column 5: label 7 is not among"),
        (with_row(1, "a,b,c"), "names 3 columns, but the rows below it have 5"),
        (table(X[:, :3], Y, header=[*"abc", "label"]), "3 columns .* besides the labels, but .* 4"),
        (table(INDEX, X[:, :3], Y, header=["", *"abc", "label"]), "3 columns .* takes 4"),
        (table(X, X[:, :2]), "6 columns .* takes 4 inputs"),
        (table(Y[::-1], X[:, :3], Y), "ambiguous .* column 1 or in column 5; .* --labels"),
        (table(X, np.array(["x", "z", "y"])[Y]), "label '.' is not among .* --classes"),
        ("1,234\t2,000\t3\t4\n", "row 1, column 1 holds '1,234', .* --decimal"),
        ("length,width\n", "no data"),
        ("\n\n", "no rows of data"),
        ("", "the file is empty"),
        ("\x01\x02\x03\x04\x00", "not text"),
    ],
    ids=lambda value: "" if "\n" in value else value[:30],
)
def test_a_fault_names_its_file_row_and_column(text, message, write):
    with pytest.raises(hn.HwNeuronError, match=rf"data\.csv: .*{message}"):
        hn.load_data(write(text), NETWORK)


def test_choosing_columns(write):
    path = write(table(INDEX, Y, X, Y[::-1], header=["", "a", *HEADER, "b"]))
    for choice in ("a", "A", "2", 2, "first", ["a"]):
        assert_reads(path, labels=choice, ignore="b")
    assert_reads(path, labels="b", ignore="1:a", labels_read=Y[::-1])
    assert_reads(write(table(Y, X)), labels=1)
    assert_reads(write(table(X, Y)), labels=-1)
    for choice, message in [("kind", "names no column"), ("4", "from 1"), ("0", "from 1")]:
        with pytest.raises(hn.HwNeuronError, match=message):
            hn.load_data(write(CLEAN), NETWORK, labels=choice)


def test_tables_without_labels(write):
    names = [f"img{i}.png" for i in INDEX]
    for text in (table(X), table(INDEX, X), table(names, X), table(INDEX, X, header=["", *HEADER])):
        assert "No column is taken as labels" in assert_reads(write(text), labels_read=None)
    assert "Column 1 is text, and is left out" in assert_reads(write(table(names, X, Y)))


def test_text_labels_match_classes_or_the_order_that_predictions_confirm(write):
    named = hn.load(NETWORK, classes=["cat", "ant", "bee"])
    assert_reads(write(table(NAMES[Y], X)), named, NAMES[Y])
    assert np.array_equal(class_indices(np.char.upper(NAMES[Y]), named), (Y + 1) % 3)
    for labels in (NAMES[Y], Y + 1):
        assert "predictions confirm" in assert_reads(write(table(X, labels)))
    few = hn.load_data(write(table(X[np.argsort(Y)], NAMES[np.sort(Y)])), NETWORK, limit=9)
    assert (few.classes, repr(few)) == (tuple(NAMES), "Dataset(x=[9, 4], labels=[9])")
    russian = np.array(["да", "нет", "иное"])[Y]
    assert_reads(write(table(X, russian).encode("cp1251")), None, russian, encoding="cp1251")


def test_one_hot_labels_and_regression_targets(write):
    hot = np.eye(3, dtype=int)[Y]
    for text in (table(X, hot), table(hot, X), table(INDEX, X, hot)):
        assert_reads(write(text), labels_read=hot)
    assert_reads(write(table(X, hot, header=[*HEADER, "y0", "y1", "y2"])), None, hot)
    assert_reads(write(table(X, X @ W)), labels_read=X @ W)
    for text in (table(X, TARGETS), table(TARGETS, X)):
        assert_reads(write(text), REGRESSOR, TARGETS)
    assert_reads(write(table((TARGETS > 0) * 1, X)), REGRESSOR, TARGETS > 0)
    with pytest.raises(hn.HwNeuronError, match="ambiguous"):
        hn.load_data(write(table(X, TARGETS[::-1] + 9)), REGRESSOR)


def test_a_binary_feature_is_not_taken_for_a_regressions_labels(write):
    x = np.column_stack([INDEX % 2, X[:, 1:]])
    targets = x @ W[:, 0]
    assert np.array_equal(hn.load_data(write(table(x, targets)), REGRESSOR).labels, targets)


def test_class_indices():
    binary = hn.Network.from_arrays([W[:, :1]], activations=["logistic"])
    for labels in (
        [0, 1, 1],
        [-1, 1, 1],
        [False, True, True],
        ["0", "1.0", "true"],
        [[0], [1], [1]],
    ):
        assert class_indices(labels, binary).tolist() == [0, 1, 1]
    assert class_indices(2 * np.eye(3) - 1, NETWORK).tolist() == [0, 1, 2]
    assert class_indices([7.0, 5], hn.load(NETWORK, classes=[5, 6, 7])).tolist() == [2, 0]
    for labels, network in [(None, NETWORK), (TARGETS, REGRESSOR), (X @ W, NETWORK)]:
        assert class_indices(labels, network) is None
    for labels, network in [([0, 3], NETWORK), ([0, 0.5], NETWORK), ([1, 2], binary)]:
        with pytest.raises(hn.HwNeuronError, match=r"at \[1\], label .* is not among"):
            class_indices(labels, network)


def test_labels_in_a_file_of_their_own(write, tmp_path):
    np.save(tmp_path / "y.npy", Y)
    data = write(table(X))
    for labels in (Y, Y.tolist(), tmp_path / "y.npy", str(tmp_path / "y.npy")):
        assert_reads(data, labels=labels)
    for text in (
        table(Y), table(Y, header=["label"]), table(Y, header=["0"]), table(Y[None]),
        table(INDEX, Y, header=["", "label"]), table(NAMES[Y]), table(NAMES[Y], header=["kind"]),
    ):  # fmt: skip
        assert_reads(data, labels=write(text, "y.csv"))
    with pytest.raises(hn.HwNeuronError, match=r"y\.csv: there are 59 labels for 60 samples"):
        hn.load_data(data, NETWORK, labels=write(table(Y[1:]), "y.csv"))


def test_numpy_files_and_arrays(tmp_path):
    path = tmp_path / "data.npz"
    for arrays in (
        {"X": X, "y": Y}, {"labels": Y, "images": X.reshape(-1, 2, 2)}, {"arr_0": X, "arr_1": Y},
        {"x_train": -X, "y_train": Y, "x_test": X, "y_test": Y}, {"table": np.c_[X, Y]},
    ):  # fmt: skip
        np.savez_compressed(path, **arrays)
        assert_reads(path)
    np.savez(path, x_train=X, y_train=Y, x_test=-X, y_test=Y)
    assert_reads(path, labels="y_train")
    np.save(tmp_path / "x.npy", np.asfortranarray(X.reshape(-1, 2, 2)).astype(">f8"))
    assert_reads(tmp_path / "x.npy", labels_read=None)
    assert hn.load_data(np.c_[X, Y]).labels is None
    assert hn.load_data(X[0], NETWORK).x.shape == (1, 4)
    np.savez(path, x=X, y=Y.astype(object))
    with pytest.raises(hn.HwNeuronError, match="pickled"):
        hn.load_data(path)


def test_frames_workbooks_and_zips(tmp_path):
    frame = pandas.DataFrame(X, columns=HEADER).assign(kind=NAMES[Y])
    assert_reads(frame, None, NAMES[Y])
    assert_reads(frame[HEADER], labels=frame["kind"])
    with pytest.raises(hn.HwNeuronError, match=r"row 1, column 4 \('mass'\) holds 'nan'"):
        hn.load_data(frame.assign(mass=np.nan))
    book = openpyxl.Workbook()
    book.active.append(["The data is on the next sheet"])
    page = book.create_sheet("Insects")
    for row in (["Insects"], [], [*HEADER, "label"], *np.c_[X, Y].tolist()):
        page.append(row)
    book.save(tmp_path / "data.xlsx")
    assert "sheet 'Insects'" in assert_reads(tmp_path / "data.xlsx")
    page["E7"] = None
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(hn.HwNeuronError, match=r"row 7, column 5 \('label'\) is empty"):
        hn.load_data(tmp_path / "data.xlsx")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert_reads(tmp_path / "data.zip")


def test_scale_and_limit(write):
    source = X.copy()
    assert np.array_equal(hn.load_data(source, NETWORK, scale="1/4").x, X / 4)
    assert np.array_equal(source, X)
    assert np.array_equal(hn.load_data(write(CLEAN), limit=7).x, X[:7])
    order = np.argsort(Y)
    by_label = write(table(X[order], Y[order]))
    assert set(hn.load_data(by_label, limit=10).labels) == {0, 1, 2}
    assert np.array_equal(hn.load_data(by_label, limit=10, inputs_only=True).x, X[order[:10]])
    for scale in ("1/0", "0", "nan", "two"):
        with pytest.raises(hn.HwNeuronError, match="scale must be a number other than zero"):
            hn.load_data(X, scale=scale)


@needs_models
def test_mnist_gives_the_accuracy_that_onnxruntime_does():
    network = hn.load(MODELS / "marabou" / "robust_model_sigmoid_linear.onnx")
    x, labels = hn.load_data(MODELS / "mnist" / "mnist_5k.csv.gz", network, scale="1/255")
    assert (network.decide(network(x)) == labels).mean() == 0.9586
