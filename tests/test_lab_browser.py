"""A student's way through every chapter, in a real browser against the real command."""

import re
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from browser import assert_well_drawn, laptop_page, watched_page
from playwright.sync_api import expect
from support import require_tools

from hwneuron.lab.contents import exercises
from hwneuron.lab.words import load_words

SAY = load_words()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    require_tools("chromium")
    folder = tmp_path_factory.mktemp("lab")
    command = [sys.executable, "-m", "hwneuron", "lab", "--no-browser", "--work", "work"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # A test run in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as server,
    ):
        try:
            yield server.stdout.readline().strip()
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()
    assert len((folder / "log").read_text().splitlines()) == 1


@pytest.fixture(scope="module")
def tab(address):
    with laptop_page(address, address.replace("http", "ws")) as (page, faults):
        page.goto(address)
        yield page, faults


@pytest.fixture
def lab(tab):
    page, faults = tab
    yield Student(page)
    found, faults[:] = faults[:], []
    assert found == []


class Student:
    def __init__(self, page):
        self.page, self.section = page, None

    def open(self, section):
        self.section = section
        self.page.get_by_role("tab", name=SAY(f"{section.split('.')[0]}.chapter")).click()
        self.page.get_by_role("tab", name=SAY(f"{section}.title"), exact=True).click()
        self.page.locator(f'[data-section="{section}"]').wait_for()
        assert_well_drawn(self.page)

    def control(self, name):
        key = name if name in ("variant", "language") else f"{self.section}.{name}"
        return self.page.locator(f'[data-control="{key}"]')

    def type(self, name, text):
        field = self.control(name).get_by_role("textbox")
        field.fill(text)
        field.blur()

    def choose(self, name, label):
        self.control(name).locator("select").select_option(label)

    def slide(self, name, key):
        self.control(name).get_by_role("slider").press(key)

    def press(self, name):
        self.control(name).locator("button").click()

    def save(self, path):
        with self.page.expect_download() as download:
            self.control("save").get_by_text("Save").click()
        download.value.save_as(path)

    def tile(self, name):
        label = self.page.get_by_text(SAY.within(self.section)(name), exact=True)
        return self.page.locator(".tile").filter(has=label).locator("b")

    def cell(self, row, column):
        first = self.page.locator("td:first-child").get_by_text(row, exact=True)
        return self.page.locator("tr").filter(has=first).locator("td").nth(column)

    def sees(self, text):
        expect(self.page.locator(".lab")).to_contain_text(text)

    @contextmanager
    def redrawing(self):
        """What is done inside must change the first plot."""
        plot = self.page.locator(".blocks img").first
        before = plot.get_attribute("src")
        yield
        expect(plot).not_to_have_attribute("src", before)


def test_the_formal_neuron(lab):
    lab.open("neuron.vector")
    lab.press("worked")
    expect(lab.tile("float_sum")).to_have_text("1.8")
    expect(lab.tile("float_output")).to_have_text("0.85815")
    lab.type("x1", "")
    lab.sees("x₁ is empty")
    lab.type("x1", "1e99")
    lab.sees("x₁ must be between")
    field = lab.control("x1").get_by_role("textbox")
    field.clear()
    field.press_sequentially("-12,5", delay=60)  # the cursor outlives each redrawing
    expect(lab.tile("float_sum")).to_have_text("−16.2")
    lab.choose("activation", "linear")
    lab.type("linear_k", "2")
    expect(lab.tile("float_output")).to_have_text("−32.4")
    lab.press("record")
    expect(lab.tile("recorded")).to_have_text("1")


def test_the_cross_and_the_students_report(lab, tmp_path):
    lab.type("variant", "7")
    lab.open("neuron.picture")
    expect(lab.tile("float_sum")).to_have_text("5.1")
    lab.slide("bits", "Home")
    expect(lab.tile("fixed_sum")).to_have_text("4")
    lab.press("record_series")
    lab.press("x5")
    expect(lab.tile("float_sum")).to_have_text("3.3")
    lab.press("names.ring")
    expect(lab.tile("float_sum")).to_have_text("−4.5")
    expect(lab.control("x2").get_by_role("checkbox")).to_be_checked()
    lab.press("record")
    lab.type("answer.find_sum", "1000")
    lab.sees("Not yet")
    lab.type("answer.find_sum", f"{exercises('neuron.picture', 7)[0].answer:.1f}")
    lab.sees("✓ Right")

    lab.open("neuron.report")
    lab.type("student", "<script>alert(1)</script>")
    lab.page.reload()
    expect(lab.tile("recorded")).to_have_text("12")
    lab.type("conclusions", "Крест даёт u > 0.")
    lab.save(tmp_path / "report.html")
    saved = (tmp_path / "report.html").as_uri()
    report, faults = watched_page(lab.page.context.browser, saved)
    report.goto(saved)
    for text in "<script>alert(1)</script>", "Крест даёт u > 0.", "Ring", "w₉ = 0.7", "✓ Right":
        expect(report.locator("body")).to_contain_text(text)
    assert report.locator(".results td:nth-child(4)").all_inner_texts() == ["5.1"] * 11 + ["−4.5"]
    assert report.locator("img").count() == 11
    assert report.locator("script").count() == 0
    assert_well_drawn(report)
    report.close()
    assert faults == []


def test_numbers(lab):
    lab.open("numbers.word")
    lab.type("value", "9")
    expect(lab.tile("fixed_value")).to_have_text("7.9375")
    lab.choose("overflow", "wrap")
    expect(lab.tile("fixed_value")).to_have_text("−7")
    lab.open("numbers.rounding")
    lab.type("value", "0.3")
    expect(lab.cell("up", 1)).to_have_text("0.5")
    lab.open("numbers.overflow")
    lab.sees("Wrap still ends exactly right")
    # One drag through several redrawings.
    slider = lab.control("accumulator_bits").get_by_role("slider")
    slider.hover()
    box = slider.bounding_box()
    lab.page.mouse.down()
    for shift, limit in (42, "15.9375"), (170, "127.9375"):
        lab.page.mouse.move(box["x"] + 8 + shift, box["y"] + 8)
        expect(lab.tile("largest")).to_have_text(limit)
    lab.page.mouse.up()


def test_the_neurochip(lab):
    lab.open("neurochip.blocks")
    lab.press("next_stage")
    lab.sees("The input device turns a sample")
    lab.slide("macs", "Home")
    expect(lab.tile("parallel_cycles")).to_have_text(lab.tile("serial_cycles").inner_text())

    def register(name):
        code = lab.page.locator(f'[data-register="mac0.{name}"] .large').text_content()
        return int(code.replace("−", "-"))

    lab.open("neurochip.datapath")
    for clock in range(1, 5):
        lab.press("tick")
        lab.sees(f"Clock {clock}.")
    product = register("x") * register("w")
    lab.press("tick")
    lab.sees("Clock 5.")
    assert register("product") == product

    lab.open("neurochip.organisations")
    lab.choose("samples", "6")
    expect(lab.cell("Serial", 2)).to_have_text("54")
    lab.slide("clock", "End")
    expect(lab.page.get_by_text("54 of 54 products")).to_have_count(3)


def test_the_sigmoid(lab):
    lab.open("sigmoid.schemes")
    lab.slide("entries", "ArrowRight")
    expect(lab.cell("Table", 2)).to_have_text("768")
    lab.open("sigmoid.trade_off")
    lab.slide("allowed", "End")
    expect(lab.cell("Table", 1)).to_have_text("32")
    lab.open("sigmoid.classics")
    with lab.redrawing():
        lab.choose("classic", "Zhang")
    expect(lab.cell("PLAN", 1)).to_have_text("0.0189")


def test_fpga_against_dsp(lab, tmp_path):
    lab.open("chips.compare")
    expect(lab.cell("Fits the part", 1)).to_have_text("yes")
    lab.slide("macs", "End")
    expect(lab.cell("Fits the part", 1)).to_have_text("no")
    lab.choose("fpga", "Artix-7 35T")
    expect(lab.cell("Fits the part", 1)).to_have_text("yes")
    lab.open("chips.verilog")
    lab.sees("posedge")
    lab.choose("file", "network.v")
    expect(lab.page.locator("pre")).to_contain_text(re.compile(r"module network\b"))
    lab.open("chips.c")
    lab.sees("#include <")
    lab.save(tmp_path / "c.zip")
    with zipfile.ZipFile(tmp_path / "c.zip") as archive:
        assert "network.c" in archive.namelist()


def test_learning(lab):
    lab.open("learning.stall")
    expect(lab.tile("fixed_accuracy")).to_have_text(re.compile(r"^[0-6]?\d\."))
    lab.choose("rounding", "stochastic")
    expect(lab.tile("fixed_accuracy")).to_have_text(re.compile(r"^[89]\d\."))
    lab.open("learning.letters")
    expect(lab.page.locator(".mistaken")).to_have_count(0)
    lab.slide("bits", "Home")
    expect(lab.page.locator(".mistaken").first).to_be_visible()
    for section, name in {
        "surface": "rate",
        "rules": "bits",
        "xor": "hidden",
        "pade": "bits",
        "stochastic": "lfsr_bits",
        "recurrent": "flips",
    }.items():
        lab.open(f"learning.{section}")
        with lab.redrawing():
            lab.slide(name, "Home")


def test_a_translation(lab):
    lab.open("neuron.picture")
    lab.choose("language", "Русский")
    lab.sees("Крестик")
    lab.choose("language", "English")
    lab.sees("Cross")


def test_only_its_own_page_is_answered(address):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
    fetch = build_opener(ProxyHandler({})).open
    with fetch(address) as answer:
        assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
    for header in {"Origin": "http://other.invalid"}, {"Host": "other.invalid"}:
        with pytest.raises(HTTPError, match="403"):
            fetch(Request(address, headers=header))
