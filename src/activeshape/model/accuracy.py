"""How far off a fit that is on its object may still be. The numbers here are part of the file format."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .fit import OK, Fit

if TYPE_CHECKING:
    from .model import Model

BANDWIDTH = 0.15  # of the kernel that smooths the residuals


def doubt(model: Model, points: np.ndarray, confidence: np.ndarray, score: float) -> float:
    """The log of a fit's likely error, up to a constant. `points` is NaN where a point is absent.

    The weights were fitted on validation cuts of eight sets. A held-out test is too small to learn them from.
    """
    present = np.isfinite(points[:, 0])
    unsure = 1.001 - (confidence[present].mean() if present.any() else 0)
    return 0.15 * math.log(unsure) + 0.1 * math.log(1.001 - score) + 0.5 * math.log(model.strangeness(points) + 0.1)


@storable("error model")
@dataclass(frozen=True, eq=False)
class ErrorModel:
    """A fit's error is expected to stand to its `doubt` as that of one of the held-out fits did.

    Attributes:
        residuals: (k,) for each held-out fit, the log of its mean error in radii, less its doubt.
        limit: the mean error from which a fit counts as wrong. With none, scores stay as they are.
        in_pixels: whether that is in pixels, and not in radii.
        is_strict: whether a fit that is likely over it is not ok. Otherwise only its score falls.
    """

    residuals: np.ndarray
    limit: float | None = None
    in_pixels: bool = False
    is_strict: bool = False

    def __post_init__(self) -> None:
        expect("the errors' residuals", self.residuals, np.float64, None)
        expect_within("the number of residuals", len(self.residuals), 1, np.inf, int)
        if self.limit is not None:
            expect_within("the errors' limit", self.limit, 1e-15, 1e15)

    def chance(self, limit: float, doubt: float) -> float:
        """That a fit is within so many radii. Few held-out fits never make that certain."""
        within = 0.5 + 0.5 * np.tanh((math.log(limit) - doubt - self.residuals) / BANDWIDTH)
        return float((within.sum() + 0.5) / (len(within) + 1))

    def weigh(self, model: Model, fit: Fit) -> Fit:
        """The fit, with its score no higher than the chance that it is within the limit."""
        if self.limit is None or not fit.ok:
            return fit
        limit = self.limit / (model.radius(fit.points) + 1e-9) if self.in_pixels else self.limit
        score = min(fit.score, self.chance(limit, doubt(model, fit.present_points, fit.confidence, fit.score)))
        if self.is_strict and score < OK:
            return replace(fit, score=score, ok=False, reason="it is probably further off than the tolerance")
        return replace(fit, score=score)
