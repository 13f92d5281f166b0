"""Trimming the fixed cost of a run, which is nearly all of the wait for one photo."""

import atexit
import gc
import importlib
import os
import sys


def start_lightly() -> None:
    """Call before NumPy is imported, and only in a process of our own."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin as they start, and are never used
    gc.set_threshold(50_000)  # Numba's import makes a great many objects, and no garbage
    atexit.register(gc.freeze)  # nor need they be collected just before the process ends
    # Where SciPy is installed, Numba imports all of scipy.linalg only to learn whether np.correlate may use BLAS.
    probe = "scipy.linalg.cython_blas"
    if probe not in sys.modules:
        sys.modules[probe] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[probe]
