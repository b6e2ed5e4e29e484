"""Runs the manual's examples: every `python` block, and each `hwneuron` line of its `sh` blocks."""

import re
import shlex
import shutil

import pytest
from click.testing import CliRunner
from support import ROOT, require_tools

from hwneuron.cli.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(line):
    arguments = shlex.split(line, comments=True)[1:]
    if arguments[0] == "verify":
        require_tools("iverilog", "cc")
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_command(shlex.join(["hwneuron", "demo", "--save", str(folder)]))
    return folder


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, demo_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_files, tmp_path / "work"))
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            for line in re.findall(r"^hwneuron .*", code.replace("\\\n", " "), re.M):
                run_command(line)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
