"""The held-out figures: what `locate` itself does on images that the model has not learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._core.threads import thread_map
from ...model.model import Model
from ...model.record import TrainingRecord
from .examples import Examples
from .out_of_fold import WRONG, evenly
from .settings import SETTINGS


def checked(models: Sequence[Model], examples: Examples) -> Model:
    """The last of the models, with the held-out figures in its record. There is one for each of the examples' subsets.

    The error is that of the objects that were found or, if none was, of the likeliest fits.
    """
    images = _images(examples, examples.held_out)
    if not images:
        return models[-1]
    results = thread_map(lambda rows: _errors(models[examples.subset_testing(rows[0])], examples, rows), images)
    right: list[tuple[float, int]] = []
    likeliest, reported = [], 0
    for rows, (errors, count) in zip(images, results, strict=True):
        nearest = errors[:, : count or 1].argmin(1)
        pairs = sorted(zip(errors[np.arange(len(rows)), nearest].tolist(), rows.tolist(), nearest, strict=True))
        right += {fit: (error, i) for error, i, fit in reversed(pairs) if count and error <= WRONG}.values()
        likeliest.append(pairs[0][:2])
        reported += count
    relative, which = (np.array(column) for column in zip(*(right or likeliest), strict=True))
    objects = sum(map(len, images))
    record = replace(
        models[-1].training,
        held_out_images=len(images),
        held_out_scope=examples.scope,
        held_out_objects=objects,
        held_out_found=len(right) / objects,
        held_out_wrong=(reported - len(right)) / objects,
        held_out_error=float((relative * examples.sizes[which]).mean()),
        held_out_relative=float(relative.mean()),
    )
    return replace(models[-1], training=replace(record, advice=_advice(record, len(examples.dataset.scheme))))


def cost(trials: Sequence[Model], examples: Examples) -> float:
    """One figure for a method: the mean error, in radii, of its models for the first folds, each on its own fold.

    An object's error is that of the nearest fit, up to a limit. A missed object and a wrong fit each add a little more.
    """
    images, total = _images(examples, examples.folds < len(trials)), 0.0
    for errors, count in thread_map(lambda rows: _errors(trials[examples.folds[rows[0]]], examples, rows), images):
        reported = errors[:, : count or 1]
        right = len(set(reported.argmin(1)[reported.min(1) <= WRONG])) if count else 0
        failures = len(errors) + count - 2 * right
        total += np.minimum(reported.min(1), 2 * WRONG).sum() + SETTINGS.failure_cost * failures
    return total / sum(map(len, images))


def _images(examples: Examples, among: np.ndarray) -> list[np.ndarray]:
    """The objects in each of the images to test."""
    return evenly([np.array(rows) for rows in examples.dataset.by_image() if among[rows[0]]], SETTINGS.checked_images)


def _errors(model: Model, examples: Examples, rows: np.ndarray) -> tuple[np.ndarray, int]:
    """(objects, candidates) mean errors in radii in one image, and how many of the candidates `locate` reports."""
    (fits,) = model.candidates([examples.scene_as_in_file(rows[0])])
    labels = np.array([examples.as_in_file(i, examples.labels[i])[: len(model.scheme)] for i in rows])
    distances = np.linalg.norm(labels[:, None] - np.array([fit.points for fit in fits]), axis=3)
    return np.nanmean(distances, 2) / examples.sizes[rows, None], sum(fit.ok for fit in fits)


def _advice(record: TrainingRecord, points: int) -> str:
    """What would help, if the model is poor."""
    has_wrong_fits = (record.held_out_wrong or 0) > SETTINGS.good_wrong
    faults = {
        "misses objects": (record.held_out_found or 0) < SETTINGS.good_found,
        "calls wrong fits ok": has_wrong_fits,
        "places points inexactly": (record.held_out_relative or 0) > SETTINGS.good_error,
    }
    if not any(faults.values()):
        return ""
    helps = ["Mark more images, especially ones like those that it gets wrong."]
    if record.shapes < 10:
        helps = ["Mark more images: ten or more is a good start."]
    if has_wrong_fits:
        helps.append("If the images contain unmarked objects of the same kind, mark those too.")
    if points < 5:
        helps.append("A few more landmarks would help it to recognise the object.")
    return f"The model is poor: it {' and '.join(fault for fault, has in faults.items() if has)}. {' '.join(helps)}"
