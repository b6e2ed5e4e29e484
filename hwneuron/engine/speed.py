"""Measures a MAC's speed, and the most that this CPU's multiply instruction can do."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np

from hwneuron.engine.exact import choose_split
from hwneuron.engine.mac import MacRunner
from hwneuron.kernels.pipeline import Pipeline, PipelineBuilder
from hwneuron.kernels.tile import PEAK_STEPS, TILE_ROWS, Multiplier, pack_strips, tile_strips

_PEAK_TILES = 8192


def median_seconds(run: Callable[[], object], budget: float) -> float:
    """The median time of one call, over about `budget` seconds and at least one call."""
    samples: list[float] = []
    batch, started = 1, time.perf_counter()
    while not samples or time.perf_counter() - started < budget:
        start = time.perf_counter()
        for _ in range(batch):
            run()
        elapsed = time.perf_counter() - start
        samples.append(elapsed / batch)
        batch *= 2 if elapsed < 1e-3 else 1  # the clock itself would blur shorter spans
    return median(samples)


def best_multiplier(mac: MacRunner) -> Multiplier:
    """The instruction that forms exact sums of this MAC's operands fastest."""
    weight_bits = mac.accumulation.weight_span.bits
    return choose_split(mac.isa, mac.spec.input.span, weight_bits, "i64", mac.spec.n_in).op


def peak_macs_per_second(mac: MacRunner, budget: float) -> float:
    """The rate of `best_multiplier` on the MAC's threads, with every operand in the L1 cache."""
    op, byte = best_multiplier(mac), np.dtype(np.uint8)
    lanes = op.lanes(mac.isa)
    operands = pack_strips(np.ones((PEAK_STEPS * op.group, lanes)), op.weight, lanes, op.group)
    macs = operands.size * TILE_ROWS * tile_strips(mac.isa)
    built = PipelineBuilder(mac.isa, byte, 1)
    result, parameters = built.plane("u8", 1, None), (built.address(operands), 0)
    built.add(f"peak_{op.name}", built.input, result, parameters, work=op.cost * macs)
    pipeline, tiles = Pipeline(built, byte, 1, mac.threads), np.zeros((_PEAK_TILES, 1), byte)
    return _PEAK_TILES * macs / median_seconds(lambda: pipeline.run(tiles), budget)
