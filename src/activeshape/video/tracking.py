"""Following objects through the frames of a video."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from .._core.checks import expect_within
from .._core.files import PathName
from ..fit import Fit
from ..fitting.scene import Scene
from ..images import ImageSource
from ..model import Detector, Model, load_model
from .steadying import Steadier

# Distances are in radii of the shape.
LONG_MOVE = 0.15  # a refinement that moves further started too far off to be precise
SAME = 0.5  # two fits nearer than this are of one object
RETURN_DISTANCE = 4.0  # a lost object may turn up this far from where it was last seen

DROP = 0.1  # a fall in score from one frame to the next that casts doubt on a fit
ALIKE = 0.9  # the correlation of an object's looks in two successive frames

# Frames between searches, whose cost goes with the frame's area. The least is used while an object is missed.
LEAST_INTERVAL, GREATEST_INTERVAL = 5, 30
PIXELS_SEARCHED_A_FRAME = 30_000


@dataclass
class _Track:
    fit: Fit
    steadier: Steadier
    last_seen: int


class Tracker:
    """Locates objects in one frame after another, starting each from where it was. Use one tracker for each video.

    Args:
        model: a model, its file, or "face".
        max_objects: follow at most this many: the largest at first, and then those for as long as they stay.
        search_every: how many frames may pass between searches for new arrivals. By default 5 to 30, the more the
            larger the frame. A loss starts a search at once.
        patience: for how many frames a lost object keeps its id.
        steady: whether to take the jitter out of the points.
        detector: a function from a scene image to boxes, to use in place of the model's own finder.
    """

    def __init__(
        self,
        model: Model | PathName = "face",
        max_objects: int | None = None,
        *,
        search_every: int | None = None,
        patience: int = 90,
        steady: bool = True,
        detector: Detector | None = None,
    ) -> None:
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, math.inf, int)
        if search_every is not None:
            expect_within("search_every", search_every, 1, math.inf, int)
        expect_within("patience", patience, 0, math.inf, int)
        self.model = load_model(model)
        self._max_objects, self._search_every, self._patience = max_objects, search_every, patience
        self._steady, self._detector = steady, detector
        self._tracks: dict[int, _Track] = {}
        self._ids, self._frame, self._last_search = itertools.count(), 0, 0

    def update(self, frame: ImageSource) -> dict[int, Fit]:
        """The objects in the next frame, by id. Ids count up from 0, and every fit is `ok`."""
        scene = Scene(frame)
        self._frame += 1
        self._tracks = {n: track for n, track in self._tracks.items() if self._absence(track) <= self._patience}
        fits: dict[int, Fit] = {}
        doubtful = False
        for number, track in self._tracks.items():
            if not self._absence(track):
                fit = self._follow(scene, track.fit)
                if fit.ok and self._same_as(fit, fits) is None:
                    fits[number] = fit
                doubtful |= number not in fits or fit.score < track.fit.score - DROP
        if doubtful or self._search_is_due(len(fits), math.prod(scene.size)):
            self._search(scene, fits)
        return {number: self._record(number, fits[number], scene) for number in sorted(fits)}

    def _absence(self, track: _Track) -> int:
        """How many frames before this one have lacked the object."""
        return self._frame - 1 - track.last_seen

    def _follow(self, scene: Scene, last: Fit) -> Fit:
        fit = self.model.refine(scene, self.model.plausible(last))
        if fit.ok and fit.score >= last.score - DROP and self._distance(fit, last) < LONG_MOVE:
            return fit
        again = self.model.fit(scene, start=fit.points if fit.ok else last.points)
        return again if again.score >= fit.score - DROP else fit

    def _search_is_due(self, followed: int, pixels: int) -> bool:
        if followed == self._max_objects:
            return False
        interval = self._search_every or min(max(pixels // PIXELS_SEARCHED_A_FRAME, LEAST_INTERVAL), GREATEST_INTERVAL)
        if len(self._tracks) > followed:
            interval = min(interval, LEAST_INTERVAL)
        return not followed or self._frame - self._last_search >= interval

    def _search(self, scene: Scene, fits: dict[int, Fit]) -> None:
        """Add what the finder sees to `fits`, and mend those that have slipped."""
        self._last_search, arrivals = self._frame, []
        for found in self.model.locate(scene, self._max_objects, self._detector):
            if (number := self._same_as(found, fits)) is None:
                arrivals.append(found)
            elif found.score > fits[number].score + DROP:
                fits[number] = found
        if self._max_objects is not None:
            del arrivals[self._max_objects - len(fits) :]
        self._name(scene, dict(enumerate(arrivals)), fits)

    def _name(self, scene: Scene, arrivals: dict[int, Fit], fits: dict[int, Fit]) -> None:
        """Give each arrival the id of a lost object, the nearest pairs first, or else a new id."""
        lost = {number: track for number, track in self._tracks.items() if number not in fits}
        pairs = sorted((self._distance(lost[n].fit, found), n, i) for n in lost for i, found in arrivals.items())
        for distance, number, index in pairs:
            if number in fits or index not in arrivals:
                continue
            if distance < RETURN_DISTANCE or self._has_jumped(lost[number], scene, arrivals[index]):
                fits[number] = arrivals.pop(index)
                del self._tracks[number]  # its points start afresh
        fits.update((next(self._ids), found) for found in arrivals.values())

    def _has_jumped(self, track: _Track, scene: Scene, found: Fit) -> bool:
        return not self._absence(track) and track.steadier.likeness(scene.grey, found.points) > ALIKE

    def _record(self, number: int, fit: Fit, scene: Scene) -> Fit:
        """Remember a fit, and return a copy of it for the caller."""
        points = fit.points.copy()
        grey = scene.pixels_at_hand
        if number in self._tracks:
            steadier = self._tracks[number].steadier
            steadied = steadier.update(grey, points)
        else:
            steadier, steadied = Steadier(self.model, grey, points), points
        self._tracks[number] = _Track(fit, steadier, self._frame)
        return replace(fit, points=steadied if self._steady else points)

    def _same_as(self, fit: Fit, others: dict[int, Fit]) -> int | None:
        return next((number for number, other in others.items() if self._distance(fit, other) < SAME), None)

    def _distance(self, fit: Fit, other: Fit) -> float:
        """The root mean square distance between two fits' points, in radii of the first."""
        apart = fit.points - other.points
        return math.sqrt(np.vdot(apart, apart) / len(apart)) / abs(self.model.pose(fit.points)[0])
