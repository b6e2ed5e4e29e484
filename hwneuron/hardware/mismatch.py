"""Says why a target's arithmetic would not give a design's own bits."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hwneuron.arithmetic.cast import Limit
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError
from hwneuron.hardware.fit import (
    accumulator_bits,
    accumulator_frac,
    constrain_mac,
    holds,
    operand_widths,
    target_unit,
)
from hwneuron.hardware.targets import Target

_PROBES = 1 << 16


def mismatches(design: DesignSpec, target: Target) -> list[str]:
    """A sentence for each reason, with the layers that it applies to."""
    layers_by_reason = defaultdict(list)
    for number, layer in enumerate(design.layers, 1):
        for reason in _reasons(layer, target):
            layers_by_reason[reason].append(str(number))
    return [
        f"{_place(numbers, len(design.layers))}: {reason}."
        for reason, numbers in layers_by_reason.items()
    ]


def _place(numbers: list[str], count: int) -> str:
    if len(numbers) == 1:
        return f"Layer {numbers[0]}"
    return "Every layer" if len(numbers) == count else f"Layers {', '.join(numbers)}"


def _reasons(layer: Layer, target: Target) -> Iterator[str]:
    mac = layer.mac
    for signal, noun in ("input", "inputs"), ("weight", "weights"), ("output", "stored sums"):
        if not holds(target, signal, fmt := getattr(mac, signal)):
            size = f"{fmt.width} bits{'' if fmt.signed else ', unsigned'}"
            most = f"{operand_widths(target, signal)[-1]}"
            most += "" if fmt.signed or target.arithmetic.unsigned == "always" else ", signed"
            yield f"the {noun} have {size}, but {target.name} takes at most {most}"
    modes = {fmt.rounding for fmt in (mac.product, mac.accumulator, mac.output) if fmt}
    if "stochastic" in modes and target.arithmetic.rounding != "stochastic":
        yield f"the rounding is stochastic, but {target.name} has no source of random bits"
    if target.arithmetic.accumulator_width is not None:
        yield from _accumulation(mac, target)
    if target.arithmetic.library == "hls4ml":
        yield from _hls4ml(layer, target, modes)
    yield from _result(mac, target)


def _is_exact(mac: MacSpec) -> bool:
    """Whether every input gives the exact sum."""
    exact = Accumulation(mac.replace(product=None, accumulator=None))
    plan = Accumulation(mac)
    if not plan.is_one_sum or plan.can_overflow:
        return False
    frac = max(plan.frac, exact.frac)
    return bool((plan.start << frac - plan.frac == exact.start << frac - exact.frac).all())


def _accumulation(mac: MacSpec, target: Target) -> Iterator[str]:
    rules, name = target.arithmetic, target.name
    theirs = constrain_mac(target, mac, calibrated=False)
    same_formats = (mac.product, mac.accumulator) == (theirs.product, theirs.accumulator)
    if same_formats and (mac.lanes == theirs.lanes or Accumulation(mac).is_one_sum):
        return
    if not _is_exact(mac):
        if same_formats:
            yield f"products are added {mac.lanes} at a time, but {name} adds {theirs.lanes}"
        else:
            yield (
                f"the design has its own {_formats(mac)}, which can lose bits, "
                f"but {name} would use {_formats(theirs)}"
            )
    elif (needed := accumulator_bits(target, mac)) > (rules.accumulator_width or 0):
        yield (
            f"the sums can need {needed} bits, but the accumulator of {name} has "
            f"{rules.accumulator_width}, so it can overflow"
        )
    elif rules.product_shift > 0:
        yield f"products are exact, but {name} drops the low {rules.product_shift} bits of each"
    elif not _is_exact(theirs):
        yield (
            f"the biases have {mac.bias.frac} fraction bits, but the accumulator of {name} "
            f"would keep {accumulator_frac(target, mac)}"
        )


def _formats(mac: MacSpec) -> str:
    return f"{mac.product or 'exact'} products and {mac.accumulator or 'exact'} sums"


def _result(mac: MacSpec, target: Target) -> Iterator[str]:
    rules, output = target.arithmetic, mac.output
    plan = Accumulation(mac)
    if rules.rounding not in (None, output.rounding) and plan.output_cast.right:
        yield f"sums round by {output.rounding}, but {target.name} rounds by {rules.rounding}"
    if rules.overflow not in (None, output.overflow):
        theirs = output.replace(overflow=rules.overflow).cast_rule(plan.frac, plan.span)
        if theirs.limit != Limit.NONE or plan.output_cast.limit != Limit.NONE:
            yield f"sums overflow by {output.overflow}, but {target.name} would {rules.overflow}"


def _hls4ml(layer: Layer, target: Target, modes: set[str]) -> Iterator[str]:
    mac, unit = layer.mac, layer.unit
    if "ceil" in modes:
        yield "the rounding is ceil, which ap_fixed does not have"
    if (mac.product != mac.accumulator or mac.lanes > 1) and not _is_exact(mac):
        yield f"hls4ml casts each product and each partial sum to one type, not to {_formats(mac)}"
    try:
        same = _same_unit(unit, target)
    except HwNeuronError as error:
        yield str(error)
        return
    if not same:
        yield f"the activation unit ({unit.description}) is not the one that hls4ml builds"


def _same_unit(unit: UnitSpec, target: Target) -> bool:
    """Compared on every input code, or on an even spread of them if there are too many."""
    if unit.function is None:
        return False
    theirs = target_unit(target, unit.function, unit.input, unit.output)
    if theirs is None or theirs is unit:
        return True
    low, high = unit.input.span
    codes = np.array(range(low, high + 1, (high - low) // _PROBES | 1), np.int64)
    return bool((unit.circuit.wires(codes)[-1] == theirs.circuit.wires(codes)[-1]).all())
