"""The lab's words, from a TOML file for each language."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import Any

from hwneuron import HwNeuronError

FOLDER = Path(__file__).with_name("text")
ORIGINAL = "en"


@dataclass(frozen=True)
class Words:
    """`phrases` are keyed "chapter.section.name". A phrase's `{fields}` take figures."""

    phrases: Mapping[str, str]
    scope: str = ""

    def within(self, scope: str) -> "Words":
        return Words(self.phrases, scope)

    def find(self, name: str) -> str | None:
        """The section's own phrase, or else its chapter's, or else the common one."""
        scopes = self.scope, self.scope.partition(".")[0], "common"
        keys = (*(f"{scope}.{name}" for scope in scopes), name)
        return next((self.phrases[key] for key in keys if key in self.phrases), None)

    def __call__(self, name: str, /, **figures: Any) -> str:
        if (phrase := self.find(name)) is None:
            raise KeyError(f"{self.scope}.{name}")
        return phrase.format(**figures)

    def name(self, option: Any) -> str:
        """What a choice is called. Numbers and file names stand for themselves."""
        return self.find(f"names.{option}") or str(option)


def languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_words(language: str = ORIGINAL) -> Words:
    """A built-in language, or the path of a translation. What it leaves out stays in English."""
    original = _read(FOLDER / f"{ORIGINAL}.toml")
    path = FOLDER / f"{language}.toml" if language in languages() else Path(language)
    if not path.is_file():
        raise HwNeuronError(
            f"unknown language {language!r}; choose from {', '.join(languages())}, "
            "or give a translation's .toml file"
        )
    translated = _read(path)
    for key, phrase in translated.items():
        if fault := _fault(phrase, original.get(key)):
            raise HwNeuronError(f"{path}: {key} {fault}")
    return Words(original | translated)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(_flattened(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except ValueError as error:
        raise HwNeuronError(f"{path} is not TOML in UTF-8: {error}") from None


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _fields(phrase: str) -> set[tuple[Any, ...]]:
    return {part[1:] for part in Formatter().parse(phrase) if part[1] is not None}


def _fault(phrase: Any, original: str | None) -> str | None:
    if original is None:
        return f"is not a phrase of the lab; see {FOLDER / ORIGINAL}.toml"
    if not isinstance(phrase, str):
        return "must be text"
    try:
        unknown = bool(_fields(phrase) - _fields(original))
    except ValueError:
        unknown = True
    if unknown or phrase.count("|") != original.count("|"):
        return f"must keep the braces and bars of the original: {original!r}"
    return None
