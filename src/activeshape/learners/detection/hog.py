"""Histograms of oriented gradients (HOG).

References:
    Dalal and Triggs (2005), "Histograms of oriented gradients for human detection".

Notes:
    There are eight signed orientations, not nine unsigned, to fill one vector. Each cell is normalised once, by its
    3 x 3 neighbourhood, not once for each block, and then compressed by a square root. The grid is turned and scaled
    with a pose. Every number here is part of the file format.

A pose is a pair of complex numbers (a, b) that takes the mean shape z to `a * z + b`. Arrays of them are (count, 2).
"""

import numpy as np

from ..._core.kernels.gradients import UNIT, orientation_channels
from ..._core.kernels.intrinsics import LINE, after, aligned, minimum
from ..._core.kernels.jit import allocating_helper, allocating_kernel, helper
from ..._core.kernels.pairs import WORDS, dot, floats, load_pairs, pair_up
from ..._core.kernels.pyramid import Pyramid, warp
from ..._core.kernels.simd import LANES, Vector, broadcast, inverse_sqrt, load, splat, sqrt, store, total

CELL = 4  # pixels along a cell
CELLS_PER_RADIUS = 3.0
PIXELS_PER_RADIUS = CELL * CELLS_PER_RADIUS
SIDE = 8  # cells along a window
LENGTH = SIDE * SIDE * LANES
FLAT = 20.0  # the energy of a cell that holds only noise
POOLED_UNIT = 8 * UNIT  # rows are pooled in eighths
STRIP = 14  # rows of cells whose pixels are made at once

# Until glibc has seen a block this large freed, it gives a scan's few megabytes back to the system after each image,
# and getting them again takes a sixth of the search. The block is never touched, so it costs no memory.
np.empty(8 << 20, np.uint8)


@allocating_helper
def cells(pyramid: Pyramid, poses: np.ndarray, columns: int, rows: int, zoom: float) -> np.ndarray:
    """For kernels: (count, rows, columns, 8) float32, a grid of cells that is centred on each pose and follows it."""
    # Each cell is normalised by its eight neighbours too, and the first row and column of sums are incomplete.
    width, height = ((columns + 3) * CELL + 2 + 7) // 8 * 8, CELL * minimum(rows + 3, STRIP)
    grey, channels = np.empty(width * (height + 2) + LANES, np.float32), np.empty(width * CELL * LANES + LINE, np.int16)
    sums = np.empty((rows + 4) * (columns + 3) * (LANES + 1), np.float32)
    out = np.empty((poses.shape[0], rows, columns, LANES), np.float32)
    _fill(pyramid.pixels, pyramid.levels, poses, 1 / (zoom * PIXELS_PER_RADIUS), width, grey, channels, sums, out)
    return out


@allocating_helper
def windows_at(pyramid: Pyramid, poses: np.ndarray, side: int, zoom: float) -> np.ndarray:
    """For kernels: `windows`."""
    return cells(pyramid, poses, side, side, zoom).reshape(poses.shape[0], side * side * LANES)


_windows_at = allocating_kernel(windows_at)


def windows(pyramid: Pyramid, poses: np.ndarray, side: int = SIDE, zoom: float = 1.0) -> np.ndarray:
    """A row for each pose: the square of cells that covers an object there."""
    return _windows_at(pyramid, np.ascontiguousarray(poses), side, float(zoom))


@helper
def _moments(channels: np.ndarray, at: int) -> tuple[Vector, Vector]:
    """The sum of four columns, and their sum with the weights -3, -1, 1 and 3."""
    a, b = load_pairs(channels, at), load_pairs(channels, at + WORDS)
    c, d = load_pairs(channels, at + 2 * WORDS), load_pairs(channels, at + 3 * WORDS)
    return (a + b) + (c + d), (d - a) + (d - a) + (d - a) + (c - b)


@helper
def _pool(channels: np.ndarray, width: int, columns: int, sums: np.ndarray) -> None:
    """Share a strip of CELL rows between a row of cells and the next, linearly along both axes."""
    upper_carry = lower_carry = splat(0)
    one, three, five, seven = splat(1), splat(3), splat(5), splat(7)  # eighths of each row
    for column in range(columns):
        top, top_slope = _moments(channels, column * CELL * WORDS)
        bottom, bottom_slope = _moments(channels, (column * CELL + width) * WORDS)
        upper = floats(dot(top, pair_up(seven, five)) + dot(bottom, pair_up(three, one))) * splat(0.5)
        lower = floats(dot(top, pair_up(one, three)) + dot(bottom, pair_up(five, seven))) * splat(0.5)
        upper_slope = floats(dot(top_slope, pair_up(seven, five)) + dot(bottom_slope, pair_up(three, one)))
        lower_slope = floats(dot(top_slope, pair_up(one, three)) + dot(bottom_slope, pair_up(five, seven)))
        here = column * LANES
        store(sums, here, load(sums, here) + (upper - upper_slope * splat(1 / 8)) + upper_carry)
        store(sums, here + columns * LANES, (lower - lower_slope * splat(1 / 8)) + lower_carry)
        upper_carry, lower_carry = upper + upper_slope * splat(1 / 8), lower + lower_slope * splat(1 / 8)


@helper
def _fill(
    pixels: np.ndarray,
    levels: np.ndarray,
    poses: np.ndarray,
    scale: float,
    width: int,
    grey: np.ndarray,
    channels: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    rows, columns = out.shape[1] + 3, out.shape[2] + 3
    energies, strip = after(sums, (rows + 1) * columns * LANES), aligned(channels)
    for at in range(columns):
        store(sums, at * LANES, splat(0))
    for i in range(poses.shape[0]):
        cosine, sine = poses[i, 0].real * scale, poses[i, 0].imag * scale
        for first in range(0, rows, STRIP):
            height = minimum(STRIP, rows - first) * CELL + 2
            x, y = -(columns * CELL + 1) / 2, (first - rows / 2) * CELL - 0.5
            left, top = poses[i, 1].real + cosine * x - sine * y, poses[i, 1].imag + sine * x + cosine * y
            warp(pixels, levels, (cosine, -sine, left, sine, cosine, top), width, height, grey)
            store(grey, width * height, splat(0))
            for row in range(height // CELL):  # a row's channels stay in the fastest cache
                orientation_channels(after(grey, row * CELL * width), width, CELL + 2, strip)
                _pool(strip, width, columns, after(sums, (first + row) * columns * LANES))
        for at in range(rows * columns):
            cell = load(sums, at * LANES)
            energies[at] = total(cell * cell)
        for row in range(rows - 3):
            for column in range(columns - 3):
                energy, at = splat(9 * FLAT * POOLED_UNIT * POOLED_UNIT), (row + 2) * columns + column + 2
                for k in range(3):  # a fixed count, so that it is unrolled
                    y = at + (k - 1) * columns
                    energy = energy + broadcast(energies, y - 1) + broadcast(energies, y) + broadcast(energies, y + 1)
                cell = load(sums, at * LANES) * splat(3) * inverse_sqrt(energy)
                store(out, ((i * (rows - 3) + row) * (columns - 3) + column) * LANES, sqrt(abs(cell)))
