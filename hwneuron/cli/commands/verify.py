from typing import Any

import click

from hwneuron.cli.output import json_option, show
from hwneuron.cli.self_test import model_and_samples, sample_options


@click.command("verify")
@click.argument("folder", metavar="DIR")
@click.option("--design", metavar="FILE", help="Check against this, not the copy in DIR.")
@sample_options
@click.option(
    "--simulator",
    type=click.Choice(["auto", "icarus", "verilator"]),
    default="auto",
    show_default=True,
    help="auto takes Verilator for long runs.",
)
@json_option
def command(
    folder: str,
    design: str | None,
    samples: int | None,
    simulator: str,
    as_json: bool,
    **data_settings: Any,
) -> None:
    """Simulate or compile an export, and check it against the model.

    Exits with 1 on a mismatch. It runs the Verilog or C in DIR, so use it only on code you trust.
    """
    from rich.console import Console

    from hwneuron.api.exported import model_path
    from hwneuron.api.verify import verify

    model, x = model_and_samples(design or model_path(folder), **data_settings)
    with Console(stderr=True).status("Checking"):
        result = verify(folder, model, x=x, samples=samples, simulator=simulator)
    show(result, as_json)
    if not result:
        raise SystemExit(1)
