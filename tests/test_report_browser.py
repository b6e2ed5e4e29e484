"""The `--html` page of each command, and results in a notebook, in a real browser."""

import json
import re
import shutil

import pytest
from browser import assert_well_drawn, laptop_page
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main

NAME = "<script>alert(1)</script>"
PRINTED_WIDTH = 680  # A4 less its margins, in pixels

# Each command, and a figure of its JSON that the page's conclusion must hold.
COMMANDS = {
    "compare": ("{0}.hwn {0}.csv", lambda facts: f"{facts['fixed_accuracy']:.2%}"),
    "search": (
        "{0}.hwn {0}.csv --max-drop 3 --limit 150",
        lambda facts: f"{facts['chosen']['weight_bits']:,}",
    ),
    "unit": ("sigmoid --input s7/3 --output u6/6", lambda facts: facts["chosen"]["description"]),
    "cost": ("{0}.hwn", lambda facts: f"of {len(facts['estimates'])} cases"),
    "train": ("{0}.csv --epochs 2", lambda facts: f"{facts['fixed_accuracy']:.1%}"),
}


@pytest.fixture(scope="module")
def named_design():
    network, x, _ = hn.load_demo()
    layers = (hn.Dense(each.weights, each.biases, each.activation, NAME) for each in network.layers)
    return hn.quantize(hn.Network(tuple(layers)), x, bits=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, named_design):
    folder = tmp_path_factory.mktemp("reports")
    CliRunner().invoke(main, ["demo", "--save", str(folder)], catch_exceptions=False)
    shutil.copy(folder / "digits.csv", folder / "<script>.csv")
    named_design.save(folder / "<script>.hwn")
    return folder


@pytest.fixture(scope="module")
def tab(folder):
    with laptop_page(folder.as_uri() + "/report-") as watched:
        yield watched


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_page(command, folder, tab, monkeypatch):
    (page, faults), (arguments, figure) = tab, COMMANDS[command]
    monkeypatch.chdir(folder)
    path = folder / f"report-{command}.html"
    line = [command, *arguments.format("<script>").split(), "--json", "--html", str(path)]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output

    page.goto(path.as_uri())
    assert figure(json.loads(result.stdout)) in page.locator("h1 + .conclusion").inner_text()
    assert page.locator("table").count() and page.locator("img").count()
    assert not page.locator("script").count()
    if command == "search":
        assert NAME in page.locator("td").all_inner_texts()
    assert_well_drawn(page)
    widest = "Math.max(...[...document.querySelectorAll('table')].map(t => t.offsetWidth))"
    assert page.evaluate(widest) <= page.locator(".conclusion").bounding_box()["width"]
    page.emulate_media(media="print")
    page.add_style_tag(content=f"body {{ width: {PRINTED_WIDTH}px }}")
    assert page.evaluate(widest) <= PRINTED_WIDTH
    page.emulate_media(media="null")
    assert 1 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 5
    assert faults == []


def test_a_notebook_shows_tables_and_plots(named_design, tab):
    import marimo

    (page, faults), (_, x, labels) = tab, hn.load_demo()
    tabled = hn.Format(16, 10), named_design, hn.load_target("cnaps"), hn.trace(named_design, x[0])
    plotted = (
        hn.compare(named_design, x, labels),
        hn.cost(named_design, "ecp5-25f", [1, 2]),
        hn.units.table("logistic", "s8/4", "u8/8", size=16),
        hn.learning.perceptron(),
    )
    page.goto("data:text/html,")
    for shown in *tabled, *plotted:
        page.set_content(marimo.as_html(shown).text)
        assert page.locator("table").count(), repr(shown)
        assert page.locator("img").count() or not any(shown is each for each in plotted)
        assert not page.locator("script").count()
        assert shown is not named_design or NAME in page.locator("td").all_inner_texts()
    assert faults == []
