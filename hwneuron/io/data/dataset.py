"""Samples with their labels, from a file or from memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.columns import assign_roles
from hwneuron.io.data.delimited import Spelling, open_expanded, read_delimited
from hwneuron.io.reading import reading
from hwneuron.reference.network import Network


@dataclass(frozen=True, eq=False)
class Dataset:
    """`x` is [samples, inputs]. It unpacks as `x, labels`. `notes` say how the file was read."""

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
    network: Network | None = None,
    *,
    labels: Any = None,
    scale: float | str = 1.0,
    limit: int | None = None,
    spread: bool = True,
    spelling: Spelling = Spelling(),
) -> Dataset:
    factor = parse_scale(scale)
    with reading(source, "a table of data") as path:
        sheet = read_delimited(open_expanded(path), spelling)
        roles = assign_roles(sheet, labels, network, factor)
        x = sheet.numbers(roles.inputs)
        y = sheet.labels(roles.labels) if roles.labels else None
    if y is not None and y.dtype.kind == "f" and (y == np.rint(y)).all():
        y = y.astype(np.int64)
    if limit:
        x, y = x[:limit], None if y is None else y[:limit]
    return Dataset(x * factor, y, (*sheet.notes, *roles.notes))
