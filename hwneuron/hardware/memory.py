"""The memory that a design takes in a target's own words."""

from typing import NamedTuple

from hwneuron.design.design import DesignSpec, Layer
from hwneuron.fixed.format import Format
from hwneuron.hardware.fit import operand_width
from hwneuron.hardware.targets import Target


class Footprint(NamedTuple):
    """Bits. `buffers` hold one layer's inputs and outputs for one sample."""

    weights: int
    biases: int
    tables: int
    buffers: int

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def bytes(self) -> int:
        return -(-self.total // 8)


def footprint(design: DesignSpec, target: Target) -> Footprint:
    macs = [layer.mac for layer in design.layers]
    return Footprint(
        sum(mac.weights.size * stored_bits(target, "weight", mac.weight) for mac in macs),
        sum(mac.n_out * stored_bits(target, "bias", mac.bias) for mac in macs),
        sum(_table_bits(layer, target) for layer in design.layers),
        max(
            layer.mac.n_in * stored_bits(target, "input", layer.mac.input)
            + layer.mac.n_out * stored_bits(target, "input", layer.unit.output)
            for layer in design.layers
        ),
    )


def bytes_per_mac(design: DesignSpec, target: Target, macs: int) -> int:
    """What the fullest of several processors holds: its neurons' weights, and every table."""
    bits = 0
    for layer in design.layers:
        mac = layer.mac
        weights = mac.n_in * stored_bits(target, "weight", mac.weight)
        neuron = weights + stored_bits(target, "bias", mac.bias)
        bits += -(-mac.n_out // macs) * neuron + _table_bits(layer, target)
    return -(-bits // 8)


def stored_bits(target: Target, signal: str, fmt: Format) -> int:
    return _in_words(operand_width(target, signal, fmt), target)


def _table_bits(layer: Layer, target: Target) -> int:
    circuit = layer.unit.circuit
    return sum(
        _in_words(span.width, target) * (node.stored if node.table is None else len(node.table))
        for node, span in zip(circuit.nodes, circuit.spans, strict=True)
    )


def _in_words(bits: int, target: Target) -> int:
    return bits + -bits % target.memory.word_bits
