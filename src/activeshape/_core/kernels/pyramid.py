"""The part of an image around one object, at every scale that a model reads."""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from .intrinsics import LINE, after, maximum, minimum, on_stack, prefetch
from .jit import allocating_helper, allocating_kernel, helper, kernel, read_only
from .pairs import WORDS, dot, floats, pair_up, pick_pairs, store_luminance
from .simd import LANES, broadcast, floor, interpolated, lane_numbers, load, splat, store, store_places

MARGIN = 2.0  # how far the pyramid extends beyond the points, in radii of the shape
LONGEST_STEP = 1.5  # in pixels of a level: sampling it more sparsely would alias
LEAST = LANES  # pixels along a region
LEVEL, MOST_LEVELS = 9, 20  # numbers in a level's row; rows
RUN = 512  # pixels that go through each step of a warp together
WHOLE = 2**14  # the sum of two neighbours' shares

_places, _downs = on_stack(types.uint32, RUN), on_stack(types.float32, RUN)


class Region(NamedTuple):
    """What a pyramid is to be cut from."""

    image: np.ndarray
    points: np.ndarray
    resolution: float
    margin: float
    reach: float

    @classmethod
    def around(
        cls, image: np.ndarray, points: np.ndarray, resolution: float, margin: float = MARGIN, reach: float = math.inf
    ) -> Region:
        """Around complete `points`, with no more detail than `resolution` pixels a radius needs.

        The image is C-contiguous grey or RGB. With a `reach` in radii, it is the same pyramid cut down to about that.
        """
        if min(image.shape[:2]) < LEAST:
            image = np.pad(with_channels(image), [*((0, max(LEAST - n, 0)) for n in image.shape[:2]), (0, 0)], "edge")
        return cls(with_channels(image), points, float(resolution), float(margin), float(reach))


class Pyramid(NamedTuple):
    """Halvings of a region, packed for kernels. All that it takes and gives is in the image's own coordinates.

    Attributes:
        pixels: uint8, the levels one after another, finest first.
        levels: a row a level: its start in `pixels`, width, height, and the 2 x 3 matrix from the image to it.
    """

    pixels: np.ndarray
    levels: np.ndarray

    @classmethod
    def around(
        cls, image: np.ndarray, points: np.ndarray, resolution: float, margin: float = MARGIN, reach: float = math.inf
    ) -> Pyramid:
        """Of `Region.around`."""
        return cls.of(Region.around(image, points, resolution, margin, reach))

    @classmethod
    def of(cls, region: Region) -> Pyramid:
        return cls(*_cut(region))

    def transformed(self, matrix: np.ndarray) -> Pyramid:
        """The same pixels, as if the image had been warped by a 2 x 3 matrix: mirrored, for one."""
        return Pyramid(self.pixels, _transformed(self.levels, np.ascontiguousarray(matrix, np.float64)))

    def sample(self, matrix: np.ndarray, width: int, height: int) -> np.ndarray:
        """A float32 picture whose pixel (x, y) is the image at `matrix @ (x, y, 1)`. Edges are repeated."""
        out = np.empty((height, -(-width // LANES) * LANES), np.float32)
        _sample(self.pixels, self.levels, tuple(np.asarray(matrix, np.float64).ravel().tolist()), out)
        return out[:, :width]


def with_channels(image: np.ndarray) -> np.ndarray:
    """C-contiguous grey or RGB, as kernels take both: (height, width, 1 or 3)."""
    return read_only(image.reshape(image.shape[0], image.shape[1], -1))


# Kernels take these in place of None, for which they would be compiled again.
NO_REGION = Region.around(np.zeros((LEAST, LEAST), np.uint8), np.zeros((1, 2)), 1)
NO_PYRAMID = Pyramid(np.empty(0, np.uint8), np.empty((0, LEVEL)))


def luminance(rgb: np.ndarray) -> np.ndarray:
    """The grey of a C-contiguous uint8 image of eight pixels or more, as Pillow gives it, in a fraction of the time."""
    grey = np.empty(rgb.shape[:2], np.uint8)
    _luminance(read_only(rgb.reshape(1, -1, 3)), 0, 0, grey.size, 1, grey.reshape(-1))
    return grey


@kernel
def _luminance(rgb: np.ndarray, column: int, row: int, width: int, height: int, out: np.ndarray) -> None:
    """Of a region that is at least eight pixels wide."""
    for y in range(height):
        for step in range(0, width, LANES):
            x = minimum(step, width - LANES)
            at = 3 * ((row + y) * rgb.shape[1] + column + x)
            store_luminance(out, y * width + x, rgb, at)
            prefetch(rgb, at + 3 * 4 * rgb.shape[1])  # a new frame is in no cache, and its rows are far apart


@allocating_kernel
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
    area, level = abs(xx * yy - xy * yx), after(levels, 0)
    while level.size > LEVEL and area * abs(level[3] * level[7] - level[4] * level[6]) > LONGEST_STEP * LONGEST_STEP:
        level = after(level, LEVEL)
    columns, rows = math.floor(level[1]), math.floor(level[2])
    a, b, c, d, e, f = level[3], level[4], level[5], level[6], level[7], level[8]
    xx, xy, x0, yx, yy, y0 = (
        a * xx + b * yx, a * xy + b * yy, a * x0 + b * y0 + c, d * xx + e * yx, d * xy + e * yy, d * x0 + e * y0 + f
    )  # fmt: skip
    upper = after(pixels, math.floor(level[0]))
    if (xy == 0) & (yx == 0) & (xx > 0) & (xx < 1.9) & (columns >= WORDS):
        _resize(upper, columns, rows, (xx, x0, yy, y0), width, height, out)
        return
    lower = after(upper, columns)
    zero, right, bottom = splat(0), splat((columns - 1) * (1 - 1e-6)), splat((rows - 1) * (1 - 1e-6))
    places, downs, across, down, column = _places(), _downs(), lane_numbers(), zero, 0
    for first in range(0, width * height, RUN):
        # In two passes, because one long chain of dependent steps leaves the processor waiting.
        run = minimum(RUN, width * height - first)
        for k in range(0, run, LANES):
            x = minimum(maximum(splat(x0) + down * splat(xy) + across * splat(xx), zero), right)
            y = minimum(maximum(splat(y0) + down * splat(yy) + across * splat(yx), zero), bottom)
            x, y = store_places(places, k, columns, x, y)
            store(out, first + k, x)
            store(downs, k, y)
            across, column = across + splat(LANES), column + LANES
            if column == width:
                across, down, column = lane_numbers(), down + splat(1), 0
        for k in range(0, run, LANES):
            x = load(out, first + k)
            above, below = interpolated(upper, places, k, x), interpolated(lower, places, k, x)
            store(out, first + k, above + (below - above) * load(downs, k))


@helper
def _resize(
    pixels: np.ndarray, columns: int, rows: int, steps: tuple[float, ...], width: int, height: int, out: np.ndarray
) -> None:
    """An upright warp, in a quarter of the time: eight pixels come from sixteen in a row, the same ones in each."""
    xx, x0, yy, y0 = steps
    starts, downs = _places(), _downs()
    for top in range(0, height, RUN):
        run = minimum(RUN, height - top)
        for row in range(run):
            y = minimum(maximum(y0 + yy * (top + row), 0.0), (rows - 1) * (1 - 1e-6))
            starts[row], downs[row] = math.floor(y) * columns, y - math.floor(y)
        for column in range(0, width, LANES):
            first = math.floor(minimum(maximum(x0 + xx * column, 0.0), columns - WORDS))
            x = splat(x0 + xx * column - first) + lane_numbers() * splat(xx)
            x = minimum(maximum(x, splat(0)), splat(WORDS - 1.0001))
            left = floor(x)
            offsets, share = pair_up(left, left + splat(1)), (x - left) * splat(WHOLE)
            shares = pair_up(splat(WHOLE) - share, share)
            for row in range(run):
                # The processor cannot foresee so many rows.
                prefetch(pixels, first + starts[row] + (column & LANES > 0) * columns + 2 * LINE)
                above = floats(dot(pick_pairs(pixels, first + starts[row], offsets), shares))
                below = floats(dot(pick_pairs(pixels, first + starts[row] + columns, offsets), shares))
                between = above + (below - above) * broadcast(downs, row)
                store(out, (top + row) * width + column, between * splat(1 / WHOLE))


@helper
def _span(low: float, high: float, margin: float, reach: float, block: int, length: int) -> tuple[int, int]:
    """The first pixel and the count of those within the margin: at least `LEAST`, and inside the image.

    Whole blocks beyond the reach are left out, so that pixels are still halved with the same neighbours.
    """
    first = math.floor(maximum(minimum(low - margin, length - LEAST), 0.0))
    first += math.floor(maximum(minimum(low - reach, length - LEAST) - first, 0.0)) & -block
    last = math.floor(minimum(maximum(high + minimum(margin, reach + block), 0.0), length - 1.0))
    return first, maximum(last + 1 - first, LEAST)


@allocating_helper
def cut(region: Region) -> tuple[np.ndarray, np.ndarray]:
    """For kernels: the arrays of `Pyramid.of`."""
    image, points, resolution, margin, reach = region
    levels = np.empty((MOST_LEVELS, LEVEL))
    column, row, width, height, kept, size, spare = _plan(image, points, resolution, margin, reach, levels)
    pixels = np.empty(size, np.uint8)
    _halvings(image, column, row, width, height, levels[0, 3] == 1, np.empty(spare, np.uint8), pixels)
    return pixels, levels[:kept]


_cut = allocating_kernel(cut)


@helper
def _plan(
    image: np.ndarray, points: np.ndarray, resolution: float, margin: float, reach: float, levels: np.ndarray
) -> tuple[int, ...]:
    """Write the rows of the levels that are worth keeping, and give the region and the size of each thing."""
    count, rows, columns = points.shape[0], image.shape[0], image.shape[1]
    left, top, right, bottom, x, y, square = math.inf, math.inf, -math.inf, -math.inf, 0.0, 0.0, 0.0
    for i in range(count):
        u, v = points[i, 0], points[i, 1]
        left, top, right, bottom = minimum(u, left), minimum(v, top), maximum(u, right), maximum(v, bottom)
        x, y, square = x + u / count, y + v / count, square + (u * u + v * v) / count
    radius = math.sqrt(maximum(square - x * x - y * y, 0.0))
    block = 1
    while block < minimum(radius / 8, rows):
        block *= 2
    column, width = _span(left, right, margin * radius, reach * radius, block, columns)
    row, height = _span(top, bottom, margin * radius, reach * radius, block, rows)
    shift = kept = size = spare = 0
    side = minimum(width, height)
    while side >> shift >= 2:
        area, scale = (width >> shift) * (height >> shift), 1 / (1 << shift)
        # The 15% allows for an object smaller than the points say.
        if side >> shift >= 4 and radius / resolution * scale > 1.15 * LONGEST_STEP:
            spare += area if shift or image.shape[2] == 3 else 0
        else:
            level = after(levels, kept * LEVEL)
            level[0], level[1], level[2] = size, width >> shift, height >> shift
            level[3], level[4], level[5] = scale, 0.0, (0.5 - column) * scale - 0.5
            level[6], level[7], level[8] = 0.0, scale, (0.5 - row) * scale - 0.5
            kept, size = kept + 1, size + area
        shift += 1
    return column, row, width, height, kept, size, spare


@kernel  # as a helper, it would not be vectorised
def _halve(upper: np.ndarray, lower: np.ndarray, width: int, out: np.ndarray) -> None:
    # Unsigned indices spare the test for negative ones, which would stop the loop from being vectorised.
    one = np.uint64(1)
    for x in range(np.uint64(width)):
        left, right = x + x, x + x + one
        out[x] = (upper[left] + upper[right] + lower[left] + lower[right] + one + one) >> (one + one)


@kernel  # likewise
def _copy(source: np.ndarray, width: int, out: np.ndarray) -> None:
    for x in range(np.uint64(width)):
        out[x] = source[x]


@helper
def _halvings(
    image: np.ndarray,
    column: int,
    row: int,
    width: int,
    height: int,
    is_whole: bool,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write a region in grey, and each halving after the last, down to a side of two or three pixels.

    The levels that are too fine to keep fill `spare`. A grey region is not copied unless it is kept whole.
    """
    source, stride = after(image, row * image.shape[1] + column), image.shape[1]
    target = after(spare if spare.size else out, 0)
    if image.shape[2] == 3 or is_whole:
        if image.shape[2] == 3:
            _luminance(image, column, row, width, height, target)
        else:
            for y in range(height):
                _copy(after(source, y * stride), width, after(target, y * width))
        source, stride, target = target, width, after(target, width * height)
    while minimum(width, height) >= 4:
        width, height, target = width >> 1, height >> 1, target if target.size else after(out, 0)
        for y in range(height):
            _halve(after(source, 2 * y * stride), after(source, (2 * y + 1) * stride), width, after(target, y * width))
        source, stride, target = target, width, after(target, width * height)
