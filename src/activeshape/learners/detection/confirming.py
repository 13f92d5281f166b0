"""One sweep of one image: which proposals get a fit, and when to stop."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...geometry import pose_of_mean, to_complex, to_points
from ...model.choosing import overlapping
from ...model.fit import SURE, Fit
from ...model.protocols import Attempt
from ...model.scene import Scene
from .detector import HogDetector, Proposals
from .hog import PIXELS_PER_RADIUS

# Scores of proposals: a clear one is fitted at once, a fair one after the scans, a faint one if nothing else was found.
CLEAR, FAIR, FAINT = 0.8, 0.6, 0.35
# What a fit's own pose must score. An image likely holds an object, so the first needs less than the rest.
LEAST_FIRST, LEAST_EXTRA = 0.68, 0.8
WITHIN = np.array([(0.5, 0), *((0.7, 0.35 * shift) for shift in (0, 1, 1j, -1, -1j))])  # poses inside the unit pose
BEYOND_DOUBT = 0.998  # a fit's score that needs no second look
SAME_START = 0.25  # in radii: starts whose points are nearer than this lead to the same fit


class Sweep:
    """Peaks of the scans are corrected into proposals, proposals are fitted, and fits that are ok are kept.

    Each step costs more than the last, so each takes the best first, and skips what a sure fit already covers.

    Attributes:
        proposals: those that wait for a fit, best first.
        found: the fits so far that are ok.
        sure_radii: of the objects that have a sure fit, largest first.
    """

    def __init__(self, scene: Scene, attempt: Attempt, detector: HogDetector, mean: np.ndarray, detail: float) -> None:
        self._scene, self._attempt, self._detector, self._detail = scene, attempt, detector, detail
        self._mean = to_complex(mean)
        self._elongation = np.array([self._mean @ self._mean / len(mean)])
        self._peaks = self.proposals = Proposals(np.empty((0, 2), complex), np.empty(0))
        self._places = self._taken = self._peaks.poses  # the poses of the fits that are ok, and of the sure ones
        self._step = math.inf
        self.found: list[Fit] = []
        self.sure_radii: list[float] = []

    def guess(self, a: complex, b: complex) -> None:
        self._peaks = self._peaks.joined(Proposals(np.array([[a, b]], complex), np.zeros(1)))

    def scan(self, radii: Sequence[float], finest: float) -> None:
        """`finest` is the least radius that is sure to be scanned later, so that one decoding serves them all."""
        scene, self._step = self._scene, finest / PIXELS_PER_RADIUS
        peaks = self._detector.scan(scene.pyramid(self._step), *scene.size, radii)
        self._peaks = self._peaks.joined(self._uncovered(peaks, self._taken))

    def correct(self, least: float = -math.inf) -> None:
        """Turn the peaks that score at least so much into proposals."""
        chosen = self._peaks.scores >= least
        if chosen.any():
            new = self._detector.correct(self._scene.pyramid(self._step), self._peaks.poses[chosen])
            both = self.proposals.joined(self._uncovered(new, self._taken))
            self._peaks, self.proposals = self._peaks.where(~chosen), both.where((-both.scores).argsort())

    def drop_smaller(self, radius: float) -> None:
        self._peaks = self._peaks.where(abs(self._peaks.poses[:, 0]) > radius)
        self.proposals = self.proposals.where(abs(self.proposals.poses[:, 0]) > radius)

    def fit_next(self) -> Fit:
        """Fit the best proposal, which leaves the queue with its near copies."""
        poses, scores = self.proposals
        start, score = poses[0], scores[0]
        self.proposals = self.proposals.where(abs(poses - start).sum(1) > SAME_START * abs(start[0]))
        # Decoding again costs more than a whole search, which is too much for a doubtful extra object.
        fit = self._fit_at(start, wary=bool(self.found) and score < CLEAR)
        if not fit.ok or (fit.score > BEYOND_DOUBT and score >= CLEAR):
            return fit
        # Large sizes are scanned first, and this may be the halo of an object whose own size is yet to come.
        pyramid = self._scene.pyramid(self._step)
        within = self._detector.correct(pyramid, start[0] * WITHIN + (0, start[1]))
        if within.scores.max() > max(score, CLEAR):
            fit = max(fit, self._fit_at(within.poses[within.scores.argmax()]), key=lambda each: each.score)
        if self._detector.rejects(pyramid, self._pose_of(fit), LEAST_EXTRA if self._is_extra(fit) else LEAST_FIRST):
            return replace(fit, ok=False, score=fit.score / 2, reason="this only resembles the object")
        return fit

    def _fit_at(self, start: np.ndarray, wary: bool = False) -> Fit:
        """If `wary`, finer pixels are decoded only when a fit on those at hand is ok."""
        a, b = start
        points, step = to_points(a * self._mean + b), abs(a) / self._detail
        if wary and self._scene.reduction > max(step, 1) and not (rough := self._attempt(points, math.inf)).ok:
            return rough
        return self._attempt(points, step)

    def confirm(self, least: float, patience: float = math.inf) -> None:
        """Fit the proposals that score at least so much and keep the good fits, until `patience` more fail than not."""
        while patience and len(self.proposals.scores) and self.proposals.scores[0] >= least:
            fit = self.fit_next()
            if not fit.ok:
                patience -= 1
                continue
            place = self._pose_of(fit)
            is_new = not self._covered(place, self._places)[0]
            patience += 1 if is_new else -1
            self.found.append(fit)
            self._places = np.concatenate([self._places, place])
            # A doubtful fit may be on a part, or on the halo, of an object that is yet to be fitted.
            if fit.score >= SURE and (is_new or not self._covered(place, self._taken)[0]):
                bisect.insort(self.sure_radii, abs(place[0, 0]), key=lambda radius: -radius)
                self._taken = np.concatenate([self._taken, place])
                self._peaks = self._uncovered(self._peaks, place)
                self.proposals = self._uncovered(self.proposals, place)

    @property
    def smallest_radius(self) -> float:
        """Of the fits so far, or 0."""
        return float(abs(self._places[:, 0]).min()) if self.found else 0.0

    def _is_extra(self, fit: Fit) -> bool:
        return bool(self.found) and not self._covered(self._pose_of(fit), self._places)[0]

    def _pose_of(self, fit: Fit) -> np.ndarray:
        return np.array([pose_of_mean(self._mean, to_complex(fit.points))])

    def _uncovered(self, proposals: Proposals, objects: np.ndarray) -> Proposals:
        if len(objects) and len(proposals.poses):
            return proposals.where(~self._covered(proposals.poses, objects))
        return proposals

    def _covered(self, poses: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """Whether each pose has its centre on one of the objects, or one of their centres on it."""
        return overlapping(poses, self._elongation, objects, self._elongation)
