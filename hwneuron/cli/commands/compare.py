from typing import Any

import click

from hwneuron.cli import exploring
from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import report_options


@click.command()
@exploring.model_and_data
@click.option("--bits", type=int, help="The width of weights and signals.  [default: 8]")
@click.option("--precision", metavar="FORMAT", help="One format for all, such as 'ap_fixed<16,6>'.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="[LAYER.]SIGNAL=VALUE",
    help="One signal's width, format or unit, such as weight=4 or 2.accumulator=s20/12.",
)
@exploring.rounding_option
@click.option("--overflow", metavar="MODE", help="The formats' overflow mode, such as wrap.")
@exploring.plain_option
@exploring.target_option
@exploring.seed_option
@exploring.design_option
@data_options
@report_options
def command(
    model: str,
    data: str,
    assignments: tuple[str, ...],
    target: str | None,
    seed: int,
    output: str | None,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Compare fixed with float, and show where the bits are lost.

    MODEL is a float model, which is quantised with DATA, or a saved design. A design is run as it
    is, unless widths, formats or modes are given: then its float network is quantised afresh.
    """
    from hwneuron.api.compare import compare
    from hwneuron.api.design import Design
    from hwneuron.api.quantize import quantize
    from hwneuron.hardware.targets import chosen_target

    given = {name: settings.pop(name) for name in ("bits", "precision", "rounding", "overflow")}
    given["plain"] = settings.pop("plain") or None
    options = {name: value for name, value in given.items() if value is not None}
    options |= exploring.signal_settings(assignments)
    inputs = open_inputs(model, data, **settings)
    design = inputs.model
    if options or not isinstance(design, Design):
        hardware = chosen_target(target, getattr(design, "target", None))
        design = quantize(design, inputs.x, target=hardware, seed=seed, **options)
    comparison = compare(design, inputs.data, target=target, seed=seed)
    design = Design.of(comparison.design).replace(scale=inputs.scale)
    exploring.deliver(comparison, as_json, html, plot, (design.save, output))
