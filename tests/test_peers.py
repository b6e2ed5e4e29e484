"""The benchmark's peers compute what hwneuron does, at sizes that the oracle is too slow for."""

import numpy as np
import pytest

import hwneuron as hn
from benchmarks import peers
from benchmarks.harness import Contest, Peer, check

Q15, OUTPUT = hn.Format(16, 15), hn.Format(16, 10)
X, W = (np.random.default_rng(n).integers(-(2**15), 2**15, (n, 777), np.int16) for n in (301, 99))


def test_exact_sums_equal_blas_and_apytypes(isa):
    codes = hn.Mac(W.T, input=Q15, weight=Q15, output=OUTPUT)(X)
    np.testing.assert_array_equal(codes, peers.blas(W.T, 20, OUTPUT, np.float64)(X))
    product = peers.apy_array(X, Q15) @ peers.apy_array(W.T.copy(), Q15)
    np.testing.assert_array_equal(codes, peers.apy_codes(peers.apy_cast(product, OUTPUT)))


@pytest.mark.parametrize("rounding", ["half_up", "half_even"])
def test_stepwise_sums_equal_a_plain_loop(isa, rounding):
    sums = hn.Format(19, 15, rounding=rounding)
    mac = hn.Mac(W.T, input=Q15, weight=Q15, product=sums, accumulator=sums, output=sums)
    expected = peers.numba_loop(X, W.T.copy(), 15, rounding == "half_even", *sums.span)
    np.testing.assert_array_equal(mac(X), expected)


def test_a_peer_with_other_bits_stops_the_benchmark():
    with pytest.raises(AssertionError, match="sum: other"):
        check(Contest("sum", lambda: [1, 2], [Peer("other", lambda: [1, 3], 1)]))
