import re
from typing import Any

import click

from hwneuron.cli import exploring
from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import report_options

_AXES = {
    "bits": "Widths of weights and signals, such as 4,6,8 or 2-8.",
    "precision": "Formats for all signals, such as 's12/8,ap_fixed<16,6>'.",
    "weight": "The weights' widths or formats.",
    "input": "The inputs' widths or formats.",
    "hidden": "The hidden outputs' widths or formats.",
    "bias": "The biases' widths or formats.",
    "product": "The products' widths or formats.",
    "accumulator": "The accumulators' widths or formats.",
    "sum": "The widths or formats of the sums that enter the units.",
    "lanes": "Numbers of products added at once.",
    "rounding": "Roundings, such as floor,half_even.",
    "overflow": "Overflow modes, such as wrap,saturate.",
    "unit": "Activation unit schemes, such as default,plain,plan.",
}


def _axis_options(command: exploring.Command) -> exploring.Command:
    for name, text in reversed(_AXES.items()):
        command = click.option(f"--{name}", multiple=True, metavar="LIST", help=text)(command)
    return command


def _values(lists: tuple[str, ...]) -> list[int | str]:
    """Commas part the values, but for those inside a format's angle brackets."""
    values: list[int | str] = []
    for item in re.findall(r"(?:<[^<>]*>|[^,])+", ",".join(lists)):
        if ends := re.fullmatch(r"(\d{1,4})(?:-|\.\.)(\d{1,4})", item.strip()):
            first, last = sorted(map(int, ends.groups()))
            values += range(first, last + 1)
        else:
            values.append(exploring.number_or_text(item.strip()))
    return values


@click.command()
@exploring.model_and_data
@_axis_options
@exploring.plain_option
@exploring.target_option
@exploring.seed_option
@exploring.scheduler_option
@exploring.csv_option
@data_options
@report_options
def command(
    model: str,
    data: str,
    csv: str | None,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Run a grid of widths, roundings and units.

    Every combination of the lists is quantised and compared. Ctrl-C keeps the finished points.
    """
    from hwneuron.api.sweep import sweep

    axes: dict[str, Any] = {name: _values(lists) for name in _AXES if (lists := settings.pop(name))}
    options = {name: settings.pop(name) or None for name in ("plain", "target", "scheduler")}
    seed = settings.pop("seed")
    inputs = open_inputs(model, data, **settings)
    result = sweep(inputs.model, inputs.data, seed=seed, **options, **axes)
    exploring.deliver(result, as_json, html, plot, (result.save_csv, csv))
