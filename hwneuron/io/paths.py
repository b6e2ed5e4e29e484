"""Checks what users pass as the name of a file or a folder."""

import os
from typing import Any

from hwneuron.errors import HwNeuronError
from hwneuron.io.reading import shorten


def checked_path(path: Any, what: str = "file") -> str:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or "\0" in name:
        raise HwNeuronError(f"a {what}'s name must be text or a path, not {shorten(repr(path))}")
    return name
