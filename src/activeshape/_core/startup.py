"""Trimming the fixed cost of a run, which is nearly all of the wait for one photo."""

import atexit
import gc
import importlib
import sys


def load_numba_quickly() -> None:
    """Call before anything else imports Numba."""
    gc.set_threshold(50_000)  # its import makes a great many objects, and no garbage
    atexit.register(gc.freeze)  # nor need they be collected just before the process ends
    # Numba imports all of scipy.linalg only to learn whether np.correlate may use BLAS. No kernel calls that.
    probe = "scipy.linalg.cython_blas"
    if probe not in sys.modules:
        sys.modules[probe] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[probe]
