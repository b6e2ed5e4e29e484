"""Each layer's weights, biases and tables as .mem, .coe and .mif files, for a user's own RTL."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.codegen.images import coe_text, mem_text, mif_text
from hwneuron.codegen.job import Bundle, Job
from hwneuron.codegen.render import render
from hwneuron.hardware.fpga.memory import Memory, holding


def _side_by_side(codes: NDArray[Any], macs: int, span: Span) -> Memory:
    """Codes [inputs, neurons], as words of `macs` neurons. The inputs run fastest."""
    macs = min(macs, codes.shape[1])
    padded = np.pad(codes, [(0, 0), (0, -codes.shape[1] % macs)])
    words = padded.reshape(len(codes), -1, macs).transpose(1, 0, 2).reshape(-1, macs)
    return Memory(len(words), macs, span, lambda: words)


def memory_bundle(job: Job) -> Bundle:
    name, macs = job.settings.name, job.settings.macs
    memories: dict[str, tuple[Memory, str]] = {}
    for number, layer in enumerate(job.design.layers, 1):
        stem, mac, circuit = name, layer.mac, layer.unit.circuit
        if not job.settings.is_unit:
            stem = f"{name}_layer{number}"
            for part, codes, fmt in (
                ("weights", mac.weights, mac.weight),
                ("biases", mac.biases[None], mac.bias),
            ):
                memories[f"{stem}_{part}"] = _side_by_side(codes, macs, fmt.span), str(fmt)
        lookups = [
            (holding(node.table, span), node.name)
            for node, span in zip(circuit.nodes, circuit.spans, strict=True)
            if node.table is not None
        ]
        for count, (table, label) in enumerate(lookups, 1):
            sign = "signed" if table.span.low < 0 else "unsigned"
            memories[f"{stem}_table{count}"] = table, f"{sign} {label}"

    bundle = Bundle(facts={"memory_bits": sum(m.depth * m.width for m, _ in memories.values())})
    for stem, (memory, _) in memories.items():
        for suffix, text in (("mem", mem_text), ("coe", coe_text), ("mif", mif_text)):
            bundle.data[f"{stem}.{suffix}"] = text(memory)
    bundle.pages["README.md"] = render("mem.md", memories=memories, **job.context)
    return bundle
