"""Reads the options of `quantize` into a plan, and refuses those that contradict each other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwneuron.arithmetic.cast import OVERFLOWS, ROUNDINGS
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, one_of, whole_number
from hwneuron.explore.plan import LayerPlan, Plan, Request, Style
from hwneuron.explore.points import WIDEST
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target
from hwneuron.reference.network import Network

DEFAULT_BITS = 8
_EACH_LAYER = ("weight", "bias", "product", "accumulator", "sum", "unit", "lanes")
SIGNALS = ("input", "hidden", "output", *_EACH_LAYER)

Settings = dict[str, Any]


def read_plan(
    network: Network,
    target: Target | None,
    *,
    bits: Any = None,
    precision: Any = None,
    plain: bool = False,
    rounding: str | None = None,
    overflow: str | None = None,
    layers: Any = None,
    **signals: Any,
) -> Plan:
    """Later settings win: `bits` or `precision`, then the signals, then `layers`."""
    if bits is not None and precision is not None:
        raise HwNeuronError("give bits or precision, not both: precision sets the widths too")
    modes = {"rounding": rounding, "overflow": overflow}
    modes = {name: mode for name, mode in modes.items() if mode is not None}
    count = len(network.layers)
    if precision is None:
        inputs, weights = (_widths(bits, target, signal, count) for signal in ("input", "weight"))
        style = read_style(target, plain, rounding, overflow)
        edges: list[Any] = [*inputs, None]
        settings: list[Settings] = [{"weight": width} for width in weights]
    else:
        fmt = Format.parse(precision).replace(**modes) if modes else Format.parse(precision)
        if target:
            fit.check_precision(target, fmt)
        style, edges = Style(fmt.rounding, fmt.overflow, plain=True), [fmt] * (count + 1)
        settings = [{"weight": fmt, "bias": fmt, "sum": fmt, "unit": "plain"} for _ in range(count)]
    if signals or layers is not None:
        _apply(network, _by_layer(network, signals, layers), edges, settings)
    plan = Plan(
        edges[0],
        tuple(LayerPlan(output=edge, **s) for edge, s in zip(edges[1:], settings, strict=True)),
        style,
    )
    if target:
        _check_widths(plan, target)
    return plan


def _widths(bits: Any, target: Target | None, signal: str, count: int) -> list[int]:
    if bits is None:
        bits = fit.default_bits(target, signal) if target else DEFAULT_BITS
    return [whole_number("bits", n, 1, WIDEST) for n in _spread("bits", bits, count)]


def read_style(
    target: Target | None, plain: bool, rounding: str | None, overflow: str | None = None
) -> Style:
    """hls4ml rounds plainly, so a design for it does too."""
    return Style(
        Style.rounding if rounding is None else one_of("rounding", rounding, ROUNDINGS),
        Style.overflow if overflow is None else one_of("overflow", overflow, OVERFLOWS),
        bool(plain) or (target is not None and target.arithmetic.library == "hls4ml"),
    )


def _spread(name: str, value: Any, count: int) -> Sequence[Any]:
    """A list gives a value for each layer; anything else holds for them all."""
    if not isinstance(value, list | tuple | np.ndarray):
        return [value] * count
    if np.ndim(value) == 0 or len(value) != count:
        raise HwNeuronError(f"{name} takes one value, or a list of {count}, not {value!r}")
    return list(value)


def _by_layer(network: Network, signals: Settings, layers: Any) -> list[tuple[int, str, Any]]:
    """Every setting as (layer index, name, value), the weakest first."""
    count, settings = len(network.layers), []
    for name, value in signals.items():
        if one_of("option", name, SIGNALS) in ("input", "output"):
            settings.append((0 if name == "input" else count - 1, name, value))
        elif name == "hidden":
            settings += [(i, "output", v) for i, v in enumerate(_spread(name, value, count - 1))]
        elif name == "unit" and not isinstance(value, list | tuple):
            # Linear and ReLU layers are exact as they are, so one scheme means the curved ones.
            kept = [
                dense.activation.is_identity or dense.activation.name == "relu"
                for dense in network.layers
            ]
            settings += [(i, name, value) for i in range(count) if not kept[i]]
        else:
            settings += [(i, name, v) for i, v in enumerate(_spread(name, value, count))]
    if isinstance(layers, list | tuple):
        layers = dict(enumerate(_spread("layers", layers, count), 1))
    if layers is not None and not (
        isinstance(layers, Mapping)
        and all(own is None or isinstance(own, Mapping) for own in layers.values())
    ):
        raise HwNeuronError("layers is written like {1: {'weight': 4}}, or as a list of such dicts")
    names = [dense.name for dense in network.layers]
    for key, own in (layers or {}).items():
        index = (
            names.index(key)
            if key and key in names
            else whole_number("a layer's number", key, 1, count) - 1
        )
        for name, value in (own or {}).items():
            settings.append(
                (index, one_of("setting", name, ("input", "output", *_EACH_LAYER)), value)
            )
    return [setting for setting in settings if setting[2] is not None]


def _apply(
    network: Network, asked: list[tuple[int, str, Any]], edges: list[Any], settings: list[Settings]
) -> None:
    """Each of `edges` is one layer's output and the next one's input."""
    given: dict[tuple[int, str], Any] = {}
    for index, name, value in asked:
        what = f"layer {index + 1}'s {name}"
        if name == "lanes":
            value = whole_number(what, value, 1)
        else:
            value = _unit(what, value) if name == "unit" else _request(what, value)
        given[index, name] = value
        if name in ("input", "output"):
            edges[index + (name == "output")] = value
        else:
            settings[index][name] = value
    for index, own in enumerate(settings):
        if isinstance(unit := own.get("unit"), UnitSpec):
            _check_unit(network, index, unit, given)
            own["sum"], edges[index + 1] = given.get((index, "sum"), unit.input), unit.output


def _check_unit(network: Network, index: int, unit: UnitSpec, given: dict[Any, Any]) -> None:
    function = network.layers[index].activation
    if unit.function not in (None, function):
        raise HwNeuronError(f"layer {index + 1} is {function}, but its unit is for {unit.function}")
    ends = (index, "sum"), (index, "output"), (index + 1, "input")
    for (place, name), own in zip(ends, (unit.input, unit.output, unit.output), strict=True):
        request = given.get((place, name), own)
        if not (isinstance(request, Format) and request.same_codes(own)):
            raise HwNeuronError(
                f"layer {index + 1}'s unit fixes layer {place + 1}'s {name} as {own}, "
                f"not {request}; leave that setting out"
            )


def _request(what: str, value: Any) -> Request:
    if isinstance(value, str | Format):
        return Format.parse(value)
    return whole_number(f"{what}, as a width,", value, 1, WIDEST)


def _unit(what: str, value: Any) -> str | UnitSpec:
    if isinstance(value, UnitSpec):
        return value
    from hwneuron.design.units.schemes import SCHEMES

    return one_of(what, value, list(dict.fromkeys(["default", "plain", *SCHEMES])))


def _check_widths(plan: Plan, target: Target) -> None:
    inputs: list[Any] = [plan.input, *(layer.output for layer in plan.layers[:-1])]
    for signal, requests in (("input", inputs), ("weight", [p.weight for p in plan.layers])):
        most = fit.operand_widths(target, signal)[-1]
        for number, request in enumerate(requests, 1):
            if not (
                fit.holds(target, signal, request)
                if isinstance(request, Format)
                else request <= most
            ):
                raise HwNeuronError(
                    f"layer {number}'s {signal} is {request}{' bits' * isinstance(request, int)}, "
                    f"but {target.name}'s {signal}s have at most {most} bits, sign included"
                )
