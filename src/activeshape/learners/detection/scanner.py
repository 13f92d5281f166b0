"""Proposing poses: slide linear templates over an image, correct the pose of each peak by regression, and rate it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import maximum, minimum
from ..._core.kernels.jit import allocating_helper, allocating_kernel, helper, kernel
from ..._core.kernels.linear import Linear, Paired, apply_rows
from ..._core.kernels.pyramid import Pyramid
from ..._core.kernels.simd import LANES
from ..._core.storage import storable
from .classifier import Classifier, log_odds
from .hog import CELLS_PER_RADIUS, LENGTH, SIDE, cells, windows, windows_at
from .sliding import PROMISING, Templates, peaks

TILE = 192  # cells along the part of an image that is scanned at once, which bounds the memory
FAINT, FAIR = 0.3, 0.55  # a proposal under FAINT is dropped, and a peak over FAIR is always followed up
ODDS_SPAN = 16.0  # part of the file format: the classifier's log odds on the object, less those on the background


# A score, which is about 0 on the background and 1 on the object, and a pose. There are too few for arrays to pay.
Proposal = tuple[float, complex, complex]
PackedCorrection = tuple[int, float, Paired]  # the side, the zoom and the map, for kernels
NO_RATER = Linear.of(np.zeros((1, 0)), np.zeros(0)).paired(), np.empty(0, np.float32)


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

    def apply(self, poses: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The poses, moved by what is seen at each."""
        return _corrected(self.packed[2], poses, seen, -math.inf)[0]

    @cached_property
    def packed(self) -> PackedCorrection:
        return self.side, float(self.zoom), Linear.of(self.weights, self.bias).paired()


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
        expect_within("the number of the detector's corrections", len(self.corrections), 1, 20)
        length = len(self.corrections[-1].weights)
        if self.classifier is not None and len(self.classifier.weights) != length:
            raise ActiveShapeError(f"expected a classifier of {length} inputs in the detector, found another part")

    def scan(
        self, pyramid: Pyramid, width: float, height: float, radii: Sequence[float] | np.ndarray
    ) -> list[Proposal]:
        """Rough poses of what may be objects of about these radii, in an image of this size."""
        return _scan(pyramid, *self._templates, float(width), float(height), np.array(radii, float))

    def correct(self, pyramid: Pyramid, peaks: Sequence[Proposal]) -> list[Proposal]:
        """The peaks moved onto the objects near them. Those under `FAINT` are dropped, except the best."""
        return _correct(pyramid, self._corrections, *self._rater, poses_of(peaks)) if peaks else []

    @cached_property
    def _templates(self) -> tuple[Templates, np.ndarray]:
        return Templates.of(self.templates, self.offsets), np.exp(1j * self.turns)

    @cached_property
    def _corrections(self) -> tuple[PackedCorrection, ...]:
        return tuple(correction.packed for correction in self.corrections)

    @cached_property
    def _rater(self) -> tuple[Paired, np.ndarray]:
        """The mean of the classifier's score and the last correction's, which is a unit less its opposite."""
        if (network := self.classifier) is None:
            return NO_RATER
        weights, bias = self.corrections[-1].weights[:, 4], self.corrections[-1].bias[4] + 0.5
        return Classifier(
            np.c_[network.weights, weights, -weights],
            np.append(network.biases, [bias, -bias]),
            np.append(network.output_weights / ODDS_SPAN, np.array([1, -1], np.float32)) / 2,
        ).packed


@allocating_kernel
def _scan(
    pyramid: Pyramid, templates: Templates, turns: np.ndarray, width: float, height: float, radii: np.ndarray
) -> list[Proposal]:
    """The places lie on a grid that keeps a cell from the edges, and are scored a tile at a time."""
    found, pose = [], np.empty((1, 2), np.complex128)
    for radius in radii:
        cell = radius / CELLS_PER_RADIUS
        across, down = math.ceil(maximum(width / cell - 2, 1) / 4) * 4, math.ceil(maximum(height / cell - 2, 1))
        for y in range(0, down, TILE):
            for x in range(0, across, TILE):
                columns, rows = minimum(across - x, TILE), minimum(down - y, TILE)
                left, top = width / 2 + cell * (x - (across - 1) / 2), height / 2 + cell * (y - (down - 1) / 2)
                pose[0, 0], pose[0, 1] = radius, complex(left + cell * (columns - 1) / 2, top + cell * (rows - 1) / 2)
                grid = cells(pyramid, pose, columns + SIDE - 1, rows + SIDE - 1, 1.0)[0]
                for peak in peaks(templates, grid, FAIR, PROMISING):
                    place = complex(left + cell * peak[2], top + cell * peak[3])
                    found.append((peak[0], radius * turns[math.floor(peak[1])], place))
    return found


@allocating_kernel
def _correct(
    pyramid: Pyramid, corrections: tuple[PackedCorrection, ...], layer: Paired, votes: np.ndarray, poses: np.ndarray
) -> list[Proposal]:
    for side, zoom, maps in corrections:
        poses, scores = corrected(maps, poses, windows_at(pyramid, poses, side, zoom), FAINT)
    if votes.size:
        scores = log_odds(layer, votes, windows_at(pyramid, poses, side, zoom))
    return [(scores[i], poses[i, 0], poses[i, 1]) for i in range(scores.size)]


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


@allocating_helper
def corrected(maps: Paired, poses: np.ndarray, seen: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The moved poses and their scores. Those that score under `least` are dropped, except the best."""
    answers, ends, scores = apply_rows(maps, seen), np.empty(poses.shape, np.complex128), np.empty(poses.shape[0])
    best, count = -math.inf, 0
    for i in range(poses.shape[0]):
        best = maximum(answers[i, 4], best)
    for i in range(poses.shape[0]):
        if not answers[i, 4] < minimum(least, best):
            change, shift = _bounded(answers[i, 0], answers[i, 1]), _bounded(answers[i, 2], answers[i, 3])
            ends[count, 0], ends[count, 1] = _moved(poses[i, 0], poses[i, 1], change, shift)
            scores[count], count = answers[i, 4], count + 1
    return ends[:count], scores[:count]


_corrected = allocating_kernel(corrected)


@helper
def _bounded(x: float, y: float) -> complex:
    """Against a wild move."""
    return complex(math.tanh(np.float64(x)), math.tanh(np.float64(y)))


def moves_between(poses: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (count, 4) moves that take poses to targets."""
    a, b = poses[..., 0], poses[..., 1]
    return np.stack([np.log(targets[..., 0] / a), (targets[..., 1] - b) / a], axis=-1).view(np.float64)
