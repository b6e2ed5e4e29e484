"""The kernel that Python calls: it takes blocks of rows through a pipeline's stages.

Threads share a job and each takes the next free block, so a late or absent helper costs nothing.
"""

from typing import Any

from hwneuron.kernels.emitter import Emitter, Variable
from hwneuron.kernels.interpreter import BATCH
from hwneuron.kernels.isa import Isa
from hwneuron.kernels.stage import PARAMETER_BYTES, Status
from hwneuron.kernels.vector import Vec

CALLERS_ARRAY = -1  # in place of a scratch offset: the input for a source, the output for a target
UNFINISHED = -1  # returned while another thread still works on a block
JOB_FIELDS = ("next_row", "done_rows", "status", "block_rows", "first_row")
_PATIENCE = 200_000  # polls of the last blocks, some tens of microseconds: cheaper than sleeping

# NumPy's PyArrayObject starts with data, nd, dimensions and strides. Reading them here saves
# the microsecond that `array.ctypes` takes, which is a whole small layer's time.
_DATA, _RANK, _SHAPE, _STRIDES = (object.__basicsize__ + 8 * field for field in range(4))


def emit_driver(module: Any, isa: Isa) -> None:
    """run(program, input array, output array, job array or 0) -> status."""
    e = Emitter(module, "run", 4)
    program, inputs, outputs, shared = e.arguments

    def word(record: Vec, index: int) -> Vec:
        return e.load(record + index * PARAMETER_BYTES)

    stages, row_bytes, usual_block = (word(program, index) for index in range(3))
    rows = e.load(e.load(inputs + _SHAPE)).where(e.load(inputs + _RANK, "i32") > 1, 1)
    job = Variable(e.stack(8 * len(JOB_FIELDS)))
    with e.either(shared.equals(0)) as (alone, together):
        with alone:
            for index, name in enumerate(JOB_FIELDS):
                e.store(
                    job.get() + 8 * index, usual_block if name == "block_rows" else e.constant(0)
                )
        with together:
            job.set(e.load(shared + _DATA))
    next_row, done_rows, status, block_rows, first_row = (job.get() + 8 * i for i in range(5))
    block = e.load(block_rows)
    capacity = (block.min(rows) + (BATCH - 1)) & -BATCH
    memory = e.call("malloc", row_bytes * capacity + 128)
    with e.when(memory.equals(0)):
        e.finish(Status.NO_MEMORY)
    scratch = (memory + 63) & -64

    def plane(record: Vec, index: int, array: Vec, row: Vec) -> tuple[Vec, Vec]:
        offset, stride = word(record, index), e.load(e.load(array + _STRIDES))
        callers = offset.equals(CALLERS_ARRAY)
        address = (e.load(array + _DATA) + row * stride).where(callers, scratch + offset * capacity)
        return address, stride.where(callers, word(record, index + 1))

    row = Variable(e.atomic("add", next_row, block))
    for _ in e.repeat_while(lambda: row.get() < rows):
        count = (rows - row.get()).min(block)
        record, outcome = Variable(program + 3 * PARAMETER_BYTES), Variable(e.constant(0))
        for _ in e.range(0, stages):
            at = record.get()
            # Later stages index tables with the codes, so none may run on a refused one.
            with e.when(outcome.get().equals(0)):
                planes = *plane(at, 2, inputs, row.get()), *plane(at, 4, outputs, row.get())
                position = e.load(first_row) + row.get()
                outcome.set(e.call(word(at, 0), at + 6 * PARAMETER_BYTES, *planes, count, position))
            record.set(at + word(at, 1) * PARAMETER_BYTES)
        e.atomic("or", status, outcome.get())
        e.atomic("add", done_rows, count)
        row.set(e.atomic("add", next_row, block))
    e.call("free", memory)
    for _ in e.range(0, _PATIENCE):
        with e.when(e.observe(done_rows).equals(rows)):
            e.finish(e.observe(status))
    e.finish(UNFINISHED)
