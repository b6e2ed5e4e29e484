from typing import Any

import click

from hwneuron.cli import exploring
from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import report_options

_OPTIONS = (
    "max_drop", "max_error", "min_sqnr", "cost", "fine_tune", "plain", "rounding", "target", "seed",
    "scheduler",
)  # fmt: skip


@click.command()
@exploring.model_and_data
@click.option(
    "--max-drop",
    type=float,
    metavar="POINTS",
    help="The accuracy, or R² of a regression, that may be lost.  [default: 0.5]",
)
@click.option("--max-error", type=float, help="The largest output error allowed.")
@click.option("--min-sqnr", type=float, metavar="DB", help="The least signal-to-noise ratio.")
@click.option(
    "--cost",
    type=click.Choice(["weight_bits", "memory_bits", "bit_products"]),
    help="What to minimise.  [default: weight_bits, or the target's own cost]",
)
@click.option("--fine-tune", is_flag=True, help="Also retrain the cheaper designs, on tuning data.")
@exploring.rounding_option
@exploring.plain_option
@exploring.target_option
@exploring.seed_option
@exploring.scheduler_option
@exploring.design_option
@exploring.csv_option
@data_options
@report_options
def command(
    model: str,
    data: str,
    output: str | None,
    csv: str | None,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Find the cheapest design within a budget.

    It tunes on two thirds of DATA and reports on the rest. Ctrl-C keeps the best design so far.
    """
    from hwneuron.api.search import search

    options = {name: settings.pop(name) for name in _OPTIONS}
    inputs = open_inputs(model, data, **settings)
    found = search(inputs.model, inputs.data, **options)
    design = found.design.replace(scale=inputs.scale)
    exploring.deliver(found, as_json, html, plot, (design.save, output), (found.save_csv, csv))
