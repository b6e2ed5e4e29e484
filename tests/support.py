"""Test vectors, public models, and seeded random formats and codes."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import oracle
import pytest

import hwneuron as hn

ROOT = Path(__file__).parent.parent
MODELS = ROOT.parent / "shared" / "models"
needs_models = pytest.mark.skipif(not MODELS.is_dir(), reason="the public model files are absent")


def require_tools(*programs):
    """Skip where a program is absent; in CI, which installs them all, fail."""
    if missing := [program for program in programs if not shutil.which(program)]:
        stop = pytest.fail if os.environ.get("HWNEURON_REQUIRE_TOOLS") else pytest.skip
        stop(f"{', '.join(missing)} not installed")


def vectors(name):
    lines = (ROOT / "tests" / "vectors" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def random_format(rng, widths=(1, 64), fracs=None, roundings=tuple(oracle.ROUND)):
    """`rng` is a `random.Random`."""
    width = rng.randint(*widths)
    frac = rng.randint(*(fracs or (-3, width + 3)))
    signed = width == 64 or rng.random() < 0.7
    return hn.Format(width, frac, signed, rng.choice(roundings), rng.choice(oracle.OVERFLOWS))


def random_codes(rng, fmt, *shape):
    """Codes of every size, a third of them at the format's ends."""
    low, high = oracle.code_range(fmt)

    def code():
        if rng.random() < 0.33:
            return rng.choice((low, high))
        return rng.randint(low, high) >> rng.choice((0, 0, rng.randrange(fmt.width)))

    return np.array([code() for _ in range(int(np.prod(shape)))], fmt.dtype).reshape(shape)
