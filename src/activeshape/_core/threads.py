"""Work on every core. Kernels release the GIL, so threads are enough, and they are safe across fork."""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

Progress = Callable[[str, float], None]  # what is being done, and the fraction of it that is done
AHEAD = 3  # items that `ahead` makes in advance


def cores() -> int:
    """How many cores this process may use, within a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_quotas(Path("/"))])


@functools.cache
def _quotas(root: Path) -> list[int]:
    """In cores, rounded up: the CPU limits of this process's Linux control groups and of those above them."""
    quotas = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # versions 1 and 2
            for level in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # no limit is "max", -1 or no file
                    folder = root / "sys/fs/cgroup" / controllers / level
                    quota, period = (int(word) for file in files for word in (folder / file).read_text().split())
                    quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in the order of the items."""
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def thread_rows[Result](function: Callable[[slice], Result], count: int, block: int = 128) -> list[Result]:
    """Call `function` on each block of `count` rows, for work that is too small to hand out row by row."""
    return thread_map(function, [slice(start, min(start + block, count)) for start in range(0, count, block)])


@contextmanager
def ahead[Item](items: Generator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, made on another thread while the caller works."""

    def taken() -> Iterator[Item]:
        coming = deque(pool.submit(next, items) for _ in range(AHEAD))
        with suppress(StopIteration):
            while True:
                yield coming.popleft().result()
                coming.append(pool.submit(next, items))

    with closing(items), ThreadPoolExecutor(1) as pool:
        yield taken()


class _OneBlasThread(ContextDecorator):
    """Keeps NumPy's BLAS on the calling thread. Its own threads spin after each product, and ours do better.

    BLAS has one setting for the whole process. So it is put back when the last thread leaves, and the cascade's
    fits, which are too short to be worth that, make no product that is large enough to wake those threads.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._before: list[int] = []

    @functools.cached_property
    def _libraries(self) -> list[Any]:
        import numpy  # noqa: F401 - which loads the library
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._before))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._set(self._before)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries, counts, strict=True):
            library.set_num_threads(count)
            if hasattr(library, "clear_controlling_thread"):  # or no other thread could set it again
                library.clear_controlling_thread()


one_blas_thread = _OneBlasThread()
