"""Finding the objects of each frame, by starting from those of the frame before."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...geometry import centre_and_radius, distance, pose_of_mean, posed
from ..fit import OK, SURE, Fit
from ..fitting import Fitter
from ..model import Model
from ..scene import Scene
from ..selection import Policy, radius_of, same_object, select
from .appearance import Stillness
from .observing import Observation, Observer, Watch
from .steadying import NO_HISTORY, History

DROP = 0.1  # a fall in score from one frame to the next that is worth a second try and a search
UNSURE = 0.75  # a lower score is worth a second try too
KEPT = 0.25  # with this score, an object that was there a frame ago is more likely there than not (hysteresis)
SLIPPED = 0.15  # in radii: a followed fit that is this far from a search's fit may have gone wrong
GROWTH = 1.01  # a frame, of an object's usual size
STRETCHED = 1.08  # a fit that is this much larger may have taken a point of a neighbour
FAINT = 0.05  # the least score of a fit that still shows where a lost object is going
AWAITED = 30  # frames for which a lost object is looked for

# Frames between searches, whose cost goes with the frame's area. The least is used while an object is lost.
LEAST_INTERVAL, GREATEST_INTERVAL = 5, 30
PIXELS_SEARCHED_A_FRAME = 30_000


class Found(NamedTuple):
    """What one frame holds.

    Attributes:
        objects: of the fits that are ok.
        guesses: fits that are not ok, but may be on an object that was missed.
        arrivals: those of the objects that were not followed from the frame before.
    """

    objects: list[Observation]
    guesses: list[Fit]
    arrivals: list[Fit]


class _Lead(NamedTuple):
    """Where to look for an object: at this fit, moved on by a step."""

    fit: Fit
    step: complex = 0j
    missed: int = 0  # frames
    size: float = 0  # its usual radius of late, if that is known
    history: History = NO_HISTORY


class Follower:
    """Gives the fits of each frame, with no ids. The arguments are those of `Tracker`.

    Args:
        is_offline: whether arrivals will be followed back. Searches can then be rarer.
        search: the options of `Model.candidates`.
    """

    def __init__(
        self,
        observer: Observer,
        max_objects: int | None = None,
        search_every: int | None = None,
        min_score: float = 0.0,
        is_offline: bool = False,
        **search: Any,
    ) -> None:
        self._observer = observer
        self._model = model = observer.model
        first, *later = model.stages
        self._firm = replace(model, stages=(first.firm(), *later)) if hasattr(first, "firm") else None
        self._max_objects, self._min_score = max_objects, min_score
        self._search_every, self._is_offline = search_every, is_offline
        self._candidates = lambda scene: model.candidates([scene], None if min_score else max_objects, **search)[0]
        centre, radius = centre_and_radius(model.mean_shape)
        self._mean = posed(model.mean_shape, 1 / (radius or 1), -centre / (radius or 1))
        self._leads: list[_Lead] = []
        self._since_search = self._since_arrival = 0
        self._stillness = Stillness()

    def update(self, scene: Scene) -> Found:
        self._since_search += 1
        watches = [self._observer.watch(scene, lead.history) for lead in self._leads]
        fits = [self._follow(scene, *each) for each in zip(self._leads, watches, strict=True)]
        kept = select(fits, Policy())
        objects: list[Fit] = []
        followed, lost = [], []
        for lead, watch, fit in zip(self._leads, watches, fits, strict=True):
            if fit.ok and fit in kept and len(objects) != self._max_objects:
                objects.append(fit)
                step = 0j if lead.missed else _centre(fit) - _centre(lead.fit)
                followed.append((watch, step, _usual_size(lead, fit) if self._firm else 0))
            elif lead.missed < AWAITED:
                lost.append(_Lead(fit if not fit.ok and fit.score > FAINT else lead.fit, missed=lead.missed + 1))
        guesses = [fit for fit in fits if not fit.ok]
        pairs = zip(self._leads, fits, strict=True)
        is_doubtful = any(not lead.missed and fit.score < lead.fit.score - DROP for lead, fit in pairs)
        if is_doubtful or self._is_search_due(scene, len(objects), lost):
            guesses += self._search(scene, objects)
        arrivals = objects[len(followed) :]
        self._since_arrival = 0 if arrivals else self._since_arrival + 1
        for fit in arrivals:  # each is most likely the lost object that was nearest
            lost.sort(key=lambda lead: abs(_centre(lead.fit) - _centre(fit)))
            del lost[:1]
        followed += [(self._observer.watch(scene), 0j, 0) for _ in arrivals]
        self._leads, observations = [], []
        for fit, (watch, step, size) in zip(objects, followed, strict=True):
            observation, history = watch.end(fit)
            self._leads.append(_Lead(fit, step, 0, size, history))
            observations.append(observation)
        self._leads += lost * (len(objects) != self._max_objects)
        return Found(observations, guesses, arrivals)

    def follow_back(self, fit: Fit, earlier: Sequence[tuple[Scene, Found]]) -> None:
        """Add an arrival to the objects of earlier frames, given latest first, for as long as it is new to them."""
        lead = _Lead(fit)
        for scene, found in earlier:
            if len(found.objects) == self._max_objects:
                return
            fit = self._follow(scene, lead, watch := self._observer.watch(scene, lead.history))
            if not fit.ok or _index_of(fit, [each.fit for each in found.objects]) is not None:
                return
            observation, history = watch.end(fit)
            found.objects.append(observation)
            lead = _Lead(fit, _centre(fit) - _centre(lead.fit), history=history)

    def _follow(self, scene: Scene, lead: _Lead, watch: Watch) -> Fit:
        """It starts from the mean shape, as a search does. From its own last place, a point could stay behind."""
        last = lead.fit
        if lead.missed:
            return held_to(self._min_score, self._model.refine(scene, self._model.plausible(last)))
        fit = self._model.follow(scene, self._mean_at(last, lead.step), watch)
        if self._firm and len(self._leads) > 1 and 0 < STRETCHED * lead.size < radius_of(fit):
            firm = self._firm.fit(scene, start=self._mean_at(last, lead.step, lead.size))
            fit = firm if firm.ok else fit
        if not fit.ok or fit.score < max(last.score - DROP, UNSURE):
            start = posed(self._model.plausible(last), 1.0, lead.step)
            fit = max(fit, self._model.fit(scene, start=start), key=lambda each: each.score)
        if not fit.ok and KEPT <= fit.score < OK and not self._model.training.tolerance:
            fit = replace(fit, score=OK, ok=True, reason="")
        return held_to(self._min_score, fit)

    def _mean_at(self, fit: Fit, step: complex, radius: float = 0) -> np.ndarray:
        """The mean shape at the pose of a fit, moved on by a step. It may be given another radius."""
        mean = self._mean * (-1, 1) if fit.mirrored else self._mean
        (centre, size), (a, _) = centre_and_radius(fit.points), pose_of_mean(mean, fit.points)
        return posed(mean, cmath.rect(radius or size, cmath.phase(a)), centre + step)

    def _is_search_due(self, scene: Scene, followed: int, lost: list[_Lead]) -> bool:
        if followed == self._max_objects:
            return False
        by_area, by_calm = math.prod(scene.size) // PIXELS_SEARCHED_A_FRAME, self._since_arrival // 2 * self._is_offline
        usual = min(max(by_area, by_calm, LEAST_INTERVAL), GREATEST_INTERVAL)
        interval = min(self._search_every or usual, LEAST_INTERVAL if lost else math.inf)
        if self._since_search >= interval or any(lead.missed == 1 for lead in lost):
            return True
        return not (followed or self._stillness.holds(scene))

    def _search(self, scene: Scene, objects: list[Fit]) -> list[Fit]:
        """Add the new objects, mend those that have slipped, and return the fits that were dropped."""
        self._since_search = 0
        fits = [held_to(self._min_score, fit) for fit in self._candidates(scene)]
        for fit in (fit for fit in fits if fit.ok):
            if (index := _index_of(fit, objects)) is None:
                objects.append(fit if self._firm else self._as_followed(scene, fit))
            elif self._mends(fit, objects[index]):
                objects[index] = fit
        del objects[self._max_objects or len(objects) :]
        if not objects:
            self._stillness.note(scene)
        return [fit for fit in fits if not fit.ok]

    def _as_followed(self, scene: Scene, fit: Fit) -> Fit:
        """A cascade's points depend a little on its start, so a new object is fitted as it will be from now on."""
        again = self._model.follow(scene, self._mean_at(fit, 0j), self._observer.watch(scene))
        return again if again.ok and again.score >= max(SURE, self._min_score) else fit

    def _mends(self, fit: Fit, followed: Fit) -> bool:
        is_elsewhere = distance(fit.points, followed.points) > SLIPPED * self._model.radius(fit.points)
        return is_elsewhere and bool(fit.confidence.mean() > followed.confidence.mean())


def for_video(model: Model) -> Fitter:
    """That of the faster model which a slow one has taught, if it has. Follow its `model`, and give `reported` fits."""
    return (model.for_video or model).fitter


def held_to(min_score: float, fit: Fit) -> Fit:
    """The fit, which is not ok if its score is lower."""
    if fit.ok and fit.score < min_score:
        return replace(fit, ok=False, reason=f"its score is below {min_score:g}")
    return fit


def _centre(fit: Fit) -> complex:
    return centre_and_radius(fit.points)[0]


def _usual_size(lead: _Lead, fit: Fit) -> float:
    size = radius_of(fit)
    return min(max(size, lead.size / GROWTH), lead.size * GROWTH) or size


def _index_of(fit: Fit, others: Sequence[Fit]) -> int | None:
    """Of the first that is on the same object."""
    same = same_object([fit.points], [other.points for other in others])[0] if others else []
    return next(iter(np.flatnonzero(same).tolist()), None)
