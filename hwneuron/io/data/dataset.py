"""Samples with their labels, from a file or from memory."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.io.data.columns import Choice, Roles, assign_roles, label_columns
from hwneuron.io.data.names import is_summary
from hwneuron.io.data.numerals import Numerals, is_numeral
from hwneuron.io.data.sheet import Sheet, Spelling
from hwneuron.io.data.sources import is_npz, read_npz, read_sheet, sheet_of
from hwneuron.io.labels import UnknownLabel, class_indices, confirmed_classes
from hwneuron.io.reading import listing, reading
from hwneuron.reference.network import Network


@dataclass(frozen=True, eq=False)
class Dataset:
    """`x` is [samples, inputs]. It unpacks as `x, labels`. `notes` say how the data was read.

    `classes` are the file's own labels in the outputs' order, where they were renumbered.
    """

    x: NDArray[Any]
    labels: NDArray[Any] | None
    notes: tuple[str, ...] = ()
    classes: tuple[Any, ...] | None = None

    def __repr__(self) -> str:
        labels = None if self.labels is None else list(self.labels.shape)
        return f"Dataset(x={list(self.x.shape)}, labels={labels})"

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
    training: bool,
) -> Dataset:
    """`labels` is a choice of columns, a file, an array, or None to find them."""
    limit = None if limit is None else whole_number("limit", limit, 1)
    with _naming(source) as path:
        if path and is_npz(path):
            sheet, stored = read_npz(path, labels, training)
        else:
            sheet, stored = read_sheet(path, spelling) if path else sheet_of(source), None
        sheet = _as_samples(sheet, network)
        apart = stored if stored is not None or _names_columns(labels, sheet) else labels
        # An array holds labels among its inputs only as a table with columns to spare.
        is_bare = labels is None and sheet.shape and (len(sheet.shape) > 2 or network is None)
        roles = assign_roles(
            sheet, "none" if apart is not None or is_bare else labels, ignore, network, scale
        )
        if spelling.header is None and not sheet.header and not sheet.shape:
            _check_first_row(sheet, roles, network)
        if network is None:  # a network refuses any label that is not its own
            _check_last_row(sheet, roles)
        words = _spelled_classes(network)
        if words and path and not sheet.shape and len(roles.labels) == 1:
            sheet = read_sheet(path, replace(spelling, verbatim=tuple(roles.labels)))
        x = _scaled(sheet.numbers(roles.inputs), scale, owned=path is not None)
        notes = [*sheet.notes, *roles.notes]
        if inputs_only or (apart is None and not roles.labels):
            return Dataset(x[:limit], None, tuple(notes))
        with _naming(apart) as labels_path:
            columns = roles.labels
            if apart is not None:
                sheet = _label_sheet(labels_path or apart, len(x), spelling)
                columns = label_columns(sheet)
                if words and labels_path:
                    sheet = _label_sheet(
                        labels_path, len(x), replace(spelling, verbatim=(columns[0],))
                    )
                notes += [f"The labels are from {labels_path}."] if labels_path else []
            data = _matched(
                Dataset(x, sheet.labels(columns, words), tuple(notes)), network, sheet, columns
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


def _check_first_row(sheet: Sheet, roles: Roles, network: Network | None) -> None:
    """A header of numbers, such as wavelengths, shows only by being unlike every other row."""
    if len(sheet.rows) < 10:
        return
    sign, x = None, sheet.checked(roles.inputs)
    steps = np.diff(x[0])
    if len(steps) > 1 and ((steps > 0).all() or (steps < 0).all()):
        low, high = x[1:].min(axis=0), x[1:].max(axis=0)
        if (np.maximum(x[0] - high, low - x[0]) > high - low).all():
            sign = "its numbers run in order, far from those below them"
    if len(roles.labels) == 1 and sheet.is_text(roles.labels[0]):
        counts = Counter(sheet.texts[roles.labels[0]])
        first = next(iter(counts))
        is_class = network is not None and first in (network.classes or ())
        if counts.pop(first) == 1 and min(counts.values()) > 2 and first and not is_class:
            sign = f"no other row has the label {listing([first])}"
    if sign:
        raise HwNeuronError(
            f"row {sheet.rows[0]} may be a header, since {sign}; "
            "say which with --header or --no-header"
        )


def _check_last_row(sheet: Sheet, roles: Roles) -> None:
    """A spreadsheet's totals would otherwise be a class of one sample."""
    for cells in (sheet.texts[i] for i in roles.labels if i in sheet.texts):
        if len(cells) > 2 and is_summary(cells[-1] or "") and cells[-1] not in cells[:-1]:
            raise HwNeuronError(
                f"row {sheet.rows[-1]}, labelled {cells[-1]!r}, sums up the others and is no "
                "sample; remove the row"
            )


def _spelled_classes(network: Network | None) -> list[str]:
    """The network's classes, if numbers cannot stand for them: 01 and 1, or 2 and 3+."""
    words = [name for name in (network and network.classes) or () if isinstance(name, str)]
    numbers = {Numerals(".").parse(word) for word in words if is_numeral(word)}
    return words if 0 < len(numbers) < len(words) else []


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
        spelling = replace(spelling, header=None, sheet=None)
        sheet = read_sheet(source, spelling)
        # Among words, or as pandas' lone 0, a header shows only by the count.
        one_over = len(sheet.rows) == samples + 1 and not sheet.header and not sheet.shape
        if one_over and (sheet.is_text(sheet.width - 1) or sheet.values[0].tolist() == [0]):
            sheet = read_sheet(source, replace(spelling, header=True))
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
        classes = tuple(np.unique(data.labels).tolist())
        note = (
            f"The labels {listing(classes)} are taken as the network's "
            "classes in that order, which its predictions confirm."
        )
        return Dataset(data.x, renamed, (*data.notes, note), classes)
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
    return replace(data, x=data.x[rows], labels=data.labels[rows], notes=(*data.notes, note))
