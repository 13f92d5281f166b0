"""The classical 1-D profile: the gradient along the contour's normal (thesis, equation 2.8)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._core.checks import expect_within
from .._core.kernels.jit import allocating_kernel, helper
from .._core.kernels.simd import LANES, load, splat, store
from .._core.storage import storable
from .base import Profile
from .buffers import normalised, padded_rows

_LONGEST_RUN = 64


@storable("line profile")
@dataclass(frozen=True, kw_only=True)
class LineProfile(Profile):
    """`length` differences between samples a pixel apart, divided by their absolute sum."""

    length: int = 17
    on_normal: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        expect_within("length", self.length, 2, 128, int)

    @property
    def reach(self) -> int:
        return self.length // 2 + 2

    def describe(self, picture: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        assert normals is not None
        return _describe(picture, places, normals, self.length)


@helper
def _interpolate(picture: np.ndarray, x: float, y: float) -> float:
    x, y = min(x if x > 0 else 0.0, picture.shape[1] - 1.001), min(y if y > 0 else 0.0, picture.shape[0] - 1.001)
    column, row, one = np.uint32(x), np.uint32(y), np.uint32(1)
    across, down = np.float32(x - column), np.float32(y - row)
    upper = picture[row, column] + across * (picture[row, column + one] - picture[row, column])
    lower = picture[row + one, column] + across * (picture[row + one, column + one] - picture[row + one, column])
    return upper + down * (lower - upper)


@allocating_kernel
def _describe(picture: np.ndarray, places: np.ndarray, normals: np.ndarray, length: int) -> np.ndarray:
    rows, stride = padded_rows(len(places), length)
    line = np.zeros(_LONGEST_RUN + stride + 1, np.float32)
    first = 0
    while first < len(places):
        x, y, dx, dy = places[first, 0], places[first, 1], normals[first, 0], normals[first, 1]
        count = 1  # candidates that follow each other along one normal share their samples
        while count < min(_LONGEST_RUN, len(places) - first):
            k = first + count
            apart = abs(places[k, 0] - x - count * dx) + abs(places[k, 1] - y - count * dy)
            if apart > 1e-6 or normals[k, 0] != dx or normals[k, 1] != dy:
                break
            count += 1
        for j in range(count + length):
            line[j] = _interpolate(picture, x + (j - length / 2) * dx, y + (j - length / 2) * dy)
        for k in range(count):
            for j in range(0, stride, LANES):
                store(rows, (first + k) * stride + j, load(line, k + j + 1) - load(line, k + j))
            store(rows, (first + k) * stride + length, splat(0))
        first += count
    return normalised(rows, len(places), length, 1.0, 0.0)
