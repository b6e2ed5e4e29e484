import sys

import pytest
from click.testing import CliRunner

from hwneuron.cli.main import main


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare model.onnx data.csv -o model.onnx", "-o model.onnx would overwrite an input"),
        ("search model.onnx data.csv --csv ./data.csv", "would overwrite an input"),
        ("cost other.hwn model.onnx --html model.onnx", "would overwrite an input"),
        ("train data.csv -o new --html new", "would overwrite the file of -o"),
        ("search model.onnx data.csv -o absent/best.hwn", "its folder does not exist"),
    ],
)
def test_outputs_are_checked_before_any_work(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    files = [tmp_path / "data.csv", tmp_path / "model.onnx"]
    for file in files:
        file.write_text("mine")
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [file.read_text() for file in sorted(tmp_path.iterdir())] == ["mine", "mine"]


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = str(tmp_path / "page.html")
    result = CliRunner().invoke(main, ["search", "absent.onnx", "absent.csv", "--html", page])
    assert "pip install '.[plot]'" in result.stderr
