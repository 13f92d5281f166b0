"""Handing work out and taking the results back in order, with only a few in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Protocol

from .inputs import Input
from .job import Job, Outcome

Pending = Callable[[], list[Outcome]]  # waits for them


class Workers(Protocol):
    """Threads or a cluster. `chunk` is how many images are worth one hand-over."""

    chunk: int

    def count(self) -> int: ...

    def submit(self, items: Sequence[Input]) -> Pending: ...


def in_order(workers: Workers, items: Iterable[Input]) -> Iterator[Outcome]:
    """The outcome of each image. Chunks start small, so that a short batch is shared out too."""
    remaining = iter(items)
    pending: deque[Pending] = deque()
    sent = 0
    while chunk := list(islice(remaining, min(workers.chunk, 1 + sent // (4 * workers.count())))):
        pending.append(workers.submit(chunk))
        sent += len(chunk)
        while len(pending) > 4 * workers.count():
            yield from pending.popleft()()
    while pending:
        yield from pending.popleft()()


class Threads:
    """Decoding, finding and fitting all release the GIL."""

    chunk = 4

    def __init__(self, job: Job, pool: ThreadPoolExecutor, count: int) -> None:
        self._job, self._pool, self._count = job, pool, count

    def count(self) -> int:
        return self._count

    def submit(self, items: Sequence[Input]) -> Pending:
        return self._pool.submit(self._job.run, items).result


@contextmanager
def on_threads(job: Job, count: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(count)
    try:
        yield Threads(job, pool, count)
    finally:
        pool.shutdown(cancel_futures=True)
