"""The MAC in Python's own integers: slow, and right at any width."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.arithmetic.cast import Cast, confine, rescale
from hwneuron.arithmetic.noise import derive_seed, noise_at
from hwneuron.design.accumulation import PRODUCT_STREAM, SUM_STREAM, Accumulation
from hwneuron.design.mac import MacSpec


def general_sums(
    codes: NDArray[Any],
    mac: MacSpec,
    plan: Accumulation,
    seed: int,
    first_row: int,
    *,
    watch: bool = False,
) -> NDArray[np.object_]:
    """Accumulators [samples, 1, neurons]; with `watch`, four planes of extremes follow."""
    inputs, weights = codes.astype(object), mac.weights.astype(object)
    total = np.broadcast_to(plan.start, (len(inputs), mac.n_out))
    if plan.is_one_sum and not watch:
        left = plan.product_cast.left + plan.sum_cast.left
        return confine(total + ((inputs @ weights) << left), plan.sum_cast)[:, None]
    extremes = {PRODUCT_STREAM: [total * 0, total * 0], SUM_STREAM: [total, total]}
    rows = np.arange(first_row, first_row + len(inputs), dtype=np.uint64)[:, None]
    neurons = np.arange(mac.n_out, dtype=np.uint64)

    def cast(raw: NDArray[Any], rule: Cast, whole: Any, stream: int, step: int) -> Any:
        noise = None
        if rule.stochastic:
            positions = (rows * mac.n_in + step) * mac.n_out + neurons
            noise = noise_at(derive_seed(seed, stream), positions).astype(object)
        value = rescale(raw, rule, whole, noise)
        if watch:
            least, greatest = extremes[stream]
            extremes[stream] = [np.minimum(least, value), np.maximum(greatest, value)]
        return confine(value, rule)

    for group, first in enumerate(range(0, mac.n_in, mac.lanes)):
        terms: Any = sum(
            cast(inputs[:, step, None] * weights[step], plan.product_cast, 0, PRODUCT_STREAM, step)
            for step in range(first, min(first + mac.lanes, mac.n_in))
        )
        total = cast(terms, plan.sum_cast, total, SUM_STREAM, group)
    return np.stack(
        [total, *extremes[PRODUCT_STREAM], *extremes[SUM_STREAM]][: 5 if watch else 1], axis=1
    )
