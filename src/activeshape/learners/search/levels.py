"""One level of a search's pyramid: a picture of the object, upright and at a set size."""

import math

import numpy as np

from ..._core.kernels.jit import allocating_helper, allocating_kernel
from ..._core.kernels.pyramid import warp
from ..._core.kernels.simd import LANES, broadcast, load, store
from ...geometry import frame_of

# The filter that is applied along each axis before every other pixel is dropped.
PYRAMIDS = {
    "gaussian": np.array([1, 4, 6, 4, 1], np.float32) / 16,
    "wavelet": np.array([1, 1, 0, 0, 0], np.float32) / 2,  # db1's approximation band, kept in grey levels
}
UNFILTERED = np.zeros(0, np.float32)  # for the finest level


@allocating_helper
def _reduce(finer: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    stride, row = finer.shape[1], np.empty(finer.shape[1], np.float32)
    a, b, c, d, e = taps[0], taps[1], taps[2], taps[3], taps[4]
    for y in range(out.shape[0]):
        for x in range(0, stride, LANES):
            at = 2 * y * stride + x
            sums = broadcast(taps, 0) * load(finer, at)
            for k in range(1, 5):
                sums = sums + broadcast(taps, k) * load(finer, at + k * stride)
            store(row, x, sums)
        target = out[y]
        for x in range(len(target)):
            target[x] = (
                a * row[2 * x] + b * row[2 * x + 1] + c * row[2 * x + 2] + d * row[2 * x + 3] + e * row[2 * x + 4]
            )


@allocating_kernel
def cut_level(
    pixels: np.ndarray,
    levels: np.ndarray,
    mean: np.ndarray,
    points: np.ndarray,
    resolution: float,
    margin: int,
    taps: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, complex, complex]:
    """The picture in which the shape lies as `mean` does, at `resolution` pixels a radius, with a margin around it.

    With `taps`, it is reduced from a picture twice as fine. `pixels` and `levels` are a `Pyramid`'s.

    Returns:
        The picture, the points in it, and the a and b that take its place z to the image's `a * z + b`.
    """
    cosine, sine, x, y = frame_of(mean, points)
    a, b = complex(cosine, sine) / resolution, complex(x, y)
    inverse, inside = 1 / a, np.empty_like(points)
    left = top = right = bottom = 0.0
    for i in range(len(points)):
        z = (complex(points[i, 0], points[i, 1]) - b) * inverse
        for axis, value in enumerate((z.real, z.imag)):
            # A scrambled shape has a tiny pose, and would ask for a vast picture.
            low, high = (mean[i, axis] - 2) * resolution, (mean[i, axis] + 2) * resolution
            inside[i, axis] = min(value if value > low else low, high)
        left, right = min(left, inside[i, 0]), max(right, inside[i, 0])
        top, bottom = min(top, inside[i, 1]), max(bottom, inside[i, 1])
    column, row = math.floor(left) - margin, math.floor(top) - margin
    width, height = (math.ceil(right) + margin - column) // LANES * LANES + LANES, math.ceil(bottom) + margin - row + 1
    for i in range(len(points)):
        inside[i, 0], inside[i, 1] = inside[i, 0] - column, inside[i, 1] - row
    b += a * complex(column, row)

    picture = np.empty((height, width), np.float32)
    source, step, origin = picture, a, b
    if len(taps):
        centre = taps[1] + 2 * taps[2] + 3 * taps[3] + 4 * taps[4]
        source, step = np.empty((2 * height + 3, 2 * width + LANES), np.float32), a / 2
        origin = b - step * complex(centre, centre)
    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    warp(pixels, levels, matrix, source.shape[1], source.shape[0], source)
    if len(taps):
        _reduce(source, taps, picture)
    return picture, inside, a, b
