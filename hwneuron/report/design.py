"""A design's formats and units, and the wording that reports about designs share."""

from typing import Any

from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.fixed.format import Format
from hwneuron.report.document import Block, Report, Table, Text

FORMAT_COLUMNS = ("input", "weights", "bias", "sum", "output")


def short(fmt: Format | None) -> str:
    """A format without its modes, which `modes_note` gives once for a whole table."""
    return "exact" if fmt is None else str(fmt).partition(":")[0]


def layer_formats(layer: Layer) -> dict[str, Format | None]:
    mac = layer.mac
    return {
        "input": mac.input,
        "weight": mac.weight,
        "bias": mac.bias,
        "product": mac.product,
        "accumulator": mac.accumulator,
        "sum": mac.output,
        "output": layer.unit.output,
    }


def format_cells(layer: Layer) -> list[str]:
    formats = layer_formats(layer)
    return [short(formats[name]) for name in ("input", "weight", "bias", "sum", "output")]


def modes_note(design: DesignSpec) -> str:
    """The rounding and overflow modes: the usual ones, then each exception."""
    users: dict[str, list[tuple[int, str]]] = {}
    for number, layer in enumerate(design.layers, 1):
        for name, fmt in layer_formats(layer).items():
            if fmt is not None and (name != "input" or number == 1):
                users.setdefault(f"{fmt.rounding}, {fmt.overflow}", []).append((number, name))
    usual, *others = sorted(users, key=lambda modes: -len(users[modes]))
    exceptions = []
    for modes in others:
        names = dict.fromkeys(name for _, name in users[modes])
        numbers = {name: [str(n) for n, own in users[modes] if own == name] for name in names}
        listed = (
            name if len(own) == len(design.layers) else f"layer {'/'.join(own)} {name}"
            for name, own in numbers.items()
        )
        exceptions.append(f"; {modes} for {', '.join(listed)}")
    return (
        f"Formats are signed or unsigned, width/fraction bits. Modes: {usual}{''.join(exceptions)}."
    )


def outside_note(design: DesignSpec) -> list[Block]:
    network, steps = design.reference, []
    if network.input_offset is not None:
        steps.append("The inputs are standardised in float, before the datapath.")
    if network.head:
        head = network.head.replace("_", "-")
        steps.append(
            f"The final {head} stays outside the datapath, so errors are measured before it."
        )
    return [Text(" ".join(steps))] if steps else []


def shape_of(design: DesignSpec) -> str:
    return "-".join(map(str, design.reference.shape))


def layer_facts(design: DesignSpec) -> list[dict[str, Any]]:
    """Each layer, as plain values for JSON."""
    return [
        {
            "layer": number,
            "name": dense.name,
            "inputs": dense.n_in,
            "neurons": dense.n_out,
            "activation": str(dense.activation),
            **{name: fmt and str(fmt) for name, fmt in layer_formats(layer).items()},
            "lanes": layer.mac.lanes,
            "unit": layer.unit.description,
            "unit_bits": layer.unit.memory_bits,
            "weight_bits": layer.mac.weight_bits,
        }
        for number, (layer, dense) in enumerate(
            zip(design.layers, design.reference.layers, strict=True), 1
        )
    ]


def design_tables(design: DesignSpec) -> list[Block]:
    formats, units = [], []
    for number, (layer, dense) in enumerate(
        zip(design.layers, design.reference.layers, strict=True), 1
    ):
        mac, plan = layer.mac, Accumulation(layer.mac)
        accumulator = (
            short(mac.accumulator) if mac.accumulator else f"s{plan.reach.bits}/{plan.frac}"
        )
        cells = format_cells(layer)
        cells[3:3] = short(mac.product), accumulator
        formats.append([number, f"{mac.n_in}×{mac.n_out}", *cells, f"{mac.weight_bits:,}"])
        units.append(
            [
                number,
                dense.name or None,
                dense.activation,
                layer.unit.description,
                f"{layer.unit.memory_bits:,}",
            ]
        )
    columns = (
        "layer",
        "shape",
        "input",
        "weights",
        "bias",
        "product",
        "accumulator",
        "sum",
        "output",
    )
    return [
        Table("Formats", (*columns, "weight bits"), formats, modes_note(design)),
        Table("Activation units", ("layer", "name", "function", "unit", "memory bits"), units),
        *outside_note(design),
    ]


def design_report(design: DesignSpec) -> Report:
    target = f" for {design.target}" if design.target else ""
    return Report(
        f"A {shape_of(design)} design{target}",
        f"It takes {short(design.input)} and gives {short(design.output)}. "
        f"Its weights and biases fill {design.weight_bits:,} bits.",
        design_tables(design),
    )
