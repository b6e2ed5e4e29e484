"""Energy for one sample, from Horowitz's figures (ISSCC 2014) for custom 45 nm silicon at 0.9 V.

It compares designs with each other. It is not a measurement of any chip.
"""

from typing import NamedTuple

import numpy as np

from hwneuron.design.design import DesignSpec
from hwneuron.hardware.fit import accumulator_bits, operand_width
from hwneuron.hardware.memory import Footprint
from hwneuron.hardware.targets import Target

# Integer multiplies take 0.2 pJ at 8 by 8 bits and 3.1 at 32 by 32; adds 0.03 at 8 and 0.1 at 32.
_MULTIPLY = (8 * 8, 32 * 32), (0.2, 3.1)
_ADD = (8, 32), (0.03, 0.1)
# A 64-bit read takes 10, 20 and 100 pJ from 8 KB, 32 KB and 1 MB.
_READ = (8 << 10, 32 << 10, 1 << 20), (10.0, 20.0, 100.0)
_INSTRUCTION = 70.0


class Energy(NamedTuple):
    """Picojoules."""

    arithmetic: float
    memory: float
    instructions: float

    @property
    def total(self) -> float:
        return sum(self)


def energy(
    design: DesignSpec, target: Target, stored: Footprint, *, reuse: float, instructions: float
) -> Energy:
    """`reuse` is the number of samples that one read of a weight serves."""
    arithmetic = table_bits = 0.0
    for layer in design.layers:
        mac, circuit = layer.mac, layer.unit.circuit
        area = operand_width(target, "input", mac.input)
        area *= operand_width(target, "weight", mac.weight)
        sums = mac.accumulator.width if mac.accumulator else accumulator_bits(target, mac)
        arithmetic += mac.weights.size * (_scaled(area, *_MULTIPLY) + _scaled(sums, *_ADD))
        for node, span in zip(circuit.nodes, circuit.spans, strict=True):
            widths = [circuit.spans[operand].width for operand in node.operands]
            if node.op == "lookup":
                table_bits += mac.n_out * span.width
            elif node.op == "mul":
                arithmetic += mac.n_out * _scaled(widths[0] * widths[1], *_MULTIPLY)
            elif widths:
                arithmetic += mac.n_out * _scaled(max(widths), *_ADD)
    bank = max(target.memory.bytes_per_mac or stored.bytes, _READ[0][0])
    bits_read = (stored.weights + stored.biases) / reuse + table_bits
    return Energy(arithmetic, bits_read / 64 * _scaled(bank, *_READ), instructions * _INSTRUCTION)


def _scaled(size: int, sizes: tuple[int, ...], costs: tuple[float, ...]) -> float:
    """Follow the power law through the two nearest published points."""
    first = int(np.clip(np.searchsorted(sizes, size) - 1, 0, len(sizes) - 2))
    (small, large), (cheap, dear) = sizes[first : first + 2], costs[first : first + 2]
    return float(cheap * (size / small) ** (np.log(dear / cheap) / np.log(large / small)))
