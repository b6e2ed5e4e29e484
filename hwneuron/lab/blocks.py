"""What a section shows. Each kind has a macro of its name in templates/blocks.html."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwneuron.lab import numerals
from hwneuron.lab.charts import Chart


@dataclass(frozen=True)
class Tiles:
    """Headline figures, as (label, value, tone). The tone is "float", "fixed" or empty."""

    tiles: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Remark:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: int | None = None
    wide: bool = True


@dataclass(frozen=True)
class Diagram:
    """`name` is that of its template, which `parts` fill."""

    title: str
    name: str
    parts: Mapping[str, Any]
    wide: bool = True


@dataclass(frozen=True)
class Code:
    title: str
    text: str


Block = Tiles | Remark | Table | Diagram | Chart | Code


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("hwneuron.lab"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    environment.filters |= {"figure": numerals.figure, "kind": lambda block: type(block).__name__}
    environment.globals["indexed"] = numerals.indexed
    return environment


def render(template: str, /, **parts: Any) -> str:
    return _templates().get_template(template).render(parts)
