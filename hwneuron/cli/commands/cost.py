import re

import click

from hwneuron.cli.output import report_options, show


def _counts(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    counts: list[int] = []
    for item in [] if text is None else text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,12})(?:(?:\.\.|[-:])([0-9]{1,12}))?\s*", item)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 0 < low <= high:
            raise click.BadParameter(f"{item!r} is not a count from 1 up, or a range such as 1..64")
        counts += [low << doubling for doubling in range(((high - 1) // low).bit_length())] + [high]
    return counts


@click.command("cost")
@click.argument("designs", metavar="DESIGN...", nargs=-1, required=True)
@click.option(
    "--target",
    "targets",
    metavar="NAME|FILE",
    multiple=True,
    help="A target, or several with commas.  [default: the design's own, or else all]",
)
@click.option(
    "--macs",
    metavar="N",
    callback=_counts,
    help="A MAC count, several (1,3,8), or a range that doubles (1..64).  [default: the target's]",
)
@click.option("--batch", default=1, show_default=True, help="Samples sent together.")
@report_options
def command(
    designs: tuple[str, ...],
    targets: tuple[str, ...],
    macs: list[int],
    batch: int,
    as_json: bool,
    html: str | None,
    plot: str | None,
) -> None:
    """Predict cycles, resources and energy, and say whether a design fits.

    Several designs are shown side by side, each on the target that it was made for.
    """
    from hwneuron.api.cost import cost
    from hwneuron.api.load import load

    names = [name.strip() for given in targets for name in given.split(",")]
    loaded: list = [load(path) for path in designs]
    show(cost(loaded, names or None, macs or None, batch=batch), as_json, html, plot)
