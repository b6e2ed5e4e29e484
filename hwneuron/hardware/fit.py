"""Gives a design a target's arithmetic."""

from hwneuron.arithmetic.cast import Limit
from hwneuron.arithmetic.integers import Span
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, one_of
from hwneuron.fixed.format import Format
from hwneuron.hardware.targets import Target, listed
from hwneuron.reference.activation import Activation

SIGNALS = ("input", "weight", "bias", "output")
_MOST_RESCALINGS = 16  # one is usual; rounding the weights up can call for another


def operand_widths(target: Target, signal: str) -> tuple[int, ...]:
    """The widths that a signal may have, ascending. "output" is a MAC's stored sum."""
    rules = target.arithmetic
    if one_of("signal", signal, SIGNALS) == "bias":
        return tuple(range(1, (rules.accumulator_width or 64) + 1))
    widths = {"input": rules.input_widths, "weight": rules.weight_widths}
    return listed(widths.get(signal, rules.result_widths))


def default_bits(target: Target, signal: str = "input") -> int:
    return min(target.arithmetic.default_bits, operand_widths(target, signal)[-1])


def operand_width(target: Target, signal: str, fmt: Format) -> int:
    """The narrowest of the target's widths that holds every code of `fmt`, or what it needs."""
    widths, unsigned = operand_widths(target, signal), target.arithmetic.unsigned
    signed_only = unsigned == "never" or (unsigned == "narrower" and fmt.width >= widths[-1])
    needed = fmt.width + (signed_only and not fmt.signed)
    return next((width for width in widths if width >= needed), needed)


def holds(target: Target, signal: str, fmt: Format) -> bool:
    return operand_width(target, signal, fmt) <= operand_widths(target, signal)[-1]


def check_format(target: Target, signal: str, fmt: Format) -> None:
    if not holds(target, signal, fmt):
        raise HwNeuronError(
            f"{target.name} cannot hold {fmt}: its {signal} has at most "
            f"{operand_widths(target, signal)[-1]} bits, sign included; choose a narrower format"
        )


def check_precision(target: Target, fmt: Format) -> None:
    """Refuse one format for every signal, if the target's words cannot hold it."""
    for signal in SIGNALS:
        check_format(target, signal, fmt)


def constrain_format(target: Target, signal: str, fmt: Format) -> Format:
    """The target's nearest format with the range of `fmt`: the binary point is free to move."""
    widths, unsigned = operand_widths(target, signal), target.arithmetic.unsigned
    width = next((allowed for allowed in widths if allowed >= fmt.width), widths[-1])
    signed = fmt.signed or unsigned == "never" or (unsigned == "narrower" and width == widths[-1])
    whole_bits = fmt.width - fmt.frac + (signed != fmt.signed)
    return fmt.replace(width=width, frac=width - whole_bits, signed=signed)


def constrain_mac(target: Target, mac: MacSpec, *, calibrated: bool = True) -> MacSpec:
    """`mac` with the target's products, accumulator, lanes, and rounding and overflow of sums.

    If its binary points were `calibrated`, not dictated by the user, it is also set up as a
    programmer would: they move as far as is needed to prove that the accumulator never overflows
    and that no stored sum wraps, and where the target only floors, the biases do the rounding.
    """
    if not calibrated:
        return _with_datapath(target, mac, calibrated)
    rules, wants_nearest = target.arithmetic, mac.output.rounding.startswith("half")
    mac = mac.replace(output=constrain_format(target, "output", mac.output))
    mac = _with_datapath(target, _with_room(target, mac), calibrated)
    if rules.overflow == "wrap":
        mac = _with_unwrapped_output(mac)
    return _with_half_step(target, mac) if wants_nearest and rules.rounding == "floor" else mac


def _with_room(target: Target, mac: MacSpec) -> MacSpec:
    """Scale the weights down until the accumulator holds every sum."""
    width, scaled = target.arithmetic.accumulator_width, mac
    for _ in range(_MOST_RESCALINGS):
        if not width or (excess := accumulator_bits(target, scaled) - width) <= 0:
            if scaled.weights.any() or not _weights_dominate(target, mac):
                return scaled
            break
        coarser = scaled.weight.replace(frac=scaled.weight.frac - excess)
        scaled = mac.replace(weight=coarser, weights=coarser.cast(mac.weights, mac.weight))
    raise HwNeuronError(
        f"the {width}-bit accumulator of {target.name} leaves no bits for the weights of a layer "
        f"of {mac.n_in:,} {mac.input.width}-bit inputs; choose narrower inputs or another target"
    )


def _weights_dominate(target: Target, mac: MacSpec) -> bool:
    """Whether the products reach further than the biases."""
    biases_alone = mac.replace(weights=0 * mac.weights)
    return accumulator_bits(target, mac) > accumulator_bits(target, biases_alone)


def _with_half_step(target: Target, mac: MacSpec) -> MacSpec:
    """Add half an output step to each bias, so that flooring rounds to nearest."""
    frac = max(mac.bias.frac, mac.output.frac + 1)
    biases = (mac.biases.astype(object) << frac - mac.bias.frac) + (1 << frac - mac.output.frac - 1)
    width = max(Span(biases.min(), biases.max()).bits, mac.bias.width)
    if not Accumulation(mac).output_cast.right or width > operand_widths(target, "bias")[-1]:
        return mac
    moved = mac.replace(biases=biases, bias=mac.bias.replace(width=width, frac=frac, signed=True))
    overflows = accumulator_bits(target, moved) > (target.arithmetic.accumulator_width or 1 << 20)
    wraps = Accumulation(moved).output_cast.limit == Limit.WRAP
    return mac if overflows or wraps else moved


def accumulator_frac(target: Target, mac: MacSpec) -> int:
    return mac.input.frac + mac.weight.frac - target.arithmetic.product_shift


def accumulator_bits(target: Target, mac: MacSpec) -> int:
    """The width at which the target's accumulator holds every sum that any input can give."""
    exact = Accumulation(mac.replace(product=None, accumulator=None))
    shift = exact.frac - accumulator_frac(target, mac)
    if shift <= 0:
        return exact.reach.bits - shift
    floored_terms = 1 + mac.n_in * (target.arithmetic.product_shift > 0)
    low, high = exact.reach
    return exact.reach._replace(low=(low >> shift) - floored_terms, high=high >> shift).bits


def _with_datapath(target: Target, mac: MacSpec, calibrated: bool) -> MacSpec:
    rules = target.arithmetic
    output = mac.output.replace(
        rounding=rules.rounding or mac.output.rounding,
        overflow=rules.overflow or mac.output.overflow,
    )
    is_one_precision = not calibrated and output in (mac.input, mac.weight, mac.bias)
    if rules.library == "hls4ml" and is_one_precision:
        return mac.replace(product=output, accumulator=output, lanes=1, output=output)
    if rules.accumulator_width is None:
        return mac.replace(output=output)
    accumulator = Format(
        rules.accumulator_width,
        accumulator_frac(target, mac),
        rounding="floor",
        overflow=rules.accumulator_overflow,
    )
    product = accumulator if rules.product_shift > 0 else None
    return mac.replace(product=product, accumulator=accumulator, lanes=rules.lanes, output=output)


def _with_unwrapped_output(mac: MacSpec) -> MacSpec:
    plan, output = Accumulation(mac), mac.output.replace(signed=True)
    while output.width > 1 and output.cast_rule(plan.frac, plan.span).limit != Limit.NONE:
        output = output.replace(frac=output.frac - 1)
    return mac.replace(output=output)


def target_unit(
    target: Target, function: Activation, input: Format, output: Format
) -> UnitSpec | None:
    """The activation unit that the target dictates, or None if any will do."""
    if target.arithmetic.library != "hls4ml":
        return None
    from hwneuron.design.units.classics import hls4ml_unit

    return hls4ml_unit(function, input, output)


def misfits(target: Target, design: DesignSpec) -> list[str]:
    """Why the target cannot run the design bit for bit, a sentence for each reason."""
    from hwneuron.hardware.cost import Estimate

    return list(Estimate(design, target).misfits)
