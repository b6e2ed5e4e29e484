"""The `hwneuron` command: finds the subcommands, and turns a user's mistake into one line."""

import importlib
import pkgutil
from typing import Any

import click

from hwneuron import __version__
from hwneuron.cli import commands
from hwneuron.cli.destinations import guarded
from hwneuron.errors import HwNeuronError


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if cmd_name not in self.list_commands(ctx):
            return None
        return guarded(importlib.import_module(f"{commands.__name__}.{cmd_name}").command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (HwNeuronError, OSError, MemoryError) as error:
            from hwneuron.report.terminal import printable

            raise Mistake(printable(str(error)) or "out of memory") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="hwneuron")
def main() -> None:
    """Bit-exact fixed-point neurons for FPGAs, DSPs and neurochips. Start with `hwneuron demo`."""
