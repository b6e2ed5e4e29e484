"""The helper threads that share a large job with the caller."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from hwneuron.errors import HwNeuronError, whole_number

MOST_THREADS = 1024


def thread_count(threads: int | None = None) -> int:
    """The given count, else HWNEURON_THREADS, else every core that this process may use."""
    if threads is None and (setting := os.environ.get("HWNEURON_THREADS")):
        if not setting.isdecimal():
            raise HwNeuronError(f"HWNEURON_THREADS must be a whole number, not {setting!r}")
        threads = int(setting)
    if threads is not None:
        return whole_number("threads", threads, 1, MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child inherits the pool, but not its threads."""
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 2), f"hwneuron-{process_id}")


def start_helpers(count: int, work: Callable[[], int]) -> list[Future[int]]:
    """Start up to `count` helpers. None can while Python exits; the caller then works alone."""
    helpers = []
    with suppress(RuntimeError):
        for _ in range(count):
            helpers.append(_pool(os.getpid()).submit(work))
    return helpers
