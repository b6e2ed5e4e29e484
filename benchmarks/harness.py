"""Times hwneuron beside its peers, taking turns, after checking that their results agree."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from hwneuron.engine.speed import median_seconds

ROUNDS = 5
SECONDS_PER_TURN = 0.12
# BLAS and onnxruntime threads spin for a while after a call, and would slow whoever is next.
PAUSE_SECONDS = 0.15


@dataclass(frozen=True)
class Peer:
    """`target` is the speed-up that hwneuron aims for.

    `codes` turns the peer's result into what hwneuron returns; it is None where the peer does not
    claim the same arithmetic. A slow peer may do only the first `share` of the rows.
    """

    name: str
    run: Callable[[], Any]
    target: float
    codes: Callable[[Any], Any] | None = np.asarray
    share: float = 1.0


@dataclass(frozen=True)
class Contest:
    """`macs` is the number of multiply-adds in one run, or 0 where a rate makes no sense."""

    name: str
    run: Callable[[], Any]
    peers: Sequence[Peer]
    macs: int = 0


def check(contest: Contest) -> None:
    ours = np.asarray(contest.run())
    for peer in contest.peers:
        theirs = peer.run()
        if peer.codes is not None:
            rows = ours[: round(len(ours) * peer.share)]
            np.testing.assert_array_equal(peer.codes(theirs), rows, f"{contest.name}: {peer.name}")


def _turn(run: Callable[[], Any]) -> float:
    time.sleep(PAUSE_SECONDS)
    return median_seconds(run, SECONDS_PER_TURN)


def seconds(contest: Contest) -> list[float]:
    """The median time of hwneuron, then of each peer, for the whole job."""
    check(contest)
    runs = [(contest.run, 1.0), *((peer.run, peer.share) for peer in contest.peers)]
    rounds = [[_turn(run) / share for run, share in runs] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]
