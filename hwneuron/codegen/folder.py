"""An export's folder: written whole or not at all, and never over a user's own files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from hwneuron import __version__
from hwneuron.codegen.job import Settings
from hwneuron.errors import HwNeuronError

MANIFEST = "hwneuron.json"


class Manifest(msgspec.Struct, frozen=True):
    """`files` has each file's SHA-256 as it was written, which tells it from a user's edits."""

    hwneuron: str
    settings: Settings
    files: dict[str, str]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise HwNeuronError(f"{folder} is not an export: it has no {MANIFEST}; run hwneuron export")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise HwNeuronError(f"cannot read {path}: {error}; export again") from None


def write_texts(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())


def copy_files(names: list[str], source: Path, destination: Path) -> None:
    for name in names:
        if not (source / name).is_file():
            raise HwNeuronError(f"{source / name} is missing; export again")
        shutil.copyfile(source / name, destination / name)


@contextmanager
def writing(folder: Path, settings: Settings, *, force: bool = False) -> Iterator[Path]:
    """Yield an empty folder to fill. On success its files, and a manifest, move into `folder`."""
    folder = Path(os.path.realpath(folder))
    try:
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if not nearest.is_dir():
            raise HwNeuronError(f"cannot export into {folder}: {nearest} is not a folder")
        with tempfile.TemporaryDirectory(prefix=".hwneuron-", dir=nearest) as scratch:
            draft, replaced = Path(scratch, "new"), Path(scratch, "old")
            draft.mkdir()
            replaced.mkdir()
            yield draft
            files = {path.name: _digest(path) for path in sorted(draft.iterdir())}
            manifest = msgspec.json.encode(Manifest(__version__, settings, files))
            (draft / MANIFEST).write_bytes(msgspec.json.format(manifest) + b"\n")
            if nearest == folder:
                outgoing = _outgoing(folder, settings, files, force)
                moves = [(folder / name, replaced / name) for name in outgoing]
                _move_all(moves + [(draft / name, folder / name) for name in (*files, MANIFEST)])
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                draft.rename(folder)
    except OSError as error:
        raise HwNeuronError(f"cannot export into {folder}: {error.strerror or error}") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _outgoing(folder: Path, settings: Settings, files: dict[str, str], force: bool) -> list[str]:
    """What must go: an earlier export's untouched files, and whatever has a new file's name."""
    try:
        earlier: Manifest | None = read_manifest(folder)
    except HwNeuronError:
        earlier = None
    written = earlier.files if earlier else {}
    is_same = earlier and (earlier.settings.to, earlier.settings.name) == (
        settings.to,
        settings.name,
    )
    if earlier and not is_same and not force:
        raise HwNeuronError(
            f"{folder} holds the {earlier.settings.to} export {earlier.settings.name!r}; "
            "choose another folder, or replace it with --force"
        )

    # Names come from the folder's own listing, never from the manifest, which anyone can edit.
    listed = (path for path in folder.iterdir() if path.name in written and not path.is_symlink())
    ours = {path.name for path in listed if path.is_file() and _digest(path) == written[path.name]}
    ours |= {MANIFEST} if earlier else set()
    in_the_way = [
        name for name in (*files, MANIFEST) if name not in ours and os.path.lexists(folder / name)
    ]
    for name in in_the_way:
        path, state = (
            folder / name,
            "has been edited" if name in written else "is not from an export",
        )
        if path.is_dir():
            raise HwNeuronError(
                f"{path} is a folder, where a file must go; export to another place"
            )
        if not force:
            raise HwNeuronError(
                f"{path} {state}, and would be overwritten; "
                "choose another folder, or overwrite it with --force"
            )
    return [*sorted(ours), *in_the_way]


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for source, destination in moves:
            source.rename(destination)
            undo.callback(destination.rename, source)
        undo.pop_all()
