"""Running a model on annotated images, to see how far it is from the truth."""

from dataclasses import replace
from itertools import count
from os import PathLike
from typing import Any

import numpy as np

from ..._core.errors import ActiveShapeError, about
from ..._core.files import PathName
from ..._core.threads import Progress, one_blas_thread, thread_map
from ...learners.common.folds import assign_folds
from ...model.dataset import Dataset
from ...model.fit import Fit
from ...model.model import Model, load_model
from ...model.record import fingerprint
from ...model.scene import Scene
from ...training.train import train
from ..measuring.scales import without_other_units
from ..measuring.uncertainty import propagate
from .correspondence import checked_truth, merged_scheme, paired_objects, shared_points
from .report import NOT_FOUND, Report


@one_blas_thread
def evaluate(model: Model | PathName, dataset: Dataset, progress: Progress | None = None) -> Report:
    """Fit every annotated object and compare the points that the model and the annotations share.

    A fit starts from the object's box. Where there is none the model has to find the object, and may miss it.
    """
    fitter = load_model(model) if isinstance(model, str | PathLike) else model
    dataset = without_other_units(checked_truth(dataset))
    columns = shared_points(fitter.scheme, dataset.scheme)
    compared = columns >= 0
    if np.isnan(dataset.shapes[:, compared]).all():
        raise ActiveShapeError("expected annotations of the model's points to evaluate on, found none")
    truth = np.full((len(dataset), len(fitter.scheme), 2), np.nan)
    truth[:, columns[compared]] = dataset.shapes[:, compared]
    boxes = dataset.all_boxes()
    images, finished = dataset.by_image(), count(1)

    def fit_image(rows: list[int]) -> tuple[list[Fit], int]:
        scene = Scene(dataset.source(rows[0]))
        with about(dataset.name(rows[0])):
            result = _fit_objects(fitter, scene, truth[rows], boxes[rows])
        if progress:
            progress("Evaluating", next(finished) / len(images))
        return result

    results = thread_map(fit_image, images)
    by_row = {
        row: fit for rows, (fits, _) in zip(images, results, strict=True) for row, fit in zip(rows, fits, strict=True)
    }
    fits = [by_row[row] for row in range(len(dataset))]
    scheme = merged_scheme(dataset.scheme, fitter.scheme, columns)
    shapes, confidence = np.array([fit.points for fit in fits]), np.array([fit.confidence for fit in fits])
    tolerances = np.array([fitter.tolerance * fitter.radius(np.nan_to_num(fit.points)) for fit in fits])
    return Report(
        dataset=dataset,
        scheme=scheme,
        found=np.where(compared[:, None], shapes[:, columns], np.nan),
        compared=compared,
        absent=np.array([np.isin(columns, fit.absent) for fit in fits]),
        confidence=np.where(compared, confidence[:, columns], np.nan),
        tolerances=tolerances,
        uncertainties=propagate(scheme, fitter, shapes, confidence, tolerances, columns),
        scores=np.array([fit.score for fit in fits]),
        ok=np.array([fit.ok for fit in fits]),
        reasons=np.array([fit.reason for fit in fits], object),
        boxed=~np.isnan(boxes).any(1),
        # Lone points often coincide by chance.
        seen=np.isin([fingerprint(shape) for shape in truth], fitter.training.fingerprints) & (len(fitter.scheme) > 1),
        extra=sum(extra for _, extra in results),
    )


@one_blas_thread
def cross_validate(dataset: Dataset, folds: int = 5, progress: Progress | None = None, **options: Any) -> Report:
    """Evaluate each object with a model trained without it, its subject or its image. `options` go to `train`."""
    if folds < 2:
        raise ActiveShapeError(f"folds: expected 2 or more, found {folds}")
    fold_of = assign_folds(dataset, folds)
    if not fold_of.any():
        raise ActiveShapeError(f"expected 2 or more subjects or images to cross-validate, found {min(len(dataset), 1)}")
    folds, parts, truth = int(fold_of.max()) + 1, [], without_other_units(checked_truth(dataset))
    for fold in range(folds):
        if progress:
            progress(f"Fold {fold + 1} of {folds}", fold / folds)
        model = train(dataset.subset(fold_of != fold), **options)
        parts.append(evaluate(model, truth.subset(fold_of == fold)))
    order = np.argsort(np.argsort(fold_of, kind="stable"))
    names = "found", "absent", "confidence", "tolerances", "scores", "ok", "reasons", "boxed", "seen"
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names}
    joined["uncertainties"] = {
        name: np.concatenate([part.uncertainties.get(name, part.scores * np.nan) for part in parts])[order]
        for name in set().union(*(part.uncertainties for part in parts))
    }
    return replace(parts[0], dataset=truth, extra=sum(part.extra for part in parts), folds=folds, **joined)


def _fit_objects(model: Model, scene: Scene, truth: np.ndarray, boxes: np.ndarray) -> tuple[list[Fit], int]:
    """A fit for each object of one image, of NaN if it is missed, and how many fits belong to no object."""
    fits = {row: model.fit(scene, box=tuple(box)) for row, box in enumerate(boxes) if not np.isnan(box).any()}
    if len(fits) == len(truth):
        return list(fits.values()), 0
    located = model.locate(scene)
    paired = paired_objects(np.array([fit.points for fit in located]), truth)
    fits = {row: located[index] for row, index in paired.items()} | fits
    strays = [fit for index, fit in enumerate(located) if index not in paired.values()]
    if len(truth) == 1 and not located:  # a fit that the model doubts is still worth measuring, if it is on the object
        best = model.fit(scene)
        fits = {0: best} if paired_objects(best.points[None], truth) else {}
    blank = np.full((len(model.scheme), 2), np.nan)
    miss = Fit(blank, blank[:, 0], 0.0, False, NOT_FOUND, model.scheme)
    # Whoever runs `locate` takes a stray fit for the object that was missed.
    missed = [row for row in range(len(truth)) if row not in fits and not np.isnan(truth[row]).all()]
    for row, stray in zip(missed, strays, strict=False):
        fits[row] = replace(miss, score=stray.score, ok=True, reason="found elsewhere")
    return [fits.get(row, miss) for row in range(len(truth))], len(strays)
