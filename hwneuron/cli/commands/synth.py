import click

from hwneuron.cli.output import json_option, show


@click.command("synth")
@click.argument("folder", metavar="DIR")
@click.option(
    "--target", metavar="NAME|FILE", help="An FPGA.  [default: the export's own, or ice40-up5k]"
)
@click.option("--route/--no-route", default=True, help="Also place and route, for Fmax.")
@json_option
def command(folder: str, target: str | None, route: bool, as_json: bool) -> None:
    """Synthesise exported Verilog, and show its resources beside the prediction."""
    from rich.console import Console

    from hwneuron.api.synth import synth

    with Console(stderr=True).status("Synthesising; the tools' first run takes over a minute"):
        result = synth(folder, target, route=route)
    show(result, as_json)
