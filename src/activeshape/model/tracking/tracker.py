"""Following objects through the frames of a video."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.checks import expect_within
from ..._core.files import PathName
from ...images import ImageSource
from ..fit import Fit
from ..model import BoxDetector, Model, load_model
from ..scene import Scene
from ..selection import Policy, same_object, select
from .appearance import Stillness
from .identities import Identities
from .steadying import Steadier

# Distances are in radii of the shape.
LONG_MOVE = 0.15  # a refinement that moves further started too far off to be precise

DROP = 0.1  # a fall in score from one frame to the next that casts doubt on a fit
PATIENCE = 90  # frames

# Frames between searches, whose cost goes with the frame's area. The least is used while an object is missed.
LEAST_INTERVAL, GREATEST_INTERVAL = 5, 30
PIXELS_SEARCHED_A_FRAME = 30_000


class _Found(NamedTuple):
    fit: Fit
    origin: int | None = None  # the id of the object that the fit started from


class Tracker:
    """Locates objects in one frame after another, starting each from where it was. Use one tracker for each video.

    Args:
        model: a model, its file, or the name of a bundled one.
        max_objects: follow at most this many: the largest at first, and then those for as long as they stay.
        search_every: how many frames may pass between searches for new arrivals. By default 5 to 30, the more the
            larger the frame. A loss starts a search at once.
        patience: for how many frames a lost object keeps its id.
        steady: whether to take the jitter out of the points.
        detector: a function from a grey image to boxes, to use in place of the model's own finder.
        min_size, rotation: what the searches look for: see `Model.locate`.
    """

    def __init__(
        self,
        model: Model | PathName = "face",
        max_objects: int | None = None,
        *,
        search_every: int | None = None,
        patience: int = PATIENCE,
        steady: bool = True,
        detector: BoxDetector | None = None,
        min_size: float | None = None,
        rotation: float | None = None,
    ) -> None:
        if max_objects is not None:
            expect_within("max_objects", max_objects, 1, math.inf, int)
        if search_every is not None:
            expect_within("search_every", search_every, 1, math.inf, int)
        expect_within("patience", patience, 0, math.inf, int)
        self.model = load_model(model)
        self._max_objects, self._search_every, self._steady = max_objects, search_every, steady
        self._locate = partial(self.model.locate, detector=detector, min_size=min_size, rotation=rotation)
        self._identities = Identities(self.model, patience)
        self._last: dict[int, Fit] = {}
        self._steadiers: dict[int, Steadier] = {}
        self._since_search = 0
        self._stillness = Stillness()

    def update(self, frame: ImageSource) -> dict[int, Fit]:
        """The objects in the next frame, by id. Ids count up from 0, and every fit is `ok`."""
        scene = Scene(frame)
        self._since_search += 1
        found, doubtful = self._follow_all(scene)
        pixels = scene.grey if isinstance(frame, np.ndarray) and frame.ndim == 2 else scene.colour
        is_due = doubtful or self._search_is_due(len(found), math.prod(scene.size))
        if is_due or not (found or self._stillness.holds(scene)):
            self._search(scene, found)
            if not found:
                self._stillness.note(scene)
        numbers = self._identities.assign(pixels, [fit for fit, _ in found])
        named = sorted(zip(numbers, found, strict=True))
        self._last = {number: fit for number, (fit, _) in named}
        # The points of an object that was not simply followed start afresh.
        self._steadiers = {n: self._steadiers[n] for n, (_, origin) in named if n == origin and self._steady}
        return {number: replace(fit, points=self._steadied(number, scene)) for number, fit in self._last.items()}

    def skip(self) -> None:
        """Let a frame pass unseen, such as a damaged one. Its objects are then expected further along."""
        self._identities.skip()
        self._last = {}

    def _follow_all(self, scene: Scene) -> tuple[list[_Found], bool]:
        """The last frame's objects in this one, and whether any is lost or in doubt."""
        followed = [_Found(self._follow(scene, number), number) for number in self._last]
        doubtful = any(
            fit.score < last.score - DROP for (fit, _), last in zip(followed, self._last.values(), strict=True)
        )
        kept = select([fit for fit, _ in followed], Policy())
        found = [each for each in followed if each.fit.ok and each.fit in kept]
        return found, doubtful or len(found) < len(followed)

    def _follow(self, scene: Scene, number: int) -> Fit:
        last, velocity = self._last[number], self._identities.velocity(number)
        step = np.array([velocity.real, velocity.imag])
        fit = self.model.refine(scene, self.model.plausible(last) + step)
        if fit.ok and fit.score >= last.score - DROP and self._distance(fit.points, last.points + step) < LONG_MOVE:
            return fit
        again = self.model.fit(scene, start=fit.points if fit.ok else last.points + step)
        return again if again.score >= fit.score - DROP else fit

    def _search_is_due(self, followed: int, pixels: int) -> bool:
        if followed == self._max_objects:
            return False
        interval = self._search_every or min(max(pixels // PIXELS_SEARCHED_A_FRAME, LEAST_INTERVAL), GREATEST_INTERVAL)
        if len(self._identities) > followed:
            interval = min(interval, LEAST_INTERVAL)
        return self._since_search >= interval

    def _search(self, scene: Scene, found: list[_Found]) -> None:
        """Add what the finder sees to `found`, and mend the fits that have slipped."""
        self._since_search = 0
        for fit in self._locate(scene, self._max_objects):
            if (index := self._same_as(fit, found)) is None:
                found.append(_Found(fit))
            elif self._mends(fit, found[index].fit):
                found[index] = found[index]._replace(fit=fit)
        del found[self._max_objects or len(found) :]

    def _steadied(self, number: int, scene: Scene) -> np.ndarray:
        """A copy of an object's points for the caller."""
        points = self._last[number].points.copy()
        if number in self._steadiers:
            return self._steadiers[number].update(scene, points)
        if self._steady:
            self._steadiers[number] = Steadier(self.model, scene, points)
        return points

    def _mends(self, fit: Fit, followed: Fit) -> bool:
        if self._distance(fit.points, followed.points) < LONG_MOVE:
            return fit.score > followed.score + DROP
        return fit.confidence.mean() > followed.confidence.mean()

    def _same_as(self, fit: Fit, found: list[_Found]) -> int | None:
        same = same_object([fit.points], [other.points for other, _ in found])[0] if found else []
        return next(iter(np.flatnonzero(same).tolist()), None)

    def _distance(self, points: np.ndarray, others: np.ndarray) -> float:
        """The root mean square distance between two shapes' points, in radii of the first."""
        apart = points - others
        return math.sqrt(np.vdot(apart, apart) / len(apart)) / abs(self.model.pose(points)[0])
