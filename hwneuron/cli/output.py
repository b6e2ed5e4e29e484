"""The options that choose how a result is shown, and the showing."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hwneuron.api.result import Reportable

OUTPUT_FILE = click.Path(dir_okay=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the `as_json`, `html` and `plot` arguments that `show` takes."""
    html = click.option("--html", type=OUTPUT_FILE, help="Also write a self-contained HTML report.")
    plot = click.option(
        "--plot", type=OUTPUT_FILE, help="Also write the plots, as .png, .svg or .pdf."
    )
    return json_option(html(plot(command)))


def show(
    result: Reportable, as_json: bool, html: str | None = None, plot: str | None = None
) -> None:
    """Print first, so that a file that cannot be written does not cost the result."""
    from hwneuron.report.terminal import print_plain, print_report

    if as_json:
        print_plain(json.dumps(_strict(result.as_dict()), indent=2))
    else:
        print_report(result.report())
    if html:
        result.save_html(html)
    if plot:
        result.save_plot(plot)


def _strict(value: Any) -> Any:
    """Plain JSON values. JSON has no infinity or NaN, so those become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
