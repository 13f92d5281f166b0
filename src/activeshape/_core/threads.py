"""Work on every core. Kernels release the GIL, so threads are enough, and they are safe across fork."""

import functools
import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, float], None]  # what is being done, and the fraction of it that is done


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


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in the order of the items."""
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def thread_rows(function: Callable[[slice], Result], count: int, block: int = 128) -> list[Result]:
    """Call `function` on each block of `count` rows, for work that is too small to hand out row by row."""
    return thread_map(function, [slice(start, min(start + block, count)) for start in range(0, count, block)])
