"""The options that choose the samples of an export's self-test."""

from collections.abc import Callable
from typing import Any

import click

from hwneuron.cli.inputs import data_options, open_inputs


def sample_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `samples`, and the keywords that `model_and_samples` takes."""
    samples = click.option("--samples", type=int, metavar="N", help="Test with N samples.")
    data = click.option("--data", metavar="FILE", help="Test with these, not with random codes.")
    return samples(data(data_options(command)))


def model_and_samples(path: str, data: str | None, **data_settings: Any) -> tuple[Any, Any]:
    from hwneuron.api.load import load

    if data is not None:
        return open_inputs(path, data, **data_settings)[:2]
    if given := [name for name, value in data_settings.items() if value is not None]:
        raise click.UsageError(f"--{given[0]} describes the file given with --data; there is none")
    return load(path), None
