"""Chapter 3: a neurocomputer's blocks, a datapath clock by clock, and ways to organise MACs."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

import hwneuron as hn
from hwneuron.lab.chapters.digits import digits_design
from hwneuron.lab.exercises import Dice, Exercise
from hwneuron.lab.numerals import figure, percent
from hwneuron.lab.page import Page, Section
from hwneuron.lab.words import Words

# The blocks that work in each stage.
STAGES = {
    "loading": ("host", "control", "weights"),
    "reading": ("input", "control", "signals"),
    "summing": ("control", "weights", "signals", "macs"),
    "activating": ("control", "macs", "unit", "signals"),
    "answering": ("control", "unit", "output"),
    "learning": ("control", "output", "learner", "weights"),
}
ORGANISATIONS = ("serial", "simd", "systolic-ws")
TABLE_ENTRIES = 16
_INPUTS, _NEURONS = 4, 2


def blocks(page: Page) -> None:
    stage = page.choice("stage", [*STAGES])
    page.preset("next_stage", {"stage": [*STAGES, "loading"][[*STAGES].index(stage) + 1]})
    bits, macs = page.slider("bits", range(4, 17), 8), page.slider("macs", (1, 2, 4, 8, 16, 32), 8)
    design = digits_design(bits)
    cost, serial = (hn.cost(design, "artix7-35t", count) for count in (macs, 1))
    page.remark(f"stages.{stage}")
    page.diagram("blocks", busy=STAGES[stage], memory=cost.memory, macs=macs, design=design)
    page.tiles(
        products=sum(layer.mac.weights.size for layer in design.layers),
        serial_cycles=serial.cycles,
        parallel_cycles=cost.cycles,
        memory_bits=cost.memory.total,
    )


@lru_cache(maxsize=64)
def traced_layer(variant: int, bits: int, accumulator: str) -> tuple[hn.Design, Any, hn.Trace]:
    """The first neuron's terms are all positive, so that a narrow accumulator does overflow."""
    dice = Dice(variant, "datapath")
    x, rising = ([dice.whole(55, 90) / 100 for _ in range(_INPUTS)] for _ in range(2))
    weights = np.column_stack([rising, dice.tenths(_INPUTS)])
    network = hn.Network((hn.Dense(weights, np.abs(dice.tenths(_NEURONS)) / 2, "logistic"),))
    signal, sums = hn.Format(bits, bits - 1), hn.Format(bits, bits - 3)
    output = hn.Format(bits, bits, signed=False)
    narrow = None
    if accumulator != "wide":
        narrow = hn.Format(2 * bits - 1, 2 * signal.frac, overflow=accumulator)
    unit = hn.units.table("logistic", sums, output, size=TABLE_ENTRIES, range=-sums.min_value)
    design = hn.quantize(
        network, precision=signal, sum=sums, output=output, unit=unit, accumulator=narrow
    )
    return design, design.input_codes(x), hn.trace(design, x)


def datapath(page: Page) -> None:
    bits = page.choice("bits", range(4, 9), 6)
    accumulator = page.choice("accumulator", ("wide", "saturate", "wrap"))
    design, codes, trace = traced_layer(page.variant, bits, accumulator)
    clock = page.clock(trace.cycles)
    now, written = trace.registers(clock), trace.written(clock)
    mac, unit = design.layers[0].mac, hn.Unit.of(design.layers[0].unit)
    fracs = dict.fromkeys(("mac0.product", "mac0.accumulator"), mac.input.frac + mac.weight.frac)
    fracs |= {"mac0.x": mac.input.frac, "mac0.w": mac.weight.frac}
    fracs |= {"unit.sum": unit.input.frac, "unit.output": unit.output.frac}
    cell_starts = unit.input.min_code + (np.arange(TABLE_ENTRIES) << bits) // TABLE_ENTRIES
    added = _step_in(trace, "mac0.accumulator", clock)
    page.diagram(
        "datapath",
        now=now,
        written=written,
        values={name: (now[name] or 0) / 2**frac for name, frac in fracs.items()},
        inputs=codes.tolist(),
        mac=mac,
        table=unit(cell_starts).tolist(),
        starting=added.neuron if added and added.input == 0 else None,
    )
    told = " ".join(_events(page.say, trace, clock)) or page.say("events.none")
    page.remark("clock_events", clock=clock, events=told)
    if "mac0.overflow" in written and now["mac0.overflow"]:
        page.remark("events.overflow", warning=True)
    exact = design.reference(mac.input.to_float(codes))
    page.table(
        "outputs",
        (
            [done.neuron + 1, done.cycle, *unit.output.to_float([done.output]), exact[done.neuron]]
            for done in trace.outputs
        ),
    )


def _step_in(trace: hn.Trace, register: str, clock: int) -> Any:
    """The product that has just reached a register. With one MAC, they reach it in order."""
    writes = [cycle for cycle in range(clock + 1) if register in trace.written(cycle)]
    return trace.steps[len(writes) - 1] if clock in writes else None


def _events(say: Words, trace: hn.Trace, clock: int) -> Iterator[str]:
    def event(name: str, **codes: Any) -> str:
        return say(f"events.{name}", **{key: figure(code) for key, code in codes.items()})

    now, written = trace.registers(clock), trace.written(clock)
    if step := _step_in(trace, "mac0.x", clock):
        yield event("x", j=step.input + 1, neuron=step.neuron + 1)
    if step := _step_in(trace, "mac0.product", clock):
        yield event("product", x=step.x, w=step.w, p=step.product)
    if step := _step_in(trace, "mac0.accumulator", clock):
        name = "accumulator" if step.input else "first_sum"
        yield event(name, before=step.before, product=step.product, accumulator=step.accumulator)
    if "unit.sum" in written:
        yield event("sum", sum=now["unit.sum"])
    if "unit.address" in written:
        yield event("address", address=now["unit.address"])
    for done in trace.outputs:
        if done.cycle == clock:
            yield event("output", neuron=done.neuron + 1, y=done.output)


def organisations(page: Page) -> None:
    inputs, neurons = page.choice("inputs", range(2, 6), 3), page.choice("neurons", range(2, 5), 3)
    samples = page.choice("samples", range(1, 7), 4)
    tables = [hn.timetable(inputs, neurons, each, samples=samples) for each in ORGANISATIONS]
    longest = max(table.cycles for table in tables)
    clock = page.clock(longest)
    machines = [
        {
            "table": table,
            "cells": {(slot.row, slot.column): slot for slot in table.slots if slot.cycle == clock},
            "busy": Counter(slot.cycle for slot in table.slots),
            "done": sum(slot.cycle <= clock for slot in table.slots),
        }
        for table in tables
    ]
    page.diagram("organisations", machines=machines, clock=clock, longest=longest)
    page.table(
        "speeds",
        (
            [page.say.name(t.organisation), t.rows * t.columns, t.cycles, percent(t.utilisation)]
            for t in tables
        ),
    )


def _blocks_exercises(dice: Dice) -> list[Exercise]:
    inputs, neurons, bits = dice.whole(10, 99), dice.whole(5, 40), dice.whole(4, 16)
    layer = hn.Network((hn.Dense(np.zeros((inputs, neurons))),))
    stored = hn.quantize(layer, precision=hn.Format(bits, bits - 1)).layers[0].mac.weight_bits
    return [Exercise("find_memory", stored, {"inputs": inputs, "neurons": neurons, "bits": bits})]


def _datapath_exercises(dice: Dice) -> list[Exercise]:
    x, w = (tuple(round(30 * each) for each in dice.tenths(3)) for _ in range(2))
    bias, weights = dice.whole(-99, 99), np.array(w)[:, None]
    total, cast = (
        int(hn.Mac(weights, [bias], input="s6/5", weight="s6/5", bias="s12/10", output=out)(x)[0])
        for out in ("s16/10", "s6/3")
    )
    return [
        Exercise("find_accumulator", total, {"x": x, "w": w, "bias": bias}),
        Exercise("find_sum", cast, {}),
    ]


def _organisation_exercises(dice: Dice) -> list[Exercise]:
    inputs, neurons, cells = dice.whole(8, 40), dice.whole(9, 30), dice.whole(3, 8)
    sizes = {"inputs": inputs, "neurons": neurons, "cells": cells}
    return [
        Exercise("find_serial", hn.timetable(inputs, neurons, "serial").cycles, sizes),
        Exercise("find_simd", hn.timetable(inputs, neurons, "simd", cells).cycles, sizes),
    ]


SECTIONS = (
    Section("neurochip.blocks", blocks, _blocks_exercises),
    Section("neurochip.datapath", datapath, _datapath_exercises),
    Section("neurochip.organisations", organisations, _organisation_exercises),
)
