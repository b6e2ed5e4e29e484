"""Checks every command's output files before it starts, so that no work and no input is lost."""

import copy
import os
from pathlib import Path
from typing import Any

import click

from hwneuron.cli.output import OUTPUT_FILE
from hwneuron.errors import HwNeuronError, import_extra


def guarded(command: click.Command) -> click.Command:
    def callback(**arguments: Any) -> Any:
        _check(command, arguments)
        assert command.callback is not None
        return command.callback(**arguments)

    checked = copy.copy(command)
    checked.callback = callback
    return checked


def _check(command: click.Command, arguments: dict[str, Any]) -> None:
    outputs, taken = {}, {}
    for parameter in command.params:
        value = arguments.get(parameter.name or "")
        if parameter.type is OUTPUT_FILE:
            outputs[parameter.opts[0]] = value
            continue
        for text in value if isinstance(value, tuple) else [value]:
            # Unlike Path.is_file, this takes any text: not every argument is a name.
            if isinstance(text, str) and os.path.isfile(text):  # noqa: PTH113
                taken[os.path.realpath(text)] = "an input"
    for option, name in outputs.items():
        if name is None:
            continue
        path = os.path.realpath(name)
        if path in taken:
            raise HwNeuronError(
                f"{option} {name} would overwrite {taken[path]}; choose another name"
            )
        if not Path(path).parent.is_dir():
            raise HwNeuronError(f"cannot write {name}: its folder does not exist")
        taken[path] = f"the file of {option}"
        if option in ("--html", "--plot"):
            import_extra("matplotlib", "plot")
