"""The one way from images to their objects: `predict` makes candidates, and `select` chooses among them.

Each function here returns every candidate, as `select` does: the objects first, and then the dropped fits.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .fit import Fit
from .protocols import Search
from .scene import Scene
from .selection import Policy, select
from .turning import mirrored, turned

if TYPE_CHECKING:
    from .model import Model

Predict = Callable[[Sequence[Scene]], list[list[Fit]]]  # its fits are in the coordinates of the user's images


def predict(model: Model, search: Search, scenes: Sequence[Scene]) -> list[list[Fit]]:
    """The candidates that a model's detector leads to, in each scene."""
    detector, fit = model.detector, partial(model.fitter.from_detector, keep_steps=search.keep_steps)
    groups = [turned(scene, search.rotation or 0, detector.rotation) for scene in scenes]
    found = iter(detector.predict([side for group in groups for side in group], fit, search))
    return [[side.outward(model.fitter.reported(each)) for side in group for each in next(found)] for group in groups]


def search_scenes(model: Model, scenes: Sequence[Scene], search: Search) -> list[list[Fit]]:
    prior = model.prior.at_any_angle() if model.prior and search.rotation else model.prior
    # The scanned sizes are some way apart, so an object may be a little smaller than the least that was asked for.
    policy = Policy((1, 1), prior, model.both_sides, search.max_objects, 0.8 * (search.smallest or 0))
    policies = [replace(policy, size=scene.size) for scene in scenes] if prior else [policy] * len(scenes)
    return _selected(model, scenes, partial(model.predict, search), policies)


def fit_starts(
    model: Model,
    scene: Scene,
    starts: Callable[[Scene], Sequence[np.ndarray]],
    pins: np.ndarray | None = None,
    search: Search = Search(),  # noqa: B008 - it is immutable
) -> list[Fit]:
    """From a user's boxes or pins. `starts` gives their shapes in the scene, or in its mirror image."""

    def fit(side: Scene) -> list[Fit]:
        held = None if pins is None else side.inward(pins)
        return [side.outward(model.fitter.from_user(side, start, held, search.keep_steps)) for start in starts(side)]

    policy = Policy(both_sides=model.both_sides, max_objects=search.max_objects)
    return _selected(model, [scene], lambda sides: [*map(fit, sides)], [policy])[0]


def _selected(model: Model, scenes: Sequence[Scene], predict: Predict, policies: Sequence[Policy]) -> list[list[Fit]]:
    """A scene's mirror image is searched too if the model has both sides, or if a fit's score is low."""
    candidates = predict(scenes)
    selected = list(map(select, candidates, policies, strict=True))
    least_scores = (min((fit.score for fit in fits if fit.ok), default=0) for fits in selected)
    if again := [k for k, score in enumerate(least_scores) if model.both_sides or score < model.mirror_below]:
        for k, others in zip(again, predict([mirrored(scenes[k]) for k in again]), strict=True):
            selected[k] = select(candidates[k] + [fit for fit in others if fit.ok or model.both_sides], policies[k])
    return selected
