"""Running a model on annotated images, to see how far it is from the truth."""

from dataclasses import replace
from itertools import count
from os import PathLike
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError, about
from .._core.files import PathName
from .._core.threads import Progress, thread_map
from ..dataset import Dataset
from ..fit import Fit
from ..geometry import radius
from ..model import Model, load_model
from ..record import fingerprint
from ..scheme import BUILT_IN, Scheme
from ..training.folds import assign_folds
from ..training.train import train
from .metrics import mean_errors
from .report import Report


def evaluate(model: Model | PathName, dataset: Dataset, progress: Progress | None = None) -> Report:
    """Fit every annotated object and compare the points that the model and the annotations share.

    A fit starts from the object's box. Where there is none the model has to find the object, and may miss it.
    """
    fitter = load_model(model) if isinstance(model, str | PathLike) else model
    columns = shared_points(fitter.scheme, dataset.scheme)
    compared = columns >= 0
    if np.isnan(dataset.shapes[:, compared]).all():
        raise ActiveShapeError("expected annotations of the model's points to evaluate on, found none")
    truth = np.full((len(dataset), len(fitter.scheme), 2), np.nan)
    truth[:, columns[compared]] = dataset.shapes[:, compared]
    boxes = dataset.all_boxes()
    images, finished = dataset.by_image(), count(1)

    def fit_image(rows: list[int]) -> tuple[list[Fit | None], int]:
        image = dataset.image(rows[0])
        with about(dataset.name(rows[0])):
            result = _fit_objects(fitter, image, truth[rows], boxes[rows])
        if progress:
            progress("Evaluating", next(finished) / len(images))
        return result

    results = thread_map(fit_image, images)
    by_row = {
        row: fit for rows, (fits, _) in zip(images, results, strict=True) for row, fit in zip(rows, fits, strict=True)
    }
    blank = np.full((len(fitter.scheme), 2), np.nan)
    fits = [
        by_row[row] or Fit(blank, blank[:, 0], 0.0, False, "not found", fitter.scheme) for row in range(len(dataset))
    ]
    return Report(
        dataset=dataset,
        scheme=_merged(dataset.scheme, fitter.scheme, columns),
        found=np.where(compared[:, None], [fit.points[columns] for fit in fits], np.nan),
        compared=compared,
        confidence=np.where(compared, [fit.confidence[columns] for fit in fits], np.nan),
        tolerances=np.array([fitter.tolerance * fitter.radius(np.nan_to_num(fit.points)) for fit in fits]),
        scores=np.array([fit.score for fit in fits]),
        ok=np.array([fit.ok for fit in fits]),
        reasons=np.array([fit.reason for fit in fits], object),
        boxed=~np.isnan(boxes).any(1),
        # Lone points often coincide by chance.
        seen=np.isin([fingerprint(shape) for shape in truth], fitter.training.fingerprints) & (len(blank) > 1),
        extra=sum(extra for _, extra in results),
    )


def cross_validate(dataset: Dataset, folds: int = 5, progress: Progress | None = None, **options: Any) -> Report:
    """Evaluate each object with a model trained without it, its subject or its image. `options` go to `train`."""
    if folds < 2:
        raise ActiveShapeError(f"folds: expected 2 or more, found {folds}")
    fold_of = assign_folds(dataset, folds)
    if not fold_of.any():
        raise ActiveShapeError(f"expected 2 or more subjects or images to cross-validate, found {min(len(dataset), 1)}")
    folds, parts = int(fold_of.max()) + 1, []
    for fold in range(folds):
        if progress:
            progress(f"Fold {fold + 1} of {folds}", fold / folds)
        model = train(dataset.subset(fold_of != fold), **options)
        parts.append(evaluate(model, dataset.subset(fold_of == fold)))
    order = np.argsort(np.argsort(fold_of, kind="stable"))
    names = "found", "confidence", "tolerances", "scores", "ok", "reasons", "boxed", "seen"
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names}
    return replace(parts[0], dataset=dataset, extra=sum(part.extra for part in parts), folds=folds, **joined)


def shared_points(model: Scheme, annotations: Scheme) -> np.ndarray:
    """For each annotated point, the index of the model's point, or -1: by name, or by order if either has no names."""
    if model.is_numbered or annotations.is_numbered:
        if len(model) != len(annotations):
            raise ActiveShapeError(
                f"expected the model's {len(model)} points, found {len(annotations)}, and no names to pair them by: "
                f"give the annotations a scheme (--scheme), such as one of {', '.join(BUILT_IN)}"
            )
        return np.arange(len(model))
    if not set(model.names) & set(annotations.names):
        raise ActiveShapeError(
            f"expected points named like the model's ({', '.join(model.names[:3])}, ...), "
            f"found {', '.join(annotations.names[:3])}, ...: give the annotations a scheme with the model's names"
        )
    return np.array([model.names.index(name) if name in model.names else -1 for name in annotations.names])


def in_model_scheme(dataset: Dataset, model: Scheme) -> Dataset:
    """Annotations that have exactly the model's points, under its scheme."""
    if (unknown := shared_points(model, dataset.scheme) < 0).any():
        raise ActiveShapeError(f"expected only the model's points, found {dataset.scheme.names[unknown.argmax()]!r}")
    return dataset.with_scheme(model)


def _fit_objects(model: Model, image: np.ndarray, truth: np.ndarray, boxes: np.ndarray) -> tuple[list[Fit | None], int]:
    """A fit or None for each object of one image, and how many fits belong to no object."""
    fits = [None if np.isnan(box).any() else model.fit(image, box=tuple(box)) for box in boxes]
    if None not in fits:
        return fits, 0
    located = model.locate(image)
    matches = _matched(located, truth)
    fits = [fit or matches.get(row) for row, fit in enumerate(fits)]
    if fits == [None]:  # a fit that the model doubts is still worth measuring, if it is on the object
        fits = [_matched([model.fit(image)], truth).get(0)]
    return fits, len(located) - len(matches)


def _matched(fits: list[Fit], truth: np.ndarray) -> dict[int, Fit]:
    """Pair objects with fits one to one, for the least total error. A fit further off than its radius is elsewhere."""
    from scipy.optimize import linear_sum_assignment

    if not fits:
        return {}
    points = np.array([fit.points for fit in fits])
    errors = mean_errors(points, truth[:, None])
    reach = radius(points) if points.shape[1] > 1 else np.inf
    near = np.isfinite(errors) & (errors <= reach)
    rows, columns = linear_sum_assignment(np.where(near, errors, 1 + errors[near].sum()))
    return {row: fits[column] for row, column in zip(rows, columns, strict=True) if near[row, column]}


def _merged(annotations: Scheme, model: Scheme, columns: np.ndarray) -> Scheme:
    """The annotations' scheme, with what it lacks taken from the model's if the two have the same points."""
    if not np.array_equal(columns, np.arange(len(model))):
        return annotations
    return replace(
        annotations,
        names=model.names if annotations.is_numbered else annotations.names,
        contours=annotations.contours or model.contours,
        reference=annotations.reference or model.reference,
    )
