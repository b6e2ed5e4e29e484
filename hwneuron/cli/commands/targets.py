import click

from hwneuron.cli.output import json_option, show


@click.command("targets")
@click.argument("name", required=False)
@click.option("--toml", is_flag=True, help="Print the target's file, to copy and change.")
@json_option
def command(name: str | None, toml: bool, as_json: bool) -> None:
    """List the FPGAs, DSPs and neurochips, or describe one by its name or .toml file."""
    from hwneuron.api.targets import catalogue, target_text

    if not toml:
        show(catalogue(*filter(None, [name])), as_json)
    elif name:
        click.echo(target_text(name), nl=False)
    else:
        raise click.UsageError("--toml needs a target's name")
