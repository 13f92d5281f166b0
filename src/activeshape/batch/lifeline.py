"""Tying a worker process to its parent. This imports little, so that a process that is no longer needed ends soon."""

import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from .._core.startup import start_lightly


def hold(lifeline: Connection) -> None:
    """End this process as soon as the parent's end of a pipe closes, which it also does after `kill -9`."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for stream in 1, 2:  # and so is the talking
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    start_lightly()
