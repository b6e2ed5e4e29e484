"""Chapter 4: a table against straight segments, by error and by cost."""

from functools import cache
from typing import Any

import numpy as np

import hwneuron as hn
from hwneuron.lab.chapters.digits import accuracy, demo
from hwneuron.lab.charts import FIXED, FLOAT, GREY, OTHER, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import figure, percent
from hwneuron.lab.page import Page, Section

INPUT, OUTPUT = hn.Format(12, 8), hn.Format(12, 12, signed=False)
ENTRIES = tuple(1 << power for power in range(2, 13))
SEGMENTS = (1, 2, 3, 4, 6, 8)
CLASSICS = ("plan", "alaw", "alippi", "zhang", "cri3")
_SUMS = INPUT.to_float(np.arange(INPUT.min_code, INPUT.max_code, 5))


@cache
def table_unit(entries: int) -> hn.Unit:
    return hn.units.table("logistic", INPUT, OUTPUT, size=entries, range=-INPUT.min_value)


@cache
def segment_unit(segments: int) -> hn.Unit:
    return hn.units.piecewise_linear("logistic", INPUT, OUTPUT, segments=segments)


@cache
def classic_unit(name: str) -> hn.Unit:
    return hn.units.scheme(name, "logistic", INPUT, OUTPUT)


@cache
def _accuracy_with(unit: hn.Unit) -> float:
    """Plain rounding, or the biases would be corrected for the unit's error."""
    network, x, _ = demo()
    return accuracy(hn.quantize(network, x, bits=12, plain=True, layers={1: {"unit": unit}}))


def prepare() -> None:
    for segments in SEGMENTS:
        segment_unit(segments)


def _plots(page: Page, *units: tuple[str, hn.Unit, str]) -> None:
    ideal = hn.Activation("logistic")(_SUMS)
    page.chart(
        "curves",
        series(page.say("ideal"), _SUMS, ideal, FLOAT, "dashes"),
        *(series(name, _SUMS, unit.values(_SUMS), colour) for name, unit, colour in units),
    )
    page.chart(
        "errors",
        *(series(name, _SUMS, unit.values(_SUMS) - ideal, colour) for name, unit, colour in units),
    )


def _costs(page: Page, units: dict[str, hn.Unit], marked: int | None = None) -> None:
    def row(name: str, unit: hn.Unit) -> list[Any]:
        logic = unit.multipliers, unit.adders, unit.comparators, unit.latency
        error = figure(unit.max_error, 3)
        return [name, error, unit.memory_bits, *logic, percent(_accuracy_with(unit))]

    page.table("costs", (row(*each) for each in units.items()), marked)
    page.remark("float_accuracy", accuracy=percent(accuracy(demo()[0])))


def schemes(page: Page) -> None:
    table = table_unit(page.slider("entries", ENTRIES, 32))
    lines = segment_unit(page.slider("segments", SEGMENTS, 2))
    names = page.say("table"), page.say("lines")
    _plots(page, (names[0], table, FIXED), (names[1], lines, OTHER))
    _costs(page, dict(zip(names, (table, lines), strict=True)))


def classics(page: Page) -> None:
    chosen = page.choice("classic", CLASSICS)
    page.caption(f"about.{chosen}")
    units = {page.say.name(name): classic_unit(name) for name in CLASSICS}
    _plots(page, (page.say.name(chosen), classic_unit(chosen), FIXED))
    _costs(page, units, CLASSICS.index(chosen))


def trade_off(page: Page) -> None:
    allowed = page.slider("allowed", (0.002, 0.005, 0.01, 0.02, 0.05, 0.1), 0.01)
    families = {
        "table": ({size: table_unit(size) for size in ENTRIES}, FIXED),
        "lines": ({size: segment_unit(size) for size in SEGMENTS}, OTHER),
    }
    lines, rows = [], []
    for name, (units, colour) in families.items():
        bits, errors = zip(*((u.memory_bits, u.max_error) for u in units.values()), strict=True)
        lines.append(series(page.say(name), bits, errors, colour, "beads"))
        size, unit = next(each for each in units.items() if each[1].max_error <= allowed)
        lines.append(series("", unit.memory_bits, unit.max_error, colour, "rings"))
        rows.append([page.say(name), size, unit.memory_bits, unit.multipliers])
    reach = 10, table_unit(ENTRIES[-1]).memory_bits
    limit = series(page.say("allowed"), reach, (allowed, allowed), GREY, "dashes")
    page.chart("front", *lines, limit, log="xy")
    page.table("smallest", rows, wide=False)


def _scheme_exercises(dice: Dice) -> list[Exercise]:
    allowed, entries = dice.whole(3, 90) / 1000, dice.pick(ENTRIES[2:7])
    enough = next(size for size in ENTRIES if table_unit(size).max_error <= allowed)
    u = dice.whole(-25, 25) / 10 + 0.03
    return [
        Exercise("find_entries", enough, {"error": allowed}),
        Exercise(
            "find_output", float(table_unit(entries).values(u)), {"entries": entries, "u": u}, 1e-3
        ),
    ]


def _classic_exercises(dice: Dice) -> list[Exercise]:
    u = dice.whole(1, 39) / 8 * dice.pick((-1, 1))
    return [Exercise("find_plan", float(classic_unit("plan").values(u)), {"u": u}, 1e-3)]


SECTIONS = (
    Section("sigmoid.schemes", schemes, _scheme_exercises),
    Section("sigmoid.trade_off", trade_off),
    Section("sigmoid.classics", classics, _classic_exercises),
)
