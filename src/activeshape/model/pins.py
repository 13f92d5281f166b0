"""Moving the other points of a fit when a person corrects some of them."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import pose, to_complex, to_points

# Part of the file format, because stored corrections depend on them. Variances are relative to the errors' mean one.
SMOOTH_VARIANCE, SMOOTH_LENGTH = 0.3, 0.2  # close neighbours are assumed to have similar errors
OWN_VARIANCE, OWN_VARIANCE_OF_FEW = 0.15, 16  # few points lie far apart, so their errors are more independent
CORRELATION_LENGTH = 0.5  # in radii: correlations between points that are further apart are treated as chance


@storable("correction")
@dataclass(frozen=True, eq=False)
class Correction:
    """A Gaussian process over a fit's errors.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        patterns: (k, n, 2) in its frame, whose products sum to the errors' covariance over their mean variance.
        deviation: the root of that mean variance, in radii. Earlier models lack it.
    """

    mean: np.ndarray
    patterns: np.ndarray
    deviation: float | None = None

    def __post_init__(self) -> None:
        expect("the correction's mean shape", self.mean, np.float64, None, 2)
        expect("the patterns of error", self.patterns, np.float32, None, len(self.mean), 2)
        expect_within("the errors' deviation", self.deviation or 0, 0, 1e9)

    @property
    def point_count(self) -> int:
        return len(self.mean)

    @one_blas_thread
    def apply(self, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
        """The shape with its pinned points (those not NaN in `pins`) in place, and the others' likely errors undone."""
        held = np.isfinite(pins[:, 0])
        both, z = held.repeat(2), to_complex(self.mean)
        distances, patterns = abs(z[:, None] - z[held]), self.patterns.reshape(len(self.patterns), points.size)
        learned = (
            patterns.T
            @ patterns[:, both]
            * np.kron(np.exp(-0.5 * (distances / CORRELATION_LENGTH) ** 2), np.ones((2, 2)))
        )
        alone = (OWN_VARIANCE + OWN_VARIANCE_OF_FEW / len(z)) * np.eye(len(z))[:, held]
        smooth = SMOOTH_VARIANCE * np.exp(-0.5 * (distances / SMOOTH_LENGTH) ** 2)
        covariance = learned + np.kron(smooth + alone, np.eye(2))
        frame = pose(self.mean, points)[0]
        missed = to_points(to_complex((pins - points)[held]) / frame).ravel()
        errors = (covariance @ np.linalg.solve(covariance[both], missed)).reshape(-1, 2)
        return np.where(held[:, None], pins, points + to_points(frame * to_complex(errors)))
