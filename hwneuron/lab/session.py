"""One browser tab: where the student is, and what each control does. No marimo here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hwneuron.lab.blocks import render
from hwneuron.lab.contents import CHAPTERS, SECTIONS, questions
from hwneuron.lab.numerals import read_number
from hwneuron.lab.page import Control, Page
from hwneuron.lab.words import ORIGINAL, languages, load_words
from hwneuron.lab.work import Desk

LAST_VARIANT = 9999


class Session:
    """`place` is the address's section, variant and language. `folder` keeps students' work."""

    def __init__(
        self,
        place: Mapping[str, Any] | None = None,
        folder: Path | None = None,
        language: str = ORIGINAL,
    ) -> None:
        self.folder = folder
        # An address names a translation by its stem; only the command line can name a file.
        self._translations = {name: load_words(name) for name in languages()}
        self._translations[Path(language).stem] = load_words(language)
        self.section, self.variant, self.language = next(iter(SECTIONS)), 1, Path(language).stem
        self._typed_variant, self._desks = "1", dict[int, Desk]()
        for key, value in (place or {}).items():
            self._go(key, str(value))
        self._refresh()

    @property
    def place(self) -> dict[str, str]:
        return {"section": self.section, "variant": str(self.variant), "language": self.language}

    @property
    def desk(self) -> Desk:
        if self.variant not in self._desks:
            path = self.folder and self.folder / f"variant-{self.variant}.json"
            self._desks[self.variant] = Desk(path)
        return self._desks[self.variant]

    def change(self, key: str, value: Any = None) -> None:
        """A control took a value, or a button was pressed."""
        kind = next((each.kind for each in self.controls if each.key == key), None)
        if "." not in key:
            self._go(key, value)
        elif kind == "button":
            if action := self.page.actions.get(key):
                with self.desk.editing() as work:
                    action(work)
        elif kind is not None:  # else it comes late, from a section that was just left
            with self.desk.editing() as work:
                work.values[key] = value
        self._refresh()

    def _go(self, key: str, value: str) -> None:
        if key == "chapter" and value in CHAPTERS:
            self.section = CHAPTERS[value][0].name
        elif key == "section" and value in SECTIONS:
            self.section = value
        elif key == "language" and value in self._translations:
            self.language = value
        elif key == "variant":
            self._typed_variant = value
            if (number := read_number(value) or 0) in range(1, LAST_VARIANT + 1):
                self.variant = int(number)

    def _refresh(self) -> None:
        words, work = self._translations[self.language], self.desk.work
        self.page = Page(SECTIONS[self.section], words, work, self.variant)
        self.questions = questions(self.section, self.variant, words, work)
        answers = [Control(each.key, "entry", "", each.typed) for each in self.questions]
        self.frame = [*self._navigation(), *answers]
        self.controls = [*self.frame, *self.page.controls]

    def _navigation(self) -> list[Control]:
        say, chapter = self.page.say, self.section.partition(".")[0]
        chapters = tuple((name, say(f"{name}.chapter")) for name in CHAPTERS)
        sections = tuple((each.name, say(f"{each.name}.title")) for each in CHAPTERS[chapter])
        titles = {name: words("language") for name, words in self._translations.items()}
        tongues = tuple(
            (name, title if name in languages() else f"{title} ({name})")
            for name, title in titles.items()
        )
        return [
            Control("chapter", "tabs", "", chapter, chapters),
            Control("section", "tabs", "", self.section, sections),
            Control("variant", "entry", say("variant"), self._typed_variant),
            Control("language", "choice", "", self.language, tongues),
        ]

    def warnings(self) -> list[str]:
        say, found = self.page.say, []
        if read_number(self._typed_variant) != self.variant:
            found.append(say("wrong_variant", last=LAST_VARIANT, variant=self.variant))
        if self.desk.failure:
            found.append(say("unsaved", reason=self.desk.failure))
        return found

    def html(self, widgets: Mapping[str, str]) -> str:
        """`widgets` holds each control's own HTML."""
        return render("screen.html", session=self, page=self.page, widgets=widgets)
