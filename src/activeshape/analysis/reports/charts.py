"""Charts. They hold numbers and our own words only: users' names go in the page around them, or in figures.py's legend.

A colour of the palette always stands for one model or one group. All else is grey or dark.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...geometry.polygons import convex_hull
from ..evaluation import metrics
from ..evaluation.agreement import Agreement, ShapeAgreement
from ..evaluation.report import Report

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "o^s"  # for groups beyond the colours
MOST_MARKS = 2000  # more are drawn as pixels, to keep the page small
INK, FAINT, GRID = "#39424e", "#aab3bf", "#e6eaef"


def colour(index: int) -> str:
    """The colour of a model in a comparison."""
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index // len(COLOURS) % len(MARKERS)]


def error_curves(errors: Sequence[np.ndarray], unit: str) -> Figure:
    """The cumulative error curve of each model. Misses keep a curve from reaching the top."""
    figure, axes = _chart(
        f"Mean point error ({unit})", "Objects within that error", size=(5, 4.6) if len(errors) < 3 else (10, 3.8)
    )
    right = _upper_limit(errors)
    limits = np.linspace(0, right, 1000)
    for index, values in enumerate(errors):
        axes.plot(limits, metrics.cumulative_curve(values, limits), color=colour(index), linewidth=2)
    axes.set(xlim=(0, right), ylim=(0, 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def calibration(reports: Sequence[Report]) -> Figure:
    """Stated confidence against the share of such points that were within the tolerance."""
    figure, axes = _chart("Confidence of a point", "Points within tolerance")
    axes.plot((0, 1), (0, 1), color=FAINT, linestyle="--", linewidth=1, label="Calibrated")
    for index, report in enumerate(reports):
        confidence, within = report.confidence_outcomes()
        bins = np.array_split(np.argsort(confidence, kind="stable"), np.clip(len(confidence) // 25, 1, 10))
        stated, observed = [[metrics.known_mean(values[rows]) for rows in bins] for values in (confidence, within)]
        axes.plot(stated, observed, "o-", color=colour(index), markersize=4, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def error_by_confidence(reports: Sequence[Report], factors: np.ndarray, unit: str) -> Figure:
    """The mean error of the points that are left as the least confident are dropped."""
    figure, axes = _chart("Points kept, most confident first", f"Mean error ({unit})")
    for index, report in enumerate(reports):
        errors = report.point_errors * factors[:, None]
        measured = np.isfinite(errors + report.confidence)
        ranked = errors[measured][np.argsort(-report.confidence[measured], kind="stable")]
        kept = np.unique(np.ceil(np.linspace(0.05, 1, 96) * len(ranked)).astype(int))
        if len(ranked):
            axes.plot(kept / len(ranked), np.cumsum(ranked)[kept - 1] / kept, color=colour(index), linewidth=2)
    axes.set(xlim=(0, 1), ylim=(0, 1.1 * axes.get_ylim()[1]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def error_by_score(reports: Sequence[Report], factors: np.ndarray, unit: str) -> Figure:
    """Each object's error against its fit's score; crosses are fits that are not `ok`."""
    figure, axes = _chart("Score of a fit", f"Mean point error ({unit})")
    for index, report in enumerate(reports):
        errors = report.errors * factors
        for rows, mark in (report.ok, "."), (~report.ok, "x"):
            (dots,) = axes.plot(report.scores[rows], errors[rows], mark, markersize=5, color=colour(index), alpha=0.6)
            dots.set_rasterized(len(errors) > MOST_MARKS)
    axes.plot([], [], "x", color=INK, markersize=5, label="Not ok")
    axes.set(xlim=(-0.03, 1.03), ylim=(0, 1.05 * axes.get_ylim()[1]))
    return figure


def bland_altman(agreements: Sequence[Agreement | None]) -> Figure:
    """Each object's difference against the mean of its two values, with the bias and the limits of agreement."""
    figure, axes = _chart("Mean of found and true", "Found \N{MINUS SIGN} true", size=(3.5, 2.6))
    axes.axhline(0, color=FAINT, linewidth=1)
    for index, agreement in enumerate(agreements):
        if agreement:
            means, figures = (agreement.found + agreement.truth) / 2, agreement.summary()
            (dots,) = axes.plot(means, agreement.differences, ".", markersize=5, color=colour(index), alpha=0.6)
            dots.set_rasterized(len(means) > MOST_MARKS)
            for key, style in ("bias", "-"), ("lower_limit", "--"), ("upper_limit", "--"):
                axes.axhline(figures[key], color=colour(index), linestyle=style, linewidth=1)
    for label, style in ("Bias", "-"), ("Limits of agreement", "--"):
        axes.plot([], [], style, color=INK, linewidth=1, label=label)
    return figure


def component_agreement(agreements: Sequence[ShapeAgreement | None], component: int) -> Figure:
    """Found against true scores on one principal component of the true shapes."""
    figure, axes = _chart(f"True score on PC{component + 1}", "Found score")
    axes.axline((0, 0), slope=1, color=FAINT, linestyle="--", linewidth=1, label="Equal")
    for index, agreement in enumerate(agreements):
        if agreement and component < agreement.scores.shape[2]:
            scores = agreement.scores[..., component]
            axes.plot(
                *scores, ".", markersize=5, color=colour(index), alpha=0.6, rasterized=scores.shape[1] > MOST_MARKS
            )
    axes.locator_params(nbins=5)
    axes.set_aspect("equal", "datalim")
    return figure


def mode_scatter(
    scores: np.ndarray, shares: np.ndarray, modes: tuple[int, int], groups: list[np.ndarray], outliers: np.ndarray
) -> Figure:
    """The scores on two modes, to one scale, with the convex hull of each group of rows and a ring on each outlier."""
    across, up = (f"PC{mode + 1} ({shares[mode]:.1%})" for mode in modes)
    figure, axes = _chart(across, up, size=(5.4, 4.2))
    many = len(scores) > MOST_MARKS
    for index, rows in enumerate(groups):
        places = scores[:, modes][rows]
        size, alpha = (1.5, 0.3) if many else (5, 0.8)
        axes.plot(
            *places.T,
            marker(index),
            markersize=size,
            markeredgewidth=0,
            color=colour(index),
            alpha=alpha,
            rasterized=many,
        )
        if len(groups) > 1:
            axes.fill(*convex_hull(places).T, facecolor=(colour(index), 0.08), edgecolor=colour(index), linewidth=0.8)
    if len(outliers):
        axes.plot(*scores[:, modes][outliers].T, "o", color=INK, fillstyle="none", markersize=10, label="Outlier")
    axes.set_aspect("equal", "datalim")
    return figure


def _chart(across: str, up: str, size: tuple[float, float] = (3.5, 3.2)) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(across, color=INK, fontsize=9)
    axes.set_ylabel(up, color=INK, fontsize=9)
    axes.tick_params(colors=INK, labelsize=8, length=0, pad=5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.grid(color=GRID)
    return figure, axes


def _upper_limit(errors: Sequence[np.ndarray]) -> float:
    """Far enough to show the tail of every model, without letting a few wild fits squeeze the rest."""
    finite = [values[np.isfinite(values)] for values in errors]
    ends = [min(1.1 * values.max(), 2 * np.percentile(values, 90)) for values in finite if len(values)]
    return max(ends, default=0) or 1.0
