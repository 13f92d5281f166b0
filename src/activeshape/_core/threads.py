"""Work on every core. Kernels release the GIL, so threads are enough, and they are safe across fork."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, float], None]  # what is being done, and the fraction of it that is done


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
