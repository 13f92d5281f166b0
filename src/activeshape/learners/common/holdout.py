"""The held-out figures: what `locate` itself does on images that the model has not learned from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.threads import thread_map
from ...model.accuracy import doubt
from ...model.model import Model
from ...model.record import TrainingRecord
from .accuracy import learn_error_model
from .examples import Examples
from .out_of_fold import WRONG, evenly
from .settings import SETTINGS

LOST = 2 * WRONG  # in radii: a greater error costs no more


class Checked(NamedTuple):
    """A model with its held-out figures, and what `auto` compares methods by.

    Attributes:
        costs: for each tested example, the error of its nearest fit in radii, up to a limit. It is a little more if
            objects are missed in its image, or wrong fits are reported.
    """

    model: Model
    costs: dict[int, float]


def checked(models: Sequence[Model], examples: Examples) -> Checked:
    """The last of the models, with the held-out figures in its record. There is one for each of the examples' subsets.

    The error is that of the objects that were found or, if none was, of the likeliest fits.
    """
    images, models = _images(examples), [replace(model, error_model=None) for model in models]
    if not images:
        return Checked(models[-1], {})
    results = thread_map(lambda rows: _errors(models[examples.subset_testing(rows[0])], examples, rows), images)
    right: list[tuple[float, int]] = []
    likeliest, reported, costs = [], 0, dict[int, float]()
    for rows, (errors, count, _) in zip(images, results, strict=True):
        errors = errors[:, : count or 1]
        pairs = sorted(zip(errors.min(1).tolist(), rows.tolist(), errors.argmin(1), strict=True))
        found = {fit: (error, i) for error, i, fit in reversed(pairs) if count and error <= WRONG}
        failures = (len(rows) + count - 2 * len(found)) / len(rows)
        costs |= {i: min(error, LOST) + SETTINGS.failure_cost * failures for error, i, _ in pairs}
        right += found.values()
        likeliest.append(pairs[0][:2])
        reported += count
    relative, which = (np.array(column) for column in zip(*(right or likeliest), strict=True))
    record = replace(
        models[-1].training,
        held_out_images=len(images),
        held_out_scope=examples.scope,
        held_out_objects=len(costs),
        held_out_found=len(right) / len(costs),
        held_out_wrong=(reported - len(right)) / len(costs),
        held_out_error=float((relative * examples.sizes[which]).mean()),
        held_out_relative=float(relative.mean()),
    )
    record = replace(record, advice=_advice(record, len(examples.dataset.scheme)))
    near = [pair for *_, own in results for pair in own]
    error_model = learn_error_model(*zip(*near, strict=True)) if near else None
    return Checked(replace(models[-1], training=record, error_model=error_model), costs)


def _images(examples: Examples) -> list[np.ndarray]:
    """The objects in each image to test. The first fold comes first, because every method holds that one out."""
    held_out = [np.array(rows) for rows in examples.dataset.by_image() if examples.held_out[rows[0]]]

    def chosen(images: list[np.ndarray], count: int) -> list[np.ndarray]:
        return evenly([rows for rows in images if examples.trusted[rows].all()] or images, count)

    first = chosen([rows for rows in held_out if not examples.folds[rows[0]]], SETTINGS.checked_images)
    return first + chosen([rows for rows in held_out if examples.folds[rows[0]]], SETTINGS.checked_images - len(first))


def _errors(model: Model, examples: Examples, rows: np.ndarray) -> tuple[np.ndarray, int, list[tuple]]:
    """(objects, candidates) mean errors in radii in one image, how many of the candidates `locate` reports, and what
    `learn_error_model` needs of those that are near an object.
    """
    (fits,) = model.candidates([examples.scene_as_in_file(rows[0])])
    labels = np.array([examples.as_in_file(i, examples.labels[i])[: len(model.scheme)] for i in rows])
    distances = np.linalg.norm(labels[:, None] - np.array([fit.points for fit in fits]), axis=3)
    errors, count = np.nanmean(distances, 2) / examples.sizes[rows, None], sum(fit.ok for fit in fits)
    model, pairs = replace(model, shape_model=examples.shape_models[examples.subset_testing(rows[0])]), []
    for shape, size, own in zip(labels, examples.sizes[rows], errors[:, : count or 1], strict=True):
        if own.min() <= LOST:
            fit = fits[own.argmin()]
            apart = np.linalg.norm(shape[:, None] - fit.points, axis=2) / size
            pairs.append((doubt(model, fit.present_points, fit.confidence, fit.score), apart))
    return errors, count, pairs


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
