"""The options that compare, search and sweep share."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import click

from hwneuron.cli.output import OUTPUT_FILE, show

Command = Callable[..., Any]

target_option = click.option(
    "--target", metavar="NAME", help="Use this target's arithmetic: a name, or a .toml file."
)
seed_option = click.option(
    "--seed", default=0, show_default=True, help="Keys sampling and stochastic rounding."
)
plain_option = click.option(
    "--plain",
    is_flag=True,
    help="Plain rounding: binary points by the largest value, no error feedback.",
)
rounding_option = click.option(
    "--rounding", metavar="MODE", help="The formats' rounding, such as floor."
)
design_option = click.option("-o", "--output", type=OUTPUT_FILE, help="Save the design (.hwn).")
csv_option = click.option("--csv", type=OUTPUT_FILE, help="Also write the table as CSV.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
)


def model_and_data(command: Command) -> Command:
    return click.argument("model")(click.argument("data")(command))


def number_or_text(text: str) -> int | str:
    """A width as a number; a format or a name as it is."""
    return int(text) if text.isdecimal() and len(text) < 10 else text


def signal_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """The options of `quantize` for assignments such as weight=4 and 2.sum=s12/6."""
    from hwneuron.errors import one_of
    from hwneuron.explore.options import SIGNALS

    options: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.BadParameter(
                f"write {assignment!r} like weight=4 or 2.sum=s12/6", param_hint="--set"
            )
        layer, _, signal = key.strip().rpartition(".")
        own = (
            options.setdefault("layers", {}).setdefault(number_or_text(layer), {})
            if layer
            else options
        )
        own[one_of("signal", signal, SIGNALS)] = number_or_text(value.strip())
    return options


def deliver(
    result: Any,
    as_json: bool,
    html: str | None,
    plot: str | None,
    *files: tuple[Callable[[str], None], str | None],
) -> None:
    """Show the result and write each (writer, path). One that fails does not cost the others."""
    with ExitStack() as afterwards:
        for write, path in files:
            if path:
                afterwards.callback(write, path)
        show(result, as_json, html, plot)
    if getattr(result, "interrupted", False):
        raise KeyboardInterrupt  # what was found is kept, but a script must see that it is partial
