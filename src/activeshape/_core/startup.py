"""Trimming the fixed cost of a run, which is nearly all of the wait for one photo."""

import atexit
import gc
import os


def start_lightly() -> None:
    """Call before NumPy is imported, and only in a process of our own."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin as they start, and are never used
    gc.set_threshold(50_000)  # its import makes a great many objects, and no garbage
    atexit.register(gc.freeze)  # nor need they be collected just before the process ends
