"""What `export`, `verify` and `synth` say."""

from typing import Any

from hwneuron.codegen.synthesis import CELLS
from hwneuron.hardware.cost import RESOURCES
from hwneuron.report.document import Block, Report, Table, Text

_KINDS = {"verilog": "Verilog", "c": "C", "mem": "memory files"}


def export_report(facts: dict[str, Any], roles: dict[str, list[str]]) -> Report:
    sentences = [f"Wrote {_KINDS[facts['to']]} to {facts['folder']}."]
    if "cycles" in facts:
        macs = f" on {facts['macs']:,} MAC{'s' * (facts['macs'] > 1)}" if "macs" in facts else ""
        sentences.append(
            f"A sample takes {facts['cycles']:,} cycles{macs}, "
            f"and one can start every {facts['interval']:,}."
        )
    if "flash_bytes" in facts:
        sentences.append(
            f"It takes {facts['flash_bytes']:,} bytes of flash for constants, "
            f"and {facts['ram_bytes']:,} bytes of RAM for buffers."
        )
    if "memory_bits" in facts:
        sentences.append(f"They hold {facts['memory_bits']:,} bits.")
    if predicted := facts["predicted"]:
        counts = ", ".join(f"{what} {predicted[name]:,}" for name, what in RESOURCES.items())
        sentences.append(f"Predicted for {facts['target']}: {counts}.")
    rows = [(role, ", ".join(names)) for role, names in roles.items() if names]
    blocks: list[Block] = [*map(Text, facts["notes"])]
    blocks.append(Table("Files", ("what", "names"), rows, "Check them with hwneuron verify."))
    return Report(f"Export of {facts['name']}", " ".join(sentences), blocks)


def verification_report(facts: dict[str, Any]) -> Report:
    rows = [("words of constants", f"{facts['words']:,}", f"{facts['wrong_words']:,}")]
    scope = "every word matches the model"
    if facts["samples"]:
        rows.insert(0, ("output codes", f"{facts['outputs']:,}", f"{facts['wrong_outputs']:,}"))
        scope = f"{facts['samples']:,} samples match the model bit for bit ({facts['checker']})"
    conclusion = f"PASS: {scope}."
    if facts["cycles"]:
        conclusion += (
            f" They also do under back-pressure. A sample takes {facts['cycles']:,} cycles and "
            f"the interval is {facts['interval']:,}, both as predicted."
        )
    if not facts["passed"]:
        conclusion = "\n".join(["FAIL: the export does not match the model.", *facts["problems"]])
    table = Table("Checked", ("what", "count", "wrong"), rows)
    return Report(f"Verification of {facts['folder']}", conclusion, [table])


def synthesis_report(facts: dict[str, Any], capacities: dict[str, Any], family: str) -> Report:
    counts = ", ".join(f"{what} {facts[name]:,}" for name, what in RESOURCES.items())
    sentences = [f"{facts['tool']} gives {counts}."]
    if facts["fmax_mhz"] is not None:
        sentences.append(
            f"It places and routes in {facts['logic_cells']:,} logic cells, "
            f"at up to {facts['fmax_mhz']} MHz."
        )
    rows = [
        (
            what,
            f"{facts[name]:,}",
            f"{facts['predicted'][name]:,}",
            capacities[name] and f"{capacities[name]:,}",
            ", ".join(
                cell if weight == 1 else f"{weight:g} × {cell}"
                for cell, weight in CELLS[family][name].items()
            ),
        )
        for name, what in RESOURCES.items()
    ]
    leaves_out = family == "ice40" and facts["fmax_mhz"] and facts["dsps"]
    table = Table(
        "Resources",
        ("resource", "synthesised", "predicted", "in the part", "cells counted"),
        rows,
        "nextpnr's Fmax leaves out the delay inside an SB_MAC16." if leaves_out else "",
    )
    conclusion = " ".join([*sentences, facts["remark"]]).strip()
    return Report(f"Synthesis of {facts['folder']} for {facts['target']}", conclusion, [table])
