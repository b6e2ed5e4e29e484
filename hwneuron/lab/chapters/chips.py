"""Chapter 5: one network on an FPGA, a DSP and a neurochip, and the code for the first two."""

import io
import tempfile
import zipfile
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import hwneuron as hn
from hwneuron.lab.blocks import Code
from hwneuron.lab.chapters.digits import accuracy, demo, digits_design
from hwneuron.lab.charts import FIXED, FLOAT, GREY, OTHER, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import figure, percent
from hwneuron.lab.page import Page, Section

FPGAS = ("ice40-up5k", "ecp5-25f", "artix7-35t")
DSPS = ("ti-c54x", "adsp-21xx", "dsp56000", "cmsis-q15")
NEUROCHIPS = ("cnaps", "nm6403", "tpu-v1")
MACS = (1, 2, 3, 4, 6, 8, 11, 16, 32)
WIDTHS = (2, 3, 4, 5, 6, 8, 10, 12, 16)
_MOST_LINES = 400


@cache
def estimate(target: str, bits: int | None = None, macs: int | None = None) -> Any:
    return hn.cost(digits_design(bits, target), target, macs)[0]


def prepare() -> None:
    for bits in WIDTHS:
        digits_design(bits, FPGAS[0])
    for target in *DSPS, *NEUROCHIPS:
        estimate(target)


def _fpga_controls(page: Page) -> tuple[str, int, int]:
    return page.choice("fpga", FPGAS), page.slider("bits", WIDTHS, 8), page.slider("macs", MACS, 4)


def compare(page: Page) -> None:
    fpga, bits, macs = _fpga_controls(page)
    dsp, chip = page.choice("dsp", DSPS), page.choice("neurochip", NEUROCHIPS)
    own = estimate(fpga, bits, macs)
    columns = own, estimate(dsp), estimate(chip)
    facts = {
        "part": lambda each: page.say.name(each.target.name),
        "weight_bits": lambda each: each.design.layers[0].mac.weight.width,
        "accuracy": lambda each: percent(accuracy(each.design)),
        "macs": lambda each: each.macs,
        "utilisation": lambda each: figure(100 * each.utilisation, 2) + "%",
        "cycles": lambda each: each.cycles,
        "clock": lambda each: each.target.timing.clock_mhz,
        "latency": lambda each: figure(1e6 * each.latency, 3),
        "memory": lambda each: each.memory.total,
        "fits": lambda each: page.say("yes" if each.fits else "no"),
    }
    page.table(
        "side_by_side",
        ([page.say(f"facts.{name}"), *map(fact, columns)] for name, fact in facts.items()),
    )
    page.remark("float_accuracy", accuracy=percent(accuracy(demo()[0])))
    sweep = [estimate(fpga, bits, count) for count in MACS]
    page.chart(
        "more_macs",
        series(page.say("fpga"), MACS, [each.cycles for each in sweep], FIXED, "beads"),
        series("", macs, own.cycles, FIXED, "rings"),
        *(
            series(page.say(name), (1, MACS[-1]), [each.cycles] * 2, colour, "dashes")
            for name, each, colour in (("dsp", columns[1], FLOAT), ("neurochip", columns[2], OTHER))
        ),
    )
    colours = {"luts": FLOAT, "ffs": GREY, "dsps": FIXED, "brams": OTHER}
    page.chart(
        "room",
        *(
            series(
                page.say.name(name), MACS, [100 * e.shares[name] for e in sweep], colour, "beads"
            )
            for name, colour in colours.items()
        ),
        series(page.say("full"), (1, MACS[-1]), (100, 100), GREY, "dashes"),
    )
    part = own.target.part
    page.table(
        "resources",
        ([page.say.name(name), own.resources[name], getattr(part, name)] for name in colours),
    )


@lru_cache(maxsize=32)
def exported(to: str, target: str, bits: int | None, macs: int) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        names = hn.export(digits_design(bits, target), folder, to, macs=macs, samples=8).files
        return {name: Path(folder, name).read_bytes() for name in names}


def _listing(page: Page, archive: str, files: dict[str, bytes], usual: str) -> None:
    readable = [name for name in files if name.endswith((".v", ".c", ".h", ".mem", ".md"))]
    name = page.choice("file", readable, usual if usual in readable else None)

    def zipped() -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as folder:
            for each, content in files.items():
                folder.writestr(each, content)
        return packed.getvalue()

    page.download("save", archive, zipped)
    lines = files[name].decode().splitlines()
    page.blocks.append(Code(name, "\n".join(lines[:_MOST_LINES])))
    if len(lines) > _MOST_LINES:
        page.remark("shortened", shown=_MOST_LINES, lines=len(lines))


def verilog(page: Page) -> None:
    files = exported("verilog", *_fpga_controls(page))
    _listing(page, "network-verilog.zip", files, "network_mac.v")


def c(page: Page) -> None:
    _listing(page, "network-c.zip", exported("c", page.choice("dsp", DSPS), None, 1), "network.c")


def _exercises(dice: Dice) -> list[Exercise]:
    fpga, dsp, macs = dice.pick(FPGAS), DSPS[0], dice.pick(MACS[1:-1])
    own, count = estimate(fpga, 8, macs), dice.whole(2, 99) * 100
    limit = own.cycles + dice.whole(1, 20)
    fewest = next(each for each in MACS if estimate(fpga, 8, each).cycles <= limit)
    seconds = count * estimate(dsp).latency
    return [
        Exercise("find_macs", fewest, {"fpga": fpga, "cycles": limit}),
        Exercise("find_time", 1e3 * seconds, {"dsp": dsp, "count": count}, 1e3 * seconds / 100),
    ]


SECTIONS = (
    Section("chips.compare", compare, _exercises),
    Section("chips.verilog", verilog),
    Section("chips.c", c),
)
