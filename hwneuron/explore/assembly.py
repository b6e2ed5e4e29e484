"""Puts a layer together once its operands' formats are known."""

from typing import Any

from numpy.typing import NDArray

from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.plain import plain_unit
from hwneuron.errors import HwNeuronError
from hwneuron.explore.plan import LayerPlan, Plan, Style
from hwneuron.fixed.format import Format
from hwneuron.hardware import fit
from hwneuron.hardware.targets import Target
from hwneuron.reference.activation import Activation
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network


def direct_design(network: Network, plan: Plan, target: Target | None, seed: int) -> DesignSpec:
    """The design for a plan that gives every format, with each value rounded by its format."""
    layers: list[Layer] = []
    input: Any = plan.input
    for number, (dense, asked) in enumerate(zip(network.layers, plan.layers, strict=True), 1):
        formats: tuple[Any, ...] = asked.weight, asked.bias, asked.sum, asked.output
        weight, bias, total, output = formats
        weights = rounded(dense.weights, weight, seed, 2 * number)
        biases = rounded(dense.biases, bias, seed, 2 * number + 1)
        mac = MacSpec(weights, biases, input, weight, bias, total)
        if target:
            mac = fit.constrain_mac(target, mac, calibrated=False)
        mac = with_datapath(mac, asked, plan.style)
        layers.append(Layer(mac, unit_for(asked, dense.activation, mac.output, output, target)))
        input = output
    return DesignSpec(tuple(layers), network, target=target.name if target else None, seed=seed)


def rounded(values: Floats, fmt: Format, seed: int, stream: int) -> NDArray[Any]:
    """Codes by the format's own rule. Each stream has its own stochastic bits."""
    return fmt.quantize(
        values, seed=derive_seed(~seed % 2**64, stream) if fmt.rounding == "stochastic" else 0
    )


def with_datapath(mac: MacSpec, asked: LayerPlan, style: Style) -> MacSpec:
    """The MAC with the lanes, product and accumulator asked for, over any that a target set."""
    if asked.lanes is not None:
        mac = mac.replace(lanes=asked.lanes)
    if isinstance(asked.product, int):
        span = Accumulation(mac).product_span
        spare = max(span.bits - asked.product, 0)
        frac = mac.input.frac + mac.weight.frac - spare
        mac = mac.replace(product=Format(asked.product, frac, True, style.rounding, style.overflow))
    elif asked.product is not None:
        mac = mac.replace(product=asked.product)
    if isinstance(asked.accumulator, int):
        return _with_safe_accumulator(mac, asked.accumulator, style)
    return mac if asked.accumulator is None else mac.replace(accumulator=asked.accumulator)


def _with_safe_accumulator(mac: MacSpec, width: int, style: Style) -> MacSpec:
    """The finest accumulator of this width that no input can overflow."""
    exact = Accumulation(mac.replace(accumulator=None))
    least = max(exact.reach.bits - width, 0)
    for dropped in range(least, least + width):
        accumulator = Format(width, exact.frac - dropped, True, style.rounding, style.overflow)
        narrowed = mac.replace(accumulator=accumulator)
        if not Accumulation(narrowed).can_overflow:
            return narrowed
    raise HwNeuronError(
        f"no {width}-bit accumulator is safe from overflow while it rounds {mac.n_in} terms; "
        f"widen it ({exact.reach.bits} bits are exact), or give its whole format"
    )


def unit_for(
    asked: LayerPlan, function: Activation, input: Format, output: Format, target: Target | None
) -> UnitSpec:
    """A unit or a scheme that is named comes first, then the target's own, then the usual one."""
    if isinstance(asked.unit, UnitSpec):
        return asked.unit
    if asked.unit in ("default", "plain"):
        if target and (unit := fit.target_unit(target, function, input, output)):
            return unit
        if asked.unit == "plain":
            return plain_unit(function, input, output)
        from hwneuron.design.units.default import default_unit

        return default_unit(function, input, output)
    from hwneuron.design.units.schemes import scheme_unit

    return scheme_unit(asked.unit, function, input, output)
