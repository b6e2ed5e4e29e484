"""Which cell does which product in which cycle, for one layer under each organisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product as combinations
from typing import NamedTuple

from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.hardware.systolic import AXES, fold, squarest
from hwneuron.limits import check_limit

_DATAFLOWS = {"systolic-os": "output", "systolic-ws": "weight", "systolic-is": "input"}
ORGANISATIONS = ("serial", "simd", *_DATAFLOWS)
MAX_PRODUCTS = 1 << 20


class Slot(NamedTuple):
    """In `cycle`, the cell at (`row`, `column`) does x[sample, input] * w[input, neuron]."""

    cycle: int
    row: int
    column: int
    sample: int
    input: int
    neuron: int


@dataclass(frozen=True, repr=False)
class Timetable:
    """`slots` are in order of time. Everything is numbered from 0, and `cycles` is a count."""

    organisation: str
    rows: int
    columns: int
    cycles: int
    slots: tuple[Slot, ...]

    @property
    def utilisation(self) -> float:
        """The share of all cells' cycles that do a product."""
        return len(self.slots) / (self.rows * self.columns * self.cycles)

    def at(self, cycle: int) -> list[Slot]:
        """The products of one cycle."""
        cycle = whole_number("cycle", cycle, 0, self.cycles - 1)
        return [slot for slot in self.slots if slot.cycle == cycle]

    def __repr__(self) -> str:
        return (
            f"<Timetable {self.organisation}, {self.rows}x{self.columns} cells: "
            f"{len(self.slots):,} products in {self.cycles:,} cycles, {self.utilisation:.0%} busy>"
        )


def timetable(
    n_in: int,
    n_out: int,
    organisation: str,
    cells: int | tuple[int, int] | None = None,
    samples: int = 1,
) -> Timetable:
    """Lay out the products of a layer of `n_out` neurons with `n_in` inputs.

    `organisation` is "serial", "simd", "systolic-os", "systolic-ws" or "systolic-is". `cells` is a
    count, or a systolic array's (rows, columns); by default there are enough for a single pass.
    Only products take time, and the filling of a systolic array: biases and activations do not.
    """
    sizes = (
        whole_number("samples", samples, 1),
        whole_number("n_in", n_in, 1),
        whole_number("n_out", n_out, 1),
    )
    samples, n_in, n_out = sizes
    check_limit("a timetable's number of products", samples * n_in * n_out, MAX_PRODUCTS)
    work = combinations(*map(range, sizes))
    if dataflow := _DATAFLOWS.get(one_of("organisation", organisation, ORGANISATIONS)):
        down, along, _ = AXES[dataflow]
        rows, columns = (sizes[down], sizes[along]) if cells is None else _array(cells)
        cycles = fold(dataflow, rows, columns, *sizes).last_cycle + 1
        slots = _systolic_slots(work, dataflow, rows, columns, sizes)
    else:
        most = 1 if organisation == "serial" else MAX_PRODUCTS
        count = min(n_out, most) if cells is None else cells
        rows, columns = 1, whole_number(f"the cells of a {organisation} machine", count, 1, most)
        passes = -(-n_out // columns)
        cycles = samples * passes * n_in
        slots = (
            Slot((m * passes + n // columns) * n_in + k, 0, n % columns, m, k, n)
            for m, k, n in work
        )
    return Timetable(organisation, rows, columns, cycles, tuple(sorted(slots)))


def _array(cells: int | tuple[int, int]) -> tuple[int, int]:
    if not isinstance(cells, tuple | list):
        return squarest(whole_number("cells", cells, 1, MAX_PRODUCTS))
    if len(cells) != 2:
        raise HwNeuronError(f"cells must be a count or (rows, columns), not {cells!r}")
    return whole_number("rows", cells[0], 1), whole_number("columns", cells[1], 1)


def _systolic_slots(
    work: Iterator[tuple[int, ...]],
    dataflow: str,
    rows: int,
    columns: int,
    sizes: tuple[int, int, int],
) -> Iterator[Slot]:
    folding = fold(dataflow, rows, columns, *sizes)
    for indices in work:
        down, along, through = (indices[axis] for axis in AXES[dataflow])
        (row_fold, row), (column_fold, column) = divmod(down, rows), divmod(along, columns)
        start = (column_fold * folding.row_folds + row_fold) * folding.length + folding.preload
        # Operands move one cell a cycle, so work reaches a cell `row + column` cycles late.
        yield Slot(start + row + column + through, row, column, *indices)
