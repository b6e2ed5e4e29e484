"""Sums that round or overflow at every step: serial in the inputs, vectorised across neurons."""

from typing import Any

from hwneuron.kernels.emitter import Variable, type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import StageEmitter
from hwneuron.kernels.tile import Multiplier, load_operands
from hwneuron.kernels.vector import Vec

STEPPERS = (
    Multiplier("step32", "i32", "i32", 1, "i32", 12),
    Multiplier("step64", "i32", "i32", 1, "i64", 24),
    Multiplier("step128", "i64", "i64", 1, "i128", 200),
)
# - serial: one product at a time.
# - brimful: the same, for a saturating accumulator that leaves no spare bit in its lane.
# - tree: several products at a time.
# - watched: as tree; it also rounds stochastically, and stores after each row's sums the least
#   and greatest product and sum that it saw.
FORMS = ("serial", "brimful", "tree", "watched")
WATCHED_PLANES = 5


class _Brimful(Vec):
    """A sum that stops at the ends of its lane."""

    def __add__(self, other: Any) -> Vec:
        return self.intrinsic("sadd.sat", other)


def emit_steppers(module: Any, isa: Isa) -> None:
    for op in STEPPERS:
        for form in FORMS:
            _emit_stepper(module, isa, op, form)


def _emit_stepper(module: Any, isa: Isa, op: Multiplier, form: str) -> None:
    e = StageEmitter(module, f"{op.name}_{form}")
    weights, start, neurons, inputs, tree = (e.parameter() for _ in range(5))
    product_key, sum_key = e.parameter("u64"), e.parameter("u64")
    product_cast, sum_cast = e.cast_parameter(op.lane), e.cast_parameter(op.lane)
    lanes, operand_bytes, lane_bytes = op.lanes(isa), type_bytes(op.input), type_bytes(op.lane)
    watched, serial = form == "watched", form in ("serial", "brimful")
    groups = (inputs + tree - 1) // tree
    plane_bytes = ((neurons + (lanes - 1)) & -lanes) * lane_bytes

    def run_tile(neuron: Vec, first_row: Vec, rows: int) -> None:
        first = e.load(start + neuron * lane_bytes, op.lane, lanes)
        zero = first.like(0)
        totals = [Variable(first) for _ in range(rows)]
        extremes = [
            [Variable(v) for v in (zero, zero, first, first)] for _ in range(rows * watched)
        ]

        def cast_all(values: list[Variable], wholes: list[Any], step: Vec, *, sums: bool) -> None:
            def noise(row: int) -> Vec:
                position = ((e.first_row + first_row + row) * inputs + step) * neurons + neuron
                return e.noise(sum_key if sums else product_key, position, lanes)

            cast = sum_cast if sums else product_cast
            e.round_all(values, cast, wholes, noise if watched and op.lane != "i32" else None)
            for value, seen in zip(values, extremes, strict=False):
                least, greatest = seen[2:] if sums else seen[:2]
                least.set(least.get().min(value.get()))
                greatest.set(greatest.get().max(value.get()))
            e.confine_all(values, cast)

        def products(step: Vec) -> list[Variable]:
            address = weights + (neuron * inputs + step * lanes) * operand_bytes
            column = load_operands(e, isa, op, address, broadcast=False)
            addresses = (
                e.source + (first_row + row) * e.source_stride + step * operand_bytes
                for row in range(rows)
            )
            terms = [
                Variable(load_operands(e, isa, op, a, broadcast=True) * column) for a in addresses
            ]
            cast_all(terms, [0] * rows, step, sums=False)
            return terms

        for group in e.range(0, inputs if serial else groups):
            if serial:
                terms = products(group)
            else:
                terms = [Variable(zero) for _ in range(rows)]
                for step in e.range(group * tree, (group * tree + tree).min(inputs)):
                    for term, product in zip(terms, products(step), strict=True):
                        term.set(term.get() + product.get())
            wholes = [total.get() for total in totals]
            if form == "brimful":
                wholes = [_Brimful(e.builder, whole.value, whole.kind) for whole in wholes]
            cast_all(terms, wholes, group, sums=True)
            for total, term in zip(totals, terms, strict=True):
                total.set(term.get())
        for row, total in enumerate(totals):
            output = e.target + (first_row + row) * e.target_stride + neuron * lane_bytes
            for plane, value in enumerate([total, *(extremes[row] if watched else ())]):
                e.store(output + plane_bytes * plane, value.get())

    # Several rows at once hide the latency of each row's chain of dependent steps.
    tile_rows = 1 if op.lane == "i128" else 2 if watched else isa.registers // 4
    tiled_rows = e.rows & -tile_rows
    for neuron in e.range(0, neurons, lanes):
        for row in e.range(0, tiled_rows, tile_rows):
            run_tile(neuron, row, tile_rows)
        if tile_rows > 1:
            for row in e.range(tiled_rows, e.rows):
                run_tile(neuron, row, 1)
    e.finish()
