"""What a design costs on a target, and whether it fits, with no synthesis and no simulation."""

from __future__ import annotations

from functools import cached_property
from math import ceil
from typing import Any

from hwneuron.design.design import DesignSpec
from hwneuron.errors import whole_number
from hwneuron.hardware import fpga
from hwneuron.hardware.cycles import Cycles, array_shape, connections, count_cycles
from hwneuron.hardware.energy import Energy, energy
from hwneuron.hardware.fit import operand_width
from hwneuron.hardware.memory import Footprint, bytes_per_mac, footprint
from hwneuron.hardware.mismatch import mismatches
from hwneuron.hardware.targets import MAX_MACS, Target

MAX_BATCH = 1 << 32
RESOURCES = {"luts": "LUTs", "ffs": "flip-flops", "dsps": "multipliers", "brams": "block RAMs"}


class Estimate:
    """One design on one target with one number of MACs. Each figure is worked out when asked for.

    `batch` samples are sent together. A target whose MACs are fixed keeps its own number.
    """

    def __init__(
        self, design: DesignSpec, target: Target, macs: int | None = None, batch: int = 1
    ) -> None:
        self.design, self.target = design, target
        self.batch = whole_number("batch", batch, 1, MAX_BATCH)
        self.asked_macs = None if macs is None else whole_number("macs", macs, 1, MAX_MACS)
        timing = target.timing
        own = connections(design) if timing.organisation == "unrolled" else timing.macs
        macs = self.asked_macs if self.asked_macs and timing.scalable else own
        self.timing: Cycles = count_cycles(design, target, macs, self.batch)
        self.macs, self.cycles = self.timing.macs, self.timing.cycles
        self.interval = self.timing.interval

    @property
    def latency(self) -> float:
        """Seconds from the batch's first input to its last output."""
        return self.cycles / (self.target.timing.clock_mhz * 1e6)

    @property
    def throughput(self) -> float:
        """Samples a second."""
        return self.target.timing.clock_mhz * 1e6 / self.interval

    @property
    def connections_per_second(self) -> float:
        return connections(self.design) * self.throughput

    @property
    def multipliers(self) -> int:
        """The products that can be started at once: a MAC with lanes has several."""
        return max(self.macs, *(layer.multipliers for layer in self.timing.layers))

    @property
    def utilisation(self) -> float:
        """The share of the peak rate of products that is reached."""
        peak = self.multipliers / self.target.timing.cycles_per_instruction
        return connections(self.design) / self.interval / peak

    @cached_property
    def memory(self) -> Footprint:
        return footprint(self.design, self.target)

    @cached_property
    def energy(self) -> Energy:
        """For one sample."""
        timing = self.target.timing
        is_processor = timing.organisation == "processor"
        return energy(
            self.design,
            self.target,
            self.memory,
            reuse=self._weight_reuse,
            instructions=is_processor * self.interval / timing.cycles_per_instruction,
        )

    @property
    def _weight_reuse(self) -> float:
        """The samples that one read of a weight serves."""
        timing = self.target.timing
        if timing.organisation not in ("vector", "systolic"):
            return 1
        if timing.organisation == "vector" or timing.dataflow == "weight":
            return self.batch
        rows, columns = array_shape(self.target, self.macs)
        return self.batch / ceil(self.batch / (rows if timing.dataflow == "output" else columns))

    @cached_property
    def resources(self) -> dict[str, Any]:
        """An FPGA's "luts", "ffs", "dsps" and "brams"; None for those that are not modelled."""
        counts: dict[str, Any] = dict.fromkeys(RESOURCES)
        if self.target.family is not None:
            found = fpga.estimate(self.design, self.target.family, self.macs)
            return {name: getattr(found, name) for name in RESOURCES}
        if self.target.kind == "fpga":
            counts["dsps"] = self.multipliers
        return counts

    @property
    def luts(self) -> int | None:
        return self.resources["luts"]

    @property
    def ffs(self) -> int | None:
        return self.resources["ffs"]

    @property
    def dsps(self) -> int | None:
        return self.resources["dsps"]

    @property
    def brams(self) -> float | None:
        return self.resources["brams"]

    @property
    def shares(self) -> dict[str, float]:
        """The share of each of the part's resources that is used."""
        capacities = {name: getattr(self.target.part, name) for name in RESOURCES}
        return {
            name: used / capacities[name]
            for name, used in self.resources.items()
            if used is not None and capacities[name]
        }

    @cached_property
    def mismatches(self) -> list[str]:
        """Why the target's arithmetic would not give the design's bits."""
        return mismatches(self.design, self.target)

    @cached_property
    def shortages(self) -> list[str]:
        """What the target has too little of."""
        target, room = self.target, self.target.memory
        needs = [
            (used, getattr(target.part, name), RESOURCES[name])
            for name, used in self.resources.items()
        ]
        needs.append((self.memory.bytes, room.bytes, "bytes of memory"))
        if room.bytes_per_mac is not None:
            local = bytes_per_mac(self.design, target, self.macs)
            needs.append((local, room.bytes_per_mac, f"bytes in each of {self.macs:,} processors"))
        return [
            f"It needs {used:,} {what}, but {target.name} has {capacity:,}."
            for used, capacity, what in needs
            if used is not None and capacity is not None and used > capacity
        ]

    @property
    def misfits(self) -> list[str]:
        return self.mismatches + self.shortages

    @property
    def fits(self) -> bool:
        return not self.misfits

    def as_dict(self) -> dict[str, Any]:
        layers = [layer._asdict() for layer in self.timing.layers]
        return {
            "target": self.target.name,
            "fits": self.fits,
            "misfits": self.misfits,
            "macs": self.macs,
            "batch": self.batch,
            "cycles": self.cycles,
            "interval": self.interval,
            **self.resources,
            "clock_mhz": self.target.timing.clock_mhz,
            "latency_s": self.latency,
            "samples_per_second": self.throughput,
            "connections_per_second": self.connections_per_second,
            "utilisation": self.utilisation,
            "memory_bits": self.memory.total,
            "memory": self.memory._asdict(),
            "energy_pj": self.energy.total,
            "energy": self.energy._asdict(),
            "layers": layers,
            "evidence": {topic: self.target.status(topic) for topic in ("arithmetic", "timing")},
        }

    def __repr__(self) -> str:
        verdict = "fits" if self.fits else "does not fit"
        return f"<Estimate {self.target.name}, macs={self.macs}: {self.cycles:,} cycles, {verdict}>"


def search_cost(target: Target, design: DesignSpec) -> tuple[float, str]:
    """The one figure that a search for this target minimises, and its unit."""
    estimate = Estimate(design, target)
    if target.family is not None and (shares := estimate.shares):
        return 100 * sum(shares.values()) / len(shares), "% mean resource use"
    if target.timing.organisation == "vector":
        return estimate.cycles, "cycles"
    if target.timing.organisation == "unrolled":
        cells = sum(
            mac.weights.size * operand_width(target, "input", mac.input) * mac.weight.width
            for mac in (layer.mac for layer in design.layers)
        )
        return cells, "bit products"
    return estimate.memory.bytes, "bytes"
