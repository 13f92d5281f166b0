"""The cores of this machine.

The Python between the kernels holds the GIL for a good part of each image, so threads alone do not scale. A process
takes most of a second to start, though. So threads begin the work, and hand it to processes once those are ready.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from .drafts import Pictures
from .inputs import Input
from .job import Job, Outcome
from .processes import MOST_PROCESSES, new_process
from .workers import Pending, Workers

LONG_BATCH = 250  # images: fewer would be done before a process has paid for its start
GPU_THREADS = 4  # each holds a batch of decoded images

_job: Job  # in a worker process


@contextmanager
def on_this_machine(job: Job, cores: int, images: int) -> Iterator[Workers]:
    if job.is_on_gpu:  # the threads take turns there, and decode meanwhile
        cores, images = min(cores, GPU_THREADS), 0
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(cores)
        try:
            yield _Cores(job, cores, pool, cleanup, images >= LONG_BATCH)
        finally:
            pool.shutdown(cancel_futures=True)  # before the processes are ended, so that none is writing a picture


class _Cores:
    chunk = 8

    def __init__(self, job: Job, count: int, pool: ThreadPoolExecutor, cleanup: ExitStack, is_long: bool) -> None:
        self._job, self._count, self._pool, self._cleanup = job, count, pool, cleanup
        self._idle: SimpleQueue[Executor] = SimpleQueue()
        self._lacks_processes = is_long

    def count(self) -> int:
        return self._count

    def submit(self, items: Sequence[Input]) -> Pending:
        if self._lacks_processes:
            self._lacks_processes = False
            self._spread_out(items[0])
        return self._pool.submit(self._run, items).result

    def _spread_out(self, example: Input) -> None:
        for _ in range(min(self._count - 1, MOST_PROCESSES)):
            if process := new_process(self._cleanup):
                with suppress(BrokenExecutor):
                    process.submit(_prepare, self._job, example).add_done_callback(partial(self._enlist, process))

    def _enlist(self, process: Executor, preparation: Future[None]) -> None:
        if not preparation.exception():
            self._idle.put(process)

    def _run(self, items: Sequence[Input]) -> list[Outcome]:
        with suppress(Empty, BrokenExecutor):
            process = self._idle.get_nowait()
            outcomes = process.submit(_work, items).result()
            self._idle.put(process)
            return outcomes
        return self._job.run(items)


def _prepare(job: Job, example: Input) -> None:
    """Keep the job, and load the kernels."""
    global _job
    _job = job
    replace(job, pictures=Pictures()).run([example])


def _work(items: Sequence[Input]) -> list[Outcome]:
    return _job.run(items)
