"""Sliding linear templates over a grid of HOG cells, in 16-bit integers.

A score changes little from one cell to the next. So the places are scored like the squares of a chessboard: first the
black ones, and then the white ones that lie beside a promising black one.
"""

import math

import numpy as np

from ..._core.kernels.intrinsics import after, maximum, minimum
from ..._core.kernels.jit import helper, kernel
from ..._core.kernels.pairs import WORDS, dot, floats, load_pairs, no_sums, store_words
from ..._core.kernels.simd import LANES, Vector, greatest, load, splat, store, totals
from .hog import LENGTH, SIDE

# In a cell's 1 and in the largest weight. No cell is over the root of 3, so a window's sums fit in 32 bits.
STEPS = 4096
RUN = 8  # columns, of which the four of one colour are scored together
# The most that each lane of a run may hold. Read from further on, it leaves out the places beyond a row's end too.
OWN_LANES = np.array([np.inf, -np.inf] * 4 + [-np.inf] * 8, np.float32)
PROMISING = 0.38  # each of 360 clear peaks of faces had a neighbour that scored more
SLOPE = 0.25  # where all places score little, those within this of the best are promising too


class Templates:
    """From (count, LENGTH) weights, and what is added to each one's score."""

    def __init__(self, weights: np.ndarray, offsets: np.ndarray) -> None:
        step = max(float(abs(weights).max()), 1e-20) / STEPS
        self._arguments = np.rint(weights / step).astype(np.int16), step / STEPS, offsets

    def peaks(self, grid: np.ndarray, floor: float, promising: float = PROMISING) -> np.ndarray:
        """A row for each local maximum over `floor`: the score, the template, and the window's first column and row."""
        rows, columns = grid.shape[0] - SIDE + 1, grid.shape[1] - SIDE + 1
        words, out = np.empty(grid.size + RUN * LANES, np.int16), np.empty(((rows + 1) * (columns + 1) // 4, 4))
        scores = np.full((2, rows + 2, columns + 2 * RUN), -np.inf, np.float32)
        return out[: _peaks(grid, *self._arguments, floor, promising, words, scores, out)]


@helper
def _four_windows(cells: np.ndarray, width: int, template: np.ndarray) -> Vector:
    """The template's products with the windows that begin at cells 0, 2, 4 and 6."""
    sum0 = sum1 = sum2 = sum3 = no_sums()
    for y in range(SIDE):
        for x in range(0, SIDE * LANES, WORDS):
            weights, at = load_pairs(template, y * SIDE * LANES + x), y * width * LANES + x
            sum0 = sum0 + dot(weights, load_pairs(cells, at))
            sum1 = sum1 + dot(weights, load_pairs(cells, at + WORDS))
            sum2 = sum2 + dot(weights, load_pairs(cells, at + 2 * WORDS))
            sum3 = sum3 + dot(weights, load_pairs(cells, at + 3 * WORDS))
    return totals(floats(sum0), floats(sum1), floats(sum2), floats(sum3))


@kernel
def _peaks(
    grid: np.ndarray,
    templates: np.ndarray,
    scale: float,
    offsets: np.ndarray,
    floor: float,
    promising: float,
    words: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> int:
    width, stride = grid.shape[1], room.shape[2]
    rows, columns = grid.shape[0] - SIDE + 1, width - SIDE + 1
    scores, winners = after(room, 0), after(room, room.size // 2)  # with a border
    for at in range(0, grid.size, LANES):
        store_words(words, at, load(grid, at) * splat(STEPS))
    best = splat(-math.inf)
    for colour in range(2):
        least = minimum(promising, greatest(best) - SLOPE)
        for row in range(rows):
            for column in range((row + colour) & 1, columns, RUN):
                at = (row + 1) * stride + column + 1
                beside = maximum(load(scores, at - 1), load(scores, at))
                beside = maximum(maximum(load(scores, at - stride), load(scores, at + stride)), beside)
                if colour and greatest(beside) < least:
                    continue
                cells, most, winner = after(words, (row * width + column) * LANES), splat(-math.inf), splat(0)
                for k in range(offsets.size):
                    four = _four_windows(cells, width, after(templates, k * LENGTH)) * splat(scale) + splat(offsets[k])
                    winner = maximum(minimum((four - most) * splat(1e30), splat(k)), winner)  # k where it is better
                    most = maximum(four, most)
                own = load(OWN_LANES, maximum(column + RUN - columns, 0) & -2)
                most, best = minimum(most, own), maximum(minimum(most, own), best)
                store(scores, at, maximum(most, load(scores, at)))
                store(winners, at, maximum(minimum(winner, own), load(winners, at)))
    count = 0
    for row in range(rows):
        for column in range(columns):
            above, line = after(scores, row * stride + column), after(scores, (row + 1) * stride + column)
            below, score = after(line, stride), line[1]
            before = maximum(maximum(above[0], above[1]), maximum(above[2], line[0]))  # of equals, the first wins
            later = maximum(maximum(below[0], below[1]), maximum(below[2], line[2]))
            if (score > maximum(before, floor)) & (score >= later):
                found = after(out, 4 * count)
                found[0], found[1], found[2], found[3] = score, winners[(row + 1) * stride + column + 1], column, row
                count += 1
    return count
