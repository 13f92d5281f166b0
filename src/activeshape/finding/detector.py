"""Proposing poses: slide linear templates over an image, correct the pose of each peak by regression, and rate it."""

import math
from dataclasses import dataclass

import numpy as np

from ..pyramid import Pyramid
from ..storage import expect, storable
from .cells import CELLS_PER_RADIUS, LENGTH, SIDE, cells, peaks, windows

SCALE_STEP = 2 ** (1 / 3)
PEAK_FLOOR = 0.2


@storable("detector")
@dataclass(frozen=True, eq=False)
class Detector:
    """Linear functions of a window of cells. Scores are about 0 on the background and 1 on the object.

    Attributes:
        turns: (t,) the angles, in radians, that have a template.
        templates: (t, LENGTH) and offsets: (t,) score a window whose object is turned by each.
        steps: (s, LENGTH + 1, 5). Each maps a window, then 1, to a move (see `moved`) and a score.
    """

    turns: np.ndarray
    templates: np.ndarray
    offsets: np.ndarray
    steps: np.ndarray

    def __post_init__(self) -> None:
        expect("the detector's angles", self.turns, np.float64, None)
        expect("the detector's templates", self.templates, np.float32, len(self.turns), LENGTH)
        expect("the detector's offsets", self.offsets, np.float32, len(self.turns))
        expect("the detector's steps", self.steps, np.float32, None, LENGTH + 1, 5)

    def scan(self, pyramid: Pyramid, corner: complex, size: complex, radius: float, most: int) -> np.ndarray:
        """The poses of the `most` best peaks in a rectangle, for objects of about this radius."""
        cell = radius / CELLS_PER_RADIUS
        columns, rows = math.ceil(max(size.real / cell - 2, 1) / 4) * 4, math.ceil(max(size.imag / cell - 2, 1))
        centre = corner + size / 2
        grid = cells(pyramid, np.array([[radius, centre]]), columns + SIDE - 1, rows + SIDE - 1)[0]
        found = peaks(grid, self.templates, self.offsets, PEAK_FLOOR)
        _, turn, column, row = found[np.argsort(-found[:, 0])[:most]].T.astype(float)
        places = centre + cell * (column - (columns - 1) / 2 + 1j * (row - (rows - 1) / 2))
        return np.column_stack([radius * np.exp(1j * self.turns[turn.astype(int)]), places])

    def correct(self, pyramid: Pyramid, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pose moved onto the object near it, and its score there."""
        scores = np.zeros(len(poses))
        for step in self.steps:
            answers = windows(pyramid, poses) @ step[:-1] + step[-1]
            poses, scores = moved(poses, answers[:, :4]), answers[:, 4]
        return poses, scores


def moved(poses: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A move is the log of a scale, an angle, and a shift in x and y in the pose's own frame."""
    change = np.ascontiguousarray(moves.clip(-1, 1), np.float64).view(np.complex128)
    return np.column_stack([poses[:, 0] * np.exp(change[:, 0]), poses[:, 1] + poses[:, 0] * change[:, 1]])


def moves_between(poses: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (count, 4) moves that take poses to targets."""
    a, b = poses[..., 0], poses[..., 1]
    return np.stack([np.log(targets[..., 0] / a), (targets[..., 1] - b) / a], axis=-1).view(np.float64)
