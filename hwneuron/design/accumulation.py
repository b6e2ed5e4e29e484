"""What a MAC does to its sums, and how far they can reach, proved from its actual weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Cast, Limit, cast_span, shifting
from hwneuron.arithmetic.integers import Span
from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.mac import MacSpec
from hwneuron.fixed.convert import cast_unbounded

OUTPUT_STREAM, BIAS_STREAM, PRODUCT_STREAM, SUM_STREAM = range(4)


class Accumulation:
    """A MAC's three casts, with every step left out that no input can need.

    acc = start; acc = sum_cast(acc, sum of product_cast(x * w)); y = output_cast(acc)

    - `frac`: the accumulator's fraction bits.
    - `start`: each neuron's bias in the accumulator.
    - `weight_sums`: the sum of each neuron's weights.
    - `product_span`, `term_span`: products before and after their cast.
    - `reach`: holds every partial sum that any input gives an accumulator with no width limit.
    - `span`: holds the real accumulator.
    """

    def __init__(self, mac: MacSpec, seed: int = 0) -> None:
        self.weight_span = Span(min(int(mac.weights.min()), 0), max(int(mac.weights.max()), 0))
        self.weight_sums = self._column_sums(mac.weights)
        self.product_span = mac.input.span.times(self.weight_span)
        term_frac = mac.input.frac + mac.weight.frac
        self.product_cast = Cast()
        if mac.product is not None:
            self.product_cast = mac.product.cast_rule(term_frac, self.product_span)
            term_frac = mac.product.frac
        self.term_span = cast_span(self.product_span, self.product_cast)

        accumulator = mac.accumulator
        self.frac = max(term_frac, mac.bias.frac) if accumulator is None else accumulator.frac
        if accumulator is None:
            self.bias_cast = shifting(mac.bias.frac - self.frac)
            self.sum_cast = shifting(term_frac - self.frac)
        else:
            self.bias_cast = accumulator.cast_rule(mac.bias.frac, mac.bias.span)
            self.sum_cast = shifting(term_frac - self.frac, accumulator.rounding)
        self.start = cast_unbounded(mac.biases, self.bias_cast, derive_seed(seed, BIAS_STREAM))

        self.reach = self.span = self._reach(mac)
        if accumulator is not None and not accumulator.limits.holds(self.reach):
            self.sum_cast = accumulator.cast_rule(term_frac)
            self.span = accumulator.limits
        self.output_cast = mac.output.cast_rule(self.frac, self.span)

    @property
    def can_overflow(self) -> bool:
        return bool(self.sum_cast.limit != Limit.NONE)

    @property
    def is_one_sum(self) -> bool:
        """Whether the order of the additions cannot matter. Wrapping commutes with addition."""
        rounds = self.product_cast.right or self.sum_cast.right
        return not (rounds or self.product_cast.limit or self.sum_cast.limit == Limit.SATURATE)

    def _column_sums(self, weights: NDArray[Any]) -> NDArray[np.object_]:
        exact = np.int64 if self.weight_span.bits + len(weights).bit_length() < 63 else object
        return weights.sum(axis=0, dtype=exact).astype(object)

    def _reach(self, mac: MacSpec) -> Span:
        # An input can be zero, so no partial sum goes further than the whole sum can.
        count, (least, most) = mac.n_in, mac.input.span
        positive = self._column_sums(np.maximum(mac.weights, 0))
        negative = self.weight_sums - positive
        ends = positive * least + negative * most, positive * most + negative * least
        low, high = _rounded_sums(*ends, count, self.product_cast)
        if self.product_cast.limit != Limit.NONE:
            every_low, every_high = (np.full_like(low, end * count) for end in self.term_span)
            if self.product_cast.limit == Limit.WRAP:
                low, high = every_low, every_high
            low, high = np.maximum(low, every_low), np.minimum(high, every_high)
        low, high = _rounded_sums(low, high, -(-count // mac.lanes), self.sum_cast)
        return Span(min((self.start + low).min(), 0), max((self.start + high).max(), 0))


def _rounded_sums(
    low: NDArray[Any], high: NDArray[Any], count: int, cast: Cast
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Bound a sum of `count` terms after each is rescaled, from its bounds before."""
    if not cast.right:
        return low << cast.left, high << cast.left
    dropped = (1 << cast.right) - 1
    nudges = cast.nudge, cast.nudge + cast.negative_nudge
    most_gained = dropped if cast.stochastic else max(nudges) + cast.odd_nudge
    most_lost = dropped - min(nudges)
    return -((count * most_lost - low) >> cast.right), (high + count * most_gained) >> cast.right
