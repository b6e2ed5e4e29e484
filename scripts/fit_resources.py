"""Fits the FPGA resource model to Yosys, and checks it on designs that it was not fitted to.

    python scripts/fit_resources.py fit      # writes hwneuron/hardware/fpga/weights.json
    python scripts/fit_resources.py check    # prints the errors on other designs

Measurements are cached by their Verilog, so only what has changed is synthesised again.
"""

import hashlib
import json
import random
import tempfile
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
from platformdirs import user_cache_path
from scipy.optimize import lsq_linear

import hwneuron as hn
from hwneuron.api.export import export
from hwneuron.api.synth import synth
from hwneuron.hardware import fpga
from hwneuron.hardware.fpga.resources import take_census

PARTS = {"ice40": "ice40-up5k", "ecp5": "ecp5-25f", "xc7": "artix7-35t"}
WEIGHTS = Path(fpga.__file__).with_name("weights.json")
CACHE = user_cache_path("hwneuron") / "synthesis"
# A bit of most parts takes about one cell. These often merge with a neighbour, or take two.
LIKELY = {"clamp": 0.3, "second clamp": 0.3, "carry": 0.3, "test": 0.3, "table choice": 0.5}
LIKELY |= {"product adder": 0.3, "soft product": 2, "edge product": 2}
PULL = 0.1
HEAVY = 500  # designs from here, in each thousand, have large memories or many lanes
SCHEMES = ["interpolated", "pwl", "shift_add", "quadratic", "plan", "alaw", "alippi", "cri3"]
FUNCTIONS = ["logistic", "logistic", "tanh", "tanh", "relu", "relu", "leaky_relu", "softplus"]


def sample_design(seed):
    """A quantised random network, and how it is exported."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    is_large, is_wide = (seed % 1000 >= HEAVY and seed % 3 in rests for rests in ((0, 1), (2,)))
    sizes = [rng.choice([4, 8, 16, 30, 64, 100, 196, 400])]
    sizes += [
        rng.choice([5, 8, 12, 16, 24, 32, 50]) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))
    ]
    sizes += [rng.choice([1, 3, 5, 10])]
    if is_large:
        sizes[:-1] = [rng.choice([400, 640, 784]), rng.choice([24, 32, 48, 64, 100]), *sizes[2:-1]]
    weights = [numbers.normal(0, 2 / np.sqrt(a), (a, b)) for a, b in pairwise(sizes)]
    biases = [numbers.normal(0, 0.5, size) for size in sizes[1:]]
    functions = [rng.choice(FUNCTIONS)] * (len(sizes) - 2)
    functions += [rng.choice(["linear", "linear", "linear", "logistic"])]
    network = hn.Network.from_arrays(weights, biases, functions)
    x = numbers.uniform(rng.choice([0, -1]), 1, (200, sizes[0]))

    width = rng.choice([8, 10, 12, 16, 16, 18])
    fixed = f"ap_fixed<{width},{width // 3 + 1}{rng.choice(['', ',AP_RND,AP_SAT'])}>"
    bits = {"bits": rng.choice([3, 4, 5, 6, 8, 8, 8, 8, 10, 12, 14, 16])}
    options = rng.choice(
        [bits] * 7
        + [
            bits | {"lanes": rng.choice([2, 3, 4])},
            bits | {"accumulator": bits["bits"] + 6},
            {"precision": fixed},
            {"precision": fixed, "target": "hls4ml"} if functions[0] in FUNCTIONS[:6] else bits,
        ]
    )
    if is_large:
        options = {"bits": rng.choice([4, 6, 8, 8, 8, 12, 16])}
    if is_wide:
        options = bits | {"lanes": rng.choice([2, 4, 6]), "product": rng.choice([None, 12, 16])}
    macs = rng.choice([1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 8, 16][: 8 if "lanes" in options else None])
    settings = {"macs": macs, "reloadable": rng.random() < 0.1}
    if functions[0] == "logistic" and len(sizes) > 2 and "bits" in options and rng.random() < 0.7:
        options["unit"] = [rng.choice(SCHEMES)] * (len(sizes) - 2) + ["default"]
    return hn.quantize(network, x, **options), settings


def measured(design, settings, family):
    with tempfile.TemporaryDirectory() as folder:
        export(design, folder, samples=1, **settings)
        files = sorted(path for path in Path(folder).iterdir() if path.suffix in (".v", ".mem"))
        hardware = [path for path in files if not path.stem.endswith(("tb", "inputs", "expected"))]
        digest = hashlib.sha256(b"".join(map(Path.read_bytes, hardware))).hexdigest()
        record = CACHE / f"{family}-{digest}.json"
        if not record.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(synth(folder, PARTS[family], route=False).as_dict()))
    return json.loads(record.read_text())


def runs(seeds, family):
    for seed in seeds:
        design, settings = sample_design(seed)
        yield seed, design, settings, measured(design, settings, family)


def fitted(counts, cells):
    """Least relative error with no negative weight. Each is drawn toward what its part suggests."""
    parts = sorted({part for count in counts for part in count})
    shares = np.array([[count.get(part, 0) for part in parts] for count in counts]) / np.c_[cells]
    rows = np.vstack([shares, PULL * np.eye(len(parts))])
    goal = np.r_[np.ones(len(cells)), [PULL * LIKELY.get(part, 1) for part in parts]]
    return dict(zip(parts, lsq_linear(rows, goal, (0, np.inf)).x.round(3).tolist(), strict=True))


@click.command(help=__doc__)
@click.argument("action", type=click.Choice(["fit", "check"]))
@click.option("--family", "families", type=click.Choice(PARTS), multiple=True, default=list(PARTS))
def main(action, families):
    for family in families:
        first, usual, heavy = (0, 80, 21) if action == "fit" else (1000, 40, 9)
        usual -= (30 if action == "fit" else 20) * (family == "xc7")  # its runs are the slowest
        seeds = [first + number for number in (*range(usual), *range(HEAVY, HEAVY + heavy))]
        results = list(runs(seeds, family))
        if action == "fit":
            counts = [take_census(design, family, **how) for _, design, how, _ in results]
            real = [result[-1] for result in results]
            weights = {
                "luts": fitted([census.logic for census in counts], [r["luts"] for r in real]),
                "ffs": fitted([census.registers for census in counts], [r["ffs"] for r in real]),
            }
            kept = json.loads(WEIGHTS.read_text())
            WEIGHTS.write_text(json.dumps(kept | {family: weights}, indent=1) + "\n")
        else:
            report(family, results)


def report(family, results):
    rows = []
    for seed, design, settings, real in results:
        guess = fpga.estimate(design, family, **settings)
        rows.append(
            (
                abs(guess.luts / real["luts"] - 1),
                abs(guess.ffs / real["ffs"] - 1),
                guess.dsps == real["dsps"],
                abs(guess.brams - real["brams"]) <= max(1, real["brams"] / 10),
            )
        )
        if rows[-1][0] > 0.2 or not all(rows[-1][2:]):
            print(f"  design {seed}: {guess}, but {[real[name] for name in guess._fields]}")
    luts, ffs, dsps, brams = np.array(rows).T
    print(
        f"{family}, {len(rows)} designs: multipliers exact in {dsps.sum():.0f}; "
        f"block RAMs within one or 10% in {brams.sum():.0f}; "
        f"LUTs within 20% in {(luts <= 0.2).sum()} "
        f"(mean {luts.mean():.1%}, worst {luts.max():.1%}); "
        f"flip-flops mean {ffs.mean():.1%}, worst {ffs.max():.1%}"
    )


if __name__ == "__main__":
    main()
