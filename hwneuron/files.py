"""Writing files so that a failure leaves the old contents in place."""

import os
import reprlib
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hwneuron.errors import HwNeuronError

StrPath = str | os.PathLike[str]


def checked_path(path: object, what: str = "file") -> str:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or "\0" in name:
        raise HwNeuronError(f"a {what}'s name must be text or a path, not {reprlib.repr(path)}")
    return name


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix; on success it becomes `path` in one step."""
    target = Path(os.path.realpath(checked_path(path)))
    draft = target.parent / f".{secrets.token_hex(6)}{''.join(target.suffixes[-2:])}"
    try:
        if target.exists() and not target.is_file():
            raise HwNeuronError(f"cannot write {os.fspath(path)}: it is not a regular file")
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())  # or a crash could leave the new name on an empty file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise HwNeuronError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
