"""The result of fitting a model to one object."""

from dataclasses import dataclass, field

import numpy as np

from .scheme import Scheme

OK = 0.5  # the least score of a fit that is ok
SURE = 0.95  # the least score of a sure fit, which is not tried again


@dataclass(frozen=True, eq=False)
class Fit:
    """Where the landmarks are, and how far to trust them.

    Attributes:
        points: (n, 2) x, y in pixels; the centre of the top-left pixel is (0, 0).
        confidence: (n,) the chance that each point is within the model's `tolerance` of its true place.
        score: the chance that the fit as a whole is on the object, and within any limit that the model has.
        ok: whether the fit can be used.
        reason: why it cannot; empty when `ok`.
        scheme: the names and contours of the points.
        steps: the shape at the start and after each iteration, if the fit was asked to keep them.
        mirrored: whether the object is a mirror image of the model's, such as a left wing to a model of right ones.
        absent: the indices of the points that seem not to be there. `points` still has a guess for each.
    """

    points: np.ndarray
    confidence: np.ndarray
    score: float
    ok: bool
    reason: str
    scheme: Scheme = field(repr=False)
    steps: tuple[np.ndarray, ...] = field(default=(), repr=False)
    mirrored: bool = False
    absent: tuple[int, ...] = ()

    @property
    def present_points(self) -> np.ndarray:
        """`points`, with NaN for the absent ones."""
        points = self.points.copy()
        points[list(self.absent)] = np.nan
        return points

    def __getitem__(self, point: str | int) -> np.ndarray:
        """The x, y of one point, by name or index."""
        return self.points[self.scheme.index(point)]

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, width and height of the points."""
        (left, top), (width, height) = self.points.min(0).tolist(), np.ptp(self.points, axis=0).tolist()
        return left, top, width, height
