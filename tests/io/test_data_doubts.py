"""Tables that invite a wrong reading: each is read rightly, or refused with the remedy."""

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from support import MODELS, needs_models

import hwneuron as hn
from hwneuron.cli.commands.train import command as train

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2)).round(4)
A, B = X.T
SUM = (A + B).round(4)
INSIDE = (SUM > 0) * 1
WORDS = np.array(["no", "yes"])[INSIDE]
ROOMS = rng.integers(1, 5, len(X))
HOT = np.eye(4, dtype=int)[ROOMS - 1]
ADDER = hn.Network.from_arrays([np.ones((2, 1))])
BINARY = hn.Network.from_arrays([np.ones((2, 1))], activations=["logistic"])
TWO_WAY = hn.Network.from_arrays([np.array([[0.0, 1], [0, 1]])])


@pytest.fixture
def write(tmp_path):
    def write(header, *columns):
        rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        path = tmp_path / "data.csv"
        path.write_text("\n".join([header] * bool(header) + rows) + "\n")
        return path

    return write


def assert_reads(path, model, x, expected, **options):
    data = hn.load_data(path, model, **options)
    assert np.array_equal(data.x, x)
    assert np.array_equal(data.labels, expected)
    return " ".join(data.notes)


def assert_refused(path, model, message, **options):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.load_data(path, model, **options)


@pytest.mark.parametrize("model", [None, BINARY, TWO_WAY])
@pytest.mark.parametrize("labels", [INSIDE, WORDS])
def test_a_coordinate_is_no_label(model, labels, write):
    read = labels if model is None else INSIDE
    for header in ("inside,x,y", "inside,X1,Y1"):
        assert_reads(write(header, labels, A, B), model, X, read)
    assert_reads(write("y,z,inside", A, B, labels), model, X, read)


def test_the_network_tells_a_y_that_is_an_input_from_a_target(write):
    for header in ("y,x,z", "y,u,total", "x,z,y", "x1,x2,y"):
        assert_reads(write(header, A, B, SUM), ADDER, X, SUM)
    assert_reads(write("inside,u,y", INSIDE, A, B), TWO_WAY, X, INSIDE)
    assert_reads(write("x,y", A, B), None, X[:, :1], B)
    assert_reads(write("x,y", ROOMS, B), None, ROOMS[:, None], B)
    assert_reads(write("rooms,a,y", ROOMS, A, B), None, np.c_[ROOMS, A], B)


@pytest.mark.parametrize("model", [None, BINARY])
def test_a_header_of_numbers(model, write):
    for header in ("400,410,label", "400.5,410.5,y", "Spectra\n400,410,Class"):
        assert "taken as the header" in assert_reads(write(header, A, B, INSIDE), model, X, INSIDE)
    assert_reads(write("label,400,410", INSIDE, A, B), model, X, INSIDE, labels="label")
    assert_reads(write("400,410,species", A, B, WORDS), model, X, INSIDE if model else WORDS)
    for labels in (INSIDE, WORDS):
        path = write("400,410,grade", A, B, labels)
        assert_refused(path, model, "--header")
        assert_refused(path, model, "--header", labels="grade")
        assert np.array_equal(hn.load_data(path, model, header=True).x, X)


def test_a_first_row_that_may_be_data(write):
    path = write("400,410,420", A, B, SUM)
    assert_refused(path, None, "row 1 may be a header, .* --no-header")
    assert len(hn.load_data(path, header=False).x) == len(X) + 1
    targets = np.array(["other", "target"])[INSIDE]
    assert len(hn.load_data(write("1,2,target", A, B, targets)).x) == len(X) + 1
    assert_refused(write("a,b,c\n1,2,y", A, B, INSIDE), BINARY, "row 2, column 3 .* holds 'y'")


def test_with_no_model_classes_may_be_an_input(write):
    for path in (
        lambda: write("rooms,a,price", ROOMS, A, B),
        lambda: write("rooms,price", ROOMS, B),
        lambda: write("sex,a,rings", WORDS, A, B),
        lambda: write("a,sex,rings", A, WORDS, B),
        lambda: write("", WORDS, A, ROOMS),
        lambda: write("a,species,notes", A, ROOMS, WORDS),
    ):
        assert_refused(path(), None, "ambiguous .* --labels")
    assert_reads(write("", WORDS, A, B), None, X, WORDS)
    assert_reads(write("a,species,b", A, WORDS, B), None, X, WORDS)
    assert_reads(write("a,b,rooms", A, B, ROOMS), None, X, ROOMS)


def test_a_row_of_totals_is_no_class(write):
    path = write("label,a,b", [*WORDS, "Total"], [*A, A.sum()], [*B, B.sum()])
    assert_refused(path, None, "row 122, labelled 'Total'")


def test_dummy_columns_are_never_split(write):
    dummies = ",".join(f"species_{name}" for name in "abcd")
    for header in (
        "",
        f"a,b,{dummies}",
        f"a,b,{dummies}".replace("_", " "),
        "x1,x2,ant,bee,cat,dog",
    ):
        assert_reads(write(header, A, B, *HOT.T), None, X, HOT)
    assert_reads(write("", *HOT.T, A, B), None, X, HOT)
    path = write("age,price,town_a,town_b,town_c,town_d", A, B, *HOT.T)
    assert_refused(path, None, "ambiguous .* 3:6")
    assert_reads(path, None, X, HOT, labels="3:6")
    assert_refused(write("a,b,tag1,tag2", A, B, INSIDE, ROOMS % 2), None, "ambiguous .* 3:4")


@pytest.mark.parametrize("form", ["%s_train %s_test", "%s_train %s_val", "train%s valid%s"])
def test_training_reads_the_training_arrays(form, tmp_path):
    path, (learn, test) = tmp_path / "data.npz", form.split()
    np.savez(path, **{learn % "X": X, learn % "y": INSIDE, test % "X": -X, test % "y": 1 - INSIDE})
    assert f"inputs are array '{learn % 'X'}'" in assert_reads(path, None, X, INSIDE)
    assert_reads(path, BINARY, X, INSIDE, training=True)
    assert f"not read: '{learn % 'X'}'" in assert_reads(path, BINARY, -X, 1 - INSIDE)
    np.savez(path, **{learn % "X": X, test % "X": -X})
    assert_reads(path, None, X, None)


def test_train_reads_the_training_arrays_from_any_start(tmp_path):
    data, start = str(tmp_path / "data.npz"), str(tmp_path / "start.hwn")
    np.savez(data, x_train=X, y_train=INSIDE, x_test=X[:20], y_test=INSIDE[:20])
    for options in (["-o", start], ["--start", start]):
        result = CliRunner().invoke(train, [data, "--epochs", "1", "--plain", *options])
        assert result.exit_code == 0
        assert "The inputs are array 'x_train'" in result.stderr


def test_an_index_never_becomes_an_input(write):
    shuffled = np.random.default_rng(1).permutation(150)[: len(X)]
    assert "is an index" in assert_reads(write("", shuffled, A, B, INSIDE), None, X, INSIDE)
    assert_refused(write("", np.sort(shuffled), A, B, INSIDE), None, "--ignore 1; .* --ignore none")
    for index in (np.arange(len(X)), shuffled):
        assert_refused(write(",b,label", index, B, INSIDE), TWO_WAY, "1 columns .* takes 2")
        path = write("", index, B, INSIDE)
        assert_refused(path, TWO_WAY, "index .* missing input.* --ignore none")
        assert_reads(path, TWO_WAY, np.c_[index, B], INSIDE, ignore="none")
    for measured in (shuffled * 997 + ROOMS, np.arange(len(X)) * 5, shuffled // 2):
        assert_reads(write("", measured, B, INSIDE), None, np.c_[measured, B], INSIDE)


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nNA,NA\n1,2\n3,4", "row 2, column 1 .* holds 'NA'"),
        ("a,b\n?,?\n#N/A,\n1,2\n3,4", r"row 2, column 1 .* holds '\?'"),
        ("a,b,c\n1,NA,NA\n1,2,3\n3,4,5", "row 2, column 2 .* holds 'NA'"),
        ("a,b,label\n,,cat\n1,2,dog\n3,4,dog", "row 2, column 1 .* is empty"),
        ('x\n1\n""\n3', "row 3, column 1 .* is empty"),
        ('x\n""\n1\n3', "row 2, column 1 .* is empty"),
        ("x\n" + "1.5\n" * 9000 + '""\n3', "row 9002, column 1 .* is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_missing_value_is_never_dropped(text, message, header, write):
    assert_refused(write(text), None, message, header=header)


def test_missing_values_are_no_header_and_blank_rows_are_noted(write):
    for header in (None, False):
        assert_refused(write("NA,NA", A, B), ADDER, "row 1, column 1 holds 'NA'", header=header)
    for header in ("Na,K\n-,mg", "a,b\n-,-"):
        assert "Skipped above the data: row 2" in assert_reads(write(header, A, B), ADDER, X, None)
    notes = assert_reads(write('a,b\n1,2\n,\n3,4\n""\n5,6'), ADDER, [[1, 2], [3, 4], [5, 6]], None)
    assert "blank rows, comments or repeated headers at row 3, 5" in notes


@pytest.mark.parametrize("classes", [("01", "1"), ("1", "1.0"), ("2", "3+"), ("None", "nan")])
def test_classes_that_only_look_like_numbers(classes, write, tmp_path):
    network = hn.load(TWO_WAY, classes=classes)
    x, labels = np.tile(X, (30, 1)), np.array(classes)[np.tile(INSIDE, 30)]
    assert_reads(write("a,b,species", *x.T, labels), network, x, labels)
    assert_reads(write("", labels, *x.T), network, x, labels)
    assert_reads(x, network, x, labels, labels=write("label", labels))
    assert_reads(x, network, x, labels, labels=labels)
    frame = pandas.DataFrame({"a": A, "b": B, "label": labels[: len(X)]})
    frame.to_excel(tmp_path / "data.xlsx")
    for source in (frame, tmp_path / "data.xlsx"):
        assert_reads(source, network, X, labels[: len(X)])


@needs_models
@pytest.mark.parametrize(
    ("name", "inputs"),
    [("mnist/mnist_5k.csv.gz", 784), ("sklearn/digits.csv", 64), ("sklearn/diabetes.csv", 10)],
)
def test_public_tables_need_no_option_and_no_model(name, inputs):
    data = hn.load_data(MODELS / name)
    assert data.x.shape[1] == inputs
    assert data.notes[-1].endswith("the last.")
