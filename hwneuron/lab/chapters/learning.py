"""Chapter 6, first half: learning rules in float and on the datapath."""

from functools import lru_cache
from typing import Any

import numpy as np

import hwneuron as hn
from hwneuron.lab.chapters.digits import demo
from hwneuron.lab.charts import FIXED, FLOAT, GREY, OTHER, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import percent
from hwneuron.lab.page import Page, Section

WIDTHS = range(4, 17)
_ROUNDINGS = ("half_even", "stochastic", "floor")


@lru_cache(maxsize=256)
def lesson(name: str, **options: Any) -> Any:
    """One of `hn.learning`'s functions, remembered so that a slider can come back at once."""
    return getattr(hn.learning, name)(**options)


def curves(page: Page, name: str, result: Any, curve: str, scale: int = 1, **options: Any) -> None:
    sides = ("float", result.float_run, FLOAT), ("fixed", result.fixed_run, FIXED)
    lines = (
        series(page.say(side), run.epoch, scale * getattr(run, curve), colour)
        for side, run, colour in sides
    )
    page.chart(name, *lines, **options)


def _outcome(page: Page, training: hn.Training) -> None:
    page.tiles(
        float_accuracy=percent(training.float_run.test_accuracy[-1]),
        fixed_accuracy=percent(training.fixed_run.test_accuracy[-1]),
        float_epochs=training.float_run.epoch[-1],
        fixed_epochs=training.fixed_run.epoch[-1],
        vanished=percent(training.fixed_run.vanished_share),
    )


def letters(page: Page) -> None:
    rule = page.choice("rule", ("perceptron", "madaline"))
    bits = page.slider("bits", WIDTHS, 8)
    rate = page.slider("rate", (0.05, 0.1, 0.25, 0.5, 1, 2), 0.25 if rule == "perceptron" else 2)
    training = lesson(rule, bits=bits, rate=rate, epochs=80, seed=page.variant)
    _outcome(page, training)
    pictures, alphabet = hn.learning.letters(), hn.learning.ALPHABET
    outputs, classes = training.fixed_run.outputs, training.start.classes
    cards = []
    for letter, picture, scores in zip(alphabet, pictures, outputs, strict=True):
        # Step neurons can fire together, or not at all; the loudest sigmoid neuron wins.
        fired = np.flatnonzero(scores > 0.5) if rule == "perceptron" else [scores.argmax()]
        read = "".join(classes[index] for index in fired)
        cards.append(
            (picture.tolist(), letter if read == letter else f"{read[:2]}?", read != letter)
        )
    page.diagram("letters", "bitmaps", wide=False, cards=cards, across=9)
    curves(page, "accuracy", training, "test_accuracy", 100)


def surface(page: Page) -> None:
    bits, rate = page.slider("bits", range(4, 13), 6), page.slider("rate", (0.5, 1, 2, 4, 8, 16), 4)
    halves = [step / 2 for step in range(-7, 8)]
    start = page.slider("start_weight", halves, -1.5), page.slider("start_bias", halves, 2.0)
    found = lesson("error_surface", bits=bits, rate=rate, start=start, points=65)
    training = found.training
    page.tiles(float_loss=training.float_run.loss[-1], fixed_loss=training.fixed_run.loss[-1])
    for side, colour in ("float", FLOAT), ("fixed", FIXED):
        path, errors = getattr(found, f"{side}_path"), getattr(found, f"{side}_error")
        page.chart(
            f"{side}_surface",
            series(page.say("descent"), path[:, 0], path[:, 1], colour, "beads"),
            series(page.say("finish"), path[-1, 0], path[-1, 1], colour, "rings"),
            heights=tuple(map(tuple, np.sqrt(errors).tolist())),
            reach=float(found.axis[-1]),
        )


def rules(page: Page) -> None:
    gate, bits = page.choice("gate", ("and", "or", "xor")), page.slider("bits", WIDTHS, 12)
    colours = {"adaline": FIXED, "lms": OTHER, "random_search": FLOAT}
    runs = {rule: lesson(rule, x=gate, bits=bits, epochs=60, seed=page.variant) for rule in colours}
    page.chart(
        "loss",
        *(
            series(page.say.name(rule), run.epoch, run.loss / run.loss[0], colours[rule])
            for rule, run in ((rule, training.fixed_run) for rule, training in runs.items())
        ),
    )
    page.table(
        "accuracies",
        (
            [page.say.name(rule), percent(each.float_accuracy), percent(each.fixed_accuracy)]
            for rule, each in runs.items()
        ),
    )


def xor(page: Page) -> None:
    bits, hidden = page.slider("bits", WIDTHS, 12), page.slider("hidden", range(1, 7), 4)
    found = lesson("xor", bits=bits, hidden=hidden, epochs=300, seed=page.variant)
    page.tiles(
        one_layer=percent(found.one_layer.float_accuracy),
        float_accuracy=percent(found.two_layers.float_accuracy),
        fixed_accuracy=percent(found.two_layers.fixed_accuracy),
    )
    page.diagram("xor", wide=False, layers=hn.learning.xor_network().layers)
    columns = found.inputs, found.hidden, found.float_outputs, found.fixed_outputs
    page.table("truth", np.column_stack(columns).tolist(), wide=False)
    runs = (
        ("one_layer", found.one_layer.float_run, GREY),
        ("float_accuracy", found.two_layers.float_run, FLOAT),
        ("fixed_accuracy", found.two_layers.fixed_run, FIXED),
    )
    page.chart("loss", *(series(page.say(name), r.epoch, r.loss, c) for name, r, c in runs))


@lru_cache(maxsize=256)
def digit_training(bits: int, rounding: str, rate: float, seed: int) -> hn.Training:
    _, x, labels = demo()
    return hn.train(
        x, labels, hidden=0, bits=bits, rounding=rounding, rate=rate, epochs=12, seed=seed
    )


def stall(page: Page) -> None:
    bits, rounding = page.slider("bits", WIDTHS, 8), page.choice("rounding", _ROUNDINGS)
    rate = page.slider("rate", (0.02, 0.05, 0.1, 0.2, 0.5), 0.1)
    training = digit_training(bits, rounding, rate, page.variant)
    page.tiles(
        float_accuracy=percent(training.float_run.test_accuracy[-1]),
        fixed_accuracy=percent(training.fixed_run.test_accuracy[-1]),
        vanished=percent(training.fixed_run.vanished_share),
        weight_step=training.formats.weight.step,
    )
    curves(page, "accuracy", training, "test_accuracy", 100)
    curves(page, "loss", training, "loss")


def _letter_exercises(dice: Dice) -> list[Exercise]:
    weight, rate = dice.tenths(1)[0], dice.pick((0.1, 0.25, 0.5))
    bias = -weight - dice.whole(1, 9) / 10
    start = hn.Network((hn.Dense([[weight]], [bias], "step"),))
    # A second class is required, so there is a second sample; it is answered rightly already.
    settings: dict[str, Any] = {"start": start, "rate": rate, "epochs": 1, "shuffle": False}
    learned = hn.learning.perceptron([[-2 / weight], [1.0]], [0, 1], **settings).network.layers[0]
    figures = {"w": weight, "theta": round(-bias, 1), "rate": rate}
    return [
        Exercise("find_weight", learned.weights[0, 0], figures, 1e-3),
        Exercise("find_threshold", -learned.biases[0], figures, 1e-3),
    ]


def _surface_exercises(dice: Dice) -> list[Exercise]:
    total, alpha = 2 * dice.tenths(1)[0], dice.pick((0.5, 1, 2))
    slope = float(hn.Activation("logistic", alpha=alpha).derivative(total))
    return [Exercise("find_slope", slope, {"sum": total, "alpha": alpha}, 1e-3)]


def _xor_exercises(dice: Dice) -> list[Exercise]:
    x, neuron = (abs(dice.tenths(1)[0]), abs(dice.tenths(1)[0])), dice.whole(1, 2)
    total = hn.learning.xor_network().layers[0].sums(x)[neuron - 1]
    return [Exercise("find_sum", float(total), {"x": x, "neuron": neuron}, 1e-3)]


def _stall_exercises(dice: Dice) -> list[Exercise]:
    update = dice.whole(11, 99) / 10 ** dice.whole(3, 5)
    frac = next(frac for frac in range(32) if hn.Format(32, frac).quantize(update))
    return [Exercise("find_frac", frac, {"update": update})]


SECTIONS = (
    Section("learning.letters", letters, _letter_exercises),
    Section("learning.surface", surface, _surface_exercises),
    Section("learning.rules", rules),
    Section("learning.xor", xor, _xor_exercises),
    Section("learning.stall", stall, _stall_exercises),
)
