"""What a model found beside the truth, and the figures that follow from the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import align, procrustes, radius
from ...geometry.sides import flipped, reflected
from ...model.dataset import Dataset
from ...model.scheme import Scheme
from ...training.tolerance import read_limit
from ..measuring.named import TOLERANCE_COLUMN, measure_named
from . import metrics
from .agreement import Agreement, ShapeAgreement

NOT_FOUND = "not found"
LONE_POINT_SIZE = 100  # in pixels: a shape of one point has no size of its own
WRONG = 0.25  # in radii: a fit this far off has failed, however long the reference distance
WITHIN = (2, 2.5, 3, 4)  # the customary limits of cephalometry, in millimetres


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """One model's results on N annotated objects, in the order and with the n points of the annotations.

    Attributes:
        dataset: the annotations.
        scheme: their points' names, contours and reference distance.
        found: (N, n, 2); NaN for an object that was missed and for a point that the model lacks.
        compared: (n,) which points count.
        absent: (N, n) which points were said not to be there. A model's guess at each is still in `found`, and counts.
        confidence: (N, n) the model's belief that each point is within its tolerance.
        tolerances: (N,) that tolerance, in pixels.
        scores, ok, reasons: of each object's fit; 0, False and "not found" for a miss.
        boxed: (N,) whether the model was given the object's box.
        seen: (N,) whether the model was trained on this very shape.
        uncertainties: (N,) of each of the scheme's measurements that has them, in pixels and degrees.
        extra: how many `ok` fits matched no annotated object.
        folds: the number of folds, if the results are cross-validated.
        from_file: whether `found` is another set of marks, not a model's fits.
        fail_over: the mean error from which an object has failed, with "%", "px" or "" for real units; None for the
            default.
    """

    dataset: Dataset
    scheme: Scheme
    found: np.ndarray
    compared: np.ndarray
    absent: np.ndarray
    confidence: np.ndarray
    tolerances: np.ndarray
    scores: np.ndarray
    ok: np.ndarray
    reasons: np.ndarray
    boxed: np.ndarray
    seen: np.ndarray
    uncertainties: Mapping[str, np.ndarray] = field(default_factory=dict)
    extra: int = 0
    folds: int | None = None
    from_file: bool = False
    fail_over: tuple[float, str] | None = None

    def failing_over(self, limit: str) -> Report:
        """With another limit of failure: "5%" of the reference distance, "3px", or "2" or "2mm" in real units."""
        number, unit = read_limit(limit)
        unit *= unit in ("%", "px")
        if not unit and (unscaled := np.isnan(self.scales) & ~np.isnan(self.errors)).any():
            name = self.dataset.name(int(unscaled.argmax()))
            raise ActiveShapeError(
                f"{name}: expected a scale for a limit of {limit:.40} in real units, "
                "found none: give --scale, or a limit in px or %"
            )
        return replace(self, fail_over=(number, unit))

    @cached_property
    def truth(self) -> np.ndarray:
        """(N, n, 2) the annotated points that count."""
        return np.where(self.compared[:, None], self.dataset.shapes, np.nan)

    @cached_property
    def point_errors(self) -> np.ndarray:
        """(N, n) in pixels; infinite for a miss, NaN where there is no truth or a file leaves the point out."""
        left_out = self.absent & np.isnan(self.found[..., 0])
        return np.where(left_out, np.nan, metrics.point_errors(self.found, self.truth))

    @cached_property
    def errors(self) -> np.ndarray:
        """(N,) each object's mean point error in pixels; infinite for a miss, NaN where there is no truth."""
        return metrics.known_mean(self.point_errors)

    @cached_property
    def relative_errors(self) -> np.ndarray:
        """(N,) `errors` as fractions of each object's reference distance."""
        return self.errors / self.sizes

    @cached_property
    def failed(self) -> np.ndarray:
        """(N,) which objects were missed, or are further off than the limit."""
        if self.fail_over is None:
            radii = radius(self._whole_shapes)
            return (self.relative_errors > metrics.FAILURE) | ((self.errors > WRONG * radii) & (radii > 0))
        limit, unit = self.fail_over
        return self.errors * {"%": 100 / self.sizes, "px": 1, "": self.scales}[unit] > limit

    @cached_property
    def agreements(self) -> dict[str, Agreement]:
        """Of each of the scheme's measurements that some object has on both sides; in real units if any has a scale."""
        found = measure_named(self.scheme, self._present, self.dataset.scales, self.uncertainties)
        truth = measure_named(self.scheme, self.truth, self.dataset.scales)
        return {
            name: Agreement(values[both], truth.values[name][both], found.uncertainties[name][both])
            for name, values in found.values.items()
            if (both := ~np.isnan(values + truth.values[name])).any()
        }

    @cached_property
    def shape_agreement(self) -> ShapeAgreement | None:
        """Of the fits that are ok, since a study gets no others."""
        return shape_agreement([self])

    def landmarks(self, not_ok: bool = False) -> Dataset:
        """What was found, with the columns that `locate` gives it. Fits that are not ok have no points unless asked."""
        ok, dataset = self.ok & ~np.isnan(self.found).all((1, 2)), self.dataset
        shapes = np.where((ok | not_ok)[:, None, None], self._present, np.nan)
        named = measure_named(self.scheme, shapes, dataset.scales, self.uncertainties)
        own = {name: cells for name, cells in dataset.columns.items() if name not in named.values}
        columns = own | {"ok": np.where(ok, "true", "false").tolist(), "reason": self.reasons.tolist()}
        for heading, values in ("score", self.scores.round(3)), (TOLERANCE_COLUMN, self.tolerances):
            columns[heading] = [f"{value:.6g}".replace("nan", "") for value in values]
        columns |= {name: np.where(ok, cells, "").tolist() for name, cells in named.columns().items()}
        confidence = np.where(np.isnan(shapes[..., 0]), np.nan, self.confidence.round(3))
        parts: dict[str, Any] = {
            "scheme": self.scheme,
            "columns": columns,
            "boxes": None,
            "origins": None,
            "unkept": (),
        }
        return replace(dataset, shapes=shapes.round(3), confidence=confidence, **parts)

    @cached_property
    def _present(self) -> np.ndarray:
        return np.where((self.absent | ~self.compared)[..., None], np.nan, self.found)

    @cached_property
    def _one_sided_shapes(self) -> np.ndarray:
        return flipped(self.dataset.shapes, reflected(self.dataset.shapes))

    @cached_property
    def _whole_shapes(self) -> np.ndarray:
        shapes = self._one_sided_shapes
        return np.where(np.isnan(shapes), align(self.mean_shape, shapes), shapes)

    @cached_property
    def mean_shape(self) -> np.ndarray:
        """(n, 2) of the annotations; NaN for a point that none of them has."""
        known = ~np.isnan(self.dataset.shapes).any(2)
        mean = np.full((len(self.scheme), 2), np.nan)
        mean[known.any(0)] = procrustes(self._one_sided_shapes[np.ix_(known.any(1), known.any(0))])[0]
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
        shapes, whole, pair = self.dataset.shapes, self._whole_shapes, self.scheme.reference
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
        measured = np.isfinite(self.point_errors + self.confidence + self.tolerances[:, None]) & ~self.absent
        return self.confidence[measured], (self.point_errors <= self.tolerances[:, None])[measured]

    def summary(self) -> dict[str, Any]:
        """The figures as plain data, fit for JSON. One that cannot be measured is None."""
        counted, located = ~np.isnan(self.errors), np.isfinite(self.errors)
        relative, failed, annotated = self.relative_errors, self.failed, ~np.isnan(self.truth[..., 0])
        scored = located & ~np.isnan(self.scores)
        has_scores = not self.from_file or scored.any()
        limit, unit = self.fail_over or (100 * metrics.FAILURE, "%")
        confidence, within = self.confidence_outcomes()
        names = [name for name, compared in zip(self.scheme.names, self.compared, strict=True) if compared]
        scaled = self.dataset.scales is not None

        def by_name(values: np.ndarray) -> dict[str, float | None]:
            return dict(zip(names, map(_number, values[self.compared]), strict=True))

        return {
            "objects": int(counted.sum()),
            "without_truth": int((~counted).sum()),
            "given_a_box": int(self.boxed[counted].sum()),
            "seen_in_training": int(self.seen[counted].sum()),
            "folds": self.folds,
            "points": len(names),
            "points_not_compared": [name for name in self.scheme.names if name not in names],
            "missed": int((counted & ~located).sum()),
            "missed_as_not_ok": int((counted & ~located & ~self.ok & (self.reasons != NOT_FOUND)).sum()),
            "ok": int(self.ok[counted].sum()) if has_scores else None,
            "failed": int(failed.sum()),
            "failed_yet_ok": int((failed & self.ok).sum()) if has_scores else None,
            "extra": self.extra,
            "absent_yet_annotated": int((self.absent & annotated).sum()),
            "present_yet_not_annotated": int((~self.absent & ~annotated & self.compared)[located].sum()),
            "error_pixels": _statistics(self.errors),
            "error_units": _statistics(self.errors * self.scales),
            "error_relative": _statistics(relative),
            "reference": self.reference,
            "failure_limit": limit / 100 if unit == "%" else limit,
            "failure_unit": {"%": "reference", "px": "pixels", "": "units"}[unit],
            "failure_rate": _number(metrics.known_mean(np.where(counted, failed, np.nan))),
            "points_within_pixels": _shares_within(self.point_errors),
            "points_within_units": _shares_within(self.point_errors * self.scales[:, None]) if scaled else None,
            "curve_area": _number(metrics.curve_area(relative)),
            "me17": _statistics(metrics.me17(self.found, self.truth, self.scheme, self.scheme))
            if set(metrics.me17_names()) <= set(names)
            else None,
            "tolerance_pixels": _number(metrics.known_mean(self.tolerances[located])),
            "mean_confidence": _number(metrics.known_mean(confidence)),
            "within_tolerance": _number(metrics.known_mean(within)),
            "confidence_roc_area": _number(metrics.roc_area(confidence, within)),
            "score_roc_area": _number(metrics.roc_area(self.scores[scored], ~failed[scored])),
            "point_error_pixels": by_name(self.by_point()),
            "point_spread_pixels": by_name(self.spread_by_point()),
            "point_error_units": by_name(self.by_point(self.scales)) if scaled else None,
            "point_spread_units": by_name(self.spread_by_point(self.scales)) if scaled else None,
            "measurements": plain_data({name: agreement.summary() for name, agreement in self.agreements.items()}),
            "shape": plain_data(self.shape_agreement and self.shape_agreement.summary()),
        }

    def by_point(self, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """(n,) each point's mean error over the objects that were found, each object's multiplied by its factor."""
        return metrics.known_mean(self._found_errors(factors), axis=0)

    def spread_by_point(self, factors: np.ndarray | float = 1.0) -> np.ndarray:
        """(n,) the sample standard deviation of the same errors."""
        squares = (self._found_errors(factors) - self.by_point(factors)) ** 2
        counts = np.isfinite(squares).sum(0)
        return np.sqrt(np.nansum(squares, 0) / np.where(counts > 1, counts - 1, np.nan))

    def _found_errors(self, factors: np.ndarray | float) -> np.ndarray:
        errors = self.point_errors * np.reshape(factors, (-1, 1))
        return np.where(np.isinf(errors), np.nan, errors)

    def __repr__(self) -> str:
        figures = self.summary()
        error = f"mean error {figures['error_pixels']['mean']:.2f} px, " if figures["error_pixels"] else ""
        return f"<Report: {figures['objects']} objects, {error}{figures['missed']} missed, {figures['failed']} failed>"


def shape_agreement(reports: Sequence[Report]) -> ShapeAgreement | None:
    """Between the truth and all of these reports on it, over the objects that are ok in each."""
    sets = np.array([reports[0].truth, *(report._present for report in reports)])
    return ShapeAgreement.of(sets[:, np.all([report.ok for report in reports], axis=0)], reports[0].scheme)


def among_all_sets(reports: Mapping[str, Report]) -> dict[str, Any] | None:
    """The Procrustes ANOVA of three or more sets of marks together, such as repeats; None for fewer, or for models."""
    pooled = len(reports) > 1 and all(report.from_file for report in reports.values())
    agreement = shape_agreement(list(reports.values())) if pooled else None
    return plain_data(agreement and {"sets": len(reports) + 1, **agreement.analysis()})


def plain_data(value: Any) -> Any:
    """Fit for JSON: with Python's own numbers, and None for those that are not finite."""
    if isinstance(value, dict):
        return {key: plain_data(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(plain_data, value))
    return int(value) if isinstance(value, int | np.integer) else None if value is None else _number(value)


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
    scheme = next((report.scheme for report in reports.values() if report.scheme.measurements), first.scheme)
    return {
        name: replace(
            report,
            scheme=scheme,
            compared=compared,
            uncertainties=report.uncertainties if report.scheme.measurements == scheme.measurements else {},
        )
        for name, report in reports.items()
    }


def _statistics(errors: np.ndarray) -> dict[str, float] | None:
    """Of the objects that were found, since one miss would make every mean infinite."""
    finite = errors[np.isfinite(errors)]
    if not len(finite):
        return None
    median, p90, worst = np.percentile(finite, (50, 90, 100)).tolist()
    return {"mean": float(finite.mean()), "median": median, "p90": p90, "max": worst, "count": len(finite)}


def _shares_within(errors: np.ndarray) -> dict[str, float | None]:
    shares = metrics.cumulative_curve(
        errors, np.array(WITHIN) + 1e-9
    )  # 8 px at 0.25 is within 2, whatever the rounding
    return {f"{limit:g}": _number(share) for limit, share in zip(WITHIN, shares, strict=True)}


def _number(value: float | np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None
