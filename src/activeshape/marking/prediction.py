"""Predicting the points that a person has not set: by a model where one knows them, else from another image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..geometry import align, radius
from ..model.fit import Fit
from ..model.scene import Scene
from ..model.selection import same_object
from .marks import ANY, SETTLED, Object, Point, Points, coordinates, having
from .transfer import transfer

if TYPE_CHECKING:
    from ..model.model import Model

FARTHEST_POINT = 1e6  # pixels from the corner
STEADY = 0.2  # radii; a refit that would move a point this far moves it half as far
FAR = 0.3  # radii; a pin that the fit misses by more says that the fit was not on the object
NEAR = 0.6  # radii; a click this near one of an object's points, or inside its radius, is on it
STARTS = 12  # landmarks that a click is tried as


class Predictor(NamedTuple):
    """A model, and the landmark that each of its points is."""

    model: Model
    ids: Sequence[str]


class Guide(NamedTuple):
    """Another image with points on it."""

    grey: np.ndarray
    points: Points


class Sources(NamedTuple):
    """What predictions come from, the best first: a landmark is taken from the first that knows it."""

    predictors: Sequence[Predictor]
    guides: Sequence[Guide] = ()


def find(sources: Sources, scene: Scene, several: bool) -> list[Object]:
    """The objects in an unmarked image. If none is found, the best fit is given, as even a poor one is a start."""
    if not sources.predictors:
        return [Object(False, points)] if (points := completed(sources, scene, {}, {})) else []
    model = sources.predictors[0].model
    fits = (model.locate(scene) if several else []) or [model.fit(scene)]
    return [_object(sources, scene, fit) for fit in fits]


def find_at(sources: Sources, scene: Scene, place: Sequence[float], others: Sequence[Points]) -> Object | None:
    """The object that a click is on, other than those already marked."""
    if not sources.predictors:
        return None
    model, ids = sources.predictors[0]
    taken = [shape for shape in (coordinates(points, ids, ANY) for points in others) if _has_size(shape)]

    def reach(fit: Fit) -> float:
        gaps = np.linalg.norm(fit.points - place, axis=1)
        return min(gaps.min() / NEAR, np.linalg.norm(fit.points.mean(0) - place)) / model.radius(fit.points)

    def is_meant(fit: Fit) -> bool:
        return fit.ok and reach(fit) < 1 and not any(_is_on(fit, shape) for shape in taken)

    found = model.locate(scene)
    fit = min(filter(is_meant, found), key=reach, default=None)
    if fit is None and (like := [*taken, *(each.points for each in found)]):
        # The detector missed it. Assume the others' angle and size, and that the click is on one of its points.
        shape = align(model.mean_shape, like[0])
        handles = [shape.mean(0), *shape[:: -(-len(shape) // STARTS)]]
        tried = (model.fit(scene, start=shape - handle + place) for handle in handles)
        fit = max(filter(is_meant, tried), key=_merit, default=None)
    return _object(sources, scene, fit) if fit else None


def completed(sources: Sources, scene: Scene, fixed: Points, start: Points, gently: bool = True) -> Points:
    """`fixed`, and a prediction of each other landmark, made from `start` if that has points."""
    for model, ids in sources.predictors:
        if not fixed.keys() >= set(ids):
            pins, shape = coordinates(fixed, ids, ANY), coordinates(start, ids, ANY)
            fixed = _predictions(ids, _refit(model, scene, pins, shape, gently)) | fixed
    for guide in sources.guides:
        ids = [landmark for landmark, point in having(guide.points, SETTLED).items() if point.x is not None]
        if not fixed.keys() >= set(ids):
            source, target = coordinates(guide.points, ids, SETTLED), coordinates(fixed, ids, ANY)
            places = _places(transfer(guide.grey, source, scene.grey, target))
            fixed = {id: Point("predicted", x, y) for id, (x, y) in zip(ids, places, strict=True)} | fixed
    return fixed


def _object(sources: Sources, scene: Scene, fit: Fit) -> Object:
    points = _predictions(sources.predictors[0].ids, fit)
    return Object(False, completed(sources, scene, points, {}), doubtful=not fit.ok)


def _refit(model: Model, scene: Scene, pins: np.ndarray, start: np.ndarray, gently: bool) -> Fit:
    """The fit through `pins`, from the shape `start`. Either may have NaN points."""
    held = ~np.isnan(pins[:, 0])
    pinned = {int(i): pins[i] for i in np.flatnonzero(held)}
    if not _has_size(start):
        return model.fit(scene, pinned=pinned if held.sum() == 1 or _has_size(pins) else None)
    if np.isnan(start).any():
        start = np.where(np.isnan(start), model.refine(scene, start, pinned=pinned).points, start)
    size = radius(start)
    if (np.linalg.norm(pins - start, axis=1) > FAR * size).any():
        shapes = filter(_has_size, (start, align(start, pins)))
        return max((model.fit(scene, start=shape, pinned=pinned) for shape in shapes), key=_merit)
    if not gently:
        return model.fit(scene, start=start, pinned=pinned)
    start = model.corrected(start, pins)
    fit = model.refine(scene, start, pinned=pinned)
    # Small moves are mostly noise, and would shift points that the person has already checked, so they are damped.
    moves = fit.points - start
    squares = ((moves / size) ** 2).sum(1, keepdims=True)
    return replace(fit, points=start + moves * squares / (squares + STEADY**2))


def _is_on(fit: Fit, marked: np.ndarray) -> bool:
    placed = ~np.isnan(marked[:, 0])
    return bool(same_object([fit.points[placed]], [marked[placed]]).item())


def _merit(fit: Fit) -> float:
    return fit.score * fit.confidence.mean()


def _has_size(shape: np.ndarray) -> bool:
    return not np.isnan(shape).all() and bool(radius(shape) > 1)


def _places(shape: np.ndarray) -> list[list[float]]:
    return np.nan_to_num(shape).clip(-FARTHEST_POINT, FARTHEST_POINT).round(3).tolist()


def _predictions(ids: Sequence[str], fit: Fit) -> Points:
    rows = enumerate(zip(ids, _places(fit.points), np.nan_to_num(fit.confidence).round(4).tolist(), strict=True))
    return {id: Point("predicted", x, y, confidence, i in fit.absent) for i, (id, (x, y), confidence) in rows}
