"""Samples with their labels, from a file or from memory."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.io.data.columns import Choice, assign_roles, label_columns
from hwneuron.io.data.sheet import Sheet, Spelling
from hwneuron.io.data.sources import is_npz, read_npz, read_sheet, sheet_of
from hwneuron.io.labels import UnknownLabel, class_indices, confirmed_classes
from hwneuron.io.reading import listing, reading
from hwneuron.reference.network import Network


@dataclass(frozen=True, eq=False)
class Dataset:
    """`x` is [samples, inputs]. It unpacks as `x, labels`. `notes` say how the data was read."""

    x: NDArray[Any]
    labels: NDArray[Any] | None
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.labels))


def parse_scale(scale: float | str) -> float:
    """A number, or a quotient such as 1/255."""
    top, slash, bottom = str(scale).partition("/")
    try:
        value = float(top) / (float(bottom) if slash else 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not math.isfinite(value) or value == 0:
        raise HwNeuronError(
            f"scale must be a number other than zero, such as 0.5 or 1/255, not {scale!r}"
        )
    return value


def load_dataset(
    source: Any,
    network: Network | None,
    spelling: Spelling,
    *,
    labels: Any,
    ignore: Choice,
    scale: float,
    limit: int | None,
    inputs_only: bool,
) -> Dataset:
    """`labels` is a choice of columns, a file, an array, or None to find them."""
    limit = None if limit is None else whole_number("limit", limit, 1)
    with _naming(source) as path:
        if path and is_npz(path):
            sheet, stored = read_npz(path, labels)
        else:
            sheet, stored = read_sheet(path, spelling) if path else sheet_of(source), None
        sheet = _as_samples(sheet, network)
        apart = stored if stored is not None or _names_columns(labels, sheet) else labels
        # An array holds labels among its inputs only as a table with columns to spare.
        is_bare = labels is None and sheet.shape and (len(sheet.shape) > 2 or network is None)
        roles = assign_roles(
            sheet, "none" if apart is not None or is_bare else labels, ignore, network, scale
        )
        x = _scaled(sheet.numbers(roles.inputs), scale, owned=path is not None)
        notes = [*sheet.notes, *roles.notes]
        if inputs_only or (apart is None and not roles.labels):
            return Dataset(x[:limit], None, tuple(notes))
        with _naming(apart) as labels_path:
            columns = roles.labels
            if apart is not None:
                sheet = _label_sheet(labels_path or apart, len(x), spelling)
                columns = label_columns(sheet)
                notes += [f"The labels are from {labels_path}."] if labels_path else []
            data = _matched(
                Dataset(x, sheet.labels(columns), tuple(notes)), network, sheet, columns
            )
    return data if limit is None or limit >= len(x) else _limited(data, limit)


def _naming(source: Any) -> AbstractContextManager[Path | None]:
    is_file = isinstance(source, str | os.PathLike)
    return reading(source, "a table or an array of data") if is_file else nullcontext()


def _names_columns(labels: Any, sheet: Sheet) -> bool:
    """Whether `labels` chooses among the sheet's columns, rather than bringing its own values."""
    if isinstance(labels, str):
        keywords = ("first", "last", "none", *(sheet.header or ()))
        return labels in keywords or labels.lstrip("-").isdecimal() or not os.path.lexists(labels)
    if isinstance(labels, list | tuple):
        return all(isinstance(name, str) and name in (sheet.header or ()) for name in labels)
    return labels is None or isinstance(labels, int | np.integer)


def _as_samples(sheet: Sheet, network: Network | None) -> Sheet:
    """An array that is one sample, as a vector or an image, becomes one row."""
    if network is None or sheet.shape is None or sheet.texts or sheet.values.size != network.n_in:
        return sheet
    return Sheet(sheet.values.reshape(1, -1), sheet.rows[:1], notes=sheet.notes)


def _scaled(x: NDArray[Any], scale: float, owned: bool) -> NDArray[Any]:
    if scale == 1:
        return x
    in_place = owned and x.dtype == np.float64 and x.flags.writeable
    try:
        with np.errstate(over="raise"):
            return np.multiply(x, scale, out=x if in_place else None, dtype=np.float64)
    except FloatingPointError:
        raise HwNeuronError(f"a scale of {scale:g} takes the data past float64's range") from None


def _label_sheet(source: Any, samples: int, spelling: Spelling) -> Sheet:
    if isinstance(source, Path):
        sheet = read_sheet(source, Spelling(decimal=spelling.decimal, encoding=spelling.encoding))
        # Among words, or as pandas' lone 0, a header shows only by the count.
        one_over = len(sheet.rows) == samples + 1 and not sheet.header and not sheet.shape
        if one_over and (sheet.is_text(sheet.width - 1) or sheet.values[0].tolist() == [0]):
            sheet = read_sheet(source, Spelling(True, spelling.decimal, spelling.encoding))
    else:
        sheet = sheet_of(source)
    if len(sheet.rows) == 1 and sheet.width == samples > 1 and not sheet.texts:
        sheet = sheet_of(sheet.values[0])
    if len(sheet.rows) != samples:
        raise HwNeuronError(
            f"there are {len(sheet.rows):,} labels for {samples:,} samples; give one for each"
        )
    return sheet


def _matched(data: Dataset, network: Network | None, sheet: Sheet, columns: list[int]) -> Dataset:
    """The data, once its labels are known to suit the network."""
    if network is None or data.labels is None:
        return data
    try:
        class_indices(data.labels, network)
    except UnknownLabel as error:
        renamed = confirmed_classes(data.x, data.labels, network)
        if renamed is None:
            place = f"row {sheet.rows[error.sample]}, {sheet.describe(columns[0])}"
            raise HwNeuronError(f"{place}: {error.problem}") from None
        note = (
            f"The labels {listing(np.unique(data.labels).tolist())} are taken as the network's "
            "classes in that order, which its predictions confirm."
        )
        return Dataset(data.x, renamed, (*data.notes, note))
    return data


def _limited(data: Dataset, limit: int) -> Dataset:
    """The first rows, unless sorting by label would leave whole classes out of them."""
    assert data.labels is not None
    labels = data.labels.reshape(len(data.x), -1)
    runs = 1 + int((labels[1:] != labels[:-1]).any(axis=1).sum())
    if not 1 < runs <= len(labels) // 4 or runs > len(np.unique(labels, axis=0)):
        return replace(data, x=data.x[:limit].copy(), labels=data.labels[:limit])
    rows = np.arange(limit) * len(labels) // limit
    note = f"The rows are sorted by label, so the {limit:,} used are spread evenly through them."
    return Dataset(data.x[rows], data.labels[rows], (*data.notes, note))
