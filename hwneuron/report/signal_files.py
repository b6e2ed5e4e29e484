"""Writes a run's signals for a testbench or a script: CSV, NumPy files, or hexadecimal words."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath, replacing
from hwneuron.fixed.format import Format
from hwneuron.report.spreadsheet import as_text_cell

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": " "}
_HEX = (".hex", ".mem")
_SLAB_CELLS = 1 << 16


class Signal(NamedTuple):
    """`values` is [samples, columns]. They are codes in `format`, if there is one."""

    name: str
    values: NDArray[Any]
    format: Format | None = None


def check_destination(path: StrPath, signals: int, are_codes: bool) -> None:
    """Refuse, before any work, a kind of file that cannot hold what is asked for."""
    suffix = Path(path).suffix.lower()
    kinds = (*_DELIMITERS, ".npy", ".npz", *_HEX)
    if suffix and suffix not in kinds:
        raise HwNeuronError(f"cannot write {path}: its name should end in {', '.join(kinds)}")
    if signals > 1 and suffix in (".npy", *_HEX):
        raise HwNeuronError(
            f"cannot write {path}: a {suffix} file holds one signal, not {signals}; "
            "choose one with --signal, or write .npz or .csv"
        )
    if suffix in _HEX and not are_codes:
        raise HwNeuronError(f"cannot write {path}: a {suffix} file holds codes; add --codes")


def save_signals(signals: Sequence[Signal], path: StrPath) -> None:
    """The name's ending chooses the kind of file; with none, it is CSV."""
    check_destination(path, len(signals), all(signal.format for signal in signals))
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as binary:
                np.lib.format.write_array(binary, signals[0].values, allow_pickle=False)
        elif suffix == ".npz":
            with zipfile.ZipFile(draft, "w") as archive:
                for name, values, _ in signals:
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, values, allow_pickle=False)
        else:
            with draft.open("w", encoding="utf-8", newline="") as text:
                if suffix in _HEX:
                    _write_hex(signals[0], text)
                else:
                    write_table(signals, text, _DELIMITERS.get(suffix, ","))


def _slabs(signals: Sequence[Signal]) -> Iterator[slice]:
    size = _SLAB_CELLS // sum(signal.values.shape[1] for signal in signals) + 1
    return (slice(start, start + size) for start in range(0, len(signals[0].values), size))


def write_table(signals: Sequence[Signal], file: IO[str], delimiter: str = ",") -> None:
    """A row for each sample, with every digit. With spaces between cells there is no header."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    if delimiter != " ":
        writer.writerow(
            name if name == "class" else f"{name}_{column}"
            for name, values, _ in signals
            for column in range(values.shape[1])
        )
    for rows in _slabs(signals):
        writer.writerows(np.hstack([_cells(signal.values[rows]) for signal in signals]).tolist())


def _cells(values: NDArray[Any]) -> NDArray[np.object_]:
    cells = values.astype(object)
    return np.frompyfunc(as_text_cell, 1, 1)(cells) if values.dtype.kind == "U" else cells


def _write_hex(signal: Signal, file: IO[str]) -> None:
    """Two's complement, a word to a line, as $readmemh reads it."""
    assert signal.format is not None
    width = signal.format.width
    line = f"%0{-(-width // 4)}x\n"
    for rows in _slabs([signal]):
        words = signal.values[rows].ravel().astype(np.uint64) & np.uint64((1 << width) - 1)
        file.write(line * len(words) % tuple(words.tolist()))
