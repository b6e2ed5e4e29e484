import re
from typing import Any

import click

from hwneuron.cli.output import json_option, show


def _shape(context: click.Context, parameter: click.Parameter, text: str) -> list[int]:
    if not (match := re.fullmatch(r"(\d{1,12})[x×,](\d{1,12})[x×,](\d{1,12})", text.lower())):
        raise click.BadParameter("write samples x inputs x neurons, like 2048x784x256")
    return [int(size) for size in match.groups()]


@click.command("bench", context_settings={"show_default": True})
@click.option(
    "--shape", default="2048x784x256", callback=_shape, help="Samples x inputs x neurons."
)
@click.option("--bits", default=16, type=click.IntRange(1, 64), help="Width of signed operands.")
@click.option("--input", metavar="FORMAT", help="Input format, such as u8/8, in place of --bits.")
@click.option("--weight", metavar="FORMAT", help="Weight format, in place of --bits.")
@click.option("--product", metavar="FORMAT", help="Cast each product.  [default: exact]")
@click.option("--accumulator", metavar="FORMAT", help="Cast each sum.  [default: exact]")
@click.option("--output", metavar="FORMAT", help="Output format.  [default: the input's]")
@click.option("--lanes", default=1, help="Products added before each accumulator cast.")
@click.option("--threads", type=int, help="[default: every core]")
@click.option("--isa", help="Force avx512vnni, avx512, avxvnni, avx2 or portable.")
@click.option("--path", help="Force exact, stepwise or general.")
@click.option("--seconds", default=1.0, help="How long to measure.")
@json_option
def command(shape: list[int], bits: int, as_json: bool, **options: Any) -> None:
    """Measure the MAC core's speed on this CPU."""
    from hwneuron.api.bench import bench

    for operand in ("input", "weight"):
        options[operand] = options[operand] or f"s{bits}/{bits - 1}"
    show(bench(*shape, **options), as_json)
