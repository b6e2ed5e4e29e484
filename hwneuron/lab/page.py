"""A section is a function that asks a `Page` for its controls' values and adds blocks to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from hwneuron import HwNeuronError
from hwneuron.lab.blocks import Block, Diagram, Remark, Table, Tiles
from hwneuron.lab.charts import Chart, Series
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import figure, read_number
from hwneuron.lab.words import Words
from hwneuron.lab.work import Value, Work

SMALLEST, LARGEST = 1e-12, 1_000_000
Option = TypeVar("Option", bound=Value)


@dataclass(frozen=True)
class Control:
    """`options` are (value, label). Neighbours of one `group` are laid out together."""

    key: str
    kind: str
    label: str
    value: Any = None
    options: tuple[tuple[Any, str], ...] = ()
    group: str = "stack"


@dataclass(frozen=True)
class Section:
    """`name` is "chapter.section", which also heads its words and its stored values."""

    name: str
    show: Callable[[Page], None]
    exercises: Callable[[Dice], Sequence[Exercise]] = lambda dice: ()


class _WrongInputError(Exception):
    pass


class Page:
    def __init__(self, section: Section, words: Words, work: Work, variant: int) -> None:
        self.name, self.work, self.variant = section.name, work, variant
        self.say = words.within(section.name)
        self.controls: list[Control] = []
        self.blocks: list[Block] = []
        self.problems: list[str] = []
        self.actions: dict[str, Callable[[Work], object]] = {}
        self.files: dict[str, Callable[[], bytes]] = {}
        try:
            with suppress(_WrongInputError):
                section.show(self)
        except HwNeuronError as error:
            self.refuse("refused", reason=error)
        if self.problems:
            self.blocks = [Remark(problem, warning=True) for problem in self.problems]

    def key(self, name: str) -> str:
        return f"{self.name}.{name}"

    def groups(self) -> list[tuple[str, list[Control]]]:
        return [(name, list(each)) for name, each in groupby(self.controls, lambda c: c.group)]

    def dice(self) -> Dice:
        """The variant's own figures for this section's controls."""
        return Dice(self.variant, self.key("controls"))

    def _control(self, name: str, kind: str, label: str, value: Any = None, **more: Any) -> None:
        self.controls.append(Control(self.key(name), kind, label or self.say(name), value, **more))

    def _pick(self, kind: str, name: str, options: Iterable[Option], usual: Option) -> Option:
        stored, allowed = self.work.values.get(self.key(name)), list(options)
        value = next((option for option in allowed if option == stored), usual)
        named = tuple((option, self.say.name(option)) for option in allowed)
        self._control(name, kind, "", value, options=named)
        return value

    def slider(self, name: str, steps: Iterable[Option], usual: Option) -> Option:
        return self._pick("slider", name, steps, usual)

    def choice(self, name: str, options: Sequence[Option], usual: Option | None = None) -> Option:
        return self._pick("choice", name, options, options[0] if usual is None else usual)

    def text(self, name: str, kind: str = "text") -> str:
        self._control(name, kind, "", value := str(self.work.values.get(self.key(name), "")))
        return value

    def cell(self, name: str, label: str, usual: bool) -> bool:
        """One square of a picture."""
        value = bool(self.work.values.get(self.key(name), usual))
        self._control(name, "cell", label, value, group="picture")
        return value

    def number(
        self, name: str, usual: float, label: str = "", group: str = "stack", most: int = LARGEST
    ) -> float:
        """A wrong entry is noted for `check`, and gives `usual` so that the other controls show."""
        typed = str(self.work.values.get(self.key(name), f"{usual:g}"))
        label = label or self.say(name)
        self._control(name, "text", label, typed, group=group)
        number = read_number(typed)
        if number is None:
            fault = "not_number" if typed.strip() else "empty"
        elif number and not SMALLEST <= abs(number) <= most:
            fault = "too_large" if abs(number) > most else "too_small"
        else:
            return number
        self.refuse(fault, label=label, typed=typed[:24], most=most, least=SMALLEST)
        return usual

    def refuse(self, name: str, **figures: Any) -> None:
        self.problems.append(self.say(name, **figures))

    def caption(self, name: str, group: str = "stack") -> None:
        self._control(name, "caption", "", group=group)

    def button(self, name: str, action: Callable[[Work], object], group: str = "row") -> None:
        self._control(name, "button", "", group=group)
        self.actions[self.key(name)] = action

    def preset(self, name: str, values: dict[str, Value]) -> None:
        """A button that sets other controls."""
        keyed = {self.key(control): value for control, value in values.items()}
        self.button(name, lambda work: work.values.update(keyed), "presets")

    def clock(self, cycles: int) -> int:
        """A slider over 0..cycles-1, with buttons that step it."""
        now = self.slider("clock", range(cycles), 0)
        self.preset("restart", {"clock": 0})
        self.preset("back", {"clock": max(now - 1, 0)})
        self.preset("tick", {"clock": min(now + 1, cycles - 1)})
        return now

    def download(self, name: str, file_name: str, make: Callable[[], bytes]) -> None:
        self._control(name, "download", "", file_name)
        self.files[self.key(name)] = make

    def check(self) -> None:
        """Ends the section, after its controls, if an entry is wrong."""
        if self.problems:
            raise _WrongInputError

    def tiles(self, **figures: Any) -> None:
        """A name that begins with float_ or fixed_ takes that side's colour."""
        tiles = [
            (self.say(name), figure(value), name[:5] if name[:6] in ("float_", "fixed_") else "")
            for name, value in figures.items()
        ]
        self.blocks.append(Tiles(tiles))

    def remark(self, name: str, /, warning: bool = False, **figures: Any) -> None:
        shown = {field: figure(value) for field, value in figures.items()}
        self.blocks.append(Remark(self.say(name, **shown), warning))

    def table(
        self, name: str, rows: Iterable[Iterable[Any]], marked: int | None = None, wide: bool = True
    ) -> None:
        """The phrase is "title | column | column ..."."""
        title, *columns = self._parts(name)
        cells = [list(map(figure, row)) for row in rows]
        self.blocks.append(Table(title, columns, cells, marked, wide and len(columns) > 3))

    def chart(self, name: str, *lines: Series, **options: Any) -> None:
        """The phrase is "title | x axis | y axis"."""
        title, across, up = self._parts(name)
        self.blocks.append(Chart(title, across, up, lines, **options))

    def diagram(self, name: str, /, template: str = "", wide: bool = True, **parts: Any) -> None:
        title = self.say(f"{name}_diagram")
        self.blocks.append(Diagram(title, template or name, {"say": self.say, **parts}, wide))

    def _parts(self, name: str) -> list[str]:
        return [part.strip() for part in self.say(name).split("|")]
