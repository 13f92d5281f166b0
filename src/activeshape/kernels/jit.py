"""How every kernel is compiled: on first use, cached, without the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},  # all but the two that assume away NaN and infinity
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls.

    The cache notices edits to the kernel's own file only: after editing a helper elsewhere, delete `__pycache__`.
    """
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # nowhere to write a cache
        return cast(Function, numba.njit(**OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, which is quicker without a wrapper for Python."""
    return cast(Function, numba.extending.register_jitable(**OPTIONS)(function))
