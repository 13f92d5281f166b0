"""Rehearsing `locate` on images that the finder and the stages have not learned from.

The judge learns from the mistakes that are made here, and the user is told how it went.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ..._core.threads import thread_map
from ...geometry import radius
from ...model.choosing import Prior, distinct, setting
from ...model.fit import OK, Fit
from ...model.protocols import Finder, Stage
from ...model.scene import Scene
from ...model.stages import run_stages
from ...model.turning import mirrored
from .examples import Examples
from .settings import SETTINGS, TrainingSettings

WRONG = 0.25  # in radii: a fit whose points are further off than this on average is not on the object


class Rehearsal(NamedTuple):
    """Every fit that a search of one image made, or of its mirror image."""

    objects: np.ndarray  # the examples that are in the image
    mirrored: bool
    shapes: np.ndarray  # (fits, n, 2)
    pyramids: list[Pyramid]  # around each
    starts: list[np.ndarray]  # of each


class Outlook(NamedTuple):
    """How `locate` did. The error is that of the objects that it found or, if none, of its likeliest fits."""

    objects: int
    found: float  # the share with an ok fit that is right
    wrong: float  # the other ok fits, for each object
    error: float  # in pixels
    relative: float  # in radii


def rehearse(
    examples: Examples,
    finders: Sequence[Finder],
    stages: Sequence[Sequence[Stage]],
    settings: TrainingSettings = SETTINGS,
) -> list[Rehearsal]:
    """Search some images as long as if nothing were sure. `finders` and `stages` have one entry a subset."""
    images = _images(examples)
    count = np.clip(len(examples) // settings.examples_a_rehearsal, settings.rehearsals, settings.most_rehearsals)
    images = evenly(images, int(count))
    twice = [] if examples.symmetric else evenly(range(len(images)), settings.mirrored_rehearsals)

    usual = np.quantile(radius(examples.shapes), 0.1)

    def search(number: int) -> list[Rehearsal]:
        objects = images[number]
        subset, scene = examples.subset_testing(objects[0]), examples.scene(objects[0])
        sides = [scene, mirrored(scene)] if number in twice else [scene]
        thorough = number % settings.thorough_every == 1
        smallest = None if thorough else settings.smallest * min(usual, *radius(examples.shapes[objects]))
        return [
            _rehearse_one(
                examples, objects, side, side is not scene, finders[subset], stages[subset], smallest, settings
            )
            for side in sides
        ]

    return [rehearsal for sides in thread_map(search, range(len(images))) for rehearsal in sides]


def _rehearse_one(
    examples: Examples,
    objects: np.ndarray,
    scene: Scene,
    is_mirrored: bool,
    finder: Finder,
    stages: Sequence[Stage],
    smallest: float | None,
    settings: TrainingSettings,
) -> Rehearsal:
    """Stages finer than `rough` run only on fits that are near an object."""
    rough = settings.rough
    first = [stage for stage in stages if stage.resolution <= rough] or stages[:1]
    finest = max(stage.resolution for stage in stages)
    shapes: list[np.ndarray] = []
    pyramids, starts = [], []
    unsure = Fit(examples.shapes[0], np.zeros(len(examples.shapes[0])), 0.0, False, "rehearsed", examples.scheme)

    def attempt(start: np.ndarray, step: float) -> Fit:
        if len(shapes) >= settings.fits_an_object * len(objects):
            return unsure
        view = scene.view(start, rough, step * max(finest / rough, 1))
        points = run_stages(first, examples.shape_model, view, start)
        if len(stages) > len(first) and not is_mirrored and examples.errors(points[None], objects).min() < 2 * WRONG:
            points = run_stages(stages[len(first) :], examples.shape_model, scene.view(points, finest, step), points)
        shapes.append(points)
        starts.append(start)
        pyramids.append(view.pyramid)
        return unsure

    finder.find(scene, attempt, None, smallest)
    return Rehearsal(objects, is_mirrored, np.reshape(shapes, (-1, *examples.shapes.shape[1:])), pyramids, starts)


def as_found(
    examples: Examples, finders: Sequence[Finder], rehearsal: Rehearsal, chances: np.ndarray, prior: Prior | None
) -> np.ndarray:
    """A rehearsal's scores, but 0 for the wrong fits that a real search would not report.

    That one stops sooner, since some of its fits are sure, and its finder may veto others. So it is run on these fits.
    """
    objects = rehearsal.objects
    wrong = (chances >= OK) & (examples.errors(rehearsal.shapes, objects).min(0) > WRONG)
    if rehearsal.mirrored or not wrong.any():
        return chances
    scene, starts = examples.scene(objects[0]), np.array(rehearsal.starts)

    def attempt(start: np.ndarray, step: float) -> Fit:
        distances = abs(starts - start).max((1, 2)) / radius(start)
        points, chance = rehearsal.shapes[distances.argmin()], chances[distances.argmin()] * (distances.min() < WRONG)
        fit = Fit(points, points[:, 0], float(chance), chance >= OK, "", examples.scheme)
        return prior.weigh(fit, scene.size) if prior and fit.ok else fit

    found = finders[examples.subset_testing(objects[0])].find(scene, attempt, None, None)
    reported = [any(np.array_equal(fit.points, shape) for fit in found) for shape in rehearsal.shapes]
    return chances * (~wrong | reported)


def learn_prior(examples: Examples, any_angle: bool, settings: TrainingSettings = SETTINGS) -> Prior:
    """Evidence grows with the images that agree, by Laplace's rule of succession."""
    mean = examples.shape_model.mean
    settings_seen = np.array([setting(mean, *each) for each in zip(examples.shapes, examples.image_sizes, strict=True)])
    spread = np.hypot(settings_seen.std(0), settings.least_spread)
    spread[1] += math.pi * any_angle
    counts = np.array([len(objects) for objects in examples.dataset.by_image()])
    elsewhere = min(math.log(len(counts) + 2) / 2, settings.most_elsewhere)
    another = min(math.log((len(counts) + 2) / ((counts > 1).sum() + 1)), settings.most_another)
    return Prior(mean, settings_seen.mean(0), spread, settings.best_of_many, elsewhere, another)


def outlook(
    examples: Examples, rehearsals: Sequence[Rehearsal], scores: Sequence[np.ndarray], prior: Prior | None
) -> Outlook | None:
    """Choose among each rehearsal's fits as `locate` does, given their scores. None if nothing was held out."""
    objects = wrong = 0
    right: list[tuple[float, int]] = []
    likeliest: list[tuple[float, int]] = []
    for rehearsal, chances in zip(rehearsals, scores, strict=True):
        if rehearsal.mirrored or not examples.held_out[rehearsal.objects[0]]:
            continue
        objects += len(rehearsal.objects)
        if not len(chances):
            continue
        size = tuple(examples.image_sizes[rehearsal.objects[0]])
        errors = examples.errors(rehearsal.shapes, rehearsal.objects)
        fits = [
            Fit(points, points[:, 0], chance, True, "", examples.scheme)
            for points, chance in zip(rehearsal.shapes, chances.tolist(), strict=True)
            if chance >= OK
        ]
        chosen = distinct([prior.weigh(fit, size) if prior else fit for fit in fits], prior)
        nearest = errors[:, chances.argmax()].argmin()
        likeliest.append((errors[nearest, chances.argmax()], rehearsal.objects[nearest]))
        if chosen:
            errors = examples.errors(np.array([fit.points for fit in chosen]), rehearsal.objects)
            matches = {
                row.argmin(): (row.min(), i)
                for row, i in zip(errors, rehearsal.objects, strict=True)
                if row.min() <= WRONG
            }
            right += matches.values()
            wrong += len(chosen) - len(matches)
    if not likeliest:
        return None
    relative, which = (np.array(column) for column in zip(*(right or likeliest), strict=True))
    pixels = relative * examples.sizes[which]
    return Outlook(objects, len(right) / objects, wrong / objects, float(pixels.mean()), float(relative.mean()))


def held_out_fields(expected: Outlook | None) -> dict[str, Any]:
    """An outlook as fields of a `TrainingRecord`."""
    values = expected or (0, None, None, None, None)
    return {f"held_out_{name}": value for name, value in zip(Outlook._fields, values, strict=True)}


def advice(expected: Outlook | None, examples: Examples, settings: TrainingSettings = SETTINGS) -> str:
    """What would help, if the model is poor."""
    if expected is None:
        return ""
    faults = {
        "misses objects": expected.found < settings.good_found,
        "calls wrong fits ok": expected.wrong > settings.good_wrong,
        "places points roughly": expected.relative > settings.good_error,
    }
    if not any(faults.values()):
        return ""
    helps = ["Mark more images, above all like those that it gets wrong."]
    if len(examples.dataset) < 10:
        helps = ["Mark more images: ten or more is a good start."]
    if expected.wrong > settings.good_wrong:
        helps.append("If the images hold other such objects, mark those too.")
    if len(examples.dataset.scheme) < 5:
        helps.append("A few more landmarks would give it more to go by.")
    return f"The model is poor: it {' and '.join(fault for fault, has in faults.items() if has)}. {' '.join(helps)}"


def evenly(items: Sequence, count: int) -> list:
    """At most `count` of the items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def _images(examples: Examples) -> list[np.ndarray]:
    """The examples in each image that stands in for a new one, a side at a time, and without mirrored copies."""
    rows = np.flatnonzero(examples.like_new[: len(examples.dataset)])
    return [examples.companions[i] for i in rows.tolist() if examples.companions[i][0] == i]
