"""Starting worker processes."""

import signal
import sys
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack

MOST_PROCESSES = 15  # each holds its own Numba, and a container may see far more cores than it has memory for


def new_process(cleanup: ExitStack) -> Executor | None:
    """One that `cleanup` ends at once. It is a pool of its own, so that its death breaks no other.

    None where there can be no processes.
    """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from .lifeline import hold

    context = multiprocessing.get_context("spawn")  # a fork would copy the threads' locks
    try:
        theirs, ours = context.Pipe(duplex=False)
        cleanup.enter_context(theirs)
        process = cleanup.enter_context(ProcessPoolExecutor(1, context, hold, (theirs,)))
        cleanup.enter_context(ours)  # last in, so first out: the pool then has nothing to wait for
        with ThreadPoolExecutor(1, initializer=_block_interrupts) as starter:
            starter.submit(process.submit, int).result()  # it starts with its first task
    except OSError, NotImplementedError:
        return None
    return process


def _block_interrupts() -> None:
    """The processes that this thread starts inherit it, and so print no traceback on an early Ctrl-C."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
