"""Histograms of oriented gradients (HOG), and sliding linear templates over them.

References:
    Dalal and Triggs (2005), "Histograms of oriented gradients for human detection".

Notes:
    There are eight signed orientations, not nine unsigned, to fill one vector. Each cell is normalised once, by its
    3 x 3 neighbourhood, not once for each block, and then compressed by a square root. The grid is turned and scaled
    with a pose. Every number here is part of the file format.

A pose is a pair of complex numbers (a, b) that takes the mean shape z to `a * z + b`. Arrays of them are (count, 2).
"""

import math

import numpy as np

from ..kernels.gradients import orientation_channels
from ..kernels.jit import helper, kernel
from ..kernels.pyramid import Pyramid, warp
from ..kernels.simd import LANES, load, splat, sqrt, store, total

CELL = 4  # pixels along a cell
CELLS_PER_RADIUS = 3.0
PIXELS_PER_RADIUS = CELL * CELLS_PER_RADIUS
SIDE = 8  # cells along a window
LENGTH = SIDE * SIDE * LANES
FLAT = 20.0  # the energy of a cell that holds only noise


def cells(pyramid: Pyramid, poses: np.ndarray, columns: int = SIDE, rows: int = SIDE) -> np.ndarray:
    """(count, rows, columns, 8) float32: a grid of cells centred on each pose, and turned and scaled with it."""
    out = np.empty((len(poses), rows, columns, LANES), np.float32)
    _cells(pyramid.pixels, pyramid.levels, np.ascontiguousarray(poses).view(np.float64), out)
    return out


def windows(pyramid: Pyramid, poses: np.ndarray, side: int = SIDE, zoom: float = 1.0) -> np.ndarray:
    """A row for each pose: the square of cells that covers an object there."""
    return cells(pyramid, poses / (zoom, 1), side, side).reshape(len(poses), side * side * LANES)


def peaks(grid: np.ndarray, templates: np.ndarray, offsets: np.ndarray, floor: float) -> np.ndarray:
    """Slide (count, LENGTH) templates over a grid of cells, whose width is 7 more than a multiple of 4.

    Returns:
        A row for each local maximum over `floor`: the score, the template, and the window's first column and row.
    """
    rows, columns = grid.shape[0] - SIDE + 1, grid.shape[1] - SIDE + 1
    out = np.empty(((rows + 1) * (columns + 1) // 4, 4))
    return out[: _peaks(grid, templates, offsets, floor, out)]


@helper
def _pool(channels: np.ndarray, width: int, columns: int, sums: np.ndarray, at: int) -> None:
    """Share a strip of CELL rows between the row of cells at `at` and the next, linearly along both axes."""
    upper_carry = lower_carry = splat(0)
    for column in range(columns):
        upper = lower = upper_right = lower_right = splat(0)
        for x in range(CELL):
            whole = low = splat(0)
            for y in range(CELL):
                pixel = load(channels, (y * width + column * CELL + x) * LANES)
                whole, low = whole + pixel, low + pixel * splat((y + 0.5) / CELL)
            high, share = whole - low, splat((x + 0.5) / CELL)
            upper, upper_right = upper + high, upper_right + high * share
            lower, lower_right = lower + low, lower_right + low * share
        here = (at + column) * LANES
        store(sums, here, load(sums, here) + upper - upper_right + upper_carry)
        store(sums, here + columns * LANES, lower - lower_right + lower_carry)
        upper_carry, lower_carry = upper_right, lower_right


@kernel
def _cells(pixels: np.ndarray, levels: np.ndarray, poses: np.ndarray, out: np.ndarray) -> None:
    # Each cell is normalised by its eight neighbours too, and the first row and column of sums are incomplete.
    rows, columns = out.shape[1] + 3, out.shape[2] + 3
    width = (columns * CELL + 2 + 7) // 8 * 8
    grey, channels = np.empty((CELL + 2) * width + LANES, np.float32), np.empty(CELL * width * LANES, np.float32)
    sums, energies = np.empty((rows + 1) * columns * LANES, np.float32), np.empty(rows * columns, np.float32)
    scratch, fresh = np.empty(3 * width, np.float32), grey[2 * width :]
    for at in range(0, len(grey), LANES):
        store(grey, at, splat(0))
    for at in range(columns):
        store(sums, at * LANES, splat(0))
    for i in range(len(poses)):
        cosine, sine = poses[i, 0] / PIXELS_PER_RADIUS, poses[i, 1] / PIXELS_PER_RADIUS
        for row in range(-1, rows):
            # A strip at a time stays in the cache. Each begins with the last two rows of the one before.
            for at in range(0, 2 * width, LANES):
                store(grey, at, load(grey, CELL * width + at))
            height = CELL if row >= 0 else 2
            x, y = -(columns * CELL + 1) / 2, (row + 1 - rows / 2) * CELL + 1.5 - height
            left, top = poses[i, 2] + cosine * x - sine * y, poses[i, 3] + sine * x + cosine * y
            warp(
                pixels,
                levels,
                (cosine, -sine, left, sine, cosine, top),
                width,
                height,
                fresh[(CELL - height) * width :],
            )
            if row >= 0:
                orientation_channels(grey, width, CELL + 2, scratch, channels)
                _pool(channels, width, columns, sums, row * columns)
        for at in range(columns, rows * columns):
            cell = load(sums, at * LANES)
            energies[at] = total(cell * cell)
        for row in range(rows - 3):
            for column in range(columns - 3):
                energy = 0.0
                for y in range(1, 4):
                    first = np.uint64((row + y) * columns + column + 1)  # unsigned spares a test for negatives
                    energy += energies[first] + energies[first + np.uint64(1)] + energies[first + np.uint64(2)]
                cell = load(sums, ((row + 2) * columns + column + 2) * LANES) * splat(1 / math.sqrt(energy / 9 + FLAT))
                store(out, ((i * (rows - 3) + row) * (columns - 3) + column) * LANES, sqrt(abs(cell)))


@kernel
def _peaks(grid: np.ndarray, templates: np.ndarray, offsets: np.ndarray, floor: float, out: np.ndarray) -> int:
    width = grid.shape[1]
    rows, columns = grid.shape[0] - SIDE + 1, width - SIDE + 1
    scores, winners = np.empty((rows + 2, columns + 2), np.float32), np.empty((rows, columns), np.float32)
    for row in range(rows + 2):
        for column in range(columns + 2):
            scores[row, column] = floor
    for row in range(rows):
        for k in range(len(templates)):
            for column in range(0, columns, 4):
                sum0 = sum1 = sum2 = sum3 = splat(0)
                for y in range(SIDE):
                    part0 = part1 = part2 = part3 = splat(0)  # short chains of sums can overlap in the processor
                    for x in range(SIDE):
                        weights = load(templates, k * LENGTH + (y * SIDE + x) * LANES)
                        at = ((row + y) * width + column + x) * LANES
                        part0 = part0 + weights * load(grid, at)
                        part1 = part1 + weights * load(grid, at + LANES)
                        part2 = part2 + weights * load(grid, at + 2 * LANES)
                        part3 = part3 + weights * load(grid, at + 3 * LANES)
                    sum0, sum1, sum2, sum3 = sum0 + part0, sum1 + part1, sum2 + part2, sum3 + part3
                four = (total(sum0), total(sum1), total(sum2), total(sum3))
                for x in range(4):
                    if four[x] + offsets[k] > scores[row + 1, column + x + 1]:
                        scores[row + 1, column + x + 1], winners[row, column + x] = four[x] + offsets[k], k
    count = 0
    for row in range(rows):
        for column in range(columns):
            score = scores[row + 1, column + 1]
            # Of equal neighbours the first wins, so no two peaks touch.
            before = max(scores[row, column], scores[row, column + 1], scores[row, column + 2], scores[row + 1, column])
            below = max(scores[row + 2, column], scores[row + 2, column + 1], scores[row + 2, column + 2])
            if score > before and score >= max(below, scores[row + 1, column + 2]):
                out[count, 0], out[count, 1], out[count, 2], out[count, 3] = score, winners[row, column], column, row
                count += 1
    return count
