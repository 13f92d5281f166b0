"""One search of one image: which proposals get a fit, and when to stop."""

import numpy as np

from ..fit import Fit
from ..geometry import pose, to_complex, to_points
from .cells import PIXELS_PER_RADIUS
from .detector import Detector, moves_between
from .picture import Attempt, Picture

SAME_START = 0.15  # poses nearer than this in scale, angle and place lead to the same fit


class Search:
    """Proposals that wait for a fit, and the objects found so far.

    Attributes:
        poses, scores: the waiting proposals, best first.
        found: the fits that were kept, and radii: the size of each.
    """

    def __init__(self, picture: Picture, attempt: Attempt, detector: Detector, mean: np.ndarray, detail: float) -> None:
        self._picture, self._attempt, self._detector, self._mean, self._detail = (
            picture,
            attempt,
            detector,
            mean,
            detail,
        )
        # The ellipse that an object covers, never so thin that a second fit of the same object could miss it.
        self._ellipse = np.linalg.inv(2 * mean.T @ mean / len(mean) + 0.05 * np.eye(2))
        self.poses, self.scores = np.empty((0, 2), complex), np.empty(0)
        self.found: list[Fit] = []
        self._taken = np.empty((0, 2), complex)

    @property
    def radii(self) -> np.ndarray:
        return abs(self._taken[:, 0])

    def propose(self, radii: np.ndarray, finest: float, guesses: np.ndarray) -> None:
        """Add proposals from scans at these radii and from guessed poses. `finest` is the least radius to come."""
        picture = self._picture
        pyramid = picture.pyramid(finest / PIXELS_PER_RADIUS)
        poses = [self._detector.scan(pyramid, picture.width, picture.height, radius) for radius in radii]
        rough = np.concatenate([guesses, *poses])
        poses, scores = self._detector.correct(pyramid, rough[~self._covered(rough, self._taken)])
        self.poses, self.scores = np.concatenate([self.poses, poses]), np.concatenate([self.scores, scores])
        self.retain(np.argsort(-self.scores))
        self.retain(~self._covered(self.poses, self._taken))

    def retain(self, which: np.ndarray) -> None:
        self.poses, self.scores = self.poses[which], self.scores[which]

    def fit_next(self) -> Fit:
        """Fit the best waiting proposal, which leaves the queue with its near copies."""
        first = self.poses[0]
        self.retain(abs(moves_between(self.poses, first)).max(1) > SAME_START)
        return self.fit_at(first)

    def fit_at(self, start: np.ndarray) -> Fit:
        points = to_points(start[0] * to_complex(self._mean) + start[1])
        return self._picture.fit(self._attempt, points, abs(start[0]) / self._detail)

    def confirm(self, least: float, patience: float = np.inf) -> None:
        """Fit the proposals that score at least so much and keep the good fits, until `patience` have failed."""
        while patience and len(self.scores) and self.scores[0] >= least:
            fit = self.fit_next()
            place = np.hstack(pose(self._mean, fit.points))[None]
            if fit.ok and not self._covered(place, self._taken)[0]:
                self.found.append(fit)
                self._taken = np.concatenate([self._taken, place])
                self.retain(~self._covered(self.poses, place))
            else:
                patience -= 1

    def _covered(self, poses: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """Whether each pose has its centre on one of the objects, or one of their centres on it."""
        covered = np.zeros(len(poses), bool)
        for a, b in objects:
            offsets = to_points((poses[:, 1] - b) / np.stack([poses[:, 0], np.full(len(poses), a)]))
            covered |= ((offsets @ self._ellipse * offsets).sum(-1) < 1).any(0)
        return covered
