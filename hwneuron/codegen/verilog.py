"""A design or a unit as Verilog-2005, with its memory images and its testbench."""

import re
from itertools import accumulate
from typing import Any, NamedTuple

from hwneuron.arithmetic.integers import Span
from hwneuron.codegen.images import mem_text
from hwneuron.codegen.job import Bundle, Job, refuse_stochastic
from hwneuron.codegen.render import render
from hwneuron.codegen.verilog_gates import Netlist, Scope, literal, product
from hwneuron.design.circuit import Circuit
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError
from hwneuron.hardware.fpga.datapath import Datapath
from hwneuron.hardware.fpga.memory import holding
from hwneuron.hardware.fpga_gates import lower, pipeline
from hwneuron.limits import MAX_WEIGHTS, check_limit

_WIDEST_VECTOR = 1 << 16  # what the standard makes every tool accept
_FEWEST_STALLED = 32  # outputs


class UnitModule(NamedTuple):
    """`tables` are the image files, by the parameter that names each."""

    module: str
    spec: UnitSpec
    latency: int
    tables: dict[str, str]


def verilog_bundle(job: Job) -> Bundle:
    name = job.settings.name
    bundle = Bundle()
    context: dict[str, Any] = job.context | {
        "Scope": Scope,
        "Span": Span,
        "literal": literal,
        "product": product,
        "netlist": _combinational,
    }
    context |= (_add_unit_top if job.settings.is_unit else _add_network)(job, bundle, context)
    needs_delay = not job.settings.is_unit or context["units"][0].latency
    for part in ("delay", "skid") if needs_delay else ("skid",):
        bundle.sources[f"{name}_{part}.v"] = render(f"{part}.v", **context)
    context |= bundle.facts
    stalled = min(
        len(job.inputs), max(len(job.inputs) // 4, _FEWEST_STALLED // job.expected.shape[1], 2)
    )
    bundle.bench[f"{name}_tb.v"] = render("testbench.v", stalled_samples=stalled, **context)
    for role, codes, fmt in (
        ("inputs", job.inputs, job.design.input),
        ("expected", job.expected, job.design.output),
    ):
        bundle.vectors[f"{name}_{role}.mem"] = mem_text(holding(codes, fmt.span))
    bundle.pages["README.md"] = render(
        "verilog.md", sources=bundle.sources, images=bundle.data, **context
    )
    _refuse_clash(name, bundle.sources[f"{name}.v"])
    return bundle


def _combinational(circuit: Circuit) -> Netlist:
    return Netlist(lower(circuit), input="raw")


def _refuse_clash(name: str, top: str) -> None:
    """Verilator cannot build a module that has a port of its own name."""
    if name in re.findall(r"\b(?:input|output) +(?:wire|reg) +(?:\[.*?\] +)?(\w+)", top):
        raise HwNeuronError(f"the name {name!r} is that of a port; try '{name}_net'")


def _add_unit(bundle: Bundle, module: str, spec: UnitSpec, prefix: str = "") -> UnitModule:
    gates, latency = pipeline(spec.circuit)
    net, tables = Netlist(gates, latency), {}
    for number, lookup in enumerate(net.lookups, 1):
        assert lookup.table is not None
        tables[f"{prefix}TABLE{number}_FILE"] = file = f"{module}_table{number}.mem"
        bundle.data[file] = mem_text(lookup.table)
    unit = UnitModule(module, spec, latency, tables)
    if not spec.is_identity:
        bundle.sources[f"{module}.v"] = render("unit.v", unit=unit, net=net)
    return unit


def _add_unit_top(job: Job, bundle: Bundle, context: dict[str, Any]) -> dict[str, Any]:
    name = job.settings.name
    bundle.sources[f"{name}.v"] = ""  # first in the list
    unit = _add_unit(bundle, f"{name}_core", job.design.layers[0].unit)
    bundle.sources[f"{name}.v"] = render("unit_top.v", unit=unit, **context)
    bundle.facts = {"cycles": unit.latency + 2, "interval": 1}
    return {"units": [unit]}


def _add_network(job: Job, bundle: Bundle, context: dict[str, Any]) -> dict[str, Any]:
    refuse_stochastic(job.design)
    name = job.settings.name
    path = Datapath(job.design, job.settings.macs, reloadable=job.settings.reloadable)
    weights, timing = path.weights, path.schedule
    widest = max(weights.width, path.biases.width)
    check_limit("use fewer MACs or lanes: a memory word's width", widest, _WIDEST_VECTOR)
    stored = weights.depth * weights.fields
    check_limit("use fewer MACs or lanes: the padded weights' number", stored, 2 * MAX_WEIGHTS)

    bundle.sources[f"{name}.v"] = ""  # first in the list
    bundle.data[f"{name}_weights.mem"] = mem_text(weights)
    bundle.data[f"{name}_biases.mem"] = mem_text(path.biases)
    units = [
        _add_unit(bundle, f"{name}_unit{number}", shared.part, f"UNIT{number}_")
        for number, shared in enumerate(path.units, 1)
    ]
    more = {
        "path": path,
        "timing": timing,
        "units": units,
        "layer_width": Span(0, len(timing.layers) - 1).width,
        "last_steps": [layer.steps - 1 for layer in timing.layers],
        "last_lanes": [layer.lanes - 1 for layer in timing.layers],
        "last_passes": [end - 1 for end in accumulate(layer.passes for layer in timing.layers)],
        "mac_needs_layer": max(len(path.product_rules), len(path.sum_rules)) > 1,
    }
    bundle.sources[f"{name}.v"] = render("network.v", **context, **more)
    for part in ("sequencer", "buffer", "mac"):
        bundle.sources[f"{name}_{part}.v"] = render(f"{part}.v", **context, **more)
    bundle.facts = {"macs": timing.macs, "cycles": timing.cycles, "interval": timing.interval}
    return more
