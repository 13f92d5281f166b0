"""What the profiles' kernels share: a buffer of padded rows, and the normalising of each row."""

import numpy as np

from .._core.kernels.jit import allocating_helper, helper
from .._core.kernels.simd import LANES, load, splat, store, total


@allocating_helper
def padded_rows(count: int, length: int) -> tuple[np.ndarray, int]:
    """A flat buffer and its stride, in whole vectors. Filled in order, a row may spill a vector into the next."""
    stride = -(-length // LANES) * LANES
    return np.empty(count * stride + LANES, np.float32), stride


@allocating_helper
def normalised(rows: np.ndarray, count: int, length: int, by_sum: float, by_itself: float) -> np.ndarray:
    """(count, length) in the same buffer: each y of `padded_rows` becomes y / (by_sum Σ|y| + by_itself |y|).

    Dividing by the mean absolute value and then applying the sigmoid y / (|y| + c) is (c / length, 1) in one division.
    The padding must be zero.
    """
    stride, own = -(-length // LANES) * LANES, splat(by_itself)
    for row in range(count):
        magnitudes = splat(1e-6)  # a blank patch gives zeros
        for j in range(0, stride, LANES):
            magnitudes = magnitudes + abs(load(rows, row * stride + j))
        shared = splat(total(magnitudes) * np.float32(by_sum))
        for j in range(0, stride, LANES):
            y = load(rows, row * stride + j)
            store(rows, row * length + j, y / (shared + own * abs(y)))
    return rows[: count * length].reshape(count, length)


@helper
def corner(picture: np.ndarray, x: float, y: float, size: int) -> int:
    """The flat index of the top left of a square around a pixel, kept inside the picture.

    An even square has one more pixel before the place than after it.
    """
    left = min(max(int(x) - size // 2, 0), picture.shape[1] - size)
    return min(max(int(y) - size // 2, 0), picture.shape[0] - size) * picture.shape[1] + left


@helper
def run_length(places: np.ndarray, first: int, longest: int) -> int:
    """How many places from `first` lie one below another. A separable filter shares its first pass among them."""
    count = 1
    while (
        count < min(longest, len(places) - first)
        and places[first + count, 0] == places[first, 0]
        and places[first + count, 1] == places[first, 1] + count
    ):
        count += 1
    return count
