"""The cores of this machine.

The Python between the kernels holds the GIL for a good part of each image, so threads alone do not scale. A process
takes most of a second to start, though. So threads begin the work, and hand it to processes once those are ready.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from .inputs import Input
from .job import Job, Outcome
from .pictures import Pictures
from .workers import Pending, Workers, without_library_threads

LONG_BATCH = 100  # images
MOST_PROCESSES = 15  # each holds its own Numba, and a container may see far more cores than it has memory for


@contextmanager
def on_this_machine(job: Job, cores: int) -> Iterator[Workers]:
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(cores)
        try:
            yield _Cores(job, cores, pool, cleanup)
        finally:
            pool.shutdown(cancel_futures=True)  # before the processes are ended, so that none is writing a picture


class _Cores:
    chunk = 8

    def __init__(self, job: Job, count: int, pool: ThreadPoolExecutor, cleanup: ExitStack) -> None:
        self._job, self._count, self._pool, self._cleanup = job, count, pool, cleanup
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        self._submitted = 0

    def count(self) -> int:
        return self._count

    def submit(self, items: Sequence[Input]) -> Pending:
        if self._submitted < LONG_BATCH <= self._submitted + len(items):
            self._spread_out(items[0])
        self._submitted += len(items)
        return self._pool.submit(self._run, items).result

    def _spread_out(self, example: Input) -> None:
        self._cleanup.enter_context(without_library_threads())
        for _ in range(min(self._count - 1, MOST_PROCESSES)):
            process = _Process()
            self._cleanup.callback(process.end)
            threading.Thread(target=self._enlist, args=(process, example), daemon=True).start()

    def _enlist(self, process: "_Process", example: Input) -> None:
        if process.ask((self._job, example)):
            self._idle.put(process)

    def _run(self, items: Sequence[Input]) -> list[Outcome]:
        with suppress(Empty):
            process = self._idle.get_nowait()
            if outcomes := process.ask(items):
                self._idle.put(process)
                return outcomes
        return self._job.run(items)  # also if the process died: an error will be raised here, where it can be told


class _Process:
    """Runs `serve`. It gets no Ctrl-C of its own, and ends when its input closes, also after `kill -9` of this one."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
            start_new_session=True,
        )

    def ask(self, question: object) -> Any:
        """The answer, or None if the process has ended."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            pickle.dump(question, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        return None

    def end(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """Take a job and an image to load the kernels with, and then answer each list of inputs with their outcomes."""
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    job, example = pickle.load(questions)
    replace(job, pictures=Pictures()).run([example])
    answer = True
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        answer = job.run(pickle.load(questions))
