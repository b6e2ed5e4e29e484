"""Fills the templates."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwneuron import __version__
from hwneuron.codegen.names import code_span


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hwneuron.codegen"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Verilog is full of braces, and of the # that would start a comment.
        variable_start_string="${",
        variable_end_string="}",
        comment_start_string="<#",
        comment_end_string="#>",
    )
    environment.filters.update(code=code_span, commas="{:,}".format)
    environment.globals["version"] = __version__
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(context)
