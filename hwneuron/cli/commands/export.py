from typing import Any

import click

from hwneuron.cli.output import json_option, show
from hwneuron.cli.self_test import model_and_samples, sample_options


@click.command("export")
@click.argument("design")
@click.option("-o", "--output", "folder", metavar="DIR", required=True, help="Where to write.")
@click.option(
    "--to",
    type=click.Choice(["verilog", "c", "mem"]),
    default="verilog",
    show_default=True,
    help="mem is weights, biases and tables as .mem, .coe and .mif.",
)
@click.option("--macs", default=1, show_default=True, help="MACs, which the layers share.")
@click.option("--name", help="The top module, or the C prefix.  [default: network]")
@click.option("--target", metavar="NAME|FILE", help="Check against it, and predict resources.")
@click.option("--reloadable", is_flag=True, help="Add write ports for weights and biases.")
@click.option("--layer", type=int, metavar="N", help="Export only this layer's activation unit.")
@sample_options
@click.option("--force", is_flag=True, help="Overwrite edited files, or another export.")
@json_option
def command(design: str, folder: str, data: str | None, as_json: bool, **options: Any) -> None:
    """Write a saved design as Verilog, C or memory files, with a self-test."""
    from hwneuron.api.export import export

    own = ("to", "macs", "name", "target", "reloadable", "layer", "samples", "force")
    settings = {key: options.pop(key) for key in own}
    if data and settings["layer"] is not None:
        raise click.UsageError("--data holds a network's inputs, so it cannot go with --layer")
    model, x = model_and_samples(design, data, **options)
    show(export(model, folder, x=x, **settings), as_json)
