"""The workers of a Dask cluster."""

import logging
import pickle
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..errors import ActiveShapeError
from .inputs import Input
from .job import Job, Outcome
from .workers import Pending, Workers

try:
    import distributed
except ImportError as error:
    raise ActiveShapeError("--cluster needs Dask: pip install 'activeshape[cluster]'") from error

CONNECT_SECONDS = 3


@contextmanager
def on_cluster(job: Job, address: str, say: Callable[[str], None]) -> Iterator[Workers]:
    """Connect to a scheduler. Its workers must see the images, and any picture folders, at the same paths."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # each failure is raised too
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ActiveShapeError(f"{address}: expected a Dask scheduler, found none that answers ({error})") from error
    # A plugin reaches each worker once, also one that joins or restarts later.
    carrier = _Carrier(f"activeshape-{secrets.token_hex(8)}", pickle.dumps(job))
    try:
        if not client.nthreads():
            say(f"Waiting for a worker: start one with `dask worker {address}`.")
            client.wait_for_workers(1)
        try:
            client.register_plugin(carrier)
        except (ImportError, AttributeError, TypeError) as error:
            raise ActiveShapeError(f"{address}: expected the same activeshape on each worker: {error}") from error
        yield _Cluster(client, carrier.name)
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise ActiveShapeError(f"{address}: lost the connection to the scheduler") from error
    finally:
        with suppress(Exception):  # the scheduler may be gone, and then there is nothing to tidy
            client.unregister_worker_plugin(carrier.name)
        client.close()


class _Cluster:
    chunk = 64

    def __init__(self, client: distributed.Client, carrier: str) -> None:
        self._client, self._carrier = client, carrier
        self._threads, self._counted = 1, -float("inf")

    def count(self) -> int:
        if time.monotonic() - self._counted > 5:  # workers come and go
            self._threads, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._threads

    def submit(self, items: Sequence[Input]) -> Pending:
        # As bytes, so that Dask does not search the inputs for futures and the scheduler need not build them.
        return _Remote(self._client.submit(_run, self._carrier, pickle.dumps(items), pure=False), items)


@dataclass
class _Remote:
    future: distributed.Future
    items: Sequence[Input]

    def result(self) -> list[Outcome]:
        try:
            return self.future.result()
        except distributed.KilledWorker as error:
            first, last = self.items[0].name, self.items[-1].name
            raise ActiveShapeError(f"{first} to {last}: every worker that took these died: short of memory?") from error


class _Carrier(distributed.WorkerPlugin):
    def __init__(self, name: str, pickled: bytes) -> None:
        self.name, self.pickled = name, pickled

    def setup(self, worker: Any) -> None:
        self.job = pickle.loads(self.pickled)


def _run(carrier: str, items: bytes) -> list[Outcome]:
    plugin: Any = distributed.get_worker().plugins[carrier]
    return plugin.job.run(pickle.loads(items))
