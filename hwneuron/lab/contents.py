"""The chapters in order, and their exercises."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hwneuron.lab.chapters import (
    chips,
    learning,
    neurochip,
    neuron,
    neuron_report,
    numbers,
    other_neurons,
    sigmoid,
)
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.page import Page, Section
from hwneuron.lab.words import Words
from hwneuron.lab.work import Work


class Question(NamedTuple):
    key: str
    text: str
    typed: str
    verdict: str


@lru_cache(maxsize=256)
def exercises(section: str, variant: int) -> Sequence[Exercise]:
    """A section's exercises with their answers."""
    return SECTIONS[section].exercises(Dice(variant, section))


def questions(section: str, variant: int, words: Words, work: Work) -> list[Question]:
    asked = []
    for exercise in exercises(section, variant):
        typed = str(work.values.get(key := f"{section}.answer.{exercise.name}", ""))
        text = exercise.question(words.within(section))
        asked.append(Question(key, text, typed, exercise.verdict(typed)))
    return asked


def _report(page: Page) -> None:
    begun = {key.partition(".answer.")[0] for key in page.work.values}
    answered = [
        question
        for section in SECTIONS
        if section in begun
        for question in questions(section, page.variant, page.say, page.work)
        if question.verdict != "unanswered"
    ]
    neuron_report.show(page, answered)


CHAPTERS = {
    "neuron": (*neuron.SECTIONS, Section("neuron.report", _report)),
    "numbers": numbers.SECTIONS,
    "neurochip": neurochip.SECTIONS,
    "sigmoid": sigmoid.SECTIONS,
    "chips": chips.SECTIONS,
    "learning": (*learning.SECTIONS, *other_neurons.SECTIONS),
}
SECTIONS = {section.name: section for sections in CHAPTERS.values() for section in sections}
