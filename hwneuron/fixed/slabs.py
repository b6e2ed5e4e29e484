"""Works through many rows a slab at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SLAB_ELEMENTS = 1 << 20


def in_slabs(
    function: Callable[[NDArray[Any], int], NDArray[Any]], rows: NDArray[Any], widest: int
) -> NDArray[Any]:
    """Join `function(slab, its first row)` over slabs of rows, so that memory stays flat."""
    size = max(_SLAB_ELEMENTS // widest, 1)
    if rows.ndim == 1 or len(rows) <= size:
        return function(rows, 0)
    first = function(rows[:size], 0)
    joined = np.empty((len(rows), *first.shape[1:]), first.dtype)
    joined[:size] = first
    for start in range(size, len(rows), size):
        joined[start : start + size] = function(rows[start : start + size], start)
    return joined
