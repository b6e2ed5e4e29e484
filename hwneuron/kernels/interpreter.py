"""Runs an activation unit's gates on batches of codes, so that a new unit compiles nothing."""

from typing import Any

from hwneuron.arithmetic.gates import GATES, OPS, operand_count, select
from hwneuron.kernels.emitter import type_bytes
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import StageEmitter
from hwneuron.kernels.vector import Vec, type_bits

BATCH = 64  # codes for each dispatch; a pipeline's planes leave room for a whole last batch
GATE_WORDS = 6  # op, result, three operands, and a constant or a table's address


@select.register(Vec)
def _select(condition: Vec, if_true: Vec, if_false: Vec) -> Vec:
    return if_true.where(condition.differs(0), if_false)


def emit_interpreters(module: Any, isa: Isa) -> None:
    for kind in ("i32", "i64"):
        _emit_interpreter(module, isa, kind)


def _emit_interpreter(module: Any, isa: Isa, kind: str) -> None:
    """The program lists constants, then gates. Register 0 is the input. Both planes are dense."""
    e = StageEmitter(module, f"gates_{kind}")
    columns, program, constants, length, result = (e.parameter() for _ in range(5))
    size, lanes = type_bytes(kind), isa.vector_bits // type_bits(kind)
    batch_bytes = BATCH * size
    pieces = range(0, batch_bytes, lanes * size)
    registers = e.stack((length + 1) * batch_bytes)

    def decode(index: Vec) -> tuple[Vec, list[Vec], Vec]:
        op, *names, value = (
            e.load(program + (index * GATE_WORDS + word) * 8) for word in range(GATE_WORDS)
        )
        return op, [registers + name * batch_bytes for name in names], value

    def copy(source: Vec, target: Vec) -> None:
        for at in pieces:
            e.store(target + at, e.load(source + at, kind, lanes))

    for index in e.range(0, constants):
        _, (output, *_), value = decode(index)
        for at in pieces:
            e.store(output + at, value.to(kind).splat(lanes))
    total_bytes = columns * e.rows * size
    for offset in e.range(0, total_bytes, batch_bytes):
        copy(e.source + offset, registers)
        for index in e.range(constants, length):
            op, (output, *operands), value = decode(index)
            for code in e.cases(op, range(OPS.index("lookup"), len(OPS))):
                if OPS[code] == "lookup":
                    # Only real codes are proved to index the table; the last batch has others.
                    real_bytes = (total_bytes - offset).min(batch_bytes)
                    whole = real_bytes & -(8 * size)
                    for start, stop, count in ((0, whole, 8), (whole, real_bytes, 1)):
                        for first in e.range(start, stop, count * size):
                            for lane in (first + i * size for i in range(count)):
                                address = value + e.load(operands[0] + lane, kind).to("i64") * 8
                                e.store(output + lane, e.load(address, kind))
                    continue
                for at in pieces:
                    used = operands[: operand_count(OPS[code])]
                    e.store(
                        output + at, GATES[OPS[code]](*(e.load(a + at, kind, lanes) for a in used))
                    )
        copy(registers + result * batch_bytes, e.target + offset)
    e.finish()
