"""Chapter 1: the formal neuron on typed vectors, and on 3x3 pictures."""

from collections.abc import Sequence

from msgspec.structs import replace

import hwneuron as hn
from hwneuron.lab.chapters.formal_neuron import ACTIVATIONS, SERIES, Trial, run
from hwneuron.lab.charts import FIXED, FLOAT, series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import figure, indexed
from hwneuron.lab.page import Page, Section
from hwneuron.lab.words import Words
from hwneuron.lab.work import Record, Value, Work

LARGEST_SIZE, HIGHEST_POWER = 16, 8
PICTURE_WEIGHTS = (0.2, 0.5, -1.5, 1.0, -2.2, 1.8, -2.2, 0.9, -1.9, 0.7)
PICTURES: dict[str, tuple[float, ...]] = {
    "cross": (1, 0, 1, 0, 1, 0, 1, 0, 1),
    "ring": (1, 1, 1, 1, 0, 1, 1, 1, 1),
    "diamond": (0, 1, 0, 1, 0, 1, 0, 1, 0),
    "filled_diamond": (0, 1, 0, 1, 1, 1, 0, 1, 0),
}
_WORKED_WEIGHTS, _WORKED_INPUTS = (0, 0.8, 0.2, -1, -0.9), (10, -20, 4, -2)


def _entries(letter: str, values: Sequence[float], first: int) -> dict[str, Value]:
    return {f"{letter}{j}": f"{value:g}" for j, value in enumerate(values, first)}


def _symbol(function: str, parameter: str) -> str:
    if (function, parameter) == ("piecewise_linear", "a"):
        return "A"
    return parameter.replace("alpha", "α")


def activation_title(say: Words, activation: str) -> str:
    function = hn.Activation.parse(activation)
    settings = (f"{_symbol(function.name, k)} = {figure(v)}" for k, v in function.parameters)
    return ", ".join([say.name(function.name), *settings])


def _activation(page: Page) -> str:
    name = page.choice("activation", ACTIVATIONS, "logistic")
    page.caption(f"formulas.{name}")
    settings = {
        key: page.number(f"{name}_{key}", usual, _symbol(name, key), "pairs")
        for key, usual in hn.Activation(name).parameters
    }
    if name == "power" and settings["k"] not in range(1, HIGHEST_POWER + 1):
        page.refuse("wrong_power", most=HIGHEST_POWER)
    if name.endswith("_linear") and settings["a"] < 0:
        page.refuse("negative_reach", label=_symbol(name, "a"))
    return ":".join([name, *(f"{key}={value!r}" for key, value in settings.items())])


def vector(page: Page) -> None:
    size = page.choice("size", range(2, LARGEST_SIZE + 1), 6)
    dice = page.dice()
    own_weights, own_inputs = dice.tenths(LARGEST_SIZE), dice.tenths(LARGEST_SIZE)
    weights, inputs = [], []
    for j in range(size):
        if j:
            inputs.append(page.number(f"x{j}", own_inputs[j], indexed("x", j), "pairs"))
        else:
            page.caption("constant_input", "pairs")
        weights.append(page.number(f"w{j}", own_weights[j], indexed("w", j), "pairs"))
    page.preset("own", {"size": 6} | _entries("w", own_weights, 0) | _entries("x", own_inputs, 0))
    page.preset(
        "worked", {"size": 5} | _entries("w", _WORKED_WEIGHTS, 0) | _entries("x", _WORKED_INPUTS, 1)
    )
    _show(page, weights, inputs, is_picture=False)


def picture(page: Page) -> None:
    page.caption("click")
    inputs = [
        float(page.cell(f"x{j}", indexed("x", j), bool(black)))
        for j, black in enumerate(PICTURES["cross"], 1)
    ]
    for name, cells in PICTURES.items():
        page.preset(f"names.{name}", {f"x{j}": bool(black) for j, black in enumerate(cells, 1)})
    weights = [
        page.number(f"w{j}", usual, indexed("w", j), "triples")
        for j, usual in [*enumerate(PICTURE_WEIGHTS)][1:]
    ]
    weights.insert(0, page.number("w0", PICTURE_WEIGHTS[0], indexed("w", 0), "triples"))
    page.preset("course_weights", _entries("w", PICTURE_WEIGHTS, 0))
    record = _show(page, weights, inputs, is_picture=True)
    trials = {name: run(replace(record, inputs=cells)) for name, cells in PICTURES.items()}
    shown = [*PICTURES.values()]
    page.table(
        "pictures",
        ([page.say.name(name), *trial[:4]] for name, trial in trials.items()),
        shown.index(record.inputs) if record.inputs in shown else None,
    )


def _show(page: Page, weights: list[float], inputs: list[float], *, is_picture: bool) -> Record:
    activation, bits = _activation(page), page.slider("bits", range(3, 17), 8)
    record = Record(tuple(weights), tuple(inputs), activation, bits, is_picture)

    def keep(work: Work, activations: Sequence[str]) -> None:
        for each in () if page.problems else activations:
            if (
                new := replace(record, activation=str(hn.Activation.parse(each)))
            ) not in work.records:
                work.records.append(new)

    page.button("record", lambda work: keep(work, [activation]))
    page.button("record_series", lambda work: keep(work, SERIES))
    page.check()
    trial = run(record)
    page.tiles(
        float_sum=trial.float_sum,
        fixed_sum=trial.fixed_sum,
        float_output=trial.float_output,
        fixed_output=trial.fixed_output,
        recorded=len(page.work.records),
    )
    page.diagram("neuron", wide=False, record=record, trial=trial)
    _plot(page, trial)
    x, w, u, y = map(str, (trial.input, trial.weight, trial.unit.input, trial.unit.output))
    page.remark("formats", x=x, w=w, u=u, y=y)
    if not is_picture:
        trials = ((each, run(replace(record, activation=each))) for each in SERIES)
        page.table(
            "series",
            (
                [activation_title(page.say, each), t.float_output, t.fixed_output]
                for each, t in trials
            ),
        )
    return record


def _plot(page: Page, trial: Trial) -> None:
    sums, exact, fixed = trial.curve()
    page.chart(
        "curve",
        series(page.say("float"), sums, exact, FLOAT, "band"),
        series(page.say("fixed"), sums, fixed, FIXED, "steps"),
        series("", trial.float_sum, trial.float_output, FLOAT, "rings"),
        series("", trial.fixed_sum, trial.fixed_output, FIXED, "dots"),
        levels=trial.levels(),
    )


def _vector_exercises(dice: Dice) -> list[Exercise]:
    (bias, *weights), x, alpha = dice.tenths(4), dice.tenths(3), dice.pick((0.2, 0.5, 0.8, 2))
    neuron = hn.Neuron(weights, bias, hn.Activation("logistic", alpha=alpha))
    factor = dice.whole(2, 9)
    return [
        Exercise("find_sum", float(neuron.sum(x)), {"b": bias, "w": tuple(weights), "x": x}, 1e-3),
        Exercise("find_output", float(neuron(x)), {"alpha": alpha}, 1e-3),
        Exercise("find_slope", alpha * factor, {"alpha": alpha, "factor": factor}, 1e-6),
    ]


def _picture_exercises(dice: Dice) -> list[Exercise]:
    neuron = hn.Neuron(PICTURE_WEIGHTS[1:], PICTURE_WEIGHTS[0])
    cells = tuple(dice.whole(0, 1) for _ in range(9))
    name = dice.pick([*PICTURES][1:])
    bias = PICTURE_WEIGHTS[0] - float(neuron.sum(PICTURES[name]))
    return [
        Exercise("find_sum", float(neuron.sum(cells)), {"x": cells}, 1e-3),
        Exercise("find_bias", bias, {"picture": name}, 1e-3),
    ]


SECTIONS = (
    Section("neuron.vector", vector, _vector_exercises),
    Section("neuron.picture", picture, _picture_exercises),
)
