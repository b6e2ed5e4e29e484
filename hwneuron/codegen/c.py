"""A design or a unit as C99 that needs nothing but <stdint.h> and <stddef.h>."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.integers import Span
from hwneuron.codegen.c_gates import CFunction, c_function, literal, storage_type, word_type
from hwneuron.codegen.job import Bundle, Job, refuse_stochastic
from hwneuron.codegen.render import render
from hwneuron.design.design import Layer
from hwneuron.hardware.fpga.casts import LayerCasts, output_rule, product_rule, sum_rule, union
from hwneuron.hardware.fpga.datapath import alike, unit_key


@dataclass(frozen=True)
class CArray:
    name: str
    codes: NDArray[Any]
    span: Span

    @property
    def size(self) -> int:
        return self.codes.size * storage_type(self.span).size

    @property
    def definition(self) -> str:
        def listed(row: NDArray[Any], indent: str) -> str:
            lines = re.findall(r"(.{1,95})(?: |$)", ", ".join(map(literal, row.tolist())))
            return f"\n{indent}".join(lines)

        shape = "".join(f"[{side}]" for side in self.codes.shape)
        if self.codes.ndim == 1:
            body = listed(self.codes, "  ")
        else:
            body = ",\n  ".join(f"{{{listed(row, '   ')}}}" for row in self.codes)
        return f"static const {storage_type(self.span).name} {self.name}{shape} = {{\n  {body}\n}};"


class CLayer:
    """One layer's arrays, casts and word types. A cast that changes nothing is None."""

    def __init__(self, layer: Layer, prefix: str, what: str) -> None:
        self.mac, self.name = layer.mac, prefix
        mac, casts = layer.mac, LayerCasts(layer.mac)
        term, self.rule = product_rule([casts]), sum_rule([casts])
        self.frac = casts.frac
        factors = union([mac.input.span, mac.weight.span, casts.product_span])
        self.product_type = word_type(factors.bits, f"{what}'s products")

        terms = union([term.spans[-1]] if self.rule.is_plain else [casts.group_span])
        spans = [casts.span, Span(*(end << self.rule.left for end in terms))]
        spans += [] if self.rule.is_plain else [self.rule.circuit.input_span]
        bits = max(union(spans).bits, self.rule.left + 2, self.rule.right + 2)
        self.sum_type = word_type(bits, f"{what}'s sums")

        self.product_cast = c_function(f"{prefix}_product", term, f"{what}'s product cast")
        self.sum_cast = c_function(f"{prefix}_sum", self.rule.circuit, f"{what}'s accumulator")
        self.output_cast = c_function(
            f"{prefix}_output", output_rule([casts]), f"{what}'s output cast"
        )
        self.arrays = [
            CArray(f"{prefix}_weights", mac.weights.T, mac.weight.span),
            CArray(f"{prefix}_biases", np.asarray(casts.start), casts.start_span),
        ]


def c_bundle(job: Job) -> Bundle:
    name = job.settings.name
    design = job.design
    units: dict[int, CFunction] = {}
    for number, served in enumerate(alike(unit_key(layer.unit) for layer in design.layers), 1):
        circuit, what = design.layers[served[0]].unit.circuit, f"layer {served[0] + 1}'s unit"
        units |= dict.fromkeys(served, c_function(f"{name}_unit{number}", circuit, what))
    distinct = list({unit.name: unit for unit in units.values()}.values())

    layers = []
    if not job.settings.is_unit:
        refuse_stochastic(design)
        layers = [
            CLayer(layer, f"{name}_layer{number}", f"layer {number}")
            for number, layer in enumerate(design.layers, 1)
        ]
    arrays = [array for layer in layers for array in layer.arrays]
    arrays += [
        CArray(table_name, table.codes().ravel(), table.span)
        for unit in distinct
        for table_name, table in unit.tables.items()
        if table.codes
    ]

    # Hidden layers take turns with two buffers.
    hidden = design.layers[:-1]
    value_type = storage_type(union(layer.unit.circuit.spans[-1] for layer in hidden))
    buffers = [max(layer.mac.n_out for layer in hidden[i::2]) for i in range(min(len(hidden), 2))]
    bundle = Bundle()
    bundle.facts = {
        "flash_bytes": sum(array.size for array in arrays),
        "ram_bytes": sum(buffers) * value_type.size,
    }
    context = job.context | bundle.facts
    context |= {
        "layers": layers,
        "units": units,
        "buffers": buffers,
        "value_type": value_type.name,
        "input_type": storage_type(design.input.span).name,
        "output_type": storage_type(design.output.span).name,
        "literal": literal,
    }
    vectors = [
        CArray("inputs", job.inputs, design.input.span),
        CArray("expected", job.expected, design.output.span),
    ]
    bundle.sources = {f"{name}.{end}": render(f"model.{end}", **context) for end in "hc"}
    bundle.data[f"{name}_weights.h"] = render("arrays.h", arrays=arrays, user=f"{name}.c")
    bundle.bench[f"{name}_test.c"] = render("test.c", **context)
    bundle.vectors[f"{name}_vectors.h"] = render("arrays.h", arrays=vectors, user=f"{name}_test.c")
    bundle.pages["README.md"] = render("c.md", **context)
    return bundle
