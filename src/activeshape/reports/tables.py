"""The figures in words, worded once for the terminal and the page."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from .._core.errors import printable
from ..evaluation.report import Report
from ..scheme import Scheme

Row = list[str]
Summary = dict[str, Any]


def significant(value: float | None) -> str:
    """Three significant digits, or all the whole ones, and never an exponent."""
    if value is None or not np.isfinite(value):
        return "-"
    return f"{value:.{int(np.clip(2 - np.floor(np.log10(abs(value) or 1)), 0, 12))}f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def protocol(reports: Mapping[str, Report]) -> str:
    """How the figures of reports that are on equal terms were obtained."""
    report = next(iter(reports.values()))
    figures = report.summary()
    count, boxed = figures["objects"], figures["given_a_box"]
    sentences = [f"{count:,} object{'s' * (count != 1)}, {figures['points']} of {len(report.scheme)} points compared."]
    if folded := {name: other.folds for name, other in reports.items() if other.folds}:
        which = "" if len(folded) == len(reports) else f" ({', '.join(folded)})"
        split = "subject" if any(report.dataset.groups or ()) else "image"
        sentences.append(f"Cross-validated{which} in {max(folded.values())} folds, split by {split}.")
    if boxed == count:
        sentences.append("Each fit started from the annotated box.")
    elif boxed:
        sentences.append(f"{boxed:,} fits started from the annotated box; the model had to find {count - boxed:,}.")
    else:
        sentences.append("The model had to find each object.")
    if figures["without_truth"]:
        sentences.append(f"{figures['without_truth']:,} more had none of these points annotated.")
    sentences.append(f"Relative errors are shares of {report.reference}.")
    if figures["error_units"] and (unscaled := figures["error_pixels"]["count"] - figures["error_units"]["count"]):
        sentences.append(f"Errors in real units leave out {unscaled:,} with no scale.")
    return " ".join(sentences)


def summary_rows(reports: Mapping[str, Report], unit: str) -> list[Row]:
    """A label, then a cell for each report. A row that no report can fill is left out."""

    def error(key: str, statistic: str, suffix: str, factor: float = 1) -> Callable[[Summary], str]:
        return lambda s: significant(factor * s[key][statistic]) + suffix if s[key] else "-"

    def share(key: str) -> Callable[[Summary], str]:
        return lambda s: f"{s[key]:,} ({percent(s[key] / s['objects'])})"

    def area(key: str) -> Callable[[Summary], str]:
        return lambda s: "-" if s[key] is None else f"{s[key]:.3f}"

    summaries = [report.summary() for report in reports.values()]
    limit = f"{summaries[0]['failure_limit']:.0%}"
    cells = {
        "Mean error in real units": error("error_units", "mean", f" {unit}"),
        "Median error in real units": error("error_units", "median", f" {unit}"),
        "Mean error": error("error_pixels", "mean", " px"),
        "Median error": error("error_pixels", "median", " px"),
        "Mean relative error": error("error_relative", "mean", "%", 100),
        "90th percentile": error("error_relative", "p90", "%", 100),
        "Worst": error("error_relative", "max", "%", 100),
        "Mean me17": error("me17", "mean", "%", 100),
        f"Area under the curve to {limit}": area("curve_area"),
        "Missed (not in the errors above)": share("missed"),
        f"Failed: missed or over {limit}": share("failed"),
        "Marked ok": share("ok"),
        "Failed, yet marked ok": share("failed_yet_ok"),
        "Fits of nothing annotated": lambda s: f"{s['extra']:,}" if s["given_a_box"] < s["objects"] else "-",
        "Seen in training": lambda s: share("seen_in_training")(s) if s["seen_in_training"] else "-",
        "Mean tolerance": lambda s: f"{significant(s['tolerance_pixels'])} px" if s["tolerance_pixels"] else "-",
        "Mean confidence": lambda s: percent(s["mean_confidence"]),
        "Points within tolerance": lambda s: percent(s["within_tolerance"]),
        "ROC area of confidence": area("confidence_roc_area"),
        "ROC area of score": area("score_roc_area"),
    }
    rows = [[label, *map(cell, summaries)] for label, cell in cells.items()]
    return [row for row in rows if set(row[1:]) != {"-"}]


def aligned_text(rows: Sequence[Row], justify: Callable[[str, int], str] = str.rjust) -> str:
    """Rows as columns for a terminal. Control characters in a name are spelled out."""
    rows = [list(map(printable, row)) for row in rows]
    first, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join([label.ljust(first), *map(justify, cells, widths)]).rstrip() for label, *cells in rows)


def point_list(scheme: Scheme, width: int = 100) -> str:
    """Each point's index and name, in as many columns as fit."""
    if scheme.names == Scheme.numbered(len(scheme)).names:
        return f"The points have no names, only the indices 0 to {len(scheme) - 1}."
    entries = [f"{index:>{len(str(len(scheme) - 1))}} {name}" for index, name in enumerate(scheme.names)]
    height = -(-len(entries) // max(1, width // (max(map(len, entries)) + 3)))
    columns = [entries[start : start + height] for start in range(0, len(entries), height)]
    return aligned_text([list(row) for row in zip_longest(*columns, fillvalue="")], str.ljust)
