"""When a person corrects some points of a fit, what that says about the others."""

from dataclasses import dataclass

import numpy as np

from ..checks import expect
from ..geometry import pose, to_complex, to_points
from ..storage import storable

MOST_PATTERNS = 48
REACH = 0.5  # in radii: farther apart than this, errors that went together in a few fits did so by chance


@storable("correction")
@dataclass(frozen=True, eq=False)
class Correction:
    """A Gaussian process over a fit's errors.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        patterns: (k, n, 2) in its frame, whose products sum to the errors' covariance over their mean variance.
    """

    mean: np.ndarray
    patterns: np.ndarray

    def __post_init__(self) -> None:
        expect("the correction's mean shape", self.mean, np.float64, None, 2)
        expect("the patterns of error", self.patterns, np.float32, None, len(self.mean), 2)

    @classmethod
    def learn(cls, mean: np.ndarray, found: np.ndarray, truth: np.ndarray) -> "Correction":
        """From (count, n, 2) fits and their true shapes."""
        errors = to_points(to_complex(truth - found) / pose(mean, found)[0]).reshape(len(found), -1)
        sizes = np.sqrt((errors**2).mean(1, keepdims=True)) + 1e-12
        errors /= np.maximum(sizes, np.median(sizes))  # so that a lost fit counts no more than a usual one
        _, lengths, patterns = np.linalg.svd(errors / (np.linalg.norm(errors) + 1e-12), full_matrices=False)
        patterns = (patterns * lengths[:, None] * np.sqrt(mean.size))[:MOST_PATTERNS]
        return cls(mean, np.ascontiguousarray(patterns.reshape(-1, *mean.shape), np.float32))

    @property
    def point_count(self) -> int:
        return len(self.mean)

    def apply(self, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
        """The shape with its pinned points (those not NaN in `pins`) in place, and the others' likely errors undone."""
        held = np.isfinite(pins[:, 0])
        both, z = held.repeat(2), to_complex(self.mean)
        distances, patterns = abs(z[:, None] - z[held]), self.patterns.reshape(len(self.patterns), points.size)
        learned = patterns.T @ patterns[:, both] * np.kron(np.exp(-0.5 * (distances / REACH) ** 2), np.ones((2, 2)))
        # The fewer the points, the farther apart, and the more each errs alone.
        alone = (0.15 + 16 / len(z)) * np.eye(len(z))[:, held]
        covariance = learned + np.kron(0.3 * np.exp(-0.5 * (distances / 0.2) ** 2) + alone, np.eye(2))
        frame = pose(self.mean, points)[0]
        missed = to_points(to_complex((pins - points)[held]) / frame).ravel()
        errors = (covariance @ np.linalg.solve(covariance[both], missed)).reshape(-1, 2)
        return np.where(held[:, None], pins, points + to_points(frame * to_complex(errors)))
