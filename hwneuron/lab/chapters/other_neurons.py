"""Chapter 6, second half: the Padé, stochastic and recurrent neurons."""

import numpy as np

import hwneuron as hn
from hwneuron.lab.chapters.learning import WIDTHS, curves, lesson
from hwneuron.lab.charts import FIXED, FLOAT, GREY, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import percent
from hwneuron.lab.page import Page, Section

_LETTERS = "ГЖЛУОХШЯ"


def pade(page: Page) -> None:
    bits, epochs = page.slider("bits", WIDTHS, 8), page.slider("epochs", (5, 20, 50, 100, 200), 100)
    found = lesson("pade", bits=bits, epochs=epochs, seed=page.variant)
    page.tiles(float_loss=found.float_run.loss[-1], fixed_loss=found.fixed_run.loss[-1])
    page.chart(
        "fit",
        series(page.say("wanted"), found.x, found.targets, GREY, "dots"),
        series(page.say("float"), found.x, found.float_run.outputs, FLOAT),
        series(page.say("fixed"), found.x, found.fixed_run.outputs, FIXED),
    )
    curves(page, "loss", found, "loss", log="y")
    sides = ("float", found.float_run), ("fixed", found.fixed_run)
    page.table(
        "weights", ([page.say(side), *run.numerator, *run.denominator] for side, run in sides)
    )


def stochastic(page: Page) -> None:
    found = lesson(
        "stochastic_neuron",
        temperature=page.slider("temperature", (0.1, 0.25, 0.5, 1, 2, 4), 1),
        bits=page.slider("bits", WIDTHS, 8),
        lfsr_bits=page.slider("lfsr_bits", range(2, 17), 8),
        draws=page.slider("draws", (50, 100, 300, 1000, 3000), 300),
        seed=page.variant,
    )
    exact, fixed = found.float_run, found.fixed_run
    page.tiles(
        float_gap=abs(exact.rate - exact.probability).max(),
        fixed_gap=abs(fixed.rate - exact.probability).max(),
    )
    page.chart(
        "firing",
        series(page.say("chance"), found.sums, exact.probability, GREY, "dashes"),
        series(page.say("float"), found.sums, exact.rate, FLOAT, "dots"),
        series(page.say("fixed"), found.sums, fixed.rate, FIXED, "dots"),
    )
    rows, draws = np.nonzero(fixed.spikes[::6, :50])
    page.chart("spikes", series("", draws + 1, found.sums[::6][rows], FIXED, "dots"))


def recurrent(page: Page) -> None:
    count = page.slider("patterns", range(1, len(_LETTERS) + 1), 4)
    found = lesson(
        "hopfield",
        patterns=_LETTERS[:count],
        flips=page.slider("flips", range(16), 5),
        bits=page.slider("bits", range(3, 13), 8),
        rule=page.choice("storage", ("hebb", "delta")),
        seed=page.variant,
    )
    exact, fixed = found.float_run, found.fixed_run
    page.tiles(
        float_recalled=percent(exact.recalled.mean()), fixed_recalled=percent(fixed.recalled.mean())
    )
    probes, settled = (fixed.states[at, :count].reshape(found.patterns.shape) for at in (0, -1))
    cards = [
        *(
            (each.tolist(), name, False)
            for each, name in zip(found.patterns, found.names, strict=True)
        ),
        *((each.tolist(), "↓", False) for each in probes),
        *(
            (each.tolist(), "✓" if right else "✗", not right)
            for each, right in zip(settled, fixed.recalled, strict=False)
        ),
    ]
    page.diagram("recall", "bitmaps", wide=False, cards=cards, across=count)
    page.chart(
        "energy",
        *(
            series(page.say(side), range(len(run.energy)), run.energy.mean(axis=1), colour, "beads")
            for side, run, colour in (("float", exact, FLOAT), ("fixed", fixed, FIXED))
        ),
    )


def _pade_exercises(dice: Dice) -> list[Exercise]:
    w, (v1, x) = dice.tenths(2), dice.tenths(2)
    found = hn.learning.pade([x], [0], numerator=w, denominator=(1, v1), epochs=0)
    figures = {"w": w, "v": (1, v1), "x": x}
    return [Exercise("find_output", float(np.ravel(found.float_run.outputs)[0]), figures, 1e-3)]


def _stochastic_exercises(dice: Dice) -> list[Exercise]:
    total, temperature = 3 * dice.whole(-9, 9) / 10, dice.pick((0.5, 1, 2, 4))
    found = hn.learning.stochastic_neuron([total], temperature=temperature, draws=1)
    figures = {"sum": total, "temperature": temperature}
    return [Exercise("find_chance", float(found.float_run.probability[0]), figures, 1e-3)]


SECTIONS = (
    Section("learning.pade", pade, _pade_exercises),
    Section("learning.stochastic", stochastic, _stochastic_exercises),
    Section("learning.recurrent", recurrent),
)
