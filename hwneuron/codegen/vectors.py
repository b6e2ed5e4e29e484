"""Input codes that work a design hard."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.design.design import DesignSpec
from hwneuron.limits import check_limit

MAX_VECTOR_CODES = 1 << 24
_USUAL_PRODUCTS = 100_000
_EVERY_CODE_WIDTH = 16


def check_vector_count(design: DesignSpec, samples: int) -> None:
    codes = samples * (design.reference.n_in + design.reference.n_out)
    check_limit("take fewer samples: the test vectors' number of codes", codes, MAX_VECTOR_CODES)


def stress_codes(
    design: DesignSpec, samples: int | None = None, seed: int = 0, *, is_unit: bool = False
) -> NDArray[Any]:
    """Extreme and random codes; by default, as many as simulate in a moment."""
    fmt, weights = design.input, design.layers[0].mac.weights
    if samples is None and is_unit and fmt.width <= _EVERY_CODE_WIDTH:
        return np.arange(fmt.min_code, fmt.max_code + 1).astype(fmt.dtype)[:, None]
    if samples is None:
        products = sum(layer.mac.weights.size for layer in design.layers)
        samples = min(max(_USUAL_PRODUCTS // products, 8), 1 << 14 if is_unit else 256)
    check_vector_count(design, samples)

    rng = np.random.default_rng(seed)
    shape = samples, len(weights)
    codes = rng.integers(fmt.min_code, fmt.max_code, shape, fmt.dtype, endpoint=True)
    # Codes of full size saturate most networks, and hide faults, so every other sample is smaller.
    codes[1::2] >>= rng.integers(0, fmt.width, (samples // 2, 1), fmt.dtype)

    low, high = np.array(fmt.span, fmt.dtype)
    extremes: list[Any] = [np.full(len(weights), code) for code in (high, low)]
    for neuron in rng.permutation(weights.shape[1])[: max(samples // 8, 1)]:
        is_positive = weights[:, neuron] > 0  # these take the neuron's sum as far as it goes
        extremes += [np.where(is_positive, high, low), np.where(is_positive, low, high)]
    chosen = extremes[: samples // 2]
    codes[: len(chosen)] = np.reshape(chosen, (-1, len(weights)))
    return codes
