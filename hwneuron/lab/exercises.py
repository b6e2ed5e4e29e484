"""Exercises: each variant's own figures, and the check of an answer."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hwneuron.lab.numerals import exact, read_number
from hwneuron.lab.words import Words

Item = TypeVar("Item")


class Dice:
    """Built on `random()` alone, whose sequence Python keeps the same in every release."""

    def __init__(self, variant: int, topic: str) -> None:
        self._random = random.Random(f"{variant} {topic}").random

    def whole(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.whole(0, len(items) - 1)]

    def tenths(self, count: int) -> tuple[float, ...]:
        """Numbers in (-1, 1) with one decimal place, and not zero."""
        return tuple(self.whole(1, 9) * self.pick((-1, 1)) / 10 for _ in range(count))


@dataclass(frozen=True)
class Exercise:
    """`name` is that of its question, which `figures` fill."""

    name: str
    answer: float
    figures: dict[str, Any]
    tolerance: float = 1e-9

    def question(self, say: Words) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, tuple):
                return f"({', '.join(map(exact, value))})"
            return say.name(value) if isinstance(value, str) else exact(value)

        return say(self.name, **{field: shown(value) for field, value in self.figures.items()})

    def verdict(self, typed: str) -> str:
        """One of "unanswered", "unreadable", "right" and "wrong"."""
        if not typed.strip():
            return "unanswered"
        if (number := read_number(typed)) is None:
            return "unreadable"
        return "right" if abs(number - self.answer) <= self.tolerance else "wrong"
