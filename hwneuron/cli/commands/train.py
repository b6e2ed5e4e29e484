"""`hwneuron train`."""

from collections.abc import Callable
from typing import Any

import click

from hwneuron.cli.inputs import data_options, open_data, open_inputs
from hwneuron.cli.output import OUTPUT_FILE, report_options, show

_DATA_SETTINGS = tuple(option.name for option in data_options(click.Command("")).params)  # type: ignore[attr-defined]
_ROLES = {
    "input": "the inputs",
    "weight": "weights and biases",
    "sum": "the sums that enter an activation",
    "activation": "the activations' outputs",
    "gradient": "the errors passed backward",
    "update": "weight updates; finer ones add up in a wider copy of the weights",
}


def _role_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for role, signal in reversed(_ROLES.items()):
        option = click.option(f"--{role}-format", metavar="F", help=f"The format of {signal}.")
        command = option(command)
    return command


def _sizes(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    return None if text is None else [click.INT(size) for size in text.split(",")]


@click.command()
@click.argument("data")
@click.option("--rule", metavar="NAME", help="backprop, perceptron, delta, lms or random_search.")
@click.option(
    "--hidden", metavar="N,N", callback=_sizes, help="Hidden layers' sizes; 0 for none. [32]"
)
@click.option("--activation", metavar="F", help="The hidden layers' activation. [relu]")
@click.option("--output-activation", "output", metavar="F", help="The last layer's activation.")
@click.option("--loss", metavar="NAME", help="cross_entropy (usual for classes) or squared.")
@click.option("--epochs", type=int, metavar="N", help="Passes over the data.")
@click.option("--batch", type=int, metavar="N", help="Samples in a step; 1 is online. [32]")
@click.option("--rate", type=float, help="The learning rate, on a batch's mean gradient. [0.1]")
@click.option("--init-std", type=float, help="The starting weights' standard deviation.")
@click.option("--steepness", is_flag=True, help="Also learn each neuron's steepness.")
@click.option("--start", metavar="MODEL", help="Go on from this network, not from random weights.")
@click.option("--bits", type=int, metavar="N", help="One width, with binary points to suit. [16]")
@click.option("--format", metavar="F", help="One format for every signal, such as s16/8.")
@_role_options
@click.option("--rounding", metavar="MODE", help="For every format. [stochastic, with --bits]")
@click.option("--overflow", metavar="MODE", help="For every format. [saturate]")
@click.option("--plain", is_flag=True, help="Use plain activation tables, which need no fitting.")
@click.option("--holdout", type=float, metavar="SHARE", help="The share kept for testing. [0.2]")
@click.option("--task", metavar="KIND", help="classify or regress, if the labels could be either.")
@click.option(
    "--normalize/--no-normalize",
    default=None,
    help="Centre and scale each input. [unless each about fills -1..1 or 0..1]",
)
@click.option("--seed", type=int, default=0, help="Keys the start, the shuffles and the rounding.")
@data_options
@click.option("-o", "--output", "path", type=OUTPUT_FILE, help="Save the learned design.")
@report_options
def command(
    data: str,
    start: str | None,
    path: str | None,
    as_json: bool,
    html: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Learn in fixed point and in float, side by side.

    DATA is a file of labelled samples, or a built-in task: letters, xor, and, or, digits.
    """
    from hwneuron.api.load import load
    from hwneuron.api.train import TASKS, train
    from hwneuron.report.terminal import progress_bar

    settings = {name: options.pop(name) for name in _DATA_SETTINGS}
    if data not in TASKS:
        settings["training"] = True
        inputs = open_inputs(start, data, **settings) if start else open_data(data, **settings)
        options |= {"x": inputs.data, "scale": inputs.scale}
        options["start"] = inputs.model
    elif given := [name for name, value in settings.items() if value is not None]:
        raise click.UsageError(f"--{given[0]} is for data files, not for the built-in {data}")
    else:
        options |= {"x": data, "start": load(start) if start else None}
    with progress_bar("Training") as progress:
        result = train(progress=progress, **options)
    try:
        if path:
            result.save(path)
    finally:
        show(result, as_json, html, plot)
