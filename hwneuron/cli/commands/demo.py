import click

from hwneuron.cli.output import report_options, show


@click.command()
@click.option("--bits", default=8, show_default=True, help="The width of weights and signals.")
@click.option(
    "--save",
    type=click.Path(file_okay=False),
    help="Write digits.onnx, digits.csv and digits.hwn into this folder, for the other commands.",
)
@report_options
def command(bits: int, save: str | None, as_json: bool, html: str | None, plot: str | None) -> None:
    """Compare fixed with float on built-in handwritten digits."""
    from hwneuron.api.compare import compare
    from hwneuron.api.demo import CREDIT, load_demo, save_demo
    from hwneuron.api.quantize import quantize

    network, x, labels = load_demo()
    design = quantize(network, x, bits=bits)
    show(compare(design, x, labels), as_json, html, plot)
    click.echo(f"\n{CREDIT}", err=True)
    if save:
        click.echo(f"Wrote {', '.join(map(str, save_demo(design, save)))}.", err=True)
    else:
        click.echo("Next: hwneuron demo --bits 4, or hwneuron compare MODEL DATA.", err=True)
