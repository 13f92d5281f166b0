"""One search of one image: which proposals get a fit, and when to stop."""

import math
from collections.abc import Sequence

import numpy as np

from ...geometry import pose_of_mean, to_complex, to_points
from ...model.fit import OK, SURE, Fit
from ...model.protocols import FitStarts, Search, Start
from ...model.scene import Scene
from ...model.selection import overlapping
from .hog import PIXELS_PER_RADIUS
from .scanner import HogScanner, Proposals

SAME_START = 0.25  # in radii: starts whose points are nearer than this lead to the same fit
ALIKE = 1.5  # the most that the sizes of faces side by side differ, as a rule
EYES = -0.6j  # in the mean face. Upside down, a face keeps its eyes, and its forehead passes for a mask
HOPELESS = 0.01  # a fit with a lower score is not worth a second try


class Sweep:
    """Peaks of the scans are corrected into proposals, and proposals are fitted.

    Each step costs more than the last, so each takes the best first, and skips what a sure fit already covers.

    Attributes:
        candidates: the fits so far.
        sure_radii: of the objects that have a sure fit, largest first.
    """

    def __init__(
        self,
        scene: Scene,
        fit: FitStarts,
        search: Search,
        scanner: HogScanner,
        mean: np.ndarray,
        detail: float,
        usual_pose: tuple[complex, complex],
        refits: bool = False,
    ) -> None:
        self._scene, self._fit, self._scanner, self._detail = scene, fit, scanner, detail
        self._search, self._refits = search, refits
        self._mean = to_complex(mean)
        self._elongation = np.array([self._mean @ self._mean / len(mean)])
        self._peaks = Proposals(np.array([usual_pose], complex), np.zeros(1))
        self._proposals = self._peaks.where(np.array([False]))
        self._taken = self._proposals.poses  # the poses of the sure fits
        self._step = math.inf
        self.candidates: list[Fit] = []
        self.sure_radii: list[float] = []

    @property
    def radius_to_beat(self) -> float:
        """How large another object must be to be wanted."""
        if self._search.any_one and self.sure_radii:
            return math.inf
        most = self._search.max_objects
        return self.sure_radii[most - 1] if most and len(self.sure_radii) >= most else 0.0

    def scan(self, radii: Sequence[float], finest: float) -> None:
        """`finest` is the least radius that is likely to be scanned later, so that one decoding serves them all."""
        scene, self._step = self._scene, finest / PIXELS_PER_RADIUS
        peaks = self._scanner.scan(scene.pyramid(self._step), *scene.size, radii)
        self._peaks = self._peaks.joined(self._uncovered(peaks, self._taken))

    def correct(self, least: float = -math.inf) -> None:
        """Turn the peaks that score at least so much into proposals."""
        chosen = self._peaks.scores >= least
        if chosen.any():
            new = self._scanner.correct(self._scene.pyramid(self._step), self._peaks.poses[chosen])
            both = self._proposals.joined(self._uncovered(new, self._taken))
            self._peaks, self._proposals = self._peaks.where(~chosen), both.ranked()

    def drop_smaller(self) -> None:
        self._peaks = self._peaks.where(abs(self._peaks.poses[:, 0]) > self.radius_to_beat)
        self._proposals = self._proposals.where(abs(self._proposals.poses[:, 0]) > self.radius_to_beat)

    def keep_companions(self) -> None:
        """Only the proposals that are wanted, and are about as large as the sure objects."""
        radii, least = abs(self._proposals.poses[:, 0]), max(self.sure_radii[-1] / ALIKE, self.radius_to_beat)
        self._proposals = self._proposals.where((radii > least) & (radii < self.sure_radii[0] * ALIKE))

    def fit_proposals(self, least: float, most_failures: float = math.inf) -> None:
        """Fit the proposals that score at least so much, until failures outnumber sure fits by `most_failures`."""
        while most_failures and len(self._proposals.scores) and self._proposals.scores[0] >= least:
            fit = self.fit_next()
            self.candidates.append(fit)
            pose = np.array([pose_of_mean(self._mean, to_complex(fit.points))])
            # A doubtful fit covers nothing: it may be on a part of an object that is yet to be fitted.
            if fit.score < SURE or self._covered(pose, self._taken)[0]:
                most_failures -= 1
                continue
            most_failures += 1
            self._taken = np.concatenate([self._taken, pose])
            self.sure_radii = sorted(abs(self._taken[:, 0]).tolist(), reverse=True)
            self._peaks, self._proposals = self._uncovered(self._peaks, pose), self._uncovered(self._proposals, pose)
            if self._search.any_one:
                return

    def fit_next(self) -> Fit:
        """Fit the best proposal, which leaves the queue with its near copies.

        With `refits`, a doubtful fit starts once more from where it ended, and then upside down.
        """
        poses = self._proposals.poses
        a, b = poses[0]
        self._proposals = self._proposals.where(abs(poses - (a, b)).sum(1) > SAME_START * abs(a))
        fit = self._fit_from(a, b)
        if self._refits and HOPELESS < fit.score < SURE:
            a, b = pose_of_mean(self._mean, to_complex(fit.points))
            fit = max(fit, self._fit_from(a, b), key=lambda each: each.score)
            if OK <= fit.score < SURE and (overturned := self._fit_from(-a, b + 2 * a * EYES)).score > SURE:
                return overturned
        return fit

    def _fit_from(self, a: complex, b: complex) -> Fit:
        return self._fit([Start(self._scene, to_points(a * self._mean + b), abs(a) / self._detail)])[0]

    def _uncovered(self, proposals: Proposals, objects: np.ndarray) -> Proposals:
        if len(objects) and len(proposals.poses):
            return proposals.where(~self._covered(proposals.poses, objects))
        return proposals

    def _covered(self, poses: np.ndarray, objects: np.ndarray) -> np.ndarray:
        return overlapping(poses, self._elongation, objects, self._elongation).any(1)
