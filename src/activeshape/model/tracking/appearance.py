"""What an object looks like, in a few numbers that tell it from another; and how much a whole picture changes."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.kernels.intrinsics import after, maximum, minimum
from ..._core.kernels.jit import allocating_helper, allocating_kernel
from ...geometry import to_complex, to_matrix
from ..model import Model
from ..scene import Scene

CELLS = 28**2  # in the grid that is laid over an object
MARGIN = 0.15  # radii around the mean shape
SECTORS = 6  # parts that are compared one by one
COMPARED = 3  # of them, the likest: the others may be covered, shaded or moving
RIM = 2  # cells from one to the neighbours that it is set against, which takes out the lighting
TINT = 5.0  # the weight of colour against pattern

SAMPLES = 24  # across a frame
CHANGED = 20  # grey levels
CUT_SHARE, CUT_RISE = 0.35, 3.0  # the share of samples that a cut changes, and how many times the last frame's
RELIT = 0.85  # the correlation of two frames that differ only by their light
BLOCK, STIRRED = 8, 10  # pixels across; grey levels by which the mean of a block changes if something stirs in it


class Grid(NamedTuple):
    """The cells that are laid over the mean shape: their side, the first one's place, and (SECTORS, k, 2) of them."""

    step: float
    corner: complex
    height: int
    width: int
    sectors: np.ndarray


def grid_over(model: Model) -> Grid:
    low, high = model.extent[0] - MARGIN, model.extent[1] + MARGIN
    step = math.sqrt(np.prod(high - low) / CELLS)
    low -= RIM * step
    width, height = (np.ceil((high - low) / step).astype(int) + RIM).tolist()
    # Within half the margin of the points' convex hull: no further than they are in any direction.
    places = np.add.outer(1j * np.arange(height), np.arange(width)) * step + complex(*low)
    directions = np.exp(2j * np.pi * np.arange(32) / 32)
    furthest = (to_complex(model.mean_shape)[:, None] * directions).real.max(0)
    inside = ((places[..., None] * directions).real < furthest + MARGIN / 2).all(2)
    # A few points in a line enclose nothing, and the object is then all that is around them.
    rows, columns = np.nonzero(inside[RIM:-RIM, RIM:-RIM] | (inside.sum() < CELLS / 4))
    around = np.argsort(np.arctan2(rows - rows.mean(), columns - columns.mean()))
    cells = np.c_[rows, columns][around] + RIM
    return Grid(step, complex(*low), height, width, cells[: len(cells) // SECTORS * SECTORS].reshape(SECTORS, -1, 2))


@allocating_kernel
def difference(look: np.ndarray, other: np.ndarray) -> float:
    """0 for the same look, and about 1 for two with nothing in common: 1 less the correlation, plus that of colour."""
    apart = np.zeros(SECTORS, np.float32)
    for sector in range(SECTORS):
        for index in range(look.shape[1]):
            apart[sector] += (look[sector, index] - other[sector, index]) ** 2 / 2
    total = 0.0
    for _ in range(COMPARED):
        likest = 0
        for sector in range(SECTORS):
            likest = sector if apart[sector] < apart[likest] else likest
        total += apart[likest]
        apart[likest] = np.inf
    return total / COMPARED


class Cuts:
    """A cut changes much of the picture at once. A pan does so too, but frame after frame."""

    def __init__(self) -> None:
        self._samples, self._share = np.empty((0, 0), np.int16), 0.0

    def is_before(self, pixels: np.ndarray) -> bool:
        """Whether there is one between the last frame that was given and this, which is as `Scene.pixels`."""
        last, last_share, (rows, columns, depth) = self._samples, self._share, pixels.shape
        down, across = rows // SAMPLES or 1, columns // SAMPLES or 1
        self._samples = samples = pixels[down // 2 :: down, across // 2 :: across, depth // 2].astype(np.int16)
        self._share = samples.shape == last.shape and np.count_nonzero(abs(samples - last) > CHANGED) / last.size
        if self._share < max(CUT_SHARE, CUT_RISE * last_share):
            return False
        new, old = samples - samples.mean(), last - last.mean()
        return bool(np.vdot(new, old) <= RELIT * np.linalg.norm(new) * np.linalg.norm(old))


class Stillness:
    """Whether a frame is like one that was noted, so that a search would find nothing new in it."""

    def __init__(self) -> None:
        self._noted = np.empty(0, np.float32)

    def note(self, scene: Scene) -> None:
        self._noted = self._blocks(scene)

    def holds(self, scene: Scene) -> bool:
        blocks = self._blocks(scene)
        return blocks.shape == self._noted.shape and abs(blocks - self._noted).max() <= STIRRED

    @staticmethod
    def _blocks(scene: Scene) -> np.ndarray:
        matrix = to_matrix(BLOCK, (BLOCK - 1) * (0.5 + 0.5j))
        return scene.pyramid(BLOCK).sample(matrix, *(max(side // BLOCK, 1) for side in scene.size))


@allocating_helper
def _cell_sums(pixels: np.ndarray, step: complex, origin: complex, height: int, width: int) -> np.ndarray:
    """(height, width, 3) the sum of 2 x 2 pixels spread over each cell. Beyond the frame, its edge goes on."""
    grid, (rows, columns, depth) = np.empty((height, width, 3), np.float32), pixels.shape
    for down in range(height):
        for across in range(width):
            centre, red, green, blue = origin + step * complex(across, down) + (0.5 + 0.5j), 0, 0, 0
            for corner in -0.25 - 0.25j, 0.25 - 0.25j, -0.25 + 0.25j, 0.25 + 0.25j:
                place = centre + step * corner
                x = math.floor(minimum(maximum(place.real, 0.0), columns - 1))
                y = math.floor(minimum(maximum(place.imag, 0.0), rows - 1))
                pixel = after(pixels, (y * columns + x) * depth)
                red, green, blue = red + pixel[0], green + pixel[depth >> 1], blue + pixel[depth - 1]
            grid[down, across, 0], grid[down, across, 1], grid[down, across, 2] = red, green, blue
    return grid


@allocating_kernel
def look_at(pixels: np.ndarray, over: Grid, a: complex, b: complex) -> np.ndarray:
    """For each sector of the object at a pose in `Scene.pixels`: its pattern, as a unit vector, and its colour."""
    sectors, count = over.sectors, over.sectors.shape[1]
    grid = _cell_sums(pixels, a * over.step, a * over.corner + b, over.height, over.width)
    look = np.zeros((SECTORS, count + 3), np.float32)
    for sector in range(SECTORS):
        power, light = 1e-3, 0.0
        for index in range(count):
            y, x = sectors[sector, index, 0], sectors[sector, index, 1]
            contrast = 0.0
            for c in range(3):
                around = grid[y - RIM, x, c] + grid[y + RIM, x, c] + grid[y, x - RIM, c] + grid[y, x + RIM, c]
                contrast += 4 * grid[y, x, c] - around
                level = grid[y, x, c] + 40  # so that the noise of a dark part is no colour
                look[sector, count + c] += level
                light += level
            look[sector, index] = contrast
            power += contrast**2
        for index in range(count + 3):
            look[sector, index] *= 1 / math.sqrt(power) if index < count else TINT / light
    return look
