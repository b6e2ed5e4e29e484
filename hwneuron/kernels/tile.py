"""Exact sums of products: one register-tile generator, for every multiply instruction.

Weights are packed in strips, each one vector of neurons wide: [strip][step][neuron][group]. A step
multiplies `group` neighbouring inputs by their weights and adds them into each neuron's lane.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.kernels.emitter import Emitter, Variable, type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import StageEmitter
from hwneuron.kernels.vector import Vec, call, type_bits

TILE_ROWS = 6
PEAK_STEPS = 256


class Multiplier(NamedTuple):
    """A multiply-add instruction."""

    name: str
    input: str
    weight: str
    group: int
    lane: str
    cost: float  # of one multiply-add, against the others on the same CPU

    def lanes(self, isa: Isa) -> int:
        return max(isa.vector_bits // type_bits(self.lane), 1) if self.lane != "i128" else 1


def multipliers(isa: Isa) -> list[Multiplier]:
    wide = Multiplier("mul32", "i32", "i32", 1, "i64", 8 if isa.x86 else 10)
    if isa.vnni:
        return [
            Multiplier("dot8", "u8", "i8", 4, "i32", 1),
            Multiplier("dot16", "i16", "i16", 2, "i32", 2),
            wide,
        ]
    return [
        Multiplier("dot16", "i16", "i16", 2 if isa.x86 else 1, "i32", 2 if isa.x86 else 4),
        wide,
    ]


@cache
def type_span(kind: str) -> Span:
    low = -(1 << (type_bits(kind) - 1)) if kind[0] == "i" else 0
    return Span(low, low + (1 << type_bits(kind)) - 1)


def pack_strips(weights: NDArray[Any], kind: str, lanes: int, group: int) -> NDArray[Any]:
    """Lay out [inputs, neurons] weights for a tile, zero-padded and aligned to cache lines."""
    inputs, neurons = weights.shape
    steps, strips = -(-inputs // group), -(-neurons // lanes)
    dtype = np.dtype(f"i{type_bytes(kind)}")
    padded = np.zeros((steps * group, strips * lanes), dtype)
    padded[:inputs, :neurons] = weights
    memory = np.empty(padded.nbytes + 64, np.uint8)
    packed = np.ndarray((strips, steps, lanes, group), dtype, memory, -memory.ctypes.data % 64)
    for member in range(group):
        packed[..., member] = padded[member::group].reshape(steps, strips, lanes).swapaxes(0, 1)
    return packed


def load_operands(e: Emitter, isa: Isa, op: Multiplier, address: Vec, *, broadcast: bool) -> Vec:
    """One step's weights, or its inputs repeated in every lane, ready for `multiply_add`."""
    lanes = op.lanes(isa)
    kind = f"i{type_bits(op.weight) * op.group}"
    if not broadcast:
        return e.load(address, kind, lanes).to(op.lane)
    if isa.x86 and (kind, op.lane) == ("i32", "i64"):
        # vpmuldq reads each lane's low half, so a 32-bit broadcast from memory is enough.
        return (e.load(address, kind).splat(2 * lanes).view("i64") << 32) >> 32
    return e.load(address, kind).splat(lanes).to(op.lane)


def multiply_add(isa: Isa, op: Multiplier, total: Vec, inputs: Vec, weights: Vec) -> Vec:
    if op.group == 1:
        return total + inputs * weights
    builder, lane_type = total.builder, total.value.type
    if isa.vnni:
        name = f"llvm.x86.avx512.{'vpdpbusd' if op.group == 4 else 'vpdpwssd'}.{isa.vector_bits}"
        return total.holding(
            call(builder, name, lane_type, total.value, inputs.value, weights.value)
        )
    name = "llvm.x86.avx512.pmaddw.d.512" if isa.vector_bits == 512 else "llvm.x86.avx2.pmadd.wd"
    pairs = inputs.view("i16").value, weights.view("i16").value
    return total + total.holding(call(builder, name, lane_type, *pairs))


def tile_strips(isa: Isa) -> int:
    return isa.registers // 8


def emit_tiles(module: Any, isa: Isa) -> None:
    for op in multipliers(isa):
        for rows in (TILE_ROWS, 1):
            for strips in range(1, tile_strips(isa) + 1):
                _emit_tile(module, isa, op, rows, strips)
        for target in ("i32", "i64", "i128"):
            _emit_dot(module, isa, op, target)
        _emit_peak(module, isa, op)


def _emit_tile(module: Any, isa: Isa, op: Multiplier, rows: int, strips: int) -> None:
    """Sum `steps` steps for rows x strips vectors held in registers, and store them densely."""
    e = Emitter(module, f"tile_{op.name}_{rows}x{strips}", 6)
    inputs, input_stride, weights, strip_stride, steps, sums = e.arguments
    lanes, step_bytes = op.lanes(isa), type_bytes(op.weight) * op.group
    totals = [[Variable(e.constant(0, op.lane, lanes)) for _ in range(strips)] for _ in range(rows)]
    for offset in e.range(0, steps * step_bytes, step_bytes):
        columns = [
            load_operands(
                e, isa, op, weights + strip_stride * strip + offset * lanes, broadcast=False
            )
            for strip in range(strips)
        ]
        for row, row_totals in enumerate(totals):
            operand = load_operands(
                e, isa, op, inputs + input_stride * row + offset, broadcast=True
            )
            for total, column in zip(row_totals, columns, strict=True):
                total.set(multiply_add(isa, op, total.get(), operand, column))
    for index, total in enumerate(total for row_totals in totals for total in row_totals):
        e.store(sums + index * isa.vector_bits // 8, total.get())
    e.finish()


def _emit_dot(module: Any, isa: Isa, op: Multiplier, target: str) -> None:
    """Add `(inputs @ weights) << shift` to `start`, or to the target itself where start is 0.

    The lanes are emptied into the target every `chunk` steps, before they can overflow.
    """
    e = StageEmitter(module, f"dot_{op.name}_{target}")
    weights, strips, steps, chunk, start = (e.parameter() for _ in range(5))
    shift = e.parameter(target)
    lanes, most_strips = op.lanes(isa), tile_strips(isa)
    step_bytes, strip_bytes = type_bytes(op.weight) * op.group, lanes * type_bytes(target)
    sums = e.stack(TILE_ROWS * most_strips * isa.vector_bits // 8)
    strip_stride = steps * (lanes * step_bytes)

    def run_tile(strip: Vec, step: Vec, row: Vec, rows: int) -> None:
        count = (strips - strip).min(most_strips)
        inputs = e.source + row * e.source_stride + step * step_bytes
        panel = weights + strip * strip_stride + step * (lanes * step_bytes)
        for width in e.cases(count, range(1, most_strips + 1)):
            arguments = (
                inputs,
                e.source_stride,
                panel,
                strip_stride,
                (steps - step).min(chunk),
                sums,
            )
            e.call(f"tile_{op.name}_{rows}x{width}", *arguments)
        fresh = step.equals(0) & start.differs(0)
        output = e.target + row * e.target_stride + strip * strip_bytes
        previous = (start + strip * strip_bytes).where(fresh, output)
        previous_stride = e.constant(0).where(fresh, e.target_stride)
        piece = 1 if target == "i128" else lanes
        for column in e.range(0, count * lanes, piece):
            at = column * type_bytes(target)
            for line in range(rows):
                address = sums + (count * (line * lanes) + column) * type_bytes(op.lane)
                part = e.load(address, op.lane, piece).to(target) << shift
                total = part + e.load(previous + previous_stride * line + at, target, piece)
                e.store(output + e.target_stride * line + at, total)

    tiled_rows = e.rows // TILE_ROWS * TILE_ROWS
    for strip in e.range(0, strips, most_strips):
        for step in e.range(0, steps, chunk):
            for row in e.range(0, tiled_rows, TILE_ROWS):
                run_tile(strip, step, row, TILE_ROWS)
            for row in e.range(tiled_rows, e.rows):
                run_tile(strip, step, row, 1)
    e.finish()


def _emit_peak(module: Any, isa: Isa, op: Multiplier) -> None:
    """Run the largest tile once for each row, on one strip that stays in the nearest cache."""
    e = StageEmitter(module, f"peak_{op.name}")
    operands, strips = e.parameter(), tile_strips(isa)
    sums = e.stack(TILE_ROWS * strips * isa.vector_bits // 8)
    stride = e.parameter()  # always 0, but a constant would let LLVM merge the tile's rows
    for _ in e.range(0, e.rows):
        tile = f"tile_{op.name}_{TILE_ROWS}x{strips}"
        e.call(tile, operands, stride, operands, stride, PEAK_STEPS, sums)
        e.store(e.target, e.load(sums, "i8"))
    e.finish()
