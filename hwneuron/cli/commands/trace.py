import re
from typing import Any

import click

from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import OUTPUT_FILE, report_options, show


def _window(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,12})(?:(?:\.\.|[-:])([0-9]{1,12}))?", text)):
        raise click.BadParameter("write a cycle, or the first and the last, like 100..140")
    return int(match[1]), int(match[2] or match[1])


@click.command("trace", context_settings={"show_default": True})
@click.argument("design")
@click.argument("data")
@click.option("--sample", default=0, help="Which sample of DATA, from 0.")
@click.option("--macs", default=1, help="MACs that share each layer's neurons.")
@click.option("--layer", type=int, help="List only this layer, from 1.")
@click.option("--neuron", type=int, help="List only this neuron, from 0.")
@click.option("--cycles", metavar="FIRST..LAST", callback=_window, help="List only these cycles.")
@click.option("--rows", default=80, help="The most rows in the table; 0 for all.")
@click.option("--vcd", type=OUTPUT_FILE, help="Also write every cycle as a waveform.")
@click.option("--csv", type=OUTPUT_FILE, help="Also write the listed rows, with no limit.")
@data_options
@report_options
def command(
    design: str,
    data: str,
    sample: int,
    macs: int,
    vcd: str | None,
    csv: str | None,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Show one sample cycle by cycle, as a table or a waveform."""
    from hwneuron.api.trace import trace

    selection = {name: settings.pop(name) for name in ("layer", "neuron", "cycles", "rows")}
    inputs = open_inputs(design, data, inputs_only=True, **settings)
    result = trace(inputs.model, inputs.x, macs, sample=sample).select(**selection)
    show(result, as_json, html, plot)
    if vcd:
        result.save_vcd(vcd)
    if csv:
        result.save_csv(csv)
