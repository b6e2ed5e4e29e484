"""Measure the default rounding and the search on a model, for docs/quantize.md and docs/search.md.

python scripts/measure_search.py MODEL DATA SCALE SEEDS
"""

import sys

import numpy as np

import hwneuron as hn


def main(model: str, data: str, scale: str, seeds: str) -> None:
    network = hn.load(model)
    x, labels = hn.load_data(data, network, scale=scale)
    taught, unseen = np.array_split(np.random.default_rng(0).permutation(len(x)), 2)
    for bits in (3, 4, 6, 8):
        for plain in (True, False):
            design = hn.quantize(network, x[taught], bits=bits, plain=plain)
            result = hn.compare(design, x[unseen], labels[unseen])
            print(f"{bits=} {plain=}", result.float_accuracy, result.fixed_accuracy, result.sqnr_db)
    for seed in range(int(seeds)):
        found = hn.search(network, x, labels, max_drop=0.5, seed=seed)
        drop = found.chosen.held_out.drop.value
        print(f"{seed=}", found.design.weight_bits, f"{drop=:.2f}", found.holds_budget, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
