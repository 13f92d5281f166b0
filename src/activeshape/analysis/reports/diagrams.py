"""Drawings of a mean shape: numbered, coloured by error, or bent along its modes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ...geometry import to_complex, to_points
from ...geometry.shape_model import ShapeModel
from ...model.scheme import Scheme
from ..measuring.splines import warp
from . import charts
from .charts import FAINT, INK

ENDS = ("#6a2483", "#a8b820")  # of a mode: colours that no model or group has
WIDTH = 6.5  # of a numbered shape, in inches
MOST_NUMBERED = 400  # more indices than this would only cover each other


def error_map(mean: np.ndarray, scheme: Scheme, errors: np.ndarray, span: tuple[float, float], unit: str) -> Figure:
    """Each point's error as the colour and size of a dot on the mean shape, on a scale that runs over `span`."""
    figure = Figure((WIDTH, WIDTH * aspect(mean) + 0.6), layout="constrained")
    sizes = np.clip(5000 / len(mean), 20, 170) * (0.25 + 0.75 * errors / (span[1] or 1))
    dots = _numbered(figure, mean, scheme).scatter(
        mean[:, 0], mean[:, 1], s=sizes, c=errors, cmap="Greys", edgecolors=INK, linewidths=0.5
    )
    dots.set_clim(*span)
    bar = figure.colorbar(dots, location="bottom", shrink=0.6, aspect=35, pad=0.01)
    bar.set_label(f"Mean error ({unit})", color=INK)
    bar.ax.tick_params(colors=INK, labelsize=9)
    return figure


def shape_sheet(shape_model: ShapeModel, scheme: Scheme, modes: int, numbered: bool = True) -> Figure:
    """The numbered mean shape, and under it the first `modes` modes at 3 standard deviations either way."""
    mean = shape_model.mean[: len(scheme)]  # a model of very few points adds some of its own
    moves = 3 * shape_model.deviations[:modes, None, None] * shape_model.modes[:modes, : len(scheme)]
    extremes, variances = np.stack([mean - moves, mean + moves], axis=1), shape_model.deviations**2
    # Two outlines are easier to read apart, and two sets of bare points together.
    rows, columns = (2, 3 if aspect(mean) < 0.7 else 6) if scheme.contours else (1, 2 if aspect(mean) < 0.7 else 3)
    width = 10 if len(moves) else WIDTH
    band = rows * (width / columns * aspect(mean) + 0.35)
    heights = [WIDTH * aspect(mean)] * numbered + [band] * -(-len(moves) // columns)
    figure = Figure((width, sum(heights) + 0.3 * bool(len(moves))), layout="constrained")
    panels = list(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat)
    if numbered:
        axes = _numbered(panels.pop(0), mean, scheme)
        axes.plot(*mean.T, "o", color=INK, markersize=6 if len(mean) < 40 else 4)
    grids = [panel.add_gridspec(rows, min(columns, len(moves))) for panel in panels]
    for mode, shapes in enumerate(extremes):
        cells = [
            panels[mode // columns].add_subplot(grids[mode // columns][row, mode % columns]) for row in range(rows)
        ]
        cells[0].set_title(f"Mode {mode + 1}: {variances[mode] / variances.sum():.1%}", fontsize=10, color=INK)
        for axes, shape, colour in zip((cells[0], cells[-1]), shapes, ENDS, strict=False):
            _draw_deformed(axes, mean, shape, scheme, colour)
            _frame(axes, extremes, margin=0.06)
    if len(moves):
        keys = [Line2D([], [], color=colour, marker="o", markersize=4) for colour in (ENDS[0], FAINT, ENDS[1])]
        labels = "\N{MINUS SIGN}3 sd", "mean", "+3 sd"
        figure.legend(keys, labels, loc="outside lower center", ncols=3, frameon=False, labelcolor=INK)
    return figure


def deformation_grids(mean: np.ndarray, shapes: np.ndarray, scheme: Scheme) -> Figure:
    """Side by side, each of two shapes on a square grid that is bent with it from the mean by a thin-plate spline."""
    low, high = _bounds(mean)
    cell = (high - low).max() / 20
    counts = np.ceil((high - low) / cell).astype(int) + 2
    # Four steps a cell, so that the lines curve.
    x, y = ((np.arange(4 * count + 1) / 4 - count / 2) * cell for count in counts)
    grid = np.stack(np.meshgrid(x, y), -1) + (low + high) / 2
    bent = np.array([warp(mean, shape, grid) for shape in shapes])
    figure = Figure((10, min(10 / len(shapes) * aspect(bent), 4) + 0.25), layout="constrained")
    for axes, shape, lines, end in zip(figure.subplots(1, 2), shapes, bent, ("Lowest", "Highest"), strict=True):
        axes.set_title(f"{end} score", fontsize=10, color=INK)
        axes.plot(*_joined([*lines[::4], *lines.swapaxes(0, 1)[::4]]).T, color="#cfd6de", linewidth=0.6, zorder=0)
        _draw_moved(axes, mean, shape, scheme, INK)
        _frame(axes, bent, margin=0.01)
    figure.axes[0].plot([], [], "o", color=FAINT, markersize=3, label="Mean shape")
    return figure


def group_shapes(shapes: np.ndarray, scheme: Scheme) -> Figure:
    """The groups' mean shapes on one another."""
    figure = Figure((WIDTH, WIDTH * aspect(shapes)), layout="constrained")
    axes = figure.add_subplot()
    for index, shape in enumerate(shapes):
        _outline(axes, shape, scheme, charts.colour(index))
        axes.plot(*shape.T, charts.marker(index), color=charts.colour(index), markersize=5 if len(shape) < 40 else 2.5)
    _frame(axes, shapes, margin=0.05)
    return figure


def departure(mean: np.ndarray, shape: np.ndarray, scheme: Scheme, point: int, colour: str) -> Figure:
    """One shape on the mean, with a ring round one of its points."""
    figure = Figure((3.4, 3.4 * aspect(mean)), layout="constrained")
    axes = figure.add_subplot()
    _draw_deformed(axes, mean, shape, scheme, colour)
    axes.plot(*shape[point], "o", markersize=13, fillstyle="none", color=INK, markeredgewidth=1.5)
    _frame(axes, np.stack([mean, shape]), margin=0.08)
    return figure


def _draw_deformed(axes: Axes, mean: np.ndarray, shape: np.ndarray, scheme: Scheme, colour: str) -> None:
    axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, color="#f7f9fb", zorder=0))
    _draw_moved(axes, mean, shape, scheme, colour)


def _draw_moved(axes: Axes, mean: np.ndarray, shape: np.ndarray, scheme: Scheme, colour: str) -> None:
    _outline(axes, mean, scheme, "#cfd6de")
    axes.plot(*mean.T, "o", color=FAINT, markersize=2 if len(mean) < 40 else 1)
    axes.plot(*_joined(np.stack([mean, shape], axis=1)).T, color=FAINT, linewidth=0.6 if scheme.contours else 1.2)
    _outline(axes, shape, scheme, colour)
    axes.plot(*shape.T, "o", color=colour, markersize=3.5 if len(mean) < 40 else 1.5)


def _numbered(figure: FigureBase, mean: np.ndarray, scheme: Scheme) -> Axes:
    axes = figure.add_subplot()
    _outline(axes, mean, scheme, FAINT)
    _frame(axes, mean, margin=0.07)
    _number_points(axes, mean, scheme)
    return axes


def _bounds(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.nanmin(shapes.reshape(-1, 2), 0), np.nanmax(shapes.reshape(-1, 2), 0)


def aspect(shapes: np.ndarray) -> float:
    """Height over width, kept within what a page can show."""
    low, high = _bounds(shapes)
    width, height = high - low + 1e-9
    return float(np.clip(height / width, 0.35, 1.2))


def _frame(axes: Axes, shapes: np.ndarray, margin: float) -> None:
    """Show the shapes as in an image: y down, square pixels, no axes."""
    low, high = _bounds(shapes)
    room = margin * ((high - low).max() or 1)
    axes.set(xlim=(low[0] - room, high[0] + room), ylim=(high[1] + room, low[1] - room), aspect="equal")
    axes.set_axis_off()


def _outline(axes: Axes, shape: np.ndarray, scheme: Scheme, colour: str) -> None:
    lines = _joined([shape[list(contour)] for contour in scheme.contours])
    axes.plot(*lines.T, color=colour, linewidth=1.1, zorder=0.5)


def _joined(lines: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Many lines as one, broken by NaN."""
    return np.array([point for line in lines for point in (*line, (np.nan, np.nan))]).reshape(-1, 2)


def _number_points(axes: Axes, shape: np.ndarray, scheme: Scheme) -> None:
    """Put each index on the side of its point that is furthest from the other points, the lines and earlier indices."""
    if len(shape) > MOST_NUMBERED:
        return
    points, offset = to_complex(shape), 11 if len(shape) < 40 else 8
    halfway = [(points[list(contour[1:])] + points[list(contour[:-1])]) / 2 for contour in scheme.contours]
    taken = np.concatenate([points, *halfway])
    reach = offset / 72 / WIDTH * np.ptp(axes.get_xlim())
    sides = np.exp(2j * np.pi * np.arange(16) / 16)
    for index in np.flatnonzero(~np.isnan(points)):
        places = points[index] + reach * sides
        best = np.nansum((abs(places[:, None] - taken) / reach + 0.1) ** -4, axis=1).argmin()
        taken = np.append(taken, places[best])
        shift = tuple(offset * to_points(sides.conj())[best])
        label = axes.annotate(str(index), shape[index], shift, textcoords="offset points", ha="center", va="center")
        label.set(fontsize=0.8 * offset, color=INK, in_layout=False)
