"""The page of an evaluation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL.ImageColor import getrgb

from ..._core.errors import ActiveShapeError
from ..._core.files import PathName
from ..._core.threads import one_blas_thread, thread_map
from ...geometry import transform
from ...model.measurement import parts_of_others
from ...pictures.crops import framing, resample
from ...pictures.drawing import FAILED_COLOUR, WHITE, draw_lines, draw_ring, draw_shape, pen_width
from ..evaluation.report import NOT_FOUND, Report, on_equal_terms
from ..measuring.naming import short_names
from . import charts, diagrams, wording
from .figures import Figures
from .html import jpeg_address, write_page

CLOSE_UP = 700  # pixels wide: twice what it is shown at
MOST_PLOTS = 24  # of measurements: the table has them all


@one_blas_thread
def write_report(
    reports: Report | Mapping[str, Report],
    path: PathName | None,
    title: str = "Evaluation",
    unit: str = "units",
    worst: int = 6,
    figures: PathName | None = None,
) -> None:
    """Write the page of one report, or of several on the same annotations, by name.

    Args:
        unit: what the annotations' scale measures in, such as "mm".
        worst: how many of each model's worst cases to show. They put parts of the images in the page.
        figures: a folder to write each chart to, as SVG and PDF. With it, `path` may be None for no page.
    """
    reports = on_equal_terms({"model": reports} if isinstance(reports, Report) else reports)
    listed, names, drawn = list(reports.values()), list(reports), Figures()
    first = listed[0]
    factors, shown_unit = _measure(first, unit)
    by_point = np.array([report.by_point(factors) for report in listed])
    measured = by_point[np.isfinite(by_point)]
    span = (measured.min(), measured.max()) if len(measured) else (0, 1)
    mean = np.where(first.compared[:, None], first.mean_shape, np.nan)
    models = [
        {
            "name": name,
            "colour": charts.colour(index),
            "summary": report.summary(),
            "mean": wording.significant(_finite_mean(report.errors * factors)),
            "map": drawn.add(
                f"error-by-landmark-{index + 1}",
                diagrams.error_map(mean, first.scheme, by_point[index], span, shown_unit),
                title=name,
            ),
            "worst": _worst_cases(report, factors, shown_unit, worst if path else 0, charts.colour(index)),
        }
        for index, (name, report) in enumerate(reports.items())
    ]
    ranked = [index for index in np.argsort(-by_point[0], kind="stable") if first.compared[index]]
    spreads = np.array([report.spread_by_point(factors) for report in listed])
    point_cells = np.stack([by_point, spreads], 1).reshape(-1, len(first.scheme)).T
    labels = wording.measurement_labels(first.scheme, "px" if first.dataset.scales is None else unit)
    agreed = [name for name in labels if any(name in report.agreements for report in listed)]
    if len(agreed) > MOST_PLOTS:
        agreed = sorted(agreed, key=parts_of_others(first.scheme.measurements).__contains__)[:MOST_PLOTS]
    shapes = [report.shape_agreement for report in listed]
    values = {
        "title": title,
        "unit": shown_unit,
        "models": models,
        "protocol": wording.protocol(reports),
        "rows": wording.summary_rows(reports, unit),
        "points": [
            (index, first.scheme.names[index], map(wording.significant, point_cells[index])) for index in ranked
        ],
        "agreement": wording.agreement_rows(reports, unit),
        "plots": [
            (
                labels[name],
                drawn.add(
                    f"agreement-{number}-{name}",
                    charts.bland_altman([report.agreements.get(name) for report in listed]),
                    names,
                    labels[name],
                ),
            )
            for number, name in enumerate(agreed, 1)
        ],
        "shape": wording.shape_rows(reports),
        "anova": wording.anova_rows(reports),
        "notices": wording.shrinkage_notices(reports),
        "components": [
            drawn.add(f"agreement-pc{index + 1}", charts.component_agreement(shapes, index), names)
            for index in range(max(each.scores.shape[2] if each else 0 for each in shapes))
        ],
        "curves": drawn.add(
            "cumulative-error", charts.error_curves([report.errors * factors for report in listed], shown_unit), names
        ),
        "confidence": {
            name: drawn.add(f"confidence-{name}", chart, names)
            for name, chart in _confidence_charts(listed, factors, shown_unit).items()
        },
    }
    if path:
        write_page(path, "evaluation.html", **values)
    if figures:
        drawn.save(figures)


def _confidence_charts(reports: list[Report], factors: np.ndarray, unit: str) -> dict[str, Figure]:
    if not any(len(report.confidence_outcomes()[0]) for report in reports):
        return {}
    return {
        "calibration": charts.calibration(reports),
        "ranking": charts.error_by_confidence(reports, factors, unit),
        "scores": charts.error_by_score(reports, factors, unit),
    }


def _measure(report: Report, unit: str) -> tuple[np.ndarray, str]:
    """What to multiply each object's errors in pixels by, and the unit that this gives: the most telling there is."""
    if not np.isnan(report.scales).any():
        return report.scales, unit
    if report.scheme.reference:
        return 100 / report.sizes, "% of reference"
    return np.ones(len(report.sizes)), "px"


def _finite_mean(errors: np.ndarray) -> float | None:
    finite = errors[np.isfinite(errors)]
    return finite.mean() if len(finite) else None


def _worst_cases(report: Report, factors: np.ndarray, unit: str, count: int, colour: str) -> list[dict[str, Any]]:
    """Misses come first, but leave half of the places to the worst of the fits."""
    errors = report.errors * factors
    missed, fitted = np.flatnonzero(np.isinf(errors)), np.flatnonzero(np.isfinite(errors))
    fitted = fitted[np.argsort(-errors[fitted], kind="stable")]
    rows = [*missed[: max(count // 2, count - len(fitted))], *fitted][:count]
    names = short_names(report.dataset, rows)
    return [
        {
            "picture": picture,
            "name": names[row],
            "error": f"{wording.significant(errors[row])} {unit}" if np.isfinite(errors[row]) else None,
            "point": report.scheme.names[np.nanargmax(report.point_errors[row])],
            "score": None if np.isnan(report.scores[row]) else f"{report.scores[row]:.2f}",
            "ok": report.ok[row],
            "reason": "" if report.reasons[row] == NOT_FOUND else report.reasons[row],
        }
        for row, picture in zip(rows, thread_map(lambda row: _close_up(report, row, colour), rows), strict=True)
    ]


def _close_up(report: Report, row: int, colour: str = charts.COLOURS[0]) -> str:
    """The fit in its model's colour and the truth in white, as a JPEG address."""
    shown = report.compared & ~(report.absent[row] & np.isnan(report.truth[row, :, 0]))
    shapes = np.stack([report.truth[row], np.where(shown[:, None], report.found[row], np.nan)])
    size = CLOSE_UP, round(CLOSE_UP * np.clip(diagrams.aspect(report.mean_shape), 0.6, 1))
    matrix = framing(shapes.reshape(-1, 2), size, margin=0.08)
    try:
        picture = resample(report.dataset.colour(row), matrix, size)
    except ActiveShapeError:  # two sets of marks can be compared without their images
        picture = np.full((*size[::-1], 3), 48, np.uint8)
    truth, found = transform(shapes, matrix)
    pen = np.clip(pen_width(truth), 2, 3)
    draw_lines(picture, np.stack([truth, found], axis=1), (150, 150, 150), pen)
    draw_shape(picture, truth, report.scheme, WHITE, pen)
    draw_shape(picture, found, report.scheme, getrgb(colour)[:3], pen)
    if np.isfinite(report.errors[row]):
        worst = np.nanargmax(report.point_errors[row])
        reach = np.linalg.norm(found[worst] - truth[worst]) / 2
        centre, size_of_ring = ((found[worst] + truth[worst]) / 2, reach) if reach < 40 else (found[worst], 0)
        draw_ring(picture, centre, size_of_ring + 7 * pen, FAILED_COLOUR, pen)
    return jpeg_address(picture)
