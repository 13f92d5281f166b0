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
from numba import types

from ..._core.checks import expect, expect_within
from ..._core.kernels.gradients import STRONGEST, UNIT, orientation_channels
from ..._core.kernels.intrinsics import LINE, after, aligned, maximum, minimum, on_stack
from ..._core.kernels.jit import helper, kernel
from ..._core.kernels.pairs import (
    ABREAST,
    LARGEST,
    WORDS,
    add_dots,
    add_weighted,
    broadcast_pair,
    no_sums,
    pair_up,
    store_words,
)
from ..._core.kernels.pyramid import Pyramid, warp
from ..._core.kernels.simd import LANES, Vector, load, splat, sqrt, store, total
from ..._core.storage import storable
from ...geometry import frame_of
from ...profiles.dct_basis import dct_basis, zigzag

FREQUENCIES = 5  # along each axis, which holds the first 15 coefficients
ORDER = zigzag(FREQUENCIES)[:15].copy()
WINDOW = 0.38  # the Gaussian's deviation, in sides of the patch
WIDEST = 64  # pixels along a patch
BLOCK = 7 * ABREAST  # columns of a patch that are summed side by side, in registers
PLACES = np.zeros(FREQUENCIES**2, np.int64)  # in a descriptor, by the vertical and the horizontal frequency
PLACES[ORDER @ (FREQUENCIES, 1)] = LANES * np.arange(len(ORDER))

_across, _down = (on_stack(kind, (WIDEST + BLOCK) * LANES) for kind in (types.float32, types.int16))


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
        expect_within("size", self.size, FREQUENCIES, WIDEST, int)
        expect_within("coefficients", self.coefficients, 1, len(ORDER), int)

    @property
    def length(self) -> int:
        return self.coefficients * LANES

    def describe(self, pyramid: Pyramid, points: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """(n, length) float32."""
        out = np.empty((len(points), self.length), np.float32) if out is None else out
        bases, grey, channels = self.room()
        room = np.empty(grey, np.float32), np.empty(channels, np.int16)
        _describe(*pyramid, points, self.mean, float(self.resolution), bases, *room, out)
        return out

    def is_like(self, other: OrientedDescriptor) -> bool:
        """Whether they differ in nothing but the resolution."""
        return (self.size, self.length) == (other.size, other.length) and np.array_equal(self.mean, other.mean)

    def room(self) -> tuple[np.ndarray, int, int]:
        """What `describe_into` takes: the bases, and the lengths of `grey` and `words`."""
        area = len(self.mean) * math.prod(_picture(self.size + 1, 0, 0))
        return _bases(self.size), area + LANES, area * LANES + BLOCK * WORDS + LINE // 2


@cache
def _bases(size: int) -> np.ndarray:
    """The DCT under a Gaussian window, along x and y: a row a pixel, a lane a frequency, between rows of zeros.

    The one along y is as large as integer sums allow, and the one along x makes up for that.
    """
    window = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / (WINDOW * size)) ** 2)
    basis = np.zeros((2 + size + BLOCK, LANES))
    basis[2:-BLOCK, :FREQUENCIES] = (dct_basis(size)[:FREQUENCIES] * window).T
    scale = 0.99 * min(LARGEST / abs(basis).max(), 2**31 / STRONGEST / abs(basis).sum(0).max())
    return np.array([basis / (scale * UNIT), basis * scale], np.float32)


@helper
def _picture(span: int, across: int, down: int) -> tuple[int, int]:
    """The width and height that hold patches whose corners are this far apart."""
    return (across + span + 2 + 7) // 8 * 8, (down + span + 2 + 1) // 2 * 2


@helper
def _transform(
    channels: np.ndarray, width: int, span: int, down: np.ndarray, across: np.ndarray, out: np.ndarray, length: int
) -> None:
    """The DCT coefficients of the patch that `channels` begins with, from its bases along y and x."""
    for at in range(0, length, LANES):
        store(out, at, splat(0))
    frequencies = FREQUENCIES if length > 10 * LANES else FREQUENCIES - 1
    for column in range(0, span, BLOCK):
        for vertical in range(frequencies):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = no_sums()
            for row in range(span // 2 + 1):
                weights, at = broadcast_pair(down, row * WORDS + 2 * vertical), (row * width + column) * WORDS
                sum0 = add_dots(sum0, weights, channels, at)
                sum1 = add_dots(sum1, weights, channels, at + ABREAST * WORDS)
                sum2 = add_dots(sum2, weights, channels, at + 2 * ABREAST * WORDS)
                sum3 = add_dots(sum3, weights, channels, at + 3 * ABREAST * WORDS)
                sum4 = add_dots(sum4, weights, channels, at + 4 * ABREAST * WORDS)
                sum5 = add_dots(sum5, weights, channels, at + 5 * ABREAST * WORDS)
                sum6 = add_dots(sum6, weights, channels, at + 6 * ABREAST * WORDS)
            for horizontal in range(frequencies - vertical):
                at, to = column * LANES + horizontal, PLACES[vertical * FREQUENCIES + horizontal]
                if to < length:
                    even = add_weighted(load(out, to), sum0, across, at)
                    odd = add_weighted(splat(0), sum1, across, at + ABREAST * LANES)
                    even = add_weighted(even, sum2, across, at + 2 * ABREAST * LANES)
                    odd = add_weighted(odd, sum3, across, at + 3 * ABREAST * LANES)
                    even = add_weighted(even, sum4, across, at + 4 * ABREAST * LANES)
                    odd = add_weighted(odd, sum5, across, at + 5 * ABREAST * LANES)
                    store(out, to, add_weighted(even, sum6, across, at + 6 * ABREAST * LANES) + odd)


@helper
def _normalise(out: np.ndarray, length: int) -> None:
    energy = splat(0)
    for at in range(0, length, LANES):
        energy = energy + load(out, at) * load(out, at)
    norm = sqrt(splat(total(energy)) + splat(1))
    for at in range(0, length, LANES):
        value = load(out, at)
        store(out, at, value / (abs(value) * splat(2) + norm))  # the thesis's sigmoid of the normalised value


@helper
def _shifted(basis: np.ndarray, row: int, fraction: float) -> Vector:
    """A patch lies between pixels: shift the basis, not the pixels."""
    here = load(basis, (row + 2) * LANES)
    return here + (load(basis, (row + 1) * LANES) - here) * splat(fraction)


@helper
def _corner(points: np.ndarray, i: int, frame: tuple[float, float, float, float], span: int) -> tuple[float, float]:
    """Of a point's patch, on a grid in the shape's frame."""
    cosine, sine, dx, dy = frame[0], frame[1], points[i, 0] - frame[2], points[i, 1] - frame[3]
    area = cosine * cosine + sine * sine
    x, y = (cosine * dx + sine * dy) / area - span / 2, (cosine * dy - sine * dx) / area - span / 2
    return minimum(maximum(x, -1e6), 1e6), minimum(maximum(y, -1e6), 1e6)


@helper
def describe_into(
    pixels: np.ndarray,
    levels: np.ndarray,
    points: np.ndarray,
    mean: np.ndarray,
    resolution: float,
    bases: np.ndarray,
    grey: np.ndarray,
    words: np.ndarray,
    out: np.ndarray,
) -> None:
    """For kernels: `OrientedDescriptor.describe`."""
    count, span, channels = points.shape[0], bases.shape[1] - 1 - BLOCK, aligned(words)
    cosine, sine, x0, y0 = frame_of(mean, points)
    cosine, sine = cosine / resolution, sine / resolution
    left, top, right, bottom = 1e6, 1e6, -1e6, -1e6
    for i in range(count):
        x, y = _corner(points, i, (cosine, sine, x0, y0), span)
        left, top, right, bottom = minimum(left, x), minimum(top, y), maximum(right, x), maximum(bottom, y)

    # Where the patches overlap, one picture serves them all. Both ways read the same grid, so they agree.
    column, row = math.floor(left) - 1, math.floor(top) - 1
    width, height = _picture(span, math.floor(right) + 1 - column, math.floor(bottom) + 1 - row)
    shared = width * height * LANES + BLOCK * WORDS <= channels.size
    if not shared:
        width, height = _picture(span, 0, 0)
    store(grey, width * height, splat(0))
    across, down = _across(), _down()
    for i in range(count):
        x, y = _corner(points, i, (cosine, sine, x0, y0), span)
        if not shared:
            column, row = math.floor(x), math.floor(y)
        if i == 0 or not shared:
            matrix = (cosine, -sine, x0 + cosine * column - sine * row, sine, cosine, y0 + sine * column + cosine * row)
            warp(pixels, levels, matrix, width, height, grey)
            orientation_channels(grey, width, height, channels)
        beside, below = math.floor(x) - column, math.floor(y) - row
        for k in range(span + BLOCK - 1 - (span - 1) % BLOCK):
            store(across, k * LANES, _shifted(bases, k, x - math.floor(x)))
        for k in range(span // 2 + 1):
            upper = bases.shape[1] + 2 * k - (below & 1)
            both = _shifted(bases, upper, y - math.floor(y)), _shifted(bases, upper + 1, y - math.floor(y))
            store_words(down, k * WORDS, pair_up(*both))
        patch = after(channels, ((below >> 1) * width + beside) * WORDS)
        _transform(patch, width, span, down, across, after(out, i * out.shape[1]), out.shape[1])
    for i in range(count):  # apart, so that one point need not wait for the last one's root
        _normalise(after(out, i * out.shape[1]), out.shape[1])


_describe = kernel(describe_into)
