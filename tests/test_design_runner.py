import pickle
import random
from itertools import pairwise

import numpy as np
import oracle
import pytest
from support import random_codes, random_format

import hwneuron as hn
from hwneuron.design.design import Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.design.wire import Wire
from hwneuron.engine.unit import UnitRunner


def leaky_unit(fx, fy):
    """x for x >= 0, else 3x/8."""
    x = Wire.input(fx.span)
    y = (x < 0).select(x * 3, x << 3).cast(fx.frac + 3, fy)
    return UnitSpec("exact", "leaky", hn.Activation("leaky_relu", alpha=0.375), fx, fy, y.circuit())


def leaky_oracle(code, fx, fy):
    value = oracle.value(code, fx)
    return oracle.quantize(value if value >= 0 else value * 3 / 8, fy)


def random_design(rng, roundings=tuple(oracle.ROUND)):
    widest = rng.choice([6, 10, 16, 30, 64])
    sizes = [rng.randint(1, 20) for _ in range(rng.randint(2, 4))]

    def fmt():
        return random_format(rng, (widest // 2, widest), (widest // 4, widest // 2), roundings)

    layers, fx = [], fmt()
    for n_in, n_out in pairwise(sizes):
        fw, fb, fu, fy = fmt(), fmt(), fmt(), fmt()
        w, b = random_codes(rng, fw, n_in, n_out), random_codes(rng, fb, n_out)
        mac = MacSpec(w, b, fx, fw, fb, fu, accumulator=rng.choice([None, fmt()]))
        layers.append(Layer(mac, leaky_unit(fu, fy)))
        fx = fy
    return hn.Design(layers, hn.Network.from_arrays([layer.mac.weights for layer in layers]))


def test_units_match_the_oracle(isa):
    rng = random.Random(1)
    for _ in range(150):
        fx, fy = (random_format(rng, (1, rng.choice([8, 18, 64]))) for _ in range(2))
        codes = random_codes(rng, fx, 70)
        assert UnitRunner(leaky_unit(fx, fy))(codes).tolist() == [
            leaky_oracle(c, fx, fy) for c in codes
        ]


def test_designs_match_the_oracle(isa):
    rng = random.Random(2)
    for _ in range(30):
        design = random_design(rng)
        x = random_codes(rng, design.input, 3, design.reference.n_in)
        expected = x
        for layer in design.layers:
            mac = layer.mac
            signals = {
                name: getattr(mac, name)
                for name in ("input", "weight", "bias", "output", "accumulator")
            }
            sums = oracle.mac(expected, mac.weights, mac.biases, **signals)
            expected = [
                [leaky_oracle(u, mac.output, layer.unit.output) for u in row] for row in sums
            ]
        assert design.raw(x).tolist() == expected
        assert design.raw(x[0]).tolist() == expected[0]
        assert design.layer_codes(x)[-1].output.tolist() == expected
        assert pickle.loads(pickle.dumps(design)).raw(x).tolist() == expected


def test_one_pass_equals_layer_by_layer_with_stochastic_rounding():
    rng = random.Random(3)
    for seed in range(20):
        design = random_design(rng, ("stochastic",)).replace(seed=seed)
        x = np.random.default_rng(seed).normal(
            size=(60 if design.input.width > 30 else 3000, design.reference.n_in)
        )
        codes = design.layer_codes(design.input_codes(x))[-1].output
        np.testing.assert_array_equal(design(x), design.output.to_float(codes))


def test_bad_inputs_are_named():
    design = random_design(random.Random(4))
    x = np.zeros((5, design.reference.n_in))
    x[3, 0] = np.nan
    with pytest.raises(hn.HwNeuronError, match=r"nan at \[3, 0\]"):
        design(x)
    with pytest.raises(hn.HwNeuronError, match="the network takes"):
        design(np.zeros((2, 99)))
    with pytest.raises(hn.HwNeuronError, match="is outside"):
        design.raw([2**70] * design.reference.n_in)


def test_a_table_index_must_be_provably_inside_the_table():
    with pytest.raises(hn.HwNeuronError, match=r"4 entries is indexed by 0\.\.7"):
        Wire.input(hn.Format(3, 0, False).span).lookup([1, 2, 3, 4])
