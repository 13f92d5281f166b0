"""The cascade's descriptor: low DCT frequencies of eight channels of oriented gradient, in the shape's own frame.

References:
    Lowe (2004), "Distinctive image features from scale-invariant keypoints", for the orientation channels.
    Yasuda's thesis, chapter 3, for the zig-zag DCT coefficients and the sigmoid.

Notes:
    SIFT pools each channel in 4 x 4 cells. Low frequencies under a Gaussian window say as much in fewer numbers, and
    change smoothly as the patch moves. The gradient's strength is compressed by a square root.

Every number here is part of the file format: stored weights were learned on exactly these descriptors.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from ..geometry import frame_of
from ..kernels.gradients import orientation_channels
from ..kernels.jit import helper, kernel
from ..kernels.pyramid import Pyramid, warp
from ..kernels.simd import LANES, broadcast, load, splat, store, total
from ..profiles.dct_basis import dct_basis, zigzag

FREQUENCIES = 5  # along each axis, which holds the first 15 coefficients
ORDER = zigzag(FREQUENCIES)[:15].copy()
WINDOW = 0.38  # the Gaussian's deviation, in sides of the patch


@storable("oriented profile")
@dataclass(frozen=True, eq=False)
class OrientedDescriptor:
    """Describes every landmark of a shape at once.

    Attributes:
        mean: (n, 2) the standardised shape whose pose gives the frame.
        resolution: pixels per radius of the shape.
        size: the side of each patch, in those pixels.
        coefficients: how many of each channel are kept.
    """

    mean: np.ndarray
    resolution: float
    size: int = 12
    coefficients: int = 10

    def __post_init__(self) -> None:
        expect("the profile's mean shape", self.mean, np.float64, None, 2)
        expect_within("resolution", self.resolution, 1, 1000)
        expect_within("size", self.size, FREQUENCIES, 64, int)
        expect_within("coefficients", self.coefficients, 1, len(ORDER), int)

    @property
    def length(self) -> int:
        return self.coefficients * LANES

    def describe(self, pyramid: Pyramid, points: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """(n, length) float32."""
        out = np.empty((len(points), self.length), np.float32) if out is None else out
        _describe(pyramid.pixels, pyramid.levels, points, self.mean, float(self.resolution), _basis(self.size), out)
        return out


@cache
def _basis(size: int) -> np.ndarray:
    """The DCT under a Gaussian window: a row a pixel, a lane a frequency, between two rows of zeros."""
    window = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (WINDOW * size)) ** 2)
    basis = np.zeros((size + 2, LANES), np.float32)
    basis[1:-1, :FREQUENCIES] = (dct_basis(size)[:FREQUENCIES] * window).T
    return basis


@helper
def _transform(
    channels: np.ndarray, corner: int, width: int, bases: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """The normalised DCT coefficients of one patch. `bases` holds the basis along x, then the one along y."""
    span, fifth = bases.shape[1], len(out) > 10 * LANES  # the first ten coefficients need only four frequencies
    for column in range(span):
        sum0 = sum1 = sum2 = sum3 = sum4 = splat(0)
        for row in range(span):
            pixel, at = load(channels, (corner + row * width + column) * LANES), (span + row) * LANES
            sum0 = sum0 + pixel * broadcast(bases, at)
            sum1 = sum1 + pixel * broadcast(bases, at + 1)
            sum2 = sum2 + pixel * broadcast(bases, at + 2)
            sum3 = sum3 + pixel * broadcast(bases, at + 3)
            if fifth:
                sum4 = sum4 + pixel * broadcast(bases, at + 4)
        store(sums, column * LANES, sum0)
        store(sums, (span + column) * LANES, sum1)
        store(sums, (2 * span + column) * LANES, sum2)
        store(sums, (3 * span + column) * LANES, sum3)
        store(sums, (4 * span + column) * LANES, sum4)
    energy = splat(0)
    for k in range(len(out) // LANES):
        down, across, value = ORDER[k, 0], ORDER[k, 1], splat(0)
        for column in range(span):
            value = value + load(sums, (down * span + column) * LANES) * broadcast(bases, column * LANES + across)
        store(out, k * LANES, value)
        energy = energy + value * value
    norm = splat(math.sqrt(total(energy) + 1))
    for at in range(0, len(out), LANES):
        value = load(out, at)
        store(out, at, value / (abs(value) * splat(2) + norm))  # the thesis's sigmoid of the normalised value


@kernel
def _describe(
    pixels: np.ndarray,
    levels: np.ndarray,
    points: np.ndarray,
    mean: np.ndarray,
    resolution: float,
    basis: np.ndarray,
    out: np.ndarray,
) -> None:
    count, span = len(points), len(basis) - 1
    cosine, sine, x0, y0 = frame_of(mean, points)
    cosine, sine = cosine / resolution, sine / resolution
    area = cosine * cosine + sine * sine
    corners = np.empty((count, 2))  # of the patches, on a grid in the shape's frame
    left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
    for i in range(count):
        dx, dy = points[i, 0] - x0, points[i, 1] - y0
        x, y = (cosine * dx + sine * dy) / area - span / 2, (cosine * dy - sine * dx) / area - span / 2
        x, y = x if abs(x) < 1e6 else 0.0, y if abs(y) < 1e6 else 0.0
        corners[i, 0], corners[i, 1] = x, y
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)

    # Where the patches overlap, one picture serves them all. Both ways read the same grid, so they agree.
    column, row, side = math.floor(left), math.floor(top), span + 2
    width, height = (math.floor(right) - column + side + 7) // 8 * 8, math.floor(bottom) - row + side
    shared = width * height <= count * side * side
    if not shared:
        width, height = (side + 7) // 8 * 8, side
    grey, channels = np.empty(width * height + LANES, np.float32), np.empty(width * height * LANES, np.float32)
    store(grey, width * height, splat(0))
    scratch, bases = (
        np.empty(3 * width + FREQUENCIES * span * LANES, np.float32),
        np.empty((2, span, LANES), np.float32),
    )
    for i in range(count):
        x, y = math.floor(corners[i, 0]), math.floor(corners[i, 1])
        if not shared:
            column, row = x, y
        if i == 0 or not shared:
            matrix = (cosine, -sine, x0 + cosine * column - sine * row, sine, cosine, y0 + sine * column + cosine * row)
            warp(pixels, levels, matrix, width, height, grey)
            orientation_channels(grey, width, height, scratch, channels)
        for axis in range(2):  # a patch between pixels: shift the basis, not the pixels
            fraction = splat(corners[i, axis] - math.floor(corners[i, axis]))
            for k in range(span):
                here, before = load(basis, (k + 1) * LANES), load(basis, k * LANES)
                store(bases, (axis * span + k) * LANES, here + (before - here) * fraction)
        _transform(channels, (y - row) * width + x - column, width, bases, scratch, out[i])
