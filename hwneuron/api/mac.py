"""The multiply-accumulate layer that users hold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.design.mac import MacSpec
from hwneuron.engine.mac import MacRunner
from hwneuron.fixed.arrays import as_codes
from hwneuron.fixed.format import Format


class Mac(MacRunner):
    """One dense layer on integer codes: `y_raw = mac(x_raw)`.

    `w_raw` is [n_in, n_out]. Without `product` and `accumulator` formats, the sum is exact and is
    rounded once, into `output`. `lanes` products are added exactly before each accumulator cast.
    `path` and `isa` force a choice that is otherwise made for speed; no choice changes the bits.
    """

    def __init__(
        self,
        w_raw: ArrayLike,
        b_raw: ArrayLike | None = None,
        *,
        input: Format | str,
        weight: Format | str,
        output: Format | str,
        bias: Format | str | None = None,
        product: Format | str | None = None,
        accumulator: Format | str | None = None,
        lanes: int = 1,
        seed: int = 0,
        path: str | None = None,
        isa: str | None = None,
        threads: int | None = None,
    ) -> None:
        """`bias` defaults to the weights' format, and the biases to zero."""
        weights = as_codes(w_raw, "weight code")
        biases: NDArray[Any] = as_codes(
            np.zeros(weights.shape[-1:], int) if b_raw is None else b_raw, "bias code"
        )
        formats: tuple[Any, ...] = (input, weight, bias or weight, output, product, accumulator)
        spec = MacSpec(weights, biases, *formats, lanes=lanes)  # type: ignore[misc]
        super().__init__(spec, seed=seed, path=path, isa=isa, threads=threads)

    def __repr__(self) -> str:
        spec = self.spec
        return f"<Mac {spec.n_in}x{spec.n_out}: {spec.input} x {spec.weight} -> {spec.output}>"
