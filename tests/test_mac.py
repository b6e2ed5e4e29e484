import random
from contextlib import suppress

import numpy as np
import oracle
import pytest
from support import random_codes, random_format, vectors

import hwneuron as hn
from hwneuron import Format

SIGNALS = ("input", "weight", "bias", "product", "accumulator", "output")


def on_every_path(w, b, **options):
    """One Mac for each path that can run these formats."""
    macs = []
    for path in ("exact", "stepwise", "general"):
        with suppress(hn.HwNeuronError):
            macs.append(hn.Mac(w, b, path=path, **options))
            assert macs[-1].path == path
    assert hn.Mac(w, b, **options).path == macs[0].path
    return macs


def random_case(rng, roundings=tuple(oracle.ROUND)):
    widest = rng.choice([4, 8, 12, 16, 16, 24, 32, 64])
    formats = {name: random_format(rng, (1, widest)) for name in ("input", "weight", "bias")}
    exact_frac = formats["input"].frac + formats["weight"].frac
    for name in ("product", "accumulator", "output"):
        if name == "output" or rng.random() < 0.5:
            widths, fracs = (1, min(3 * widest, 64)), (exact_frac - widest - 3, exact_frac + 3)
            formats[name] = random_format(rng, widths, fracs, roundings)
    n_in, n_out = rng.randint(1, 9), rng.choice([1, 2, 3, 17])
    x = random_codes(rng, formats["input"], rng.choice([1, 2, 9]), n_in)
    w, b = (
        random_codes(rng, formats["weight"], n_in, n_out),
        random_codes(rng, formats["bias"], n_out),
    )
    return x, w, b, formats | {"lanes": rng.choice([1, 1, 2, 3, 50])}


@pytest.mark.parametrize("name", ["dense", "cmsis"])
def test_vectors(isa, name):
    for case in vectors(name):
        formats = {signal: case[signal] and Format(**case[signal]) for signal in SIGNALS}
        macs = on_every_path(case["w"], case["b"], **formats)
        assert len(macs) > 1
        for mac in macs:
            assert mac(case["x"]).tolist() == case["expected"], (mac.kernel, formats)


def test_random_formats_match_the_oracle(isa):
    rng, kernels = random.Random(isa), set()
    for _ in range(350):
        x, w, b, options = random_case(rng)
        expected = oracle.mac(x, w, b, **options)
        for mac in on_every_path(w, b, **options):
            kernels.add(mac.kernel.split()[0])
            assert mac(x).tolist() == expected, (mac.kernel, options)
            assert mac(x[0].astype(np.int64)).tolist() == expected[0], (mac.kernel, options)
    assert kernels >= {"dot16", "mul32", "step32", "step64", "step128", "Python"}


def test_stochastic_rounding_and_watching_agree_on_every_path(isa):
    rng = random.Random(isa)
    for seed in range(150):
        x, w, b, options = random_case(rng, ("stochastic", "half_away"))
        *fast, general = on_every_path(w, b, seed=seed, **options)
        for mac in fast:
            assert mac(x).tolist() == general(x).tolist(), (mac.kernel, options)
            assert mac(x[1:], first_row=1).tolist() == general(x)[1:].tolist()
            assert mac.sums(x).tolist() == general.sums(x).tolist()
            assert [p.tolist() for p in mac.watch(x)] == [p.tolist() for p in general.watch(x)]


def test_a_call_may_bring_its_own_seed():
    options = {"input": "s8/0", "weight": "s8/1", "output": "s8/0:stochastic"}
    mac, x = hn.Mac([[1]], **options), np.ones((200, 1), int)
    assert (mac(x, seed=3) == hn.Mac([[1]], seed=3, **options)(x)).all()
    assert 50 < (mac(x, seed=3) != mac(x)).sum() < 150


def test_watch_sees_a_wrap_that_cancels():
    mac = hn.Mac(
        [[7], [7], [-7]], input="s4/0", weight="s4/0", accumulator="s7/0:wrap", output="s8/0"
    )
    seen = mac.watch([7, 7, 7])
    assert [int(plane[0]) for plane in seen] == [49, -49, 49, -79, 98]


@pytest.mark.parametrize(
    ("input", "weight"),
    [("u8/0", "s8/0"), ("s8/0", "u8/0"), ("s13/0", "s14/0"), ("s16/0", "s16/0"), ("u16/0", "u16/0"),
     ("s18/0", "s25/0"), ("s32/0", "s32/0"), ("u32/0", "s20/0"), ("s64/0", "s50/0")],
)  # fmt: skip
def test_long_sums_of_extreme_codes_never_overflow(isa, input, weight):
    fx, fw, rng = Format.parse(input), Format.parse(weight), random.Random(5)
    x, w = random_codes(rng, fx, 7, 2501), random_codes(rng, fw, 2501, 5)
    x[0], x[1], w[:, 0], w[:, 1] = fx.min_code, fx.max_code, fw.min_code, fw.max_code
    mac = hn.Mac(w, input=fx, weight=fw, output="s64/0")
    assert mac.path == "exact"
    assert mac.sums(x).tolist() == (x.astype(object) @ w.astype(object)).tolist()


@pytest.mark.parametrize("accumulator", [None, "s18/0"])
def test_odd_shapes_layouts_and_threads(isa, accumulator):
    generator = np.random.default_rng(6)
    for samples, n_in, n_out in [
        (0, 3, 2),
        (1, 1, 1),
        (13, 5, 65),
        (701, 131, 97),
        (3, 9001, 33),
        (50_000, 3, 1),
    ]:
        x, w = (
            generator.integers(-128, 128, (samples, n_in)),
            generator.integers(-128, 128, (n_in, n_out)),
        )
        expected = np.zeros((samples, n_out), int)
        for i in range(n_in):
            expected += x[:, i, None] * w[i]
            expected = expected.clip(-(2**17), 2**17 - 1) if accumulator else expected
        for threads in (1, 3):
            mac = hn.Mac(
                w,
                input="s8/0",
                weight="s8/0",
                accumulator=accumulator,
                output="s32/0",
                threads=threads,
            )
            frozen = x.astype(np.int8)
            frozen.flags.writeable = False
            for form in (
                x,
                frozen,
                np.asfortranarray(x),
                x.astype(">i2"),
                np.repeat(x, 2, 1)[:, ::2],
            ):
                np.testing.assert_array_equal(mac(form), expected)
            np.testing.assert_array_equal(mac(x[::-2]), expected[::-2])


def test_an_accumulator_proved_safe_takes_the_exact_path():
    options = {"input": "s8/0", "weight": "s8/0", "accumulator": "s12/0", "output": "s16/0"}
    assert hn.Mac([[7], [-8]], **options).path == "exact"
    assert hn.Mac([[9], [-8]], **options).path == "stepwise"


def test_the_mac_keeps_its_own_weights():
    w = np.array([[1], [2]], np.int8)
    mac = hn.Mac(w, input="s8/0", weight="s8/0", output="s8/0")
    w[:] = 0
    assert mac([1, 1]).tolist() == [3]


@pytest.mark.parametrize("path", ["exact", "stepwise", "general"])
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.array([[0, 0], [0, 8]], np.int8), r"input code 8 at \[1, 1\] is outside -8..7"),
        (np.array([2**32, 0]), r"input code 4294967296 at \[0\] is outside"),
        (np.array([2**64 - 1, 0], np.uint64), "is outside"),
        ([2**80, 0], "is outside"),
        (
            np.zeros((2, 3), np.int8),
            r"takes 2 inputs, shaped \[samples, 2\] or \[2\], not \[2, 3\]",
        ),
        (np.zeros((1, 1, 2), np.int8), "takes 2 inputs"),
        (np.zeros(2), "must be integers, not float64"),
    ],
)
def test_bad_inputs_are_refused(path, x, message):
    mac = hn.Mac([[1], [2]], input="s4/0", weight="s4/0", output="s8/0", path=path)
    mac(np.zeros(2, np.int8))
    with pytest.raises(hn.HwNeuronError, match=message):
        mac(x)


@pytest.mark.parametrize(
    ("w", "b", "options", "message"),
    [
        ([[8]], [0], {}, r"weight code 8 at \[0, 0\] is outside"),
        ([[1]], [-9], {}, r"bias code -9 at \[0\] is outside"),
        ([[1, 1]], [0], {}, "2 neurons, but the biases"),
        ([1], [0], {}, r"shaped \[inputs, neurons\]"),
        ([[1]], [0], {"lanes": 0}, "lanes must be at least 1"),
        ([[1]], [0], {"product": "s4/-1", "path": "exact"}, "exact path cannot"),
        ([[1]], [0], {"isa": "mmx"}, "unknown instruction set"),
    ],
)
def test_bad_layers_are_refused(w, b, options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        hn.Mac(w, b, input="s4/0", weight="s4/0", output="s8/0", **options)


@pytest.mark.parametrize(
    "accumulator", ["s32/30", "s32/29:half_away", "u31/30", "s32/30:saturate_symmetric", "s64/62"]
)
def test_an_accumulator_that_fills_its_lane_saturates(isa, accumulator):
    rng, fmt = random.Random(7), Format.parse("Q31" if "64" in accumulator else "Q15")
    x, w = random_codes(rng, fmt, 9, 30), random_codes(rng, fmt, 30, 3)
    formats = dict.fromkeys(("input", "weight", "bias"), fmt)
    formats |= dict.fromkeys(("accumulator", "output"), Format.parse(accumulator))
    mac = hn.Mac(w, w[0], **formats)
    assert "brimful" in mac.kernel
    assert mac(x).tolist() == oracle.mac(x, w, w[0], **formats)
