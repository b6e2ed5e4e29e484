"""Runs a job on a Dask cluster."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.comm import get_address_host_port

from hwneuron.errors import HwNeuronError
from hwneuron.explore.executors import Job, Mapper

_PATIENCE = 10  # seconds


class _Resident(WorkerPlugin):
    """The scheduler keeps a plugin, and hands it to each worker that is there or joins later."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _run(item: Any, name: str) -> Any:
    plugin: Any = get_worker().plugins[name]
    return plugin.job(item)


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        get_address_host_port(address)  # a client would hang on a malformed address
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise HwNeuronError(
            f"cannot reach a Dask scheduler at {address!r} ({error}); `dask scheduler` starts one"
        ) from error
    with client:
        yield client


@contextmanager
def dask_workers(job: Job, client: Client) -> Iterator[Mapper]:
    name = f"hwneuron-{secrets.token_hex(8)}"

    def mapper(items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        futures = {client.submit(_run, item, name, pure=False): item for item in items}
        try:
            for future in as_completed(futures, loop=client.loop):
                yield futures[future], future.result()
        except KilledWorker as error:
            raise HwNeuronError(f"one design kept ending its Dask worker: {error}") from error
        finally:
            if unfinished := [future for future in futures if not future.done()]:
                client.cancel(unfinished)

    try:
        client.wait_for_workers(1, timeout=6 * _PATIENCE)
    except TimeoutError as error:
        raise HwNeuronError(
            "the Dask scheduler has no workers; `dask worker ADDRESS` starts one"
        ) from error
    client.register_plugin(_Resident(job), name=name)
    try:
        yield mapper
    finally:
        with suppress(OSError):  # a lost scheduler must not cost the results
            client.unregister_worker_plugin(name)
