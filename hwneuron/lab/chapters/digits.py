"""The built-in digit network, which several chapters put on hardware."""

from functools import cache, lru_cache
from typing import Any

import hwneuron as hn


@cache
def demo() -> tuple[hn.Network, Any, Any]:
    return hn.load_demo()


@lru_cache(maxsize=128)
def digits_design(bits: int | None = None, target: str | None = None) -> hn.Design:
    network, x, _ = demo()
    return hn.quantize(network, x, bits=bits, target=target)


@lru_cache(maxsize=256)
def accuracy(model: hn.Network | hn.Design) -> float:
    network, x, labels = demo()
    return float((network.decide(model(x)) == labels).mean())
