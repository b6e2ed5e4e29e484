"""Checks an export against its model.

The testbench and the expected outputs are made afresh from the model, and the commands are fixed
here. Only the code under test and its constants come from the folder.
"""

import os
import re
import shlex
import tempfile
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from hwneuron.codegen.folder import copy_files, write_texts
from hwneuron.codegen.job import Bundle, Job
from hwneuron.codegen.tools import complaint, find_tool, run, run_checked, tool
from hwneuron.errors import HwNeuronError, one_of

SIMULATORS = ("auto", "icarus", "verilator")
_LONG_RUN = 2_000_000  # MAC cycles, past which compiling with Verilator pays
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_SUMMARY = re.compile(r"^(PASS|FAIL) (samples=.*)$", re.MULTILINE)


@dataclass
class Findings:
    """`problems` are sentences. `figures` are the self-test's, such as its cycles."""

    checker: str
    words: int = 0
    wrong_words: int = 0
    figures: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def check(folder: Path, job: Job, bundle: Bundle, simulator: str = "auto") -> Findings:
    one_of("simulator", simulator, SIMULATORS)
    findings = Findings("a comparison of every word")
    with tempfile.TemporaryDirectory(prefix="hwneuron-") as scratch:
        work = Path(scratch)
        copy_files([*bundle.sources, *bundle.data], folder, work)
        # A weight that is off by one rarely changes an output, so the constants are compared too.
        for name, text in bundle.data.items():
            _compare_words(name, (work / name).read_text("utf-8", "replace"), text, findings)
        if job.settings.to != "mem":
            write_texts(work, bundle.bench | bundle.vectors)
            sources = [name for name in bundle.sources | bundle.bench if not name.endswith(".h")]
            if job.settings.to == "c":
                findings.checker, command = _build_c(sources, work)
            else:
                findings.checker, command = _build_verilog(sources, work, job, bundle, simulator)
            _read_log(run(command, work).stdout, findings)
    return findings


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;{}]+", _COMMENT.sub(" ", text).lower())


def _compare_words(name: str, found: str, wanted: str, findings: Findings) -> None:
    words = _words(wanted)
    findings.words += len(words)
    pairs = enumerate(zip_longest(_words(found), words, fillvalue="nothing"), 1)
    wrong = [(place, mine, right) for place, (mine, right) in pairs if mine != right]
    if wrong:
        findings.wrong_words += len(wrong)
        place, mine, right = wrong[0]
        findings.problems.append(
            f"{name} differs from the model in {len(wrong):,} of {len(words):,} words; "
            f"word {place:,} is {mine[:40]}, not {right[:40]}."
        )


def _build_c(sources: list[str], work: Path) -> tuple[str, list[str]]:
    named, *flags = shlex.split(os.environ.get("CC", "")) or [""]
    compiler = tool(named) if named else tool("cc", "gcc", "clang")
    run_checked([compiler, *flags, "-std=c99", "-O2", "-o", "selftest.exe", *sources], work)
    return Path(compiler).name, [str(work / "selftest.exe")]


def _build_verilog(
    sources: list[str], work: Path, job: Job, bundle: Bundle, simulator: str
) -> tuple[str, list[str]]:
    if simulator == "auto":
        lanes = max(min(layer.mac.lanes, layer.mac.n_in) for layer in job.design.layers)
        effort = (
            len(job.inputs) * bundle.facts["interval"] * (4 + bundle.facts.get("macs", 0) * lanes)
        )
        pays = effort > _LONG_RUN or not find_tool("iverilog")
        simulator = "verilator" if pays and find_tool("verilator") else "icarus"
    top = f"{job.settings.name}_tb"
    if simulator == "icarus":
        run_checked([tool("iverilog"), "-g2005", "-s", top, "-o", "sim.vvp", *sources], work)
        return "Icarus Verilog", [tool("vvp"), "-n", "sim.vvp"]
    options = ["--binary", "-j", "0", "-Wno-fatal", "--unroll-count", "65536", "-o", "sim"]
    run_checked([tool("verilator"), *options, "--top-module", top, *sources], work)
    # It has no unknown bits, so registers start random instead.
    return "Verilator", [
        str(work / "obj_dir" / "sim"),
        "+verilator+rand+reset+2",
        "+verilator+seed+1",
    ]


def _read_log(log: str, findings: Findings) -> None:
    summaries = _SUMMARY.findall(log)
    if not summaries:
        if not findings.problems:
            raise HwNeuronError(f"the self-test stopped without a result:\n{complaint(log)}")
        return
    verdict, figures = summaries[-1]
    findings.figures = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", figures)}
    reports = dict.fromkeys(re.findall(r"^(?:MISMATCH|FAULT) (.)(.*)$", log, re.MULTILINE))
    findings.problems += [f"{first.upper()}{rest}." for first, rest in reports]
    if verdict == "FAIL" and not reports:
        findings.problems.append("The self-test failed.")
