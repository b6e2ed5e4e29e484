"""A MAC's casts as circuits, so that Verilog and C are written from the rules the engine uses."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hwneuron.arithmetic.cast import Cast, Limit, apply_cast, shifting
from hwneuron.arithmetic.integers import Span
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.circuit import Circuit
from hwneuron.design.mac import MacSpec
from hwneuron.design.wire import Wire
from hwneuron.limits import MAX_WIRE_BITS, check_limit


def union(spans: Iterable[Span]) -> Span:
    """The span that holds them all, and zero."""
    ends = [0, *(int(end) for span in spans for end in span)]
    return Span(min(ends), max(ends))


class SumRule(NamedTuple):
    """`acc = circuit((acc << right) + (sum of a group's terms << left))`."""

    left: int
    right: int
    circuit: Circuit

    @property
    def is_plain(self) -> bool:
        """Whether it only adds. The result is then proved to fit the accumulator."""
        return len(self.circuit.nodes) == 1


class LayerCasts:
    """What one layer asks of a MAC. With `any_weights`, whatever its weights and biases become."""

    def __init__(self, mac: MacSpec, any_weights: bool = False) -> None:
        actual = Accumulation(mac)
        proof = Accumulation(_extremes(mac)) if any_weights else actual
        self.mac, self.start, self.frac = mac, actual.start, proof.frac
        self.start_span = union([Span(proof.start.min(), proof.start.max())])
        self.span, self.can_overflow = union([proof.span]), proof.can_overflow
        check_limit("the width of an exported accumulator", self.span.bits, MAX_WIRE_BITS // 2)
        self.product_span = proof.product_span
        self.term_zeros = proof.product_cast.left  # low bits that a finer product format adds
        self.group_span = proof.term_span.times(Span(0, min(mac.lanes, mac.n_in)))

        # Layers with equal keys can share a rule.
        changes = mac.product if proof.product_cast != Cast() else None
        self.product_key = changes and (mac.input.frac + mac.weight.frac, changes)
        self.output_key = mac.output, self.frac
        self.shift = proof.sum_cast.right - proof.sum_cast.left
        rounding = mac.accumulator.rounding if mac.accumulator and self.shift > 0 else "floor"
        self.rounding = "half_even" if rounding == "stochastic" else rounding
        self.unlimited_key = self.shift, self.rounding
        limit = mac.accumulator and (mac.accumulator.limits, mac.accumulator.overflow)
        self.limited_key = *self.unlimited_key, limit


def _extremes(mac: MacSpec) -> MacSpec:
    """Four neurons whose sums reach as far as any can."""
    weights, bias = np.tile(np.repeat(mac.weight.span, 2), (mac.n_in, 1)), mac.bias
    if mac.accumulator and mac.accumulator.cast_rule(bias.frac, bias.span).limit == Limit.WRAP:
        bias = mac.accumulator  # a bias that wraps can land anywhere
    return mac.replace(weights=weights, biases=np.tile(bias.span, 2), bias=bias)


def product_rule(layers: Sequence[LayerCasts]) -> Circuit:
    """From an exact product to the term that is added, for layers with one `product_key`."""
    product, key = Wire.input(union(layer.product_span for layer in layers)), layers[0].product_key
    return (product.cast(*key) if key else product).circuit()


def output_rule(layers: Sequence[LayerCasts]) -> Circuit:
    """From a finished sum to the unit's input, for layers with one `output_key`."""
    total = Wire.input(union(layer.span for layer in layers))
    return total.cast(layers[0].frac, layers[0].mac.output).circuit()


def sum_rule(layers: Sequence[LayerCasts]) -> SumRule:
    first, group = layers[0], union(layer.group_span for layer in layers)
    held = union(layer.span for layer in layers)
    # Longer shifts give the same codes, and would need wider words.
    shift = min(max(first.shift, -held.bits - 1), group.bits + 1)
    cast = shifting(shift, first.rounding)
    left, right = cast.left, cast.right
    if first.mac.accumulator and any(layer.can_overflow for layer in layers):
        limit = first.mac.accumulator.cast_rule(first.frac)
        cast = Cast(*cast[:6], limit.limit, limit.low, limit.high)
    ends = ((acc << right) + (terms << left) for acc, terms in zip(held, group, strict=True))
    total = Wire.input(Span(*ends))
    return SumRule(left, right, total.constant(apply_cast(total, cast._replace(left=0))).circuit())
