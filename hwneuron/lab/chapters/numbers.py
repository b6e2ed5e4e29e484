"""Chapter 2: bits, range, rounding and overflow."""

from typing import Any

import numpy as np

import hwneuron as hn
from hwneuron.lab.charts import FIXED, FLOAT, GREY, OTHER, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import exact
from hwneuron.lab.page import Page, Section

ROUNDINGS = (
    "half_even", "half_up", "half_down", "half_away", "half_toward_zero",
    "floor", "ceil", "toward_zero", "stochastic",
)  # fmt: skip
_TERMS = 24
_TERM = hn.Format(8, 4)


def word(page: Page) -> None:
    value = page.number("value", page.dice().whole(101, 399) / 100)
    width, frac = page.slider("bits", range(2, 17), 8), page.slider("frac", range(17), 4)
    signed = page.choice("sign", ("signed", "unsigned")) == "signed"
    fmt = hn.Format(width, frac, signed, overflow=page.choice("overflow", ("saturate", "wrap")))
    page.check()
    code = int(fmt.quantize(value))
    stored = float(fmt.to_float(code))
    page.tiles(
        format=str(fmt.replace(overflow="saturate")),
        code=code,
        fixed_value=exact(stored),
        error=stored - value,
        step=exact(fmt.step),
    )
    places = range(width - 1, -1, -1)
    page.diagram("word", fmt=fmt, bits=[(code >> place & 1, place - frac) for place in places])
    ends = {"low": exact(fmt.min_value), "high": exact(fmt.max_value)}
    outside = bool(fmt.overflows(value))
    page.remark("outside" if outside else "inside", outside, **ends)
    middle, half = (fmt.min_value + fmt.max_value) / 2, (fmt.max_value - fmt.min_value) / 2
    _transfer(page, "whole_range", fmt, np.linspace(middle - 2.2 * half, middle + 2.2 * half, 500))
    _transfer(page, "close_up", fmt, value + fmt.step * np.linspace(-3, 3, 300), value)


def _transfer(page: Page, name: str, fmt: hn.Format, values: Any, *marked: float) -> None:
    page.chart(
        name,
        series(page.say("ideal"), values[[0, -1]], values[[0, -1]], FLOAT, "dashes"),
        series(page.say("stored"), values, fmt.to_float(fmt.quantize(values)), FIXED, "steps"),
        series("", marked, [fmt.to_float(fmt.quantize(each)) for each in marked], FIXED, "rings"),
    )


def rounding(page: Page) -> None:
    value = page.number("value", 0.625, most=1000)
    frac, mode = page.slider("frac", range(9), 2), page.choice("rounding", ROUNDINGS, "floor")
    page.check()
    formats = [hn.Format(24, frac, rounding=each) for each in ROUNDINGS]
    chosen = formats[ROUNDINGS.index(mode)]
    # Four dropped bits, as after a multiplication: exact ties are then common.
    values = np.random.default_rng(page.variant).integers(-4096, 4096, 2000) * chosen.step / 16

    def errors(fmt: hn.Format) -> Any:
        return (fmt.to_float(fmt.quantize(values)) - values) / fmt.step

    _transfer(page, "close_up", chosen, chosen.step * np.linspace(-3, 3, 301))
    counts = np.arange(0, len(values), 10)
    page.chart(
        "drift",
        *(
            series(page.say.name(fmt.rounding), counts, errors(fmt).cumsum()[counts], colour)
            for fmt, colour in {formats[0]: OTHER, chosen: FIXED}.items()
        ),
    )
    page.table(
        "modes",
        (
            [
                page.say.name(fmt.rounding),
                *map(exact, fmt.to_float(fmt.quantize([value, -value]))),
                round(float(errors(fmt).mean()), 2),
            ]
            for fmt in formats
        ),
        ROUNDINGS.index(mode),
    )


def running_sums(terms: Any, accumulator: hn.Format | None) -> Any:
    """What a MAC's accumulator holds after each term, the terms being its weights."""
    output = accumulator or hn.Format(24, _TERM.frac)
    mac = hn.Mac(
        _TERM.quantize(terms)[:, None],
        input="u1/0",
        weight=_TERM,
        output=output,
        accumulator=accumulator,
    )
    return output.to_float(mac(np.tri(len(terms), dtype=int)))[:, 0]


def overflow(page: Page) -> None:
    width = page.slider("accumulator_bits", range(6, 13), 8)
    comes_back = page.choice("terms", ("there_and_back", "rising")) == "there_and_back"
    dice = page.dice()
    terms = np.array([dice.whole(12, 24) for _ in range(_TERMS)]) * _TERM.step
    if comes_back:
        terms[_TERMS // 2 + 1 :] *= -1
    fmt = hn.Format(width, _TERM.frac)
    true = running_sums(terms, None)
    wrapped, held = (running_sums(terms, fmt.replace(overflow=m)) for m in ("wrap", "saturate"))
    page.tiles(
        float_total=exact(true[-1]),
        wrapped=exact(wrapped[-1]),
        saturated=exact(held[-1]),
        largest=exact(fmt.max_value),
    )
    counts, ends = np.arange(1, _TERMS + 1), (fmt.min_value, fmt.max_value)
    page.chart(
        "sums",
        series(page.say("true_sum"), counts, true, FLOAT),
        series(page.say.name("wrap"), counts, wrapped, FIXED, "beads"),
        series(page.say.name("saturate"), counts, held, OTHER, "beads"),
        *(series("", (1, _TERMS), (end, end), GREY, "dashes") for end in ends),
    )
    if not fmt.overflows(true).any():
        page.remark("never_overflows")
    else:
        page.remark("wrap_recovers" if wrapped[-1] == true[-1] else "both_fail")


def _word_exercises(dice: Dice) -> list[Exercise]:
    fmt = hn.Format(dice.whole(6, 10), dice.whole(2, 4))
    value, code = -dice.whole(31, 189) / 100, -dice.whole(1, fmt.max_code)
    named = {"format": str(fmt)}
    pattern = f"{code % (1 << fmt.width):b}"
    return [
        Exercise("find_largest", fmt.max_value, named, 1e-3),
        Exercise("find_code", int(fmt.quantize(value)), named | {"value": value}),
        Exercise("find_value", float(fmt.to_float(code)), named | {"bits": pattern}, 1e-3),
    ]


def _rounding_exercises(dice: Dice) -> list[Exercise]:
    value = -(2 * dice.whole(2, 30) + 1) / 8
    modes = {"find_tie": dice.pick(ROUNDINGS[:5]), "find_cut": dice.pick(ROUNDINGS[5:8])}
    return [
        Exercise(
            name,
            int(hn.Format(8, 2, rounding=mode).quantize(value)),
            {"value": value, "mode": mode},
        )
        for name, mode in modes.items()
    ]


def _overflow_exercises(dice: Dice) -> list[Exercise]:
    terms = dice.whole(16, 30) / 4, dice.whole(18, 30) / 4, -dice.whole(4, 20) / 4
    count, width = dice.pick((20, 48, 100, 200, 784)), dice.whole(6, 16)
    held = running_sums(terms, _TERM)[-1]
    wrapped = running_sums(terms[:2], _TERM.replace(overflow="wrap"))[-1]
    needed = hn.Format(width, 0).for_accumulation(count).width
    return [
        Exercise("find_wrapped", wrapped, {"terms": terms[:2]}, 1e-3),
        Exercise("find_saturated", held, {"terms": terms}, 1e-3),
        Exercise("find_width", needed, {"count": count, "width": width}),
    ]


SECTIONS = (
    Section("numbers.word", word, _word_exercises),
    Section("numbers.rounding", rounding, _rounding_exercises),
    Section("numbers.overflow", overflow, _overflow_exercises),
)
