"""Rounds a layer's weights so that its sums, not its weights, stay near the float network's.

The error of each rounded weight is taken up by those not yet rounded, as far as their inputs are
correlated with its own. This is the method of GPTQ (Frantar et al., 2022) in its nearest-plane
form. The inputs are the datapath's own codes, so the weights also undo what they can of the
earlier layers' error, and the bias takes up the mean of what is left.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.explore.points import exponent
from hwneuron.fixed.format import Format
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Dense

WIDEST_FED_BACK = 40  # beyond it, float64's own rounding would be fed back
_BLOCK = 1024  # inputs solved together; the time grows with the cube of this
_PANEL = 32
_LEAST_DAMPING, _SCARCITY_DAMPING = 0.02, 0.15


class _Block(NamedTuple):
    inputs: NDArray[np.intp]
    gram: Floats
    pull: Floats  # [i, j]: how far the error of weight j moves the best value of weight i


class Feedback:
    """One layer's least-squares problem, set up once for any number of weight formats."""

    def __init__(self, layer: Dense, codes: NDArray[Any], input: Format, sums: Floats) -> None:
        count = len(codes)
        # Weights are scaled to about 1 and inputs are codes, so no square leaves float64's range.
        self._scale = exponent(float(abs(layer.weights).max()))
        self._weights = np.ldexp(layer.weights, -self._scale)
        x = codes.astype(np.float64)
        missing = np.ldexp(sums - layer.biases, input.frac - self._scale) - x @ self._weights
        # The bias absorbs the means, as far as this many rows can be trusted to show them.
        absorbed = 1 - (count + 1) ** -0.5
        x -= absorbed * x.mean(axis=0)
        self._x, self._missing = x, missing - absorbed * missing.mean(axis=0)

        self.energies = np.einsum("ij,ij->j", x, x)
        # Damping keeps the weights near their float values where the rows say little.
        share = _LEAST_DAMPING + _SCARCITY_DAMPING * min(layer.n_in / count, 20)
        self._damping = share * float(self.energies.mean()) or 1.0
        order = np.argsort(-self.energies, kind="stable")
        self._blocks = [self._block(order[i : i + _BLOCK]) for i in range(0, len(order), _BLOCK)]
        self.energies += self._damping

    def _block(self, inputs: NDArray[np.intp]) -> _Block:
        inputs = inputs[::-1]  # rounding runs backwards, and the strongest inputs go first
        x = self._x.take(inputs, axis=1)
        gram = x.T @ x
        gram[np.diag_indices_from(gram)] += self._damping
        factor = np.linalg.cholesky(gram).T
        return _Block(inputs, gram, np.ascontiguousarray(factor / factor.diagonal()[:, None]))

    def best(self, formats: Sequence[Format]) -> tuple[Format, NDArray[Any]]:
        """The format that leaves the least error in the sums, and the weights' codes in it."""
        neurons = self._weights.shape[1]
        steps = np.repeat([2.0 ** (-fmt.frac - self._scale) for fmt in formats], neurons)
        low, high = np.repeat(np.array([fmt.limits for fmt in formats], float), neurons, axis=0).T
        weights, missing = (np.tile(a, len(formats)) for a in (self._weights, self._missing))
        codes = np.empty_like(weights)
        for inputs, gram, pull in self._blocks:
            x = self._x.take(inputs, axis=1)
            ideal = weights[inputs] + np.linalg.solve(gram, x.T @ missing)
            codes[inputs] = _nearest_plane(ideal / steps, pull, low, high)
            missing -= x @ (codes[inputs] * steps - weights[inputs])
        losses = (missing**2).sum(axis=0) + self._damping * ((codes * steps - weights) ** 2).sum(0)
        best = int(losses.reshape(-1, neurons).sum(axis=1).argmin())
        return formats[best], codes[:, best * neurons :][:, :neurons].astype(formats[best].dtype)


def _nearest_plane(ideal: Floats, pull: Floats, low: Floats, high: Floats) -> Floats:
    codes, errors = np.empty_like(ideal), np.empty_like(ideal)
    for end in range(len(ideal), 0, -_PANEL):
        start = max(end - _PANEL, 0)
        aims = ideal[start:end] + pull[start:end, end:] @ errors[end:]
        for i in range(end - 1, start - 1, -1):
            aim = aims[i - start] + pull[i, i + 1 : end] @ errors[i + 1 : end]
            np.minimum(np.maximum(np.rint(aim), low), high, out=codes[i])
            np.subtract(ideal[i], codes[i], out=errors[i])
    return codes
