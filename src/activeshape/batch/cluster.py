"""The workers of a Dask cluster."""

import logging
import math
import pickle
import secrets
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from typing import Any

from .. import __version__
from .._core.errors import ActiveShapeError
from .inputs import Input
from .job import Job, Outcome
from .workers import Pending, Workers

try:
    import dask
    import distributed
except ImportError as error:
    raise ActiveShapeError("--cluster needs Dask, which is the extra `cluster`: pip install distributed") from error

CONNECT_SECONDS = 4.0


@contextmanager
def on_cluster(job: Job, address: str, say: Callable[[str], None]) -> Iterator[Workers]:
    """Connect to a scheduler. Its workers must see the images, and any picture folders, at the same paths."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # each failure is raised too
    with dask.config.set({"distributed.comm.timeouts.connect": CONNECT_SECONDS}):
        try:
            client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ActiveShapeError(f"{address}: expected a Dask scheduler, found none: {error}") from error
        with closing(_Cluster(client, address)) as cluster:
            cluster.load(job, say)
            yield cluster


class _Cluster:
    chunk = 64

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._address, self._carrier = client, address, f"activeshape-{secrets.token_hex(8)}"
        self._threads, self._counted = 1, -math.inf

    def load(self, job: Job, say: Callable[[str], None]) -> None:
        """A plugin reaches each worker once, also one that joins or restarts later."""
        with self._connected():
            if not self._client.nthreads():
                say(f"Waiting for workers to join {self._address}. docs/batches.md says how to start them.")
                self._client.wait_for_workers(1)
            with self._same_release():
                self._client.run(_check_release, __version__)
                self._client.register_plugin(_Carrier(self._carrier, __version__, pickle.dumps(job)))

    def count(self) -> int:
        if time.monotonic() - self._counted > 5:  # workers come and go
            with self._connected():
                self._threads, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._threads

    def submit(self, items: Sequence[Input]) -> Pending:
        with self._connected():
            # As bytes, so that Dask does not search the inputs for futures and the scheduler need not build them.
            future = self._client.submit(_run, self._carrier, __version__, pickle.dumps(items), pure=False)

        def result() -> list[Outcome]:
            try:
                with self._connected(), self._same_release():
                    return future.result()
            except distributed.KilledWorker as error:
                names = f"{items[0].name} to {items[-1].name}"
                raise ActiveShapeError(f"{names}: every worker that took these died: short of memory?") from error

        return result

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):  # the scheduler may be gone, or the plugin never arrived
                self._client.unregister_worker_plugin(self._carrier)
        self._client.close()

    @contextmanager
    def _same_release(self) -> Iterator[None]:
        """A worker without activeshape, or with a much older one, cannot even take the call."""
        try:
            yield
        except (_OtherRelease, ImportError, AttributeError, TypeError) as error:
            found = error if isinstance(error, _OtherRelease) else f"another: {error}"
            raise ActiveShapeError(
                f"{self._address}: expected activeshape release {__version__} on every worker, found {found}"
            ) from error

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise ActiveShapeError(f"{self._address}: lost the connection to the scheduler") from error


class _OtherRelease(Exception):
    pass


class _Carrier(distributed.WorkerPlugin):
    def __init__(self, name: str, wanted: str, pickled: bytes) -> None:
        self.name, self.wanted, self.pickled = name, wanted, pickled

    def setup(self, worker: Any) -> None:
        self.job = pickle.loads(self.pickled) if self.wanted == __version__ else None


def _check_release(wanted: str) -> None:
    if __version__ != wanted:
        raise _OtherRelease(f"{__version__} on {socket.gethostname()}")


def _run(carrier: str, wanted: str, items: bytes) -> list[Outcome]:
    _check_release(wanted)  # again, since a worker may join at any time
    plugin: Any = distributed.get_worker().plugins[carrier]
    return plugin.job.run(pickle.loads(items))
