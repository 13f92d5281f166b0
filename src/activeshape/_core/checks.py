"""Checks on options, and on the arrays that kernels will trust."""

from typing import Any

import numpy as np

from .errors import ActiveShapeError


def expect(name: str, array: Any, dtype: type, *shape: int | None) -> None:
    """Refuse an array that a kernel could not safely take. None in `shape` is any length."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.flags.c_contiguous
        and array.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    ):
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise ActiveShapeError(f"expected {name} as {np.dtype(dtype)} {shape}, found {found}")
    if not np.isfinite(array).all():
        raise ActiveShapeError(f"expected finite numbers in {name}, found NaN or infinity")


def expect_within(name: str, value: Any, low: float, high: float, kind: type = float) -> None:
    """Refuse a number outside low..high, or a fraction where `kind` is int."""
    if not (isinstance(value, int | np.integer | kind) and low <= value <= high):  # type: ignore[operator]
        noun = "a whole number" if kind is int else "a number"
        raise ActiveShapeError(f"expected {name} to be {noun} from {low} to {high}, found {value!r}")
