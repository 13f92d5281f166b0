"""The places that each landmark might move to, and what each costs."""

import math
from collections.abc import Callable

import numpy as np

from ..._core.kernels.jit import allocating_kernel, helper
from ...profiles.base import Matches

Score = Callable[[np.ndarray, np.ndarray], Matches]  # of places, and where each landmark's places start

_UNSCORED = np.float32(np.inf)


class Candidates:
    """A grid of places around each landmark. A window slides over it, and no place is scored twice.

    Args:
        points: (n, 2) the centres of the grids.
        side: how many places a grid has each way.
        normals: (n, 2). With them a grid is one line along the normal, and without, a square of the picture's pixels.
    """

    def __init__(self, points: np.ndarray, side: int, normals: np.ndarray | None) -> None:
        self._costs, self._frames = _grids(points, side, points if normals is None else normals, normals is not None)
        self._starts = np.empty(len(points) + 1, np.int64)
        self._shifts = np.empty((self._costs.size, 2), np.float32)

    def best(self, points: np.ndarray, window: int, score: Score, exhaustive: bool) -> tuple[np.ndarray, int]:
        """The cheapest place in each point's window, and how many of those lie in the central half of their window.

        A search that is not exhaustive walks downhill from the centre, scoring only the places next to its best.
        """
        best, reach = points, self._costs.shape[2] if exhaustive else 1
        while True:
            places, cells = _unscored(self._costs, self._frames, points, window, best, reach, self._starts)
            costs, shifts = score(places, self._starts)
            best, chosen, central = _cheapest(self._costs, self._frames, points, window, cells, costs)
            if shifts is not None:
                self._shifts[cells] = shifts
            if exhaustive or not len(places):
                return best if shifts is None else best + self._shifts[chosen], central


@allocating_kernel
def _grids(points: np.ndarray, side: int, normals: np.ndarray, on_normal: bool) -> tuple[np.ndarray, np.ndarray]:
    """(n, columns, rows) costs, and each grid's first place and its direction down a column."""
    frames = np.empty((len(points), 4))
    for i in range(len(points)):
        for axis in range(2):
            if on_normal:
                frames[i, axis], frames[i, 2 + axis] = (
                    points[i, axis] - (side - 1) / 2 * normals[i, axis],
                    normals[i, axis],
                )
            else:
                frames[i, axis], frames[i, 2 + axis] = math.floor(points[i, axis] + 1 - side / 2), axis
    return np.full((len(points), 1 if on_normal else side, side), _UNSCORED), frames


@helper
def _square(costs: np.ndarray, frames: np.ndarray, points: np.ndarray, i: int, size: int) -> tuple[int, int, int, int]:
    """The first column and row of the `size` by `size` places nearest a point, and the ends, within its grid."""
    dx, dy = points[i, 0] - frames[i, 0], points[i, 1] - frames[i, 1]
    x, y = dx * frames[i, 3] - dy * frames[i, 2] + 1 - size / 2, dx * frames[i, 2] + dy * frames[i, 3] + 1 - size / 2
    width, height = min(size, costs.shape[1]), min(size, costs.shape[2])
    left = int(min(x, costs.shape[1] - width)) if x > 0 else 0
    top = int(min(y, costs.shape[2] - height)) if y > 0 else 0
    return left, top, left + width, top + height


@allocating_kernel
def _unscored(
    costs: np.ndarray,
    frames: np.ndarray,
    points: np.ndarray,
    window: int,
    best: np.ndarray,
    reach: int,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The places in the windows, within `reach` of `best`, that have no cost yet, and their flat indices in `costs`."""
    _, columns, rows = costs.shape
    flat, most = costs.reshape(costs.size), len(points) * window * min(window, columns)
    places, cells, count = np.empty((most, 2)), np.empty(most, np.uint64), 0
    for i in range(len(points)):
        starts[i] = count
        left, top, right, bottom = _square(costs, frames, points, i, window)
        if reach < rows:
            column, row, _, _ = _square(costs, frames, best, i, 1)
            column, row = min(max(column, left), right - 1), min(max(row, top), bottom - 1)
            left, right = max(left, column - reach), min(right, column + reach + 1)
            top, bottom = max(top, row - reach), min(bottom, row + reach + 1)
        x, y, dx, dy = frames[i, 0], frames[i, 1], frames[i, 2], frames[i, 3]
        for column in range(left, right):
            for row in range(top, bottom):
                cell, k = np.uint64((i * columns + column) * rows + row), np.uint64(count)
                places[k, 0], places[k, 1], cells[k] = x + column + row * dx, y + row * dy, cell
                count += flat[cell] == _UNSCORED  # a branch here would often be mispredicted
    starts[len(points)] = count
    return places[:count], cells[:count]


@allocating_kernel
def _cheapest(
    costs: np.ndarray, frames: np.ndarray, points: np.ndarray, window: int, cells: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Record the `new` costs of `cells`; give each window's cheapest place, its cell, and how many are central."""
    _, columns, rows = costs.shape
    flat, best, chosen, central = costs.reshape(costs.size), np.empty_like(points), np.empty(len(points), np.int64), 0
    for k in range(len(cells)):
        flat[cells[k]] = new[k] if new[k] < np.float32(1e30) else np.float32(1e30)
    for i in range(len(points)):
        left, top, right, bottom = _square(costs, frames, points, i, window)
        x, y = (left + right) // 2, (top + bottom) // 2  # on a blank picture, stay
        least = costs[i, x, y]
        for column in range(left, right):
            for row in range(top, bottom):
                cost = flat[np.uint64((i * columns + column) * rows + row)]
                if cost < least:
                    least, x, y = cost, column, row
        best[i, 0], best[i, 1] = frames[i, 0] + x + y * frames[i, 2], frames[i, 1] + y * frames[i, 3]
        chosen[i] = (i * columns + x) * rows + y
        central += 2 * max(abs(2 * x + 1 - left - right), abs(2 * y + 1 - top - bottom)) <= window
    return best, chosen, central
