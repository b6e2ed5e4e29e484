"""Runs one job on many items: here, on any `concurrent.futures` executor, or on Dask.

A job holds the data, and keeps its caches between items, so each worker should get it only once.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from hwneuron.errors import HwNeuronError, import_extra

Job = Callable[[Any], Any]
# Gives (item, result) for each item, in whatever order they finish. No result is None.
Mapper = Callable[[Sequence[Any]], Iterator[tuple[Any, Any]]]

# An executor offers no place for a worker's data but the worker's own module.
_RESIDENT: dict[str, Job] = {}
_MOST_RESIDENT = 4


def one_blas_thread() -> Any:
    """A context for many small matrix products, where BLAS's threads only spin against others."""
    return threadpool_limits(1, user_api="blas")


@contextmanager
def workers(job: Job, executor: Any = None, scheduler: str | None = None) -> Iterator[Mapper]:
    """`executor` may also be a Dask client; `scheduler` is the address of a Dask scheduler."""
    if executor is not None and scheduler is not None:
        raise HwNeuronError("give an executor or a scheduler, not both")
    if scheduler is not None or hasattr(executor, "register_plugin"):
        import_extra("distributed", "dask")
        from hwneuron.explore.cluster import connected, dask_workers

        with ExitStack() as stack:
            client = executor if scheduler is None else stack.enter_context(connected(scheduler))
            yield stack.enter_context(dask_workers(job, client))
    elif executor is None:
        yield lambda items: ((item, job(item)) for item in items)
    elif hasattr(executor, "submit"):
        token = secrets.token_hex(8)
        try:
            yield partial(_map, executor, token, job)
        except BrokenExecutor as error:
            raise HwNeuronError(f"the executor broke: {error}") from error
        finally:
            _RESIDENT.pop(token, None)
    else:
        raise HwNeuronError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}"
        )


def _run(token: str, job: Job | None, item: Any) -> Any:
    """The job's result, or None if this worker has not been sent the job."""
    if job is not None and token not in _RESIDENT:
        for old in list(_RESIDENT)[: 1 - _MOST_RESIDENT]:
            _RESIDENT.pop(old, None)
        _RESIDENT[token] = job
    job = _RESIDENT.get(token, job)
    return None if job is None else job(item)


def _map(
    executor: Executor, token: str, job: Job, items: Sequence[Any]
) -> Iterator[tuple[Any, Any]]:
    """Items go out bare. When some come back undone, one of them goes out again with the job."""
    running: dict[Future[Any], Any] = {}
    undone = list(items)
    carrier: Future[Any] | None = None
    refused = False
    try:
        while undone or running:
            if carrier not in running:
                if refused and undone:
                    item = undone.pop(0)
                    running[carrier := executor.submit(_run, token, job, item)] = item
                    refused = False
                else:
                    running |= {executor.submit(_run, token, None, item): item for item in undone}
                    undone = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item = running.pop(future)
                if (result := future.result()) is None:
                    undone.append(item)
                    refused = refused or carrier not in running
                else:
                    yield item, result
    finally:
        for future in running:
            future.cancel()
