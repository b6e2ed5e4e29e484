"""One activation unit: its error, its cost, and what it stores."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hwneuron.design.units.curve import Codes, Curve
from hwneuron.design.units.plain import settled_range
from hwneuron.report.document import Block, Plot, Report, Table, Text
from hwneuron.report.figures import literal

_PARTS = ("multipliers", "adders", "comparators", "shifters", "latency")
_ERRORS = ("max_error", "max_error_in_range", "mean_error", "worst_code", "worst_input")
_SLOW_END = 0.002  # of all the bending, left out of a plot at each end
_DRAWN_CODES, _DRAWN_COLUMNS = 1 << 16, 600

LATENCY_NOTE = "Latency is in clock cycles, as the exported Verilog is pipelined."


def function_name(unit: Any) -> str:
    return str(unit.function or getattr(unit.reference, "__name__", "own function"))


def heading(unit: Any) -> str:
    return f"{function_name(unit)}, {unit.input} to {unit.output}"


def unit_facts(unit: Any) -> dict[str, Any]:
    names = "kind", "description", *_ERRORS, "monotonic", "method", "memory_bits", *_PARTS
    ends = {"function": function_name(unit), "input": str(unit.input), "output": str(unit.output)}
    return ends | {name: getattr(unit, name) for name in names}


def verdict(unit: Any) -> str:
    size = f"{unit.description}, in {unit.memory_bits:,} memory bits."
    if unit.accuracy is None:
        return f"{size} Its function was not saved with it, so its error is unknown."
    accuracy = unit.accuracy_in_range
    worst = f"{accuracy.max_error:.3g} ({accuracy.max_error / unit.output.step:.3g} output steps)"
    error = (
        f"The worst error is {worst}, at {accuracy.worst_code * unit.input.step:.6g}; "
        f"the mean is {accuracy.mean_error:.3g}."
    )
    if not accuracy.max_error:
        error = "It has no error."
    if unit.curve.overflows:
        error += (
            f" That is against the function as {unit.output} saturates it: at "
            f"{unit.worst_input:.6g} the function itself is {unit.max_error:.3g} away."
        )
    return f"{size} {error} It is {'monotonic' if unit.monotonic else 'not monotonic'}."


def unit_report(unit: Any) -> Report:
    parts = [[getattr(unit, name) for name in _PARTS]]
    blocks: list[Block] = [Table("Logic", _PARTS, parts, LATENCY_NOTE)]
    if unit.memory_bits:
        blocks.append(memory_table(unit))
    if unit.accuracy:
        blocks.append(Text(f"The error was {unit.method}."))
        draw = partial(draw_unit, unit)
        blocks.append(Plot("The unit against its function", draw, (8, 4.6)))
    return Report(f"Activation unit: {heading(unit)}", f"Scheme: {verdict(unit)}", blocks)


def memory_table(unit: Any) -> Table:
    rows: list[list[Any]] = []
    constants = []
    for node, count, width in unit.stores:
        if node.table is None:
            constants.append(width)
        else:
            rows.append([node.name or "table", f"{count:,}", width, f"{count * width:,}"])
    if constants:
        rows.append(["constants", len(constants), None, sum(constants)])
    return Table("Memory", ["holds", "entries", "width", "bits"], rows)


def drawn_codes(curve: Curve) -> Codes:
    """The inputs over which the function moves, without a long straight or slow end."""
    start, stop = settled_range(replace(curve, clipped=True))
    codes, ideal = curve.survey
    bends = abs(np.diff(np.diff(curve.saturated(ideal)) / np.diff(codes))).cumsum()
    if bends.size and bends[-1] > curve.noise * len(bends):
        ends = codes[1:][np.searchsorted(bends, bends[-1] * np.array([_SLOW_END, 1 - _SLOW_END]))]
        far = max(2 * max(map(abs, ends.tolist())), int(min(4 / curve.input.step, 2.0**62)))
        start, stop = max(start, -far), min(stop, far)
    margin = max((stop - start) // 16, 16)
    start = max(start - margin, curve.input.min_code)
    stop = min(stop + margin, curve.input.max_code + 1)
    stride = (stop - start) // _DRAWN_CODES | 1
    return np.array(range(start, stop, stride), np.int64)


def error_band(unit: Any, codes: Codes) -> tuple[Any, Any, Any]:
    """Inputs, and the least and the greatest error around each. Every code would be a smear."""
    curve = unit.curve
    ideal = curve.saturated(curve.ideal(codes)) if curve.overflows else curve.ideal(codes)
    errors = (unit.circuit.outputs(codes) - ideal) * unit.output.step
    starts = np.arange(0, len(codes), max(len(codes) // _DRAWN_COLUMNS, 1))
    least, most = (pick.reduceat(errors, starts) for pick in (np.minimum, np.maximum))
    return codes[starts] * unit.input.step, least, most


def draw_error(axes: Any, unit: Any, codes: Codes, color: str = "C0") -> None:
    axes.fill_between(*error_band(unit, codes), color=color, linewidth=0.8)


def draw_unit(unit: Any, figure: Any) -> None:
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    codes = drawn_codes(unit.curve)
    few = codes[:: len(codes) // (4 * _DRAWN_COLUMNS) + 1]
    x = few * unit.input.step
    above.plot(x, unit.curve.values(few), "0.75", linewidth=4, label=literal(function_name(unit)))
    above.step(x, unit.circuit.outputs(few) * unit.output.step, where="mid", lw=1, label="unit")
    above.set_ylabel("output")
    above.legend(above.lines, [line.get_label() for line in above.lines])
    draw_error(below, unit, codes)
    below.set(xlabel="input", ylabel="unit − function")
