"""Predicting the points that a person has not set: by a model where one knows them, else from another image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..geometry import align, radius
from .marks import FARTHEST_POINT, LABELS, Points, coordinates, settled
from .transfer import transfer

if TYPE_CHECKING:
    from ..model import Model

PLACES = (*LABELS, "predicted")
STEADY = 0.2  # radii; a refit that would move a point this far moves it half as far
FAR = 0.3  # radii; a pin that the fit misses by more says that the fit was not on the object


class Predictor(NamedTuple):
    """A model, and the landmark that each of its points is."""

    model: "Model"
    ids: list[str]


class Guide(NamedTuple):
    """Another image with points on it."""

    grey: np.ndarray
    points: Points


def find(predictors: Sequence[Predictor], grey: np.ndarray, guides: Sequence[Guide], several: bool) -> list[Points]:
    """The objects in an unmarked image. If none is found, the best fit is given, as even a poor one is a start."""
    objects: list[Points] = [{}]
    if predictors:
        model, ids = predictors[0]
        fits = (model.locate(grey) if several else []) or [model.fit(grey)]
        objects = [_predictions(ids, fit.points, fit.confidence) for fit in fits]
    return list(filter(None, (_completed(predictors, guides, grey, points, {}) for points in objects)))


def predict(
    predictors: Sequence[Predictor], grey: np.ndarray, guides: Sequence[Guide], points: Points, start: Points
) -> Points:
    """New predictions for one object, never of a settled landmark. `start` is the object before the last edit."""
    fixed = {landmark: points[landmark] for landmark in settled(points)}
    whole = _completed(predictors, guides, grey, fixed, start)
    return {landmark: point for landmark, point in whole.items() if landmark not in fixed}


def _completed(
    predictors: Sequence[Predictor], guides: Sequence[Guide], grey: np.ndarray, fixed: Points, start: Points
) -> Points:
    """`fixed`, and each other landmark from the first predictor that knows it or else the first guide that has it."""
    for model, ids in predictors:
        if not fixed.keys() >= set(ids):
            pins, shape = coordinates(fixed, ids, PLACES), coordinates(start, ids, PLACES)
            fixed = _predictions(ids, *_refit(model, grey, pins, shape)) | fixed
    for guide in guides:
        ids = [landmark for landmark, point in guide.points.items() if point["state"] in LABELS]
        if not fixed.keys() >= set(ids):
            shape = transfer(guide.grey, coordinates(guide.points, ids), grey, coordinates(fixed, ids, PLACES))
            fixed = _predictions(ids, shape) | fixed
    return fixed


def _refit(model: "Model", grey: np.ndarray, pins: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points and their confidence through `pins`, from the shape `start`. Either may have NaN points."""
    held = ~np.isnan(pins[:, 0])
    pinned = {int(i): pins[i] for i in np.flatnonzero(held)}
    if not _has_size(start):
        fit = model.fit(grey, pinned=pinned if held.sum() == 1 or _has_size(pins) else None)
        return fit.points, fit.confidence
    if np.isnan(start).any():
        start = np.where(np.isnan(start), model.refine(grey, start, pinned=pinned).points, start)
    size = radius(start)
    if (np.linalg.norm(pins - start, axis=1) > FAR * size).any():
        fits = [model.fit(grey, start=shape, pinned=pinned) for shape in filter(_has_size, (start, align(start, pins)))]
        fit = max(fits, key=lambda fit: fit.score * fit.confidence.mean())
        return fit.points, fit.confidence
    start = model.corrected(start, pins)
    fit = model.refine(grey, start, pinned=pinned)
    # Small moves are mostly noise, and would shift points that the person has already checked, so they are damped.
    moves = fit.points - start
    squares = ((moves / size) ** 2).sum(1, keepdims=True)
    return start + moves * squares / (squares + STEADY**2), fit.confidence


def _has_size(shape: np.ndarray) -> bool:
    return not np.isnan(shape).all() and bool(radius(shape) > 1)


def _predictions(ids: Sequence[str], shape: np.ndarray, confidence: np.ndarray | None = None) -> Points:
    places = np.nan_to_num(shape).clip(-FARTHEST_POINT, FARTHEST_POINT).round(3).tolist()
    points = [{"x": x, "y": y, "state": "predicted"} for x, y in places]
    if confidence is not None:
        points = [
            point | {"confidence": sure} for point, sure in zip(points, confidence.round(3).tolist(), strict=True)
        ]
    return dict(zip(ids, points, strict=True))
