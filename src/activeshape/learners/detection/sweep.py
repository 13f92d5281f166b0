"""One search of one image: which proposals get a fit, and when to stop."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from ...geometry import pose_of_mean, posed
from ...model.fit import SURE, Fit
from ...model.protocols import FitStarts, Search, Start
from ...model.scene import Scene
from ...model.selection import overlaps_any
from .hog import PIXELS_PER_RADIUS
from .scanner import Proposal

if TYPE_CHECKING:
    from .detector import HogDetector

SAME_START = 0.25  # in radii: starts whose points are nearer than this lead to the same fit


class Sweep:
    """Peaks of the scans are corrected into proposals, and proposals are fitted.

    Each step costs more than the last, so each takes the best first, and skips what a sure fit already covers.

    Attributes:
        candidates: the fits so far.
        sure_radii: of the objects that have a sure fit, largest first.
    """

    def __init__(self, detector: HogDetector, scene: Scene, fit: FitStarts, search: Search) -> None:
        self._detector, self._scene, self._fit, self._search = detector, scene, fit, search
        self._peaks = [(0.0, *detector.usual_pose(scene))]
        self._proposals: list[Proposal] = []  # the best last
        self._taken = np.empty((0, 2), complex)  # the poses of the sure fits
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
        self._peaks += self._detector.scanner.scan(scene.pyramid(self._step), *scene.size, radii)

    def correct(self, least: float = -math.inf) -> None:
        """Turn the peaks that score at least so much into proposals."""
        if chosen := [peak for peak in self._peaks if peak[0] >= least and not self._is_covered(*peak[1:])]:
            self._proposals += self._detector.scanner.correct(self._scene.pyramid(self._step), chosen)
            self._proposals.sort(key=itemgetter(0))
        self._peaks = [peak for peak in self._peaks if peak[0] < least]

    def keep_radii(self, least: float, most: float = math.inf) -> None:
        """Drop the peaks and the proposals of other sizes."""
        for queue in self._peaks, self._proposals:
            queue[:] = [each for each in queue if least < abs(each[1]) < most]

    def fit_proposals(self, least: float, most_failures: float = math.inf) -> None:
        """Fit the proposals that score at least so much, until failures outnumber sure fits by `most_failures`."""
        while most_failures and self._proposals and self._proposals[-1][0] >= least:
            if self._is_covered(*self._proposals[-1][1:]):
                self._proposals.pop()
                continue
            fit = self.fit_next()
            self.candidates.append(fit)
            a, b = pose_of_mean(self._detector.mean, fit.points)
            # A doubtful fit covers nothing: it may be on a part of an object that is yet to be fitted.
            if fit.score < SURE or self._is_covered(a, b):
                most_failures -= 1
                continue
            most_failures += 1
            self._taken = np.concatenate([self._taken, [(a, b)]])
            self.sure_radii = sorted([*self.sure_radii, abs(a)], reverse=True)
            if self._search.any_one:
                return

    def fit_next(self) -> Fit:
        """Fit the best proposal, which leaves the queue with its near copies."""
        _, a, b = self._proposals.pop()
        near = SAME_START * abs(a)
        self._proposals = [each for each in self._proposals if abs(each[1] - a) + abs(each[2] - b) > near]
        detector = self._detector
        start = Start(self._scene, posed(detector.mean, a, b), abs(a) / detector.detail, detector.tries_faint)
        return self._fit([start])[0]

    def _is_covered(self, a: complex, b: complex) -> bool:
        return bool(self.sure_radii) and overlaps_any(a, b, self._taken, self._detector.elongation)
