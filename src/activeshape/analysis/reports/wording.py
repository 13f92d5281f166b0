"""The figures in words, worded once for the terminal and the page."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ..._core.errors import printable
from ...model.measurement import units
from ...model.scheme import Scheme
from ..evaluation.metrics import FAILURE
from ..evaluation.report import WITHIN, Report, among_all_sets, plain_data
from ..measuring.naming import some_of

Row = list[str]
Summary = dict[str, Any]
SHRUNKEN = 0.9  # a lower ratio of shape variances is pointed out


def significant(value: float | None) -> str:
    """Three significant digits, or all the whole ones, and never an exponent."""
    if value is None or not np.isfinite(value):
        return "-"
    return f"{value:.{decimals(value)}f}"


def decimals(value: float) -> int:
    """How many give three significant digits."""
    return int(np.clip(2 - np.floor(np.log10(abs(value) or 1)), 0, 12))


def fixed(value: float | None, places: int = 3) -> str:
    return "-" if value is None or not np.isfinite(value) else f"{value:z.{places}f}"


def percent(share: float | None) -> str:
    return "-" if share is None or np.isnan(share) else f"{100 * share:.1f}%"


def protocol(reports: Mapping[str, Report]) -> str:
    """How the figures of reports that are on equal terms were obtained."""
    report = next(iter(reports.values()))
    figures = report.summary()
    count, boxed = (
        figures["objects"],
        max(int(other.boxed[~np.isnan(other.errors)].sum()) for other in reports.values()),
    )
    sentences = [f"{count:,} object{'s' * (count != 1)}, {figures['points']} of {len(report.scheme)} points compared."]
    if others := figures["points_not_compared"]:
        sentences.append(f"Not compared: {', '.join(others[:10])}" + (", ..." if len(others) > 10 else "."))
    if folded := {name: other.folds for name, other in reports.items() if other.folds}:
        which = "" if len(folded) == len(reports) else f" ({', '.join(folded)})"
        split = "subject" if any(report.dataset.groups or ()) else "image"
        sentences.append(f"Cross-validated{which} in {max(folded.values())} folds, split by {split}.")
    if all(other.from_file for other in reports.values()):
        sentences.append("The two sets of marks were paired by image." if len(reports) == 1 else "Paired by image.")
    elif boxed == count:
        sentences.append("Each fit started from the annotated box.")
    elif boxed:
        sentences.append(f"{boxed:,} fits started from the annotated box; the model had to find {count - boxed:,}.")
    else:
        sentences.append("The model had to find each object.")
    if figures["without_truth"]:
        sentences.append(f"{figures['without_truth']:,} more had none of these points annotated.")
    sentences.append(f"Relative errors are shares of {report.reference}.")
    if report.dataset.scales is not None and (unscaled := np.isnan(report.scales)).any():
        sentences.append(f"Figures in real units leave out those with no scale: {some_of(report.dataset, unscaled)}.")
    return " ".join(sentences)


def summary_rows(reports: Mapping[str, Report], unit: str) -> list[Row]:
    """A label, then a cell for each report. A row that no report can fill is left out."""

    def error(key: str, statistic: str, suffix: str, factor: float = 1) -> Callable[[Summary], str]:
        return lambda s: significant(factor * s[key][statistic]) + suffix if s[key] else "-"

    def share(key: str) -> Callable[[Summary], str]:
        return lambda s: "-" if s[key] is None else f"{s[key]:,} ({percent(s[key] / (s['objects'] or 1))})"

    def within(limit: float) -> Callable[[Summary], str]:
        return lambda s: percent((s["points_within_units"] or s["points_within_pixels"])[f"{limit:g}"])

    def area(key: str) -> Callable[[Summary], str]:
        return lambda s: "-" if s[key] is None else f"{s[key]:.3f}"

    summaries = [report.summary() for report in reports.values()]
    first = next(iter(reports.values()))
    length_unit = "px" if first.dataset.scales is None else unit
    leaves_out = any(report.absent.any() for report in reports.values())
    cells = {
        "Mean error in real units": error("error_units", "mean", f" {unit}"),
        "Median error in real units": error("error_units", "median", f" {unit}"),
        "Mean error": error("error_pixels", "mean", " px"),
        "Median error": error("error_pixels", "median", " px"),
        "Mean relative error": error("error_relative", "mean", "%", 100),
        "90th percentile": error("error_relative", "p90", "%", 100),
        "Worst": error("error_relative", "max", "%", 100),
        "Mean me17": error("me17", "mean", "%", 100),
        **{f"Points within {limit:g} {length_unit}": within(limit) for limit in WITHIN},
        f"Area under the curve to {FAILURE:.0%}": area("curve_area"),
        "Missed (not in the errors above)": share("missed"),
        "Of those, fitted but not ok": lambda s: f"{s['missed_as_not_ok']:,}" if s["missed_as_not_ok"] else "-",
        f"Failed: missed or over {_failure_limit(first, unit)}": share("failed"),
        "Marked ok": share("ok"),
        "Failed, yet marked ok": lambda s: share("failed_yet_ok")(s) if s["failed"] else "-",
        "Fits of nothing annotated": lambda s: f"{s['extra']:,}" if s["given_a_box"] < s["objects"] else "-",
        "Points left out, yet annotated": lambda s: f"{s['absent_yet_annotated']:,}" if leaves_out else "-",
        "Points given, yet not annotated": lambda s: f"{s['present_yet_not_annotated']:,}" if leaves_out else "-",
        "Seen in training": lambda s: share("seen_in_training")(s) if s["seen_in_training"] else "-",
        "Mean tolerance of a point": lambda s: (
            f"{significant(s['tolerance_pixels'])} px" if s["tolerance_pixels"] else "-"
        ),
        "Mean confidence": lambda s: percent(s["mean_confidence"]),
        "Points within tolerance": lambda s: percent(s["within_tolerance"]),
        "ROC area of confidence": area("confidence_roc_area"),
        "ROC area of score": area("score_roc_area"),
    }
    rows = [[label, *map(cell, summaries)] for label, cell in cells.items()]
    return [row for row in rows if set(row[1:]) != {"-"}]


def agreement_rows(reports: Mapping[str, Report], unit: str) -> list[Row]:
    """A header and a row for each measurement of each report, or nothing. A column that none can fill is left out."""
    header = ["Measurement", "Of", "Objects", "Mean error", "Bias", "Limits of agreement", "ICC", "Slope"]
    header += ["Uncertainty", "Within 1", "Within 2"]
    rows = []
    first = next(iter(reports.values()))
    for name, label in measurement_labels(first.scheme, "px" if first.dataset.scales is None else unit).items():
        for source, report in reports.items():
            if name in report.agreements:
                figures = report.agreements[name].summary()
                places = decimals(figures["error"])
                error, bias, low, high, stated = (
                    fixed(figures[key], places)
                    for key in ("error", "bias", "lower_limit", "upper_limit", "uncertainty")
                )
                cells = f"{figures['count']:,}", error, bias, "-" if low == "-" else f"{low} to {high}"
                shares = percent(figures["within_one_uncertainty"]), percent(figures["within_two_uncertainties"])
                shown = source if len(reports) > 1 else "-"
                rows.append([label, shown, *cells, fixed(figures["icc"]), fixed(figures["slope"], 2), stated, *shares])
    return _filled(header, rows)


def shape_rows(reports: Mapping[str, Report]) -> list[Row]:
    """A header and the agreement in shape, with a column for each report; or nothing."""
    cells: dict[str, Callable[[Summary], str]] = {
        "Objects that are ok and complete": lambda s: f"{s['count']:,}",
        "Shape variance, found over true": lambda s: fixed(s["variance_ratio"]),
        "Noise in the true shapes' variance (estimate)": lambda s: percent(s["noise_share"]),
        "Repeatability": lambda s: fixed(s["repeatability"]),
        "Bias of the mean shape (Procrustes distance)": lambda s: fixed(s["mean_shape_bias"], 5),
        "The same, over the spread of true shapes": lambda s: percent(s["mean_shape_bias_relative"]),
        "Bias of centroid size": lambda s: f"{s['centroid_size_bias']:+.2%}",
        "ICC of centroid size": lambda s: fixed(s["centroid_size_icc"]),
        "Correlation on the first components": lambda s: ", ".join(fixed(r, 2) for r in s["component_correlations"]),
    }
    shapes = _shapes(reports)
    rows = [[label, *(cell(each) if each else "-" for each in shapes.values())] for label, cell in cells.items()]
    return [["Shape", *shapes], *rows] if any(shapes.values()) else []


def anova_rows(reports: Mapping[str, Report]) -> list[Row]:
    """A header and the Procrustes ANOVA of each report, or of all the sets of marks together; or nothing."""
    pooled = among_all_sets(reports)
    shapes = {f"all {pooled['sets']} sets": pooled} if pooled else _shapes(reports)
    labels = {"objects": "Between objects", "sets": "Between sets of marks", "residual": "Residual"}
    rows = [
        [
            labels[effect],
            name if len(reports) > 1 else "-",
            f"{row['df']:,}",
            *(fixed(row[key], 8) for key in ("sum_of_squares", "mean_square")),
            percent(row["share"]),
            fixed(row["f"], 2),
            fixed(shape["repeatability"] if effect == "objects" else None),
        ]
        for name, shape in shapes.items()
        if shape
        for effect, row in shape["anova"].items()
    ]
    return _filled(
        ["Procrustes ANOVA", "Of", "Df", "Sum of squares", "Mean square", "Share", "F", "Repeatability"], rows
    )


def shrinkage_notices(reports: Mapping[str, Report]) -> list[str]:
    """A warning for each set of fits that varies clearly less than the truth."""
    return [
        f"The shapes from {name} have {ratio:.0%} of the variance of the true ones, so differences between groups may "
        "look smaller than they are. Part of the gap can be noise or mistakes in the true marks."
        + (f" Their noise is estimated at {noise:.0%} of their variance." if (noise := shape["noise_share"]) else "")
        for name, shape in _shapes(reports).items()
        if shape and shape["count"] >= 10 and (ratio := shape["variance_ratio"] or 1) < SHRUNKEN
    ]


def _shapes(reports: Mapping[str, Report]) -> dict[str, Summary | None]:
    return {name: plain_data(each.shape_agreement and each.shape_agreement.summary()) for name, each in reports.items()}


def _filled(header: Row, rows: list[Row]) -> list[Row]:
    """Without the columns that have no figure."""
    filled = [column for column in zip(header, *rows, strict=True) if set(column[1:]) - {"-"}]
    return [list(row) for row in zip(*filled, strict=True)]


def measurement_labels(scheme: Scheme, length_unit: str) -> dict[str, str]:
    """Each measurement's name with its unit, such as "lung (mm^2)"."""
    labels = {}
    for name, powers in units(scheme.measurements).items():
        factors = zip((length_unit, "degrees"), powers, strict=True)
        unit = " ".join(base + f"^{power}" * (power != 1) for base, power in factors if power)
        labels[name] = f"{name} ({unit})" if unit else name
    return labels


def _failure_limit(report: Report, unit: str) -> str:
    if report.fail_over is None:
        return f"{FAILURE:.0%}" + " or a quarter radius" * bool(report.scheme.reference)
    limit, kind = report.fail_over
    return f"{limit:g}%" if kind == "%" else f"{limit:g} {kind or unit}"


def aligned_text(rows: Sequence[Row], justify: Callable[[str, int], str] = str.rjust) -> str:
    """Rows as columns for a terminal. Control characters in a name are spelled out."""
    rows = [list(map(printable, row)) for row in rows]
    first, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([label.ljust(first), *map(justify, cells, widths, strict=False)]).rstrip() for label, *cells in rows
    )


def point_list(scheme: Scheme, width: int = 100) -> str:
    """Each point's index and name, in as many columns as fit."""
    if scheme.names == Scheme.numbered(len(scheme)).names:
        return f"The points have no names, only the indices 0 to {len(scheme) - 1}."
    entries = [f"{index:>{len(str(len(scheme) - 1))}} {name}" for index, name in enumerate(scheme.names)]
    height = -(-len(entries) // max(1, width // (max(map(len, entries)) + 3)))
    columns = [entries[start : start + height] for start in range(0, len(entries), height)]
    return aligned_text([list(row) for row in zip_longest(*columns, fillvalue="")], str.ljust)
