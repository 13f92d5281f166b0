"""Votes: each cell of a network's output says where it sees each landmark, and how strongly.

The numbers here are part of the file format.
"""

import math
import statistics
from typing import NamedTuple

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.kernels.jit import allocating_kernel
from ...geometry import to_complex
from ...model.protocols import Assessment

MEAN_SHIFTS = 3
KERNEL = 1.0  # in cells: votes this close are for the same place
CLOSE = 0.3  # in cells: the reach of the votes that bear on a point's last pixels
FLOOR = 0.02  # under the logarithm of a support
POINT_FEATURES, FIT_FEATURES = 3, 2


class Votes(NamedTuple):
    """Where each cell puts each landmark. A landmark's weights add up to the chance that it is in view."""

    places: np.ndarray  # (cells, landmarks) complex, in the image
    weights: np.ndarray  # (cells, landmarks)
    step: float  # the width of a cell

    def support(self, points: np.ndarray, reach: float) -> np.ndarray:
        """(landmarks,) the weight of the votes within about `reach` of each."""
        return _mean_shift(self.places, self.weights, points, reach)[1]

    def peaks(self) -> np.ndarray:
        """(landmarks,) the mode near each one's strongest vote, by mean shift."""
        points = self.places[self.weights.argmax(0), np.arange(self.places.shape[1])]
        for _ in range(MEAN_SHIFTS):
            points, _ = _mean_shift(self.places, self.weights, points, KERNEL * self.step)
        return points

    def favouring(self, points: np.ndarray, reach: float | np.ndarray) -> Votes:
        """With less weight for the votes that are far from these points. Its tail is long, so a strong one survives."""
        return self._replace(weights=self.weights * falloff(self.places - points, reach))


@allocating_kernel
def _mean_shift(
    places: np.ndarray, weights: np.ndarray, points: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the votes under a Gaussian around each point, and their weight."""
    means, totals = np.zeros(len(points), np.complex128), np.zeros(len(points))
    for cell in range(len(places)):
        for key in range(len(points)):
            way = places[cell, key] - points[key]
            weight = weights[cell, key] * math.exp(-0.5 * (way.real**2 + way.imag**2) / reach**2) + 1e-30
            means[key] += weight * places[cell, key]
            totals[key] += weight
    for key in range(len(points)):
        means[key] *= 1 / totals[key]
    return means, totals


def falloff(offsets: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
    """Student's t with 2 degrees of freedom in the plane, 1 at its centre."""
    return (1 + 0.5 * abs(offsets / reach) ** 2) ** -2


def pooled(several: list[Votes]) -> Votes:
    """The mean of several windows' votes on one object."""
    places, weights, steps = zip(*several, strict=True)
    return Votes(np.concatenate(places), np.concatenate(weights) / len(several), float(np.mean(steps)))


def support_features(
    votes: Votes, points: np.ndarray, key_points: np.ndarray, mean_shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How well the votes support each point, (n, 3), and the whole shape. A point goes by the nearest key."""
    keys = to_complex(points)[key_points]
    wide, close = votes.support(keys, KERNEL * votes.step), votes.support(keys, CLOSE * votes.step)
    whole, logs = math.log(np.minimum(wide, 1).sum() / len(keys) + FLOOR), np.log(wide + FLOOR)
    of_keys = np.array([logs, (close + FLOOR / 10) / (wide + FLOOR), np.full(len(keys), whole)]).T
    return of_keys[nearest_keys(mean_shape, key_points)], np.array([whole, statistics.median(logs.tolist())])


def nearest_keys(mean_shape: np.ndarray, key_points: np.ndarray) -> np.ndarray:
    """For each point, which of the key points is nearest to it."""
    mean = to_complex(mean_shape)
    return abs(mean[:, None] - mean[key_points]).argmin(1)


def assessment(
    points: np.ndarray, size: tuple[int, int], within: np.ndarray, presence: np.ndarray, score: float
) -> Assessment:
    """From each point's chances of being within the tolerance and of being there, in an image of this size."""
    inside, is_absent = ((points > -1) & (points < size)).all(1), presence < 0.5
    confidence, absent = within * presence * inside, tuple(np.flatnonzero(is_absent).tolist())
    return Assessment.of(confidence, score, int((~inside & ~is_absent).sum()), absent)


def check_keys(keys: np.ndarray, point_count: int) -> None:
    expect("the key points", keys, np.int64, None)
    for key in keys:
        expect_within("each key point", key, 0, point_count - 1, int)
