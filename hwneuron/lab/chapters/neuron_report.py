"""The report that a student hands in: one page that holds everything, and prints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import hwneuron as hn
from hwneuron.lab.blocks import render
from hwneuron.lab.chapters.formal_neuron import Trial, run
from hwneuron.lab.chapters.neuron import PICTURES, activation_title
from hwneuron.lab.charts import FIXED, FLOAT, Chart, series
from hwneuron.lab.numerals import figure
from hwneuron.lab.page import Page
from hwneuron.lab.words import Words
from hwneuron.lab.work import Record, Work


class Experiment(NamedTuple):
    """The records of one neuron. `inputs` numbers its sets of inputs from 1."""

    trials: list[tuple[Record, Trial]]
    inputs: dict[tuple[float, ...], int]
    charts: list[Chart]


def show(page: Page, answered: Sequence[Any]) -> None:
    student, conclusions = page.text("student"), page.text("conclusions", "notes")
    records = list(page.work.records)

    def write() -> bytes:
        return render(
            "report.html",
            say=page.say,
            student=student,
            variant=page.variant,
            experiments=_experiments(page.say, records),
            title_of=activation_title,
            pictures={cells: name for name, cells in PICTURES.items()},
            answered=answered,
            conclusions=conclusions,
            version=hn.__version__,
        ).encode(errors="replace")

    def remove(work: Work) -> None:
        if records[chosen - 1] in work.records:
            work.records.remove(records[chosen - 1])

    page.download("save", f"neuron-lab-variant-{page.variant}.html", write)
    page.tiles(
        recorded=len(records),
        solved=sum(question.verdict == "right" for question in answered),
    )
    if not records:
        page.remark("no_records")
        return
    chosen = page.choice("row", range(1, len(records) + 1), len(records))
    page.button("remove", remove)
    page.table("records", (_row(page.say, *each) for each in enumerate(records, 1)), chosen - 1)


def _row(say: Words, number: int, record: Record) -> list[Any]:
    inputs = " ".join(map(figure, record.inputs))
    return [number, inputs, activation_title(say, record.activation), record.bits, *run(record)[:4]]


def _experiments(say: Words, records: Sequence[Record]) -> list[Experiment]:
    neurons: dict[Any, list[tuple[Record, Trial]]] = {}
    for record in records:
        neurons.setdefault((record.weights, record.picture), []).append((record, run(record)))
    experiments = []
    for trials in neurons.values():
        inputs = dict.fromkeys(record.inputs for record, _ in trials)
        activations = dict.fromkeys(record.activation for record, _ in trials)
        charts = [
            _chart(say, each, [trial for record, trial in trials if record.activation == each])
            for each in activations
        ]
        experiments.append(Experiment(trials, {x: n for n, x in enumerate(inputs, 1)}, charts))
    return experiments


def _chart(say: Words, activation: str, trials: Sequence[Trial]) -> Chart:
    sums, outputs, _ = max(trials, key=lambda trial: trial.unit.input.max_value).curve()
    float_sums, float_outputs, fixed_sums, fixed_outputs, *_ = zip(*trials, strict=True)
    lines = (
        series("", sums, outputs, FLOAT),
        series(say("float"), float_sums, float_outputs, FLOAT, "rings"),
        series(say("fixed"), fixed_sums, fixed_outputs, FIXED, "dots"),
    )
    return Chart(activation_title(say, activation), "u", "y", lines, levels=trials[0].levels())
