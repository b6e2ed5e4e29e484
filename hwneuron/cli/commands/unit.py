from typing import Any

import click

from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import report_options, show

_DESIGN_SETTINGS = "max_error", "objective", "kind", "breakpoints", "multipliers", "memory_bits"


@click.command()
@click.argument("function")
@click.argument("files", nargs=-1, metavar="[MODEL DATA]")
@click.option("--input", default="s16/10", show_default=True, metavar="FORMAT", help="Its input.")
@click.option("--output", default="s16/10", show_default=True, metavar="FORMAT", help="Its output.")
@click.option("--max-error", type=float, help="The worst error allowed.  [default: under a step]")
@click.option("--memory-bits", type=int, help="A memory budget, in place of an error or beside it.")
@click.option("--multipliers", type=int, help="The most multipliers allowed; 0 forbids them.")
@click.option("--kind", metavar="SCHEME", help="Choose this scheme, such as table, pwl or plan.")
@click.option("--breakpoints", type=click.Choice(["uniform", "free"]), help="Allow only these.")
@click.option(
    "--objective",
    type=click.Choice(["memory", "logic"]),
    default="memory",
    show_default=True,
    help="What to minimise.",
)
@click.option("--model", metavar="MODEL", help="A network to try each scheme in.")
@click.option("--data", metavar="DATA", help="Its samples.")
@click.option("--export", "folder", metavar="DIR", help="Also export the chosen unit there.")
@click.option(
    "--to",
    type=click.Choice(["verilog", "c", "mem"]),
    default="verilog",
    show_default=True,
    help="What --export writes.",
)
@data_options
@report_options
def command(
    function: str,
    files: tuple[str, ...],
    input: str,
    output: str,
    model: str | None,
    data: str | None,
    folder: str | None,
    to: str,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Design an activation unit, and compare the schemes.

    FUNCTION is a name such as sigmoid, gelu or tanh:alpha=2. With a MODEL and its DATA, each scheme
    is also tried in the layers that use the function.
    """
    from hwneuron.api.unit_comparison import compare_units

    options = {name: settings.pop(name) for name in _DESIGN_SETTINGS}
    paths = [path for path in (model, *files, data) if path is not None]
    if len(paths) not in (0, 2):
        raise click.UsageError("give one MODEL and one DATA file, or neither")
    if paths:
        inputs = open_inputs(*paths, **settings)
        options |= {"network": inputs.model, "x": inputs.x, "labels": inputs.labels}
    result = compare_units(function, input, output, **options)
    show(result, as_json, html, plot)
    if folder:
        from hwneuron.api.export import export

        export(result.chosen, folder, to)
        click.echo("Exported the chosen unit; `hwneuron verify` checks the folder.", err=True)
