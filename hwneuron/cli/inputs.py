"""The options of commands that read MODEL and DATA, and the opening of both."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import click

_DATA_OPTIONS = (
    click.option(
        "--scale",
        metavar="FACTOR",
        help="Multiply the data by this, such as 1/255. A saved design remembers its own.",
    ),
    click.option(
        "--labels",
        metavar="COLUMN",
        help="Where the labels are: a column's name or number, first, last, none, or a file.",
    ),
    click.option("--ignore", metavar="COLUMNS", help="Columns to leave out, such as date,notes."),
    click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Use only N samples."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the table has a header, if that cannot be told.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark."),
    click.option("--encoding", metavar="NAME", help="The table's encoding, if not Unicode."),
    click.option("--sheet", metavar="NAME", help="Which sheet of a workbook holds the data."),
    click.option(
        "--classes", metavar="A,B,...", help="The outputs' labels, if the model does not name them."
    ),
    click.option(
        "--activations",
        metavar="NAMES",
        help="For a model that is only weights, such as relu,relu,softmax.",
    ),
    click.option("--weights", metavar="FILE", help="The weights for a Keras JSON model."),
)
_MODEL_SETTINGS = ("classes", "activations", "weights")


class Inputs(NamedTuple):
    """`model` is a Network, a Design or None. `x`, of the Dataset `data`, is scaled already."""

    model: Any
    x: Any
    labels: Any
    data: Any
    scale: float


def data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that `open_inputs` and `open_data` take as keywords."""
    for option in reversed(_DATA_OPTIONS):
        command = option(command)
    return command


def open_inputs(model_path: str, data_path: str, **data_settings: Any) -> Inputs:
    from hwneuron.api.load import load

    classes, activations, weights = (data_settings.pop(name, None) for name in _MODEL_SETTINGS)
    names = None if classes is None else [name.strip() for name in classes.split(",")]
    model = load(model_path, activations=activations, weights=weights, classes=names)
    return _with_data(model, data_path, **data_settings)


def open_data(data_path: str, **data_settings: Any) -> Inputs:
    for name in _MODEL_SETTINGS:
        if data_settings.pop(name, None) is not None:
            raise click.UsageError(f"--{name} describes a model file, and there is none here")
    return _with_data(None, data_path, **data_settings)


def _with_data(model: Any, path: str, scale: str | float | None = None, **settings: Any) -> Inputs:
    from hwneuron.api.load import load_data, scale_for
    from hwneuron.report.terminal import printable

    factor = scale_for(model, scale)
    data = load_data(path, model, scale=factor, **settings)
    for note in data.notes:
        click.echo(printable(note), err=True)
    return Inputs(model, data.x, data.labels, data, factor)
