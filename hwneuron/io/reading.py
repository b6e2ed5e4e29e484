"""What every reader shares: errors that name the file, and archives that cannot be bombs."""

import os
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath

# A compressed file may expand to this size, or by this ratio if that is more.
FREE_EXPANSION = 256 << 20
MAX_EXPANSION_RATIO = 100
MAX_DESCRIPTION_BYTES = 64 << 20  # the JSON that describes a design or a Keras model

ZIP_MAGIC, NPY_MAGIC, HDF5_MAGIC = b"PK\x03\x04", b"\x93NUMPY", b"\x89HDF\r\n\x1a\n"


class FileError(HwNeuronError):
    """A mistake whose message already names its file."""


@contextmanager
def reading(path: StrPath, kind: str) -> Iterator[Path]:
    """Whatever goes wrong inside becomes one line that names the file, which should be `kind`."""
    name = os.fspath(path)
    try:
        status = Path(name).stat()
        if not stat.S_ISREG(status.st_mode):
            found = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise HwNeuronError(f"this is {found}, and should be a file: {kind}")
        if not status.st_size:
            raise HwNeuronError(f"the file is empty, and should be {kind}")
        yield Path(name)
    except FileError:
        raise
    except HwNeuronError as error:
        raise FileError(f"{name}: {error}") from error
    except MemoryError as error:
        raise FileError(f"{name}: there is not enough memory to read it") from error
    except Exception as error:  # parsers raise all sorts of things on a damaged file
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise FileError(f"cannot read {name}: {error.strerror}") from error
        cause = shorten(str(error), 160) or type(error).__name__
        raise FileError(f"{name}: the file is damaged, or is not {kind} ({cause})") from error


def shorten(text: str, length: int = 60) -> str:
    """A file's own text, as it may stand in a one-line message."""
    line = " ".join(text[: 2 * length].splitlines())
    return line if len(line) <= length else f"{line[: length - 3]}..."


def listing(items: Any, most: int = 10) -> str:
    """The first few items, for a message."""
    items = list(items)
    return ", ".join(shorten(repr(item)) for item in items[:most]) + ", ..." * (len(items) > most)


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def check_expansion(expanded: int, path: Path) -> None:
    limit = max(FREE_EXPANSION, MAX_EXPANSION_RATIO * path.stat().st_size)
    if expanded > limit:
        raise HwNeuronError(
            f"it expands past the limit of {limit:,} bytes ({FREE_EXPANSION >> 20} MiB, or "
            f"{MAX_EXPANSION_RATIO} times the file's size); if it is sound, store it uncompressed"
        )


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip file whose members are known to be of a sane size."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_expansion(sum(member.file_size for member in members), path)
        # zipfile stops at a member's declared size, but only deflate does so before expanding.
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise HwNeuronError("a zip file's members must be stored or deflated")
        yield archive


def read_npy(stream: IO[bytes], size: int) -> NDArray[Any]:
    """An array from `size` bytes in NumPy's format. Nothing is unpickled."""
    npy = np.lib.format
    old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise HwNeuronError(
            "it holds pickled Python objects, which could run code; save plain arrays instead, "
            "with astype(float) or astype(str)"
        )
    if prod(shape) * dtype.itemsize != size - stream.tell() or not dtype.itemsize:
        raise ValueError(f"{size:,} bytes do not make an array shaped {list(shape)}")
    stream.seek(0)
    array = npy.read_array(stream, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_member(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as stream:
        return read_npy(stream, archive.getinfo(name).file_size)


def array_names(archive: zipfile.ZipFile) -> list[str]:
    """The arrays of an .npz file, in the order in which they were saved."""
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
