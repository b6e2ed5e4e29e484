"""How a matrix product folds onto a systolic array. The counts are SCALE-Sim's, with no stalls."""

from math import isqrt
from typing import NamedTuple

# Which of (sample, input, neuron) runs down the rows, along the columns, and through time.
AXES = {"output": (0, 2, 1), "weight": (1, 2, 0), "input": (1, 0, 2)}


class Folding(NamedTuple):
    """The array takes the product a tile, or fold, at a time."""

    row_folds: int
    column_folds: int
    preload: int  # cycles to shift the stationary operands in
    length: int  # cycles for one fold

    @property
    def folds(self) -> int:
        return self.row_folds * self.column_folds

    @property
    def last_cycle(self) -> int:
        """What SCALE-Sim reports as the total: cycles are numbered from 0."""
        return self.folds * self.length - 1


def fold(dataflow: str, rows: int, columns: int, samples: int, n_in: int, n_out: int) -> Folding:
    down, along, through = ((samples, n_in, n_out)[axis] for axis in AXES[dataflow])
    preload = 0 if dataflow == "output" else rows
    length = preload + rows + columns + through - 2
    return Folding(-(-down // rows), -(-along // columns), preload, length)


def squarest(cells: int) -> tuple[int, int]:
    """The rows and columns of the most nearly square array of that many cells."""
    rows = next(count for count in range(isqrt(cells), 0, -1) if cells % count == 0)
    return rows, cells // rows
