"""What a model found beside the truth, and the figures that follow from the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..geometry import align, procrustes, radius
from ..scheme import Scheme
from . import metrics

LONE_POINT_SIZE = 100  # in pixels: a shape of one point has no size of its own


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """One model's results on N annotated objects, in the order and with the n points of the annotations.

    Attributes:
        dataset: the annotations.
        scheme: their points' names, contours and reference distance.
        found: (N, n, 2); NaN for an object that was missed and for a point that the model lacks.
        compared: (n,) which points count.
        confidence: (N, n) the model's belief that each point is within its tolerance.
        tolerances: (N,) that tolerance, in pixels.
        scores, ok, reasons: of each object's fit; 0, False and "not found" for a miss.
        boxed: (N,) whether the model was given the object's box.
        seen: (N,) whether the model was trained on this very shape.
        extra: how many `ok` fits matched no annotated object.
        folds: the number of folds, if the results are cross-validated.
    """

    dataset: Dataset
    scheme: Scheme
    found: np.ndarray
    compared: np.ndarray
    confidence: np.ndarray
    tolerances: np.ndarray
    scores: np.ndarray
    ok: np.ndarray
    reasons: np.ndarray
    boxed: np.ndarray
    seen: np.ndarray
    extra: int = 0
    folds: int | None = None

    @cached_property
    def truth(self) -> np.ndarray:
        """(N, n, 2) the annotated points that count."""
        return np.where(self.compared[:, None], self.dataset.shapes, np.nan)

    @cached_property
    def point_errors(self) -> np.ndarray:
        """(N, n) in pixels; infinite for a miss, NaN where there is no truth."""
        return metrics.point_errors(self.found, self.truth)

    @cached_property
    def errors(self) -> np.ndarray:
        """(N,) each object's mean point error in pixels; infinite for a miss, NaN where there is no truth."""
        return metrics.known_mean(self.point_errors)

    @cached_property
    def relative_errors(self) -> np.ndarray:
        """(N,) `errors` as fractions of each object's reference distance."""
        return self.errors / self.sizes

    @cached_property
    def mean_shape(self) -> np.ndarray:
        """(n, 2) of the annotations; NaN for a point that none of them has."""
        known = ~np.isnan(self.dataset.shapes).any(2)
        mean = np.full((len(self.scheme), 2), np.nan)
        mean[known.any(0)] = procrustes(self.dataset.shapes[np.ix_(known.any(1), known.any(0))])[0]
        return mean

    @property
    def sizes(self) -> np.ndarray:
        """(N,) each object's reference distance in pixels."""
        return self._reference[1]

    @property
    def reference(self) -> str:
        """What relative errors are fractions of, in words."""
        return self._reference[0]

    @cached_property
    def _reference(self) -> tuple[str, np.ndarray]:
        shapes, pair = self.dataset.shapes, self.scheme.reference
        whole = np.where(np.isnan(shapes), align(self.mean_shape, shapes), shapes)
        if pair and not np.isnan(self.mean_shape[list(pair)]).any():
            words = "the distance from {} to {}".format(*(self.scheme.names[index] for index in pair))
            sizes = metrics.reference_distances(whole, pair)
        else:
            words, sizes = "the shape's radius", radius(whole)
        measurable = (sizes > 0) & (np.isfinite(shapes[..., 0]).sum(1) > 1)
        if not measurable.any():
            return f"{LONE_POINT_SIZE} px", np.full(len(shapes), float(LONE_POINT_SIZE))
        return words, np.where(measurable, sizes, np.median(sizes[measurable]))

    @property
    def scales(self) -> np.ndarray:
        """(N,) real units a pixel; NaN where unknown."""
        return self.dataset.all_scales()

    def confidence_outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """For every measured point, its confidence and whether it is in fact within the tolerance."""
        measured = np.isfinite(self.point_errors)
        return self.confidence[measured], (self.point_errors <= self.tolerances[:, None])[measured]

    def summary(self) -> dict[str, Any]:
        """The figures as plain data, fit for JSON. One that cannot be measured is None."""
        counted, located = ~np.isnan(self.errors), np.isfinite(self.errors)
        relative = self.relative_errors
        failed = relative > metrics.FAILURE
        confidence, within = self.confidence_outcomes()
        names = [name for name, compared in zip(self.scheme.names, self.compared, strict=True) if compared]
        return {
            "objects": int(counted.sum()),
            "without_truth": int((~counted).sum()),
            "given_a_box": int(self.boxed[counted].sum()),
            "seen_in_training": int(self.seen[counted].sum()),
            "folds": self.folds,
            "points": len(names),
            "missed": int((counted & ~located).sum()),
            "ok": int(self.ok[counted].sum()),
            "failed": int(failed.sum()),
            "failed_yet_ok": int((failed & self.ok).sum()),
            "extra": self.extra,
            "error_pixels": _statistics(self.errors),
            "error_units": _statistics(self.errors * self.scales),
            "error_relative": _statistics(relative),
            "reference": self.reference,
            "failure_limit": metrics.FAILURE,
            "failure_rate": _number(metrics.failure_rate(relative)),
            "curve_area": _number(metrics.curve_area(relative)),
            "me17": _statistics(metrics.me17(self.found, self.truth, self.scheme, self.scheme))
            if set(metrics.me17_names()) <= set(names)
            else None,
            "tolerance_pixels": _number(metrics.known_mean(self.tolerances[located])),
            "mean_confidence": _number(metrics.known_mean(confidence)),
            "within_tolerance": _number(metrics.known_mean(within)),
            "confidence_roc_area": _number(metrics.roc_area(confidence, within)),
            "score_roc_area": _number(metrics.roc_area(self.scores[located], ~failed[located])),
            "point_error_pixels": dict(zip(names, map(_number, self.by_point()[self.compared]), strict=True)),
        }

    def by_point(self, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """(n,) each point's mean error over the objects that were found, each object's multiplied by its factor."""
        errors = self.point_errors * np.reshape(factors, (-1, 1))
        return metrics.known_mean(np.where(np.isinf(errors), np.nan, errors), axis=0)

    def __repr__(self) -> str:
        figures = self.summary()
        error = f"mean error {figures['error_pixels']['mean']:.2f} px, " if figures["error_pixels"] else ""
        return f"<Report: {figures['objects']} objects, {error}{figures['missed']} missed, {figures['failed']} failed>"


def on_equal_terms(reports: Mapping[str, Report], points: Sequence[str | int] = ()) -> dict[str, Report]:
    """Reports on one dataset, with one reference distance, narrowed to `points` or to those that all of them have."""
    if not reports:
        raise ActiveShapeError("expected at least one report, found none")
    first = next(iter(reports.values()))
    for name, report in reports.items():
        if not np.array_equal(report.dataset.shapes, first.dataset.shapes, equal_nan=True):
            raise ActiveShapeError(f"{name}: expected the same annotations as the other reports, found different ones")
    compared = np.all([report.compared for report in reports.values()], axis=0)
    if points:
        chosen = np.isin(np.arange(len(compared)), [first.scheme.index(point) for point in points])
        if (lacking := chosen & ~compared).any():
            name = first.scheme.names[lacking.argmax()]
            raise ActiveShapeError(f"points: expected ones that every model has, found {name!r}")
        compared = chosen
    if np.isnan(first.dataset.shapes[:, compared]).all():
        raise ActiveShapeError(f"{', '.join(reports)}: expected annotated points that all of them have, found none")
    return {name: replace(report, scheme=first.scheme, compared=compared) for name, report in reports.items()}


def _statistics(errors: np.ndarray) -> dict[str, float] | None:
    """Of the objects that were found, since one miss would make every mean infinite."""
    finite = errors[np.isfinite(errors)]
    if not len(finite):
        return None
    median, p90, worst = np.percentile(finite, (50, 90, 100)).tolist()
    return {"mean": float(finite.mean()), "median": median, "p90": p90, "max": worst, "count": len(finite)}


def _number(value: float | np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None
