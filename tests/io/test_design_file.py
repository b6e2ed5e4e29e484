import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import hwneuron as hn
from hwneuron.design.design import Layer

VERSION_1 = Path(__file__).parent / "files" / "version1.hwn"


def plain(value):
    """Every field of a description, in a form that compares by content."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def varied_design():
    """It uses every field that a design has."""
    rng = np.random.default_rng(0)
    layers = [
        hn.Dense(rng.normal(size=shape), rng.normal(size=shape[1]), function, name)
        for shape, function, name in [
            ((3, 4), "logistic:alpha=1.5", 'скрытый "1"\n'),
            ((4, 4), "leaky_relu:alpha=0.1", ""),
            ((4, 3), "linear", "out"),
        ]
    ]
    network = hn.Network(layers, "softmax", ("ant", "bee", "=cat"), [1, 2, 3], [0.5, 0.25, 0.1])
    design = hn.quantize(network, rng.normal(2, 3, (200, 3)), bits=10)
    first, second, last = design.layers
    lossy = first.mac.replace(product="s14/9:stochastic", accumulator="s16/9:floor:wrap", lanes=2)
    wide = last.mac.replace(
        weight=hn.Format(64, last.mac.weight.frac + 50),
        weights=last.mac.weights.astype(np.int64) << 50,
    )
    layers = (Layer(lossy, first.unit), second, Layer(wide, last.unit))
    return design.replace(layers=layers, scale=1 / 255, target="ice40-up5k", seed=2**63 + 5)


def edited(path, edit):
    with zipfile.ZipFile(VERSION_1) as source, zipfile.ZipFile(path, "w") as copy:
        description = json.loads(source.read("design.json"))
        edit(description)
        for name in source.namelist():
            copy.writestr(name, json.dumps(description) if "json" in name else source.read(name))
    return path


def test_every_field_survives_and_the_bytes_repeat(tmp_path):
    design = varied_design()
    design.save(tmp_path / "first.hwn")
    loaded = hn.load(tmp_path / "first.hwn")
    assert isinstance(loaded, hn.Design)
    assert plain(loaded) == plain(design)
    loaded.save(tmp_path / "second.hwn")
    assert (tmp_path / "first.hwn").read_bytes() == (tmp_path / "second.hwn").read_bytes()
    with np.load(tmp_path / "first.hwn") as arrays:
        assert np.array_equal(arrays["layer1/weights"], design.layers[0].mac.weights)


def test_a_version_1_file_keeps_its_bits():
    """The file and these codes were written when version 1 was new. Neither may ever change."""
    recorded = json.loads(VERSION_1.with_suffix(".json").read_text())
    design = hn.load(VERSION_1)
    assert design.input_codes(recorded["x"]).tolist() == recorded["input_codes"]
    assert design.raw(recorded["input_codes"]).tolist() == recorded["output_codes"]
    assert np.allclose(design.reference(recorded["x"]), recorded["float_outputs"], rtol=1e-12)
    assert (design.scale, design.reference.classes) == (1 / 255, ("ant", "bee", "=cat"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(version=2, layers="new"), "version 2, from a newer hwneuron"),
        (lambda d: d.update(format="other"), "calls itself 'other'"),
        (lambda d: d.update(extra=1), "unknown field `extra`"),
        (lambda d: d.update(scale=0), "scale must be finite and not zero"),
        (lambda d: d["layers"].pop(1), "gives .* but layer 2 takes|do not match"),
        (lambda d: d["layers"][0]["mac"].update(weight="s3/1"), "weight code .* is outside"),
        (lambda d: d["layers"][0]["mac"].update(lanes="2"), r"layers\[0\]\.mac\.lanes"),
        (lambda d: d["layers"][1]["mac"].update(weights="layer1/weights.npy"), "used twice"),
        (lambda d: d["layers"][0]["unit"]["gates"][-1].update(operands=[999]), "wrong operands"),
    ],
)
def test_an_edited_description_is_checked(edit, message, tmp_path):
    with pytest.raises(hn.HwNeuronError, match=rf"edited\.hwn: .*({message})"):
        hn.load(edited(tmp_path / "edited.hwn", edit))


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_a_mutated_description_is_refused_or_runs(tmp_path):
    rng = np.random.default_rng(0)
    values = [None, -1, 0, 3, 10**30, 1e308, True, "", "s64/2000", "shl", "lookup", [], [0, 0], {}]
    outcomes = set()

    def mutate(description):
        found = list(places(description))
        holder, key = found[rng.integers(len(found))]
        holder[key] = values[rng.integers(len(values))]

    for _ in range(300):
        try:
            design = hn.load(edited(tmp_path / "mutant.hwn", mutate))
        except hn.HwNeuronError as error:
            outcomes.add("refused")
            assert "mutant.hwn" in str(error)
        else:
            outcomes.add("ran")
            assert design.raw(np.zeros((2, 3), np.int64)).shape == (2, 3)
    assert outcomes == {"refused", "ran"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(28, "No space left on device"), hn.HwNeuronError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_save_leaves_the_old_file(fault, raised, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise fault

    design, path = hn.load(VERSION_1), tmp_path / "design.hwn"
    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(raised):
        design.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
