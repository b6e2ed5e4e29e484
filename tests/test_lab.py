"""The lab's chapters, words and stored work, without a browser."""

import ast
import math
import socket
import sys
from fractions import Fraction

import pytest
from click.testing import CliRunner
from support import ROOT

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.lab.blocks import Diagram, Remark, Tiles
from hwneuron.lab.chapters.formal_neuron import ACTIVATIONS, run
from hwneuron.lab.chapters.neuron import PICTURE_WEIGHTS, PICTURES
from hwneuron.lab.contents import CHAPTERS, SECTIONS, exercises
from hwneuron.lab.exercises import Exercise
from hwneuron.lab.numerals import read_number
from hwneuron.lab.session import Session
from hwneuron.lab.words import load_words
from hwneuron.lab.work import Record


def block(session, kind):
    return next(each for each in session.page.blocks if isinstance(each, kind))


def tiles(session):
    return {label: value for label, value, _ in block(session, Tiles).tiles}


def test_the_lab_uses_only_public_names():
    for path in (ROOT / "hwneuron" / "lab").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hwneuron."):
                assert node.module.split(".")[1] in ("lab", "files"), path


def test_the_courses_sums():
    sums = [run(Record(PICTURE_WEIGHTS, cells, "step", 8)).float_sum for cells in PICTURES.values()]
    assert sums == pytest.approx([5.1, -4.5, -7.6, -5.8])


def test_decimals_that_cancel_fire_the_step():
    assert run(Record((0.3, -0.1, -0.2), (1, 1), "step", 8))[:2] == (0, 1)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_more_bits_bring_fixed_point_to_float(activation):
    coarse, fine = (run(Record((0.1, 0.7, -0.3), (0.6, 0.4), activation, b)) for b in (4, 16))
    assert fine.fixed_output == pytest.approx(fine.float_output, abs=1e-3)
    assert abs(coarse.fixed_sum - 0.4) > 0.05


@pytest.mark.parametrize("section", SECTIONS)
def test_each_control_works_at_its_ends(section):
    session = Session({"section": section, "variant": "9999", "language": "ru"})
    assert session.page.say("title") in str(session.frame)
    assert "<figure" in session.html({}) or section == "neuron.report"
    for control in [each for each in session.page.controls if each.options]:
        for value, _ in control.options[0], control.options[-1]:
            session.change(control.key, value)
            assert session.page.blocks and not session.page.problems


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("w1", " ", "w₁ is empty"),
        ("w1", "nan", "w₁ must be a number"),
        ("x2", "1/0", "x₂ must be a number"),
        ("x2", "9" * 5000, "x₂ must be between"),
        ("x2", "-inf", "x₂ must be between"),
        ("piecewise_linear_a", "1e-320", "A must be 0, or at least"),
        ("piecewise_linear_a", "-1", "cannot be negative"),
        ("power_k", "2.5", "whole number from 1 to 8"),
        ("power_k", "9999", "whole number from 1 to 8"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_entry_gets_a_message_and_is_not_recorded(name, typed, message):
    session = Session()
    session.change("neuron.vector.activation", name.rpartition("_")[0] or "step")
    session.change(f"neuron.vector.{name}", typed)
    session.change("neuron.vector.record")
    assert message in block(session, Remark).text
    assert session.desk.work.records == []


def test_typed_text_stays_text():
    session = Session({"section": "<script>", "language": "../en", "variant": "<script>"})
    session.change("neuron.vector.w1", "<script>")
    assert "<script>" not in session.html({})
    assert "still variant 1" in session.warnings()[0]


def test_numbers_are_read_as_students_write_them():
    assert [read_number(text) for text in ("0,5", " −1/4 ", "5e-1")] == [0.5, -0.25, 0.5]
    verdicts = map(Exercise("", 0.8581, {}, 1e-3).verdict, ("", "x", "0,858", "0.86", "inf"))
    assert list(verdicts) == ["unanswered", "unreadable", "right", "wrong", "wrong"]


@pytest.mark.parametrize("accumulator", ["wide", "saturate", "wrap"])
@pytest.mark.parametrize("bits", [4, 8])
def test_the_drawn_datapath_is_consistent(bits, accumulator):
    session, told, lookups = Session({"section": "neurochip.datapath"}), "", 0
    session.change("neurochip.datapath.bits", bits)
    session.change("neurochip.datapath.accumulator", accumulator)
    for _ in range(20):
        session.change("neurochip.datapath.tick")
        parts = block(session, Diagram).parts
        now, written = parts["now"], parts["written"]
        if "mac0.x" in written:
            assert now["mac0.x"] == parts["inputs"][now["control.input"]]
        if "unit.output" in written:
            assert now["unit.output"] == parts["table"][now["unit.address"]]
            lookups += 1
        told += " ".join(each.text for each in session.page.blocks if isinstance(each, Remark))
    assert lookups >= 2
    assert ("overflowed" in told) == (accumulator != "wide")


def logistic(u):
    return 1 / (1 + math.exp(-u))


def dot(a, b):
    return sum(p * q for p, q in zip(a, b, strict=True))


def plan(u):
    a = abs(u)
    y = a / 4 + 0.5 if a < 1 else a / 8 + 0.625 if a < 2.375 else a / 32 + 0.84375
    return y if u > 0 else 1 - y


def cell_centre(u, entries):
    return (math.floor(u * entries / 16) + 0.5) * 16 / entries


def twos_complement(format, bits):
    return (int(bits, 2) - (int(bits[0]) << len(bits))) / 2 ** int(format[-1])


# What a student would work out on paper, from the figures of a section's questions so far.
ON_PAPER = {
    "neuron.vector.find_sum": lambda b, w, x: b + dot(w, x),
    "neuron.vector.find_output": lambda b, w, x, alpha: logistic(alpha * (b + dot(w, x))),
    "neuron.picture.find_sum": lambda x: dot(PICTURE_WEIGHTS, (1, *x)),
    "neuron.picture.find_bias": lambda picture, **_: -dot(PICTURE_WEIGHTS[1:], PICTURES[picture]),
    "numbers.word.find_code": lambda format, value: round(value * 2 ** int(format[-1])),
    "numbers.word.find_value": lambda format, bits, **_: twos_complement(format, bits),
    "numbers.overflow.find_wrapped": lambda terms: sum(terms) - 16,
    "numbers.overflow.find_saturated": lambda terms: 7.9375 + terms[2],
    "numbers.overflow.find_width": lambda count, width, **_: width + math.ceil(math.log2(count)),
    "neurochip.blocks.find_memory": lambda inputs, neurons, bits: (inputs + 1) * neurons * bits,
    "neurochip.datapath.find_accumulator": lambda x, w, bias: bias + dot(x, w),
    "neurochip.datapath.find_sum": lambda x, w, bias: round(Fraction(bias + dot(x, w), 128)),
    "neurochip.organisations.find_simd": lambda inputs, neurons, cells: (
        inputs * math.ceil(neurons / cells)
    ),
    "sigmoid.schemes.find_output": lambda entries, u, **_: logistic(cell_centre(u, entries)),
    "sigmoid.classics.find_plan": plan,
    "learning.letters.find_weight": lambda w, theta, rate: w + rate,
    "learning.letters.find_threshold": lambda w, theta, rate: theta - rate,
    "learning.surface.find_slope": lambda sum, alpha: (
        alpha * logistic(alpha * sum) * logistic(-alpha * sum)
    ),
    "learning.xor.find_sum": lambda x, neuron: (x[neuron - 1] - x[2 - neuron]) / 2 - 0.5,
    "learning.stall.find_frac": lambda update: math.floor(-math.log2(update)),
    "learning.pade.find_output": lambda w, v, x: (w[0] + w[1] * x) / (v[0] + v[1] * x),
    "learning.stochastic.find_chance": lambda sum, temperature: logistic(sum / temperature),
}


@pytest.mark.parametrize("question", ON_PAPER)
def test_an_answer_worked_on_paper_is_accepted(question):
    section, _, name = question.rpartition(".")
    answers = set()
    for variant in range(1, 41):
        figures = {}
        for exercise in exercises(section, variant):
            figures |= exercise.figures
            if exercise.name == name:
                answers.add(typed := f"{ON_PAPER[question](**figures):.3f}")
                assert exercise.verdict(typed) == "right", (variant, exercise)
    assert len(answers) > 2


def test_every_chapter_has_exercises_that_differ_by_variant():
    for sections in CHAPTERS.values():
        assert exercises(sections[0].name, 1) != exercises(sections[0].name, 2)


def test_work_outlives_a_session_and_two_tabs_share_it(tmp_path):
    first, second = (Session({"variant": "3"}, tmp_path / "new") for _ in range(2))
    first.change("neuron.vector.record_series")
    first.change("neuron.vector.record")  # already among them
    second.change("neuron.vector.x1", "0.125")
    second.change("neuron.vector.record")
    later = Session({"variant": "3", "section": "neuron.report"}, tmp_path / "new")
    assert tiles(later)["Results recorded"] == "12"
    later.change("neuron.report.row", 1)
    later.change("neuron.report.remove")
    assert [each.activation for each in later.desk.work.records[:1]] == ["linear"]
    later.change("variant", "4")
    assert tiles(later)["Results recorded"] == "0"


def test_a_damaged_work_file_is_left_alone(tmp_path):
    (path := tmp_path / "variant-1.json").write_text('{"records": [1')
    session = Session({}, tmp_path)
    session.change("neuron.vector.record")
    assert tiles(session)["Results recorded"] == "1"
    assert "save your report first" in session.warnings()[0]
    assert path.read_text() == '{"records": [1'


def test_a_partial_translation_falls_back_to_english(tmp_path):
    (path := tmp_path / "de.toml").write_text('[neuron]\nrecorded = "Ergebnisse"')
    assert {"Ergebnisse", "Sum u, float"} <= set(tiles(Session(language=str(path))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[neuron", "is not TOML"),
        ('neuron.recorder = "x"', "is not a phrase"),
        ("neuron.recorded = 3", "must be text"),
        ('common.exercises = "{variant.real}"', "must keep the braces"),
        ('common.exercises = "{variant"', "must keep the braces"),
        ('neuron.curve = "no axes"', "must keep the braces and bars"),
    ],
)
def test_a_faulty_translation_is_refused_at_the_start(tmp_path, text, message):
    (path := tmp_path / "de.toml").write_text(text)
    with pytest.raises(hn.HwNeuronError, match=message):
        load_words(str(path))


def refusal(*options):
    result = CliRunner().invoke(main, ["lab", "--no-browser", *options], catch_exceptions=False)
    assert result.exit_code == 2
    return result.stderr


def test_the_command_explains_what_it_lacks(monkeypatch):
    assert "choose from en, ru" in refusal("--language", "xx")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "leave out --port" in refusal("--port", str(taken.getsockname()[1]))
    monkeypatch.setitem(sys.modules, "marimo", None)
    assert "pip install '.[lab]'" in refusal()
