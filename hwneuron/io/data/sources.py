"""Turns any source of data, a file or an object, into a sheet."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.delimited import open_expanded, read_delimited
from hwneuron.io.data.numerals import Numerals
from hwneuron.io.data.sheet import Sheet, Spelling
from hwneuron.io.data.workbook import read_workbook
from hwneuron.io.reading import (
    NPY_MAGIC,
    ZIP_MAGIC,
    array_names,
    first_bytes,
    listing,
    open_archive,
    read_member,
    read_npy,
)

_INPUT_NAMES = ("x", "inputs", "input", "features", "images", "data", "samples")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target")
_TRAINING = ("train", "training")
_TESTING = ("test", "testing", "val", "valid", "validation")
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


def read_sheet(path: Path, spelling: Spelling) -> Sheet:
    """Any file of one table or array. Its contents say which kind it is, whatever its name."""
    start = first_bytes(path)
    if start.startswith(_OLD_OFFICE_MAGIC):
        raise HwNeuronError("this is an old .xls or an encrypted workbook; save it as .xlsx or CSV")
    if start.startswith(NPY_MAGIC):
        with path.open("rb") as file:
            return sheet_of(read_npy(file, path.stat().st_size))
    if not start.startswith(ZIP_MAGIC):
        return read_delimited(open_expanded(path), spelling)
    with open_archive(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if "[Content_Types].xml" in members:
            return read_workbook(path, spelling)
        if len(members) != 1:
            raise HwNeuronError(f"this archive holds {listing(members)}, and not one table")
        if array_names(archive):
            return sheet_of(read_member(archive, members[0]))
        return read_delimited(archive.open(members[0]), spelling)


def is_npz(path: Path) -> bool:
    if not first_bytes(path).startswith(ZIP_MAGIC):
        return False
    with open_archive(path) as archive:
        return 0 < len(array_names(archive)) == len(archive.namelist())


def read_npz(path: Path, choice: Any, training: bool) -> tuple[Sheet, NDArray[Any] | None]:
    """The inputs, and the labels if they are an array of their own. `choice` may name that."""
    with open_archive(path) as archive:
        inputs, labels = _array_roles(array_names(archive), choice, training)
        sheet = sheet_of(read_member(archive, f"{inputs}.npy"))
        note = f"The inputs are array {inputs!r}" + (f", and the labels {labels!r}" * bool(labels))
        if unread := [name for name in array_names(archive) if name not in (inputs, labels)]:
            note += f"; not read: {listing(unread)}"
        sheet = replace(sheet, notes=(f"{note}.",))
        return sheet, read_member(archive, f"{labels}.npy") if labels else None


def _array_roles(names: list[str], choice: Any, training: bool) -> tuple[str, str | None]:
    folded = {name.lower().replace("_", ""): name for name in names}
    chosen = choice if isinstance(choice, str) and choice in names else None

    def find(stems: tuple[str, ...], form: str) -> str | None:
        return next((folded[form % stem] for stem in stems if form % stem in folded), None)

    usual = (*_TRAINING, "", *_TESTING) if training else ("", *_TESTING, *_TRAINING)
    forms = [form for part in usual for form in (f"%s{part}", f"{part}%s")]
    if chosen:  # y_train goes with x_train
        forms.sort(key=lambda form: find(_LABEL_NAMES, form) != chosen)
    for form in forms:
        if inputs := find(_INPUT_NAMES, form):
            labels = find(_LABEL_NAMES, form)
            break
    else:
        inputs, labels = next((name for name in names if name != chosen), None), None
        if len(names) > 2 or inputs is None:
            raise HwNeuronError(
                f"none of its arrays ({listing(names)}) is plainly the inputs; "
                "save them as np.savez(file, x=..., y=...)"
            )
    samples = {inputs, *(find(_INPUT_NAMES, form) for form in forms)}
    others = [name for name in names if name not in samples and len(names) == 2]
    if choice is not None:
        return inputs, chosen
    return inputs, labels or next(iter(others), None)


def sheet_of(source: Any) -> Sheet:
    """An array of samples, a record array, or a pandas or Polars frame."""
    if hasattr(source, "columns") and hasattr(source, "to_numpy"):
        names = list(source.columns)
        if len(set(names)) < len(names):
            raise HwNeuronError(f"the frame's columns ({listing(names)}) need distinct names")
        return _sheet_of_columns({str(name): np.asarray(source[name]) for name in names})
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise HwNeuronError(f"samples must form a rectangular array: {error}") from error
    if array.dtype.names and array.ndim == 1:
        return _sheet_of_columns({name: array[name] for name in array.dtype.names})
    if not array.ndim or not array.size:
        raise HwNeuronError(f"an array shaped {list(array.shape)} holds no samples")
    rows = array.reshape(len(array), prod(array.shape[1:]))
    if array.dtype.kind in "biuf":
        return Sheet(rows, np.arange(1, len(rows) + 1), shape=array.shape)
    columns = {str(place): column for place, column in enumerate(rows.T)}
    return replace(_sheet_of_columns(columns), header=None, shape=array.shape)


def _sheet_of_columns(columns: dict[str, NDArray[Any]]) -> Sheet:
    length = min(map(len, columns.values()), default=0)
    if not length:
        raise HwNeuronError("there are no rows of data")
    values, texts, numerals = np.empty((length, len(columns))), {}, Numerals(".")
    for place, column in enumerate(columns.values()):
        if column.dtype.kind in "biuf":
            values[:, place] = column
            continue
        cells = column.astype(str) if column.dtype.kind in "SM" else column
        words = ["" if cell is None else str(cell).strip() for cell in cells.tolist()]
        parsed = {word: numerals.parse(word) for word in set(words)}
        values[:, place], texts[place] = [parsed[word] for word in words], np.array(words, object)
    return Sheet(values, np.arange(1, length + 1), texts, tuple(columns))
