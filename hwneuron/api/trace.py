"""One sample, cycle by cycle."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import merge
from itertools import dropwhile, islice, takewhile
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.design import Design
from hwneuron.api.result import Reportable
from hwneuron.api.samples import Samples, inputs_of
from hwneuron.design.design import DesignSpec
from hwneuron.engine.trace import Output, Step, trace_layers
from hwneuron.engine.waveform import Waveform
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.files import StrPath
from hwneuron.hardware.schedule import schedule
from hwneuron.report.document import Report
from hwneuron.report.spreadsheet import save_csv
from hwneuron.report.trace import COLUMNS, event_row, trace_report

DEFAULT_ROWS = 80


@dataclass(frozen=True, repr=False)
class Trace(Reportable):
    """What every register holds in every cycle. `select` chooses the events that are listed."""

    waveform: Waveform
    layer: int | None = None
    neuron: int | None = None
    window: tuple[int, int] | None = None
    rows: int = DEFAULT_ROWS

    @property
    def cycles(self) -> int:
        """The same count as `hn.cost` gives for an FPGA."""
        return self.waveform.plan.cycles

    @property
    def output(self) -> NDArray[Any]:
        """The design's output codes."""
        last = self.waveform.layers[-1]
        return np.array(last.outputs, last.layer.unit.output.dtype)

    def select(
        self,
        layer: int | None = None,
        neuron: int | None = None,
        cycles: tuple[int, int] | None = None,
        rows: int = DEFAULT_ROWS,
    ) -> Trace:
        """One layer (from 1), one neuron (from 0), or a first and last cycle.

        `rows` is the most that the report shows; 0 shows all.
        """
        layers = self.waveform.layers
        if layer is not None:
            layers = [layers[whole_number("layer", layer, 1, len(layers)) - 1]]
        if neuron is not None:
            whole_number("neuron", neuron, 0, max(each.timing.n_out for each in layers) - 1)
        if cycles is not None:
            if np.shape(cycles) != (2,):
                raise HwNeuronError(f"cycles must be (first, last), not {cycles!r}")
            first = whole_number("the first cycle", cycles[0], 0, self.cycles - 1)
            cycles = first, whole_number("the last cycle", cycles[1], first)
        rows = whole_number("rows", rows, 0)
        return replace(self, layer=layer, neuron=neuron, window=cycles, rows=rows)

    def events(self) -> Iterator[Step | Output]:
        """Each product and each finished neuron, in order of time."""
        first, last = self.window or (0, self.cycles)
        streams = (
            each.events(self.neuron, first)
            for each in self.waveform.layers
            if self.layer in (None, each.number) and (self.neuron or 0) < each.timing.n_out
        )
        begun = dropwhile(lambda e: e.cycle < first, merge(*streams, key=attrgetter("cycle")))
        return takewhile(lambda event: event.cycle <= last, begun)

    @cached_property
    def steps(self) -> list[Step]:
        """The products."""
        return [event for event in self.events() if isinstance(event, Step)]

    @cached_property
    def outputs(self) -> list[Output]:
        """The finished neurons."""
        return [event for event in self.events() if isinstance(event, Output)]

    @cached_property
    def _history(self) -> dict[str, tuple[list[int], list[int]]]:
        history: dict[str, Any] = {name: ([], []) for name in self.waveform.widths}
        for cycle, name, value in self.waveform.writes():
            history[name][0].append(cycle)
            history[name][1].append(value)
        return history

    def _latest(self, cycle: int) -> Iterator[tuple[str, int | None, int | None]]:
        cycle = whole_number("cycle", cycle, 0, self.cycles - 1)
        for name, (cycles, values) in self._history.items():
            place = bisect_right(cycles, cycle) - 1
            yield (name, None, None) if place < 0 else (name, cycles[place], values[place])

    def registers(self, cycle: int) -> dict[str, int | None]:
        """What each register holds during a cycle; None if it has not been written yet."""
        return {name: value for name, _, value in self._latest(cycle)}

    def written(self, cycle: int) -> list[str]:
        """The registers that took a value on the clock edge that began a cycle."""
        return [name for name, since, _ in self._latest(cycle) if since == cycle]

    def save_vcd(self, path: StrPath) -> None:
        """Every register in every cycle, whatever is selected, for a waveform viewer."""
        self.waveform.save_vcd(path)

    def save_csv(self, path: StrPath) -> None:
        """Every selected event, with no limit on the rows."""
        save_csv(COLUMNS, map(event_row, self.events()), path)

    def report(self) -> Report:
        events = self.events()
        shown = list(islice(events, self.rows or None))
        return trace_report(self.waveform, shown, any(events), self.layer, self.neuron)

    def as_dict(self) -> dict[str, Any]:
        return {
            "cycles": self.cycles,
            "macs": self.waveform.plan.macs,
            "output": self.output.tolist(),
            "steps": [step._asdict() for step in self.steps],
            "outputs": [output._asdict() for output in self.outputs],
        }

    def __repr__(self) -> str:
        return f"<Trace: {self.cycles:,} cycles, macs={self.waveform.plan.macs}>"


def trace(
    design: DesignSpec, x: Samples, macs: int = 1, *, sample: int = 0, raw: bool = False
) -> Trace:
    """Follow one sample through the exported Verilog's schedule on `macs` MACs.

    `x` is one sample, or several of which `sample` picks one. With `raw`, it holds input codes.
    """
    if not isinstance(design, DesignSpec):
        raise HwNeuronError(
            "trace needs a fixed-point design: make one from a float network with hn.quantize, "
            "or with `hwneuron compare MODEL DATA -o DESIGN`"
        )
    rows = np.atleast_2d(design.reference.rows(inputs_of(x)))
    if not len(rows):
        raise HwNeuronError("there is no sample to trace")
    row = whole_number("sample", sample, 0, len(rows) - 1)
    if raw:
        codes = design.input.codes(rows[row], "input code")
    else:
        codes = Design.of(design).runner.input_codes(rows[row], first_row=row)
    return Trace(Waveform(trace_layers(design, codes, macs, row), schedule(design, macs)))
