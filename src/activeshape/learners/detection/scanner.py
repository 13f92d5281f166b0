"""Proposing poses: slide linear templates over an image, correct the pose of each peak by regression, and rate it."""

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import maximum, minimum
from ..._core.kernels.jit import helper, kernel
from ..._core.kernels.linear import Linear
from ..._core.kernels.pyramid import Pyramid
from ..._core.kernels.simd import LANES
from ..._core.storage import storable
from .classifier import Classifier
from .hog import CELLS_PER_RADIUS, LENGTH, SIDE, cells, windows
from .sliding import Templates

TILE = 192  # cells along the part of an image that is scanned at once, which bounds the memory
FAINT, FAIR = 0.3, 0.55  # a proposal under FAINT is dropped, and a peak over FAIR is always followed up
ODDS_SPAN = 16.0  # part of the file format: the classifier's log odds on the object, less those on the background


# A score, which is about 0 on the background and 1 on the object, and a pose. There are too few for arrays to pay.
Proposal = tuple[float, complex, complex]


def poses_of(proposals: Sequence[Proposal]) -> np.ndarray:
    return np.array([proposal[1:] for proposal in proposals], complex).reshape(-1, 2)


@storable("pose correction")
@dataclass(frozen=True, eq=False)
class PoseCorrection:
    """A linear map from the window at a rough pose to a move (see `moved`) and a score.

    Attributes:
        side: cells along the window.
        zoom: how much finer they are than those of the scan.
        weights: (side * side * 8, 5), and bias: (5,).
    """

    side: int
    zoom: float
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        expect_within("a correction's side", self.side, 1, 64, int)
        expect_within("a correction's zoom", self.zoom, 0.1, 10)
        expect("a correction's weights", self.weights, np.float32, self.side**2 * LANES, 5)
        expect("a correction's bias", self.bias, np.float32, 5)

    def look(self, pyramid: Pyramid, poses: np.ndarray) -> np.ndarray:
        return windows(pyramid, poses, self.side, self.zoom)

    def apply(self, poses: np.ndarray, seen: np.ndarray, least: float = -math.inf) -> tuple[np.ndarray, np.ndarray]:
        """The moved poses and their scores. Those that score under `least` are dropped, except the best."""
        ends, scores = np.empty(poses.shape, complex), np.empty(len(poses))
        count = _follow_answers(poses, self._answer(seen), least, ends, scores)
        return ends[:count], scores[:count]

    @cached_property
    def _answer(self) -> Linear:
        """From windows to the move, before it is bounded, and the score."""
        return Linear.of(self.weights, self.bias)


@storable("detector")
@dataclass(frozen=True, eq=False)
class HogScanner:
    """Functions of a window of cells.

    Attributes:
        turns: (t,) the angles, in radians, that have a template.
        templates: (t, LENGTH) and offsets: (t,) score a window whose object is turned by each.
        corrections: applied in turn to each peak. The last gives its score.
        classifier: a second score for the last correction's window, if there were examples enough to learn one.
    """

    turns: np.ndarray
    templates: np.ndarray
    offsets: np.ndarray
    corrections: tuple[PoseCorrection, ...]
    classifier: Classifier | None = field(default=None, metadata={"stored_as": "network"})

    def __post_init__(self) -> None:
        expect("the detector's angles", self.turns, np.float64, None)
        expect("the detector's templates", self.templates, np.float32, len(self.turns), LENGTH)
        expect("the detector's offsets", self.offsets, np.float32, len(self.turns))
        expect_within("the number of the detector's angles", len(self.turns), 1, 360)
        if not (self.corrections and all(isinstance(part, PoseCorrection) for part in self.corrections)):
            raise ActiveShapeError("expected pose corrections in the detector, found none or another part")
        length = len(self.corrections[-1].weights)
        if self.classifier is not None and len(self.classifier.weights) != length:
            raise ActiveShapeError(f"expected a classifier of {length} inputs in the detector, found another part")

    def scan(self, pyramid: Pyramid, width: float, height: float, radii: Iterable[float]) -> list[Proposal]:
        """Rough poses of what may be objects of about these radii, in an image of this size."""
        peaks, turns = [], self.turns.tolist()
        for radius in radii:
            cell = radius / CELLS_PER_RADIUS
            for corner, columns, rows in _tiles(width, height, cell):
                centre = corner + cell * complex(columns - 1, rows - 1) / 2
                grid = cells(pyramid, np.array([[radius, centre]]), columns + SIDE - 1, rows + SIDE - 1)[0]
                for score, turn, column, row in self._templates.peaks(grid, FAIR):
                    peaks.append((score, cmath.rect(radius, turns[int(turn)]), corner + cell * complex(column, row)))
        return peaks

    def correct(self, pyramid: Pyramid, peaks: Sequence[Proposal]) -> list[Proposal]:
        """The peaks moved onto the objects near them. Those under `FAINT` are dropped, except the best."""
        if not peaks:
            return []
        poses = poses_of(peaks)
        for correction in self.corrections:
            poses, scores = correction.apply(poses, correction.look(pyramid, poses), FAINT)
        if self._rater:
            scores = self._rater.log_odds(correction.look(pyramid, poses))
        return [(score, a, b) for score, (a, b) in zip(scores.tolist(), poses.tolist(), strict=True)]

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.templates, self.offsets)

    @cached_property
    def _rater(self) -> Classifier | None:
        """The mean of the classifier's score and the last correction's, which is a unit less its opposite."""
        if (network := self.classifier) is None:
            return None
        weights, bias = self.corrections[-1].weights[:, 4], self.corrections[-1].bias[4] + 0.5
        return Classifier(
            np.c_[network.weights, weights, -weights],
            np.append(network.biases, [bias, -bias]),
            np.append(network.output_weights / ODDS_SPAN, np.array([1, -1], np.float32)) / 2,
        )


def _tiles(width: float, height: float, cell: float) -> Iterator[tuple[complex, int, int]]:
    """The first place, and the columns and rows of places, of each part of a grid that keeps a cell from the edges."""
    across, down = math.ceil(max(width / cell - 2, 1) / 4) * 4, math.ceil(max(height / cell - 2, 1))
    corner = complex(width - cell * (across - 1), height - cell * (down - 1)) / 2
    for y in range(0, down, TILE):
        for x in range(0, across, TILE):
            yield corner + cell * complex(x, y), min(across - x, TILE), min(down - y, TILE)


def moved(poses: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A move is the log of a scale, an angle, and a shift in x and y in the pose's own frame."""
    changes = np.array(moves, np.float64, order="C").view(np.complex128)
    assert changes.shape == poses.shape
    _move(np.ascontiguousarray(poses), changes)
    return changes


@kernel
def _move(poses: np.ndarray, changes: np.ndarray) -> None:
    for i in range(poses.shape[0]):
        changes[i, 0], changes[i, 1] = _moved(poses[i, 0], poses[i, 1], changes[i, 0], changes[i, 1])


@helper
def _moved(a: complex, b: complex, change: complex, shift: complex) -> tuple[complex, complex]:
    scale, angle = math.exp(change.real), change.imag
    return a * complex(scale * math.cos(angle), scale * math.sin(angle)), a * shift + b


@kernel
def _follow_answers(poses: np.ndarray, answers: np.ndarray, least: float, ends: np.ndarray, scores: np.ndarray) -> int:
    best, count = -math.inf, 0
    for i in range(poses.shape[0]):
        best = maximum(answers[i, 4], best)
    for i in range(poses.shape[0]):
        if not answers[i, 4] < minimum(least, best):
            change, shift = _bounded(answers[i, 0], answers[i, 1]), _bounded(answers[i, 2], answers[i, 3])
            ends[count, 0], ends[count, 1] = _moved(poses[i, 0], poses[i, 1], change, shift)
            scores[count], count = answers[i, 4], count + 1
    return count


@helper
def _bounded(x: float, y: float) -> complex:
    """Against a wild move."""
    return complex(math.tanh(np.float64(x)), math.tanh(np.float64(y)))


def moves_between(poses: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (count, 4) moves that take poses to targets."""
    a, b = poses[..., 0], poses[..., 1]
    return np.stack([np.log(targets[..., 0] / a), (targets[..., 1] - b) / a], axis=-1).view(np.float64)
