"""The part of an image around one object, at every scale that a model reads."""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper, kernel
from .simd import LANES, bilinear, lane_numbers, load, maximum, minimum, splat, store, store_places

MARGIN = 2.0  # how far the pyramid extends beyond the points, in radii of the shape
LONGEST_STEP = 1.5  # in pixels of a level: sampling it more sparsely would alias


class Pyramid(NamedTuple):
    """Halvings of a region, packed for kernels. All that it takes and gives is in the image's own coordinates.

    Attributes:
        pixels: uint8, the levels one after another, finest first.
        levels: a row a level: its start in `pixels`, width, height, and the 2 x 3 matrix from the image to it.
    """

    pixels: np.ndarray
    levels: np.ndarray

    @classmethod
    def around(cls, image: np.ndarray, points: np.ndarray, resolution: float, margin: float = MARGIN) -> "Pyramid":
        """The region around complete `points`, with no more detail than `resolution` pixels a radius needs."""
        image = image.view()
        image.flags.writeable = False  # or the kernel would be compiled once for each kind
        return cls(*_build(image, points, float(resolution), margin))

    def transformed(self, matrix: np.ndarray) -> "Pyramid":
        """The same pixels, as if the image had been warped by a 2 x 3 matrix: mirrored, for one."""
        return Pyramid(self.pixels, _transformed(self.levels, np.ascontiguousarray(matrix, np.float64)))

    def sample(self, matrix: np.ndarray, width: int, height: int) -> np.ndarray:
        """A float32 picture whose pixel (x, y) is the image at `matrix @ (x, y, 1)`. Edges are repeated."""
        out = np.empty((height, -(-width // LANES) * LANES), np.float32)
        _sample(self.pixels, self.levels, tuple(np.asarray(matrix, np.float64).ravel()), out)
        return out[:, :width]


@kernel
def _transformed(levels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    xx, xy, x0, yx, yy, y0 = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[1, 0], matrix[1, 1], matrix[1, 2]
    area, moved = xx * yy - xy * yx, levels.copy()
    for level in moved:
        for at in (3, 6):
            a, b = (level[at] * yy - level[at + 1] * yx) / area, (level[at + 1] * xx - level[at] * xy) / area
            level[at], level[at + 1], level[at + 2] = a, b, level[at + 2] - a * x0 - b * y0
    return moved


@kernel
def _sample(pixels: np.ndarray, levels: np.ndarray, matrix: tuple[float, ...], out: np.ndarray) -> None:
    warp(pixels, levels, matrix, out.shape[1], out.shape[0], out)


@helper
def warp(
    pixels: np.ndarray, levels: np.ndarray, matrix: tuple[float, ...], width: int, height: int, out: np.ndarray
) -> None:
    """For kernels: `Pyramid.sample` into the start of `out`. `matrix` is six floats, `width` a multiple of 8."""
    xx, xy, x0, yx, yy, y0 = matrix
    area, k = abs(xx * yy - xy * yx), 0
    while (
        k + 1 < len(levels) and area * abs(levels[k, 3] * levels[k, 7] - levels[k, 4] * levels[k, 6]) > LONGEST_STEP**2
    ):
        k += 1
    start, columns, rows = int(levels[k, 0]), int(levels[k, 1]), int(levels[k, 2])
    a, b, c, d, e, f = levels[k, 3], levels[k, 4], levels[k, 5], levels[k, 6], levels[k, 7], levels[k, 8]
    xx, xy, x0, yx, yy, y0 = (
        a * xx + b * yx, a * xy + b * yy, a * x0 + b * y0 + c, d * xx + e * yx, d * xy + e * yy, d * x0 + e * y0 + f
    )  # fmt: skip
    zero, right, bottom = splat(0), splat((columns - 1) * (1 - 1e-6)), splat((rows - 1) * (1 - 1e-6))
    places, downs = np.empty(width, np.uint32), np.empty(width, np.float32)
    for row in range(height):  # in two passes, because one long chain of dependent steps leaves the processor waiting
        across, left, top = lane_numbers(), splat(x0 + xy * row), splat(y0 + yy * row)
        for column in range(0, width, LANES):
            x = minimum(maximum(left + across * splat(xx), zero), right)
            y = minimum(maximum(top + across * splat(yx), zero), bottom)
            x, y = store_places(places, column, columns, x, y)
            store(out, row * width + column, x)
            store(downs, column, y)
            across = across + splat(LANES)
        for column in range(0, width, LANES):
            x, y = load(out, row * width + column), load(downs, column)
            store(out, row * width + column, bilinear(pixels, start, columns, places, column, x, y))


@helper
def _span(low: float, high: float, length: int) -> tuple[int, int]:
    """The first pixel and the count of those from `low` to `high`: at least two, and inside the image."""
    first = int(min(low, length - 2.0)) if low > 0 else 0
    return first, max(int(min(high, length - 1.0)) + 1 - first if high > 0 else 0, 2)


@helper
def _halve(source: np.ndarray, start: int, stride: int, width: int, height: int, target: np.ndarray, at: int) -> None:
    for row in range(height):
        # Unsigned indices spare the test for negative ones, which would stop the loop from being vectorised.
        upper, out = np.uint64(start + 2 * row * stride), np.uint64(at + row * width)
        lower, one = upper + np.uint64(stride), np.uint64(1)
        for x in range(np.uint64(width)):
            left, right = x + x, x + x + one
            pairs = source[upper + left] + source[upper + right] + source[lower + left] + source[lower + right]
            target[out + x] = (pairs + one + one) >> (one + one)


@kernel
def _build(image: np.ndarray, points: np.ndarray, resolution: float, margin: float) -> tuple[np.ndarray, np.ndarray]:
    count = len(points)
    left, top, right, bottom, x, y, square = math.inf, math.inf, -math.inf, -math.inf, 0.0, 0.0, 0.0
    for i in range(count):
        u, v = points[i, 0], points[i, 1]
        left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
        x, y, square = x + u / count, y + v / count, square + (u * u + v * v) / count
    radius = math.sqrt(max(square - x * x - y * y, 0.0))
    column, width = _span(left - margin * radius, right + margin * radius, image.shape[1])
    row, height = _span(top - margin * radius, bottom + margin * radius, image.shape[0])

    depth, skipped = 1, 0
    while min(width, height) >> depth >= 2:
        depth += 1
    # The 15% allows for an object smaller than the points say.
    while skipped + 1 < depth and radius / resolution > 1.15 * LONGEST_STEP * (1 << skipped):
        skipped += 1
    levels, size = np.empty((depth - skipped, 9)), 0
    for k in range(depth - skipped):
        shift = k + skipped
        scale = 1 / (1 << shift)
        levels[k, 0], levels[k, 1], levels[k, 2] = size, width >> shift, height >> shift
        levels[k, 3], levels[k, 4], levels[k, 5] = scale, 0.0, (0.5 - column) * scale - 0.5
        levels[k, 6], levels[k, 7], levels[k, 8] = 0.0, scale, (0.5 - row) * scale - 0.5
        size += (width >> shift) * (height >> shift)

    pixels = np.empty(size, np.uint8)
    if skipped == 0:
        for r in range(height):
            source, target = image[min(row + r, image.shape[0] - 1), column:], pixels[r * width :]
            target[width - 1] = source[0]  # for an image one pixel wide
            for c in range(min(width, len(source))):
                target[c] = source[c]
    finer = pixels
    for shift in range(1, depth):
        columns, rows = width >> shift, height >> shift
        level = pixels[int(levels[shift - skipped, 0]) :] if shift >= skipped else np.empty(columns * rows, np.uint8)
        if shift == 1:
            _halve(image.reshape(image.size), row * image.shape[1] + column, image.shape[1], columns, rows, level, 0)
        else:
            _halve(finer, 0, width >> (shift - 1), columns, rows, level, 0)
        finer = level
    return pixels, levels
