"""When the exported Verilog does what, to the cycle.

One bank of MACs serves every layer in turn. In a *pass* each MAC sums one neuron, and takes
`lanes` inputs in each *step*. Finished sums leave one a cycle, through the output cast and the
activation unit, while the next pass runs. Cycle 0 is the one that takes a sample's first input,
and inputs come one a cycle.
"""

from __future__ import annotations

from dataclasses import dataclass

from hwneuron.design.design import DesignSpec
from hwneuron.errors import whole_number
from hwneuron.hardware.fpga_gates import pipeline

_BUFFER_CYCLES = 2  # from a value's arrival to the first step that can read it
_MAC_CYCLES = 3  # read the operands, multiply, accumulate
_CAST_CYCLES = 1


@dataclass(frozen=True)
class LayerSchedule:
    """`macs` is the whole bank. `latency` runs from a pass's last step to its first output."""

    n_in: int
    n_out: int
    macs: int
    lanes: int
    latency: int
    previous: LayerSchedule | None
    first_pass_end: int

    @property
    def passes(self) -> int:
        return -(-self.n_out // self.macs)

    @property
    def steps(self) -> int:
        """In each pass."""
        return -(-self.n_in // self.lanes)

    @property
    def last_pass_neurons(self) -> int:
        return self.n_out - (self.passes - 1) * self.macs

    @property
    def start(self) -> int:
        """The cycle of the first step."""
        return self.step_cycle(0, 0)

    @property
    def end(self) -> int:
        """The cycle of the last step."""
        return self.pass_end(self.passes - 1)

    def pass_end(self, number: int) -> int:
        """A pass cannot end until the sums of the one before have left."""
        return self.first_pass_end + number * max(self.steps, self.macs)

    def step_cycle(self, number: int, step: int) -> int:
        """The cycle in which a step of pass `number` reads its operands."""
        if number == 0:
            last_input = min((step + 1) * self.lanes, self.n_in) - 1
            return _first_pass_cycle(self.previous, step, last_input)
        is_last = step == self.steps - 1
        return self.pass_end(number) if is_last else self.pass_end(number - 1) + 1 + step

    def output_cycle(self, neuron: int) -> int:
        """The cycle in which a neuron's output leaves its activation unit."""
        number, place = divmod(neuron, self.macs)
        return self.pass_end(number) + self.latency + place


def _first_pass_cycle(previous: LayerSchedule | None, step: int, last_input: int) -> int:
    if previous is None:
        return last_input + _BUFFER_CYCLES
    return max(previous.end + 1 + step, previous.output_cycle(last_input) + _BUFFER_CYCLES)


@dataclass(frozen=True)
class Schedule:
    """`macs` is at most the widest layer, as more would idle. Each has `lanes` multipliers.

    `tree_cycles` is what casting the products and adding up the lanes add to a MAC's pipeline.
    """

    macs: int
    lanes: int
    tree_cycles: int
    layers: tuple[LayerSchedule, ...]

    @property
    def cycles(self) -> int:
        """From the first input to the last output of a sample that finds the MACs idle.

        Both cycles count, and the output passes through one more register.
        """
        return self.layers[-1].output_cycle(self.layers[-1].n_out - 1) + 2

    @property
    def interval(self) -> int:
        """Between samples in a stream. The next one may enter after this one's last step."""
        first, last = self.layers[0], self.layers[-1]
        restart = max(1 + first.first_pass_end, last.last_pass_neurons)
        return restart + last.end - first.first_pass_end


def schedule(design: DesignSpec, macs: int = 1) -> Schedule:
    specs = [layer.mac for layer in design.layers]
    macs = min(whole_number("macs", macs, 1), max(mac.n_out for mac in specs))
    lanes = [min(mac.lanes, mac.n_in) for mac in specs]
    tree_cycles = any(mac.product is not None for mac in specs) + (max(lanes) - 1).bit_length()
    # Several MACs first copy their sums into a chain, which a single one does not need.
    to_unit = _MAC_CYCLES + tree_cycles + (macs > 1) + _CAST_CYCLES
    layers: list[LayerSchedule] = []
    for layer, width in zip(design.layers, lanes, strict=True):
        n_in, previous = layer.mac.n_in, layers[-1] if layers else None
        latency = to_unit + pipeline(layer.unit.circuit)[1]
        end = _first_pass_cycle(previous, (n_in - 1) // width, n_in - 1)
        layers.append(LayerSchedule(n_in, layer.mac.n_out, macs, width, latency, previous, end))
    return Schedule(macs, max(lanes), tree_cycles, tuple(layers))
