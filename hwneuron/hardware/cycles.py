"""Clock cycles for a design under each organisation of MACs."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from hwneuron.design.design import DesignSpec, Layer
from hwneuron.hardware.fit import accumulator_bits, operand_width
from hwneuron.hardware.schedule import schedule
from hwneuron.hardware.systolic import fold, squarest
from hwneuron.hardware.targets import Target


class LayerCycles(NamedTuple):
    """`cycles` are for the whole batch. `mapping` says how the layer lies on the multipliers."""

    cycles: int
    multipliers: int
    mapping: str


class Cycles(NamedTuple):
    """`cycles` runs from a batch's first input to its last output; `interval` is for one sample."""

    cycles: int
    interval: float
    macs: int
    layers: tuple[LayerCycles, ...]


def count_cycles(design: DesignSpec, target: Target, macs: int, batch: int) -> Cycles:
    organisation = target.timing.organisation
    if organisation == "shared":
        return _shared(design, macs, batch)
    if organisation == "unrolled":
        return _unrolled(design, macs, batch)
    layers = tuple(_LAYER_MODELS[organisation](each, target, macs, batch) for each in design.layers)
    macs, cycles = max(layer.multipliers for layer in layers), sum(layer.cycles for layer in layers)
    # A systolic total is the number of its last cycle, so with one cell it can be one short.
    busy = max(cycles, ceil(batch * connections(design) / macs))
    return Cycles(cycles, busy // batch if busy % batch == 0 else busy / batch, macs, layers)


def connections(design: DesignSpec) -> int:
    """The products for one sample."""
    return sum(layer.mac.weights.size for layer in design.layers)


def vector_split(
    input_bits: int, weight_bits: int, sum_bits: int = 0, word: int = 64
) -> tuple[int, int]:
    """A NeuroMatrix's rows and columns. Their product is the MACs in one cycle."""
    rows = max(word // input_bits, 1)
    column_bits = max(input_bits + weight_bits + (rows - 1).bit_length(), sum_bits)
    return rows, max(word // column_bits, 1)


def array_shape(target: Target, macs: int) -> tuple[int, int]:
    rows = target.timing.rows
    return (rows, macs // rows) if rows and macs == target.timing.macs else squarest(macs)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _shared(design: DesignSpec, macs: int, batch: int) -> Cycles:
    plan = schedule(design, macs)
    starts = [0, *(layer.start for layer in plan.layers[1:]), plan.cycles]
    layers = tuple(
        LayerCycles(
            (end - start) * batch,
            plan.macs * layer.lanes,
            f"in {_counted(layer.passes, 'pass')} of {_counted(layer.steps, 'step')}",
        )
        for layer, (start, end) in zip(plan.layers, pairwise(starts), strict=True)
    )
    return Cycles(plan.cycles + (batch - 1) * plan.interval, plan.interval, plan.macs, layers)


def _unrolled(design: DesignSpec, macs: int, batch: int) -> Cycles:
    """Every layer has its own multipliers, each used `reuse` times for a sample."""
    sizes = [layer.mac.weights.size for layer in design.layers]
    reuse = ceil(sum(sizes) / macs)
    while reuse < max(sizes) and sum(ceil(size / reuse) for size in sizes) > macs:
        reuse += 1 + reuse // 4096
    reuse = min(reuse, max(sizes))
    layers = tuple(
        LayerCycles(
            min(reuse, size) + layer.mac.n_in.bit_length() + (not layer.unit.is_identity),
            ceil(size / reuse),
            f"reuse factor {min(reuse, size):,}",
        )
        for layer, size in zip(design.layers, sizes, strict=True)
    )
    cycles = sum(layer.cycles for layer in layers) + (batch - 1) * reuse
    return Cycles(cycles, reuse, sum(layer.multipliers for layer in layers), layers)


def _processor(layer: Layer, target: Target, macs: int, batch: int) -> LayerCycles:
    timing = target.timing
    loop = ceil(layer.mac.n_in * timing.cycles_per_mac)
    instructions = timing.neuron_instructions + layer.unit.circuit.gate_count
    rest = ceil(instructions * timing.cycles_per_instruction)
    mapping = f"for each neuron, {loop:,} cycles of MACs and {rest} others"
    return LayerCycles(batch * layer.mac.n_out * (loop + rest), macs, mapping)


def _simd(layer: Layer, target: Target, macs: int, batch: int) -> LayerCycles:
    """A pass loads the biases, broadcasts each input and activates; outputs leave one a cycle."""
    mac = layer.mac
    passes = ceil(mac.n_out / macs)
    cycles = passes * (1 + mac.n_in + layer.unit.circuit.gate_count) + mac.n_out
    mapping = f"in {_counted(passes, 'pass')}, up to {min(macs, mac.n_out):,} processors busy"
    return LayerCycles(batch * cycles, macs, mapping)


def _vector(layer: Layer, target: Target, macs: int, batch: int) -> LayerCycles:
    """A block of weights serves a sample a cycle, while the next block loads behind it."""
    mac, word, load = layer.mac, target.timing.word_bits, target.timing.weight_load_cycles
    widths = operand_width(target, "input", mac.input), operand_width(target, "weight", mac.weight)
    sum_bits = accumulator_bits(target, mac)
    rows, columns = vector_split(*widths, sum_bits, word)
    peak_columns = vector_split(*widths, word=word)[1]
    blocks = ceil(mac.n_in / rows) * ceil(mac.n_out / columns)
    cycles = load + (blocks - 1) * max(batch, load) + batch + blocks
    mapping = f"in {_counted(blocks, 'block')} of {rows}×{columns}"
    if columns < peak_columns:
        mapping += f"; {rows}×{peak_columns} cannot hold its {sum_bits}-bit sums"
    activations = batch * mac.n_out * layer.unit.circuit.gate_count
    return LayerCycles(cycles + activations, rows * peak_columns, mapping)


def _systolic(layer: Layer, target: Target, macs: int, batch: int) -> LayerCycles:
    rows, columns = array_shape(target, macs)
    folding = fold(target.timing.dataflow, rows, columns, batch, layer.mac.n_in, layer.mac.n_out)
    folds = _counted(folding.folds, "fold")
    mapping = f"in {folds} of {folding.length:,} cycles on {rows}×{columns} cells"
    return LayerCycles(folding.last_cycle, macs, mapping)


_LAYER_MODELS: dict[str, Callable[[Layer, Target, int, int], LayerCycles]] = {
    "processor": _processor,
    "simd": _simd,
    "vector": _vector,
    "systolic": _systolic,
}
