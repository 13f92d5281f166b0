"""Sliding linear templates over a grid of HOG cells.

A score changes little from one cell to the next. So the places are scored like the squares of a chessboard: first the
black ones, and then the white ones that lie beside a promising black one. That is done in 8 bits, and only the peaks
are scored exactly.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from ..._core.kernels.intrinsics import after, maximum, minimum, on_stack
from ..._core.kernels.jit import allocating_helper, helper
from ..._core.kernels.octets import BRIGHTEST, WINDOWS, block_products, quantised, store_octets
from ..._core.kernels.simd import LANES, broadcast, exceeds, greatest, load, splat, store, total, totals
from .hog import LENGTH, SIDE

STEPS = int(BRIGHTEST / math.sqrt(3))  # in a cell's 1. No cell is over the root of 3
RUN = 2 * WINDOWS  # columns, of which those of one colour are scored together
# The most that each lane of a run may hold. Read from further on, it leaves out the places beyond a row's end too.
OWN_LANES = np.array([np.inf, -np.inf] * 4 + [-np.inf] * 8, np.float32)
PROMISING = 0.38  # each of 360 clear peaks of faces had a neighbour that scored more
SLOPE = 0.25  # where all places score little, those within this of the best are promising too
DOUBT = 0.06  # about the most that 8 bits change a difference of scores, in lengths of a template
FAINT_PEAKS = 4

_leaders = on_stack(types.float32, FAINT_PEAKS)


class Templates(NamedTuple):
    """(count, LENGTH) weights and what is added to each one's score. Then the weights in 8 bits, and their error."""

    weights: np.ndarray
    offsets: np.ndarray
    blocks: np.ndarray
    scale: float
    doubt: float

    @classmethod
    def of(cls, weights: np.ndarray, offsets: np.ndarray) -> Templates:
        blocks, step = quantised(weights)
        return cls(weights, offsets, blocks, step / STEPS, DOUBT * float(np.linalg.norm(weights, axis=1).max()))


@allocating_helper
def peaks(templates: Templates, grid: np.ndarray, clear: float, promising: float) -> np.ndarray:
    """For kernels: the local maxima that reach `clear`, and fainter ones over 0 until there are `FAINT_PEAKS`.

    Each row is the score, the template, and the window's first column and row.
    """
    rows, columns = grid.shape[0] - SIDE + 1, grid.shape[1] - SIDE + 1
    octets, out = np.empty(grid.size + RUN * LANES, np.int8), np.empty(((rows + 1) * (columns + 1) // 4, 4))
    scores = np.empty((2, rows + 2, (columns // RUN + 3) * RUN), np.float32)
    weights, offsets, blocks, scale, doubt = templates
    _score_roughly(grid, blocks, scale, offsets, promising - doubt, octets, scores)
    return out[: _list_peaks(grid, weights, offsets, doubt, clear, scores, out)]


@helper
def _score_roughly(
    grid: np.ndarray,
    blocks: np.ndarray,
    scale: float,
    offsets: np.ndarray,
    promising: float,
    octets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The first plane of `scores` gets the best score at each place, inside a border of minus infinity."""
    rows, width, stride = scores.shape[1] - 2, grid.shape[1], scores.shape[2]
    blacks, best = after(scores, scores.size // 2), splat(-math.inf)  # of one template
    for at in range(0, scores.size, LANES):
        store(scores, at, best)
    for at in range(0, grid.size, LANES):
        store_octets(octets, at, load(grid, at) * splat(STEPS) + splat(0.5))
    for turn in range(2 * offsets.size):
        is_white, block, offset = turn & 1, after(blocks, (turn >> 1) * LENGTH), broadcast(offsets, turn >> 1)
        least = splat(minimum(promising, greatest(best) - SLOPE))
        for row in range(rows):
            for column in range((row + is_white) & 1, width - SIDE + 1, RUN):
                at = (row + 1) * stride + column + 1
                if is_white:
                    beside = maximum(load(blacks, at - 1), load(blacks, at))
                    if not exceeds(
                        maximum(maximum(load(blacks, at - stride), load(blacks, at + stride)), beside), least
                    ):
                        continue
                a, b, c, d = block_products(after(octets, (row * width + column) * LANES), width * LANES, block)
                own = load(OWN_LANES, maximum(column + RUN - (width - SIDE + 1), 0) & -2)
                four = minimum(totals(a, b, c, d) * splat(scale) + offset, own)
                store(scores, at, maximum(four, load(scores, at)))
                if not is_white:
                    store(blacks, at, four)
                    best = maximum(four, best)


@helper
def _improve(
    grid: np.ndarray, templates: np.ndarray, offsets: np.ndarray, column: int, row: int, peak: np.ndarray
) -> None:
    """Move a peak to this place if some template's exact score is higher there."""
    for k in range(offsets.size):
        products = splat(0)
        for y in range(SIDE):
            line = splat(0)  # so that the rows need not wait for each other
            cells, weights = after(grid, ((row + y) * grid.shape[1] + column) * LANES), (k * SIDE + y) * SIDE * LANES
            for x in range(0, SIDE * LANES, LANES):
                line = line + load(cells, x) * load(templates, weights + x)
            products = products + line
        score = total(products) + offsets[k]
        if score > peak[0]:
            peak[0], peak[1], peak[2], peak[3] = score, k, column, row


@helper
def _list_peaks(
    grid: np.ndarray,
    templates: np.ndarray,
    offsets: np.ndarray,
    doubt: float,
    clear: float,
    scores: np.ndarray,
    out: np.ndarray,
) -> int:
    stride, leaders, count = scores.shape[2], _leaders(), 0
    for k in range(FAINT_PEAKS):
        leaders[k] = 0
    for run in range(stride, scores.size // 2 - stride, RUN):
        floor = minimum(leaders[FAINT_PEAKS - 1], clear) - doubt
        for at in range(run, run + RUN * exceeds(load(scores, run), splat(floor))):
            score = after(scores, at)[0]
            if not score > floor:
                continue
            above, line, below = after(scores, at - stride - 1), after(scores, at - 1), after(scores, at + stride - 1)
            before = maximum(maximum(above[0], above[1]), maximum(above[2], line[0]))  # of equals, the first wins
            if (score > before) & (score >= maximum(maximum(below[0], below[1]), maximum(below[2], line[2]))):
                peak = after(out, 4 * count)
                peak[0] = -math.inf
                for k in range(9):
                    if after(above, k // 3 * stride)[k % 3] > score - doubt:
                        _improve(grid, templates, offsets, at % stride + k % 3 - 2, at // stride + k // 3 - 2, peak)
                corner, highest = after(scores, math.floor(peak[3] * stride + peak[2])), score
                for k in range(9):
                    highest = maximum(corner[k // 3 * stride + k % 3], highest)
                if highest > score:  # the exact scores have led onto the flank of another peak
                    continue
                lower, count = peak[0], count + 1
                for k in range(FAINT_PEAKS):
                    leaders[k], lower = maximum(leaders[k], lower), minimum(leaders[k], lower)
    kept = faint = 0
    for at in range(0, 4 * count, 4):  # most of the early ones have been overtaken
        peak = after(out, at)
        if peak[0] >= minimum(leaders[FAINT_PEAKS - 1], clear) and (peak[0] >= clear or faint < FAINT_PEAKS):
            out[kept, 0], out[kept, 1], out[kept, 2], out[kept, 3] = peak[0], peak[1], peak[2], peak[3]
            kept, faint = kept + 1, faint + (peak[0] < clear)
    return kept
