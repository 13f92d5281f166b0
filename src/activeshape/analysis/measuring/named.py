"""The distances, angles, areas and ratios that a scheme names, each with its uncertainty.

Uncertainties are propagated to first order (the delta method) from the points' own, taken as independent and round.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._core.errors import about, warn
from ..._core.threads import one_blas_thread
from ...formats.numbers import numbers
from ...geometry import to_complex
from ...model.dataset import Dataset
from ...model.fit import Fit
from ...model.measurement import OF_POINTS, units
from ...model.scheme import Scheme

TOLERANCE_COLUMN = "tolerance_px"  # of `locate`'s table: the distance that a row's confidences refer to
NOTES_COLUMN = "measurement_notes"
SUREST = 0.999  # a table holds confidences to three decimals
WIDEST = 2  # in tolerances: cross-validation shows the least confident points of ok fits to be about this far off
IN_PIXELS = "lengths are in pixels: no scale"


@dataclass(frozen=True, eq=False)
class Named:
    """A scheme's measurements of N shapes, each by name.

    Attributes:
        values: (N,) in real units, or pixels, and in degrees; NaN where it cannot be measured.
        uncertainties: (N,) standard uncertainties in the same units; NaN where no point was predicted.
        notes: for each shape, why any of its values are NaN; usually empty.
    """

    values: dict[str, np.ndarray]
    uncertainties: dict[str, np.ndarray]
    notes: list[str]


class Quantity(NamedTuple):
    """A value for each of N shapes, with its (N, k) gradient, as x + iy, at k different points."""

    value: np.ndarray
    points: tuple[int, ...]
    gradient: np.ndarray


@one_blas_thread
def measure_named(
    scheme: Scheme, shapes: np.ndarray, scales: np.ndarray | None = None, deviations: np.ndarray | None = None
) -> Named:
    """Of (N, n, 2) shapes, given (N,) real units a pixel or else in pixels, and the points' (N, n) deviations."""
    points, powers = to_complex(shapes), units(scheme.measurements)
    quantities: dict[str, Quantity] = {}
    named = Named({}, {}, [""] * len(shapes))
    with np.errstate(all="ignore"):
        for name, kind, arguments in scheme.measurements:
            if kind in OF_POINTS:
                value, gradient = _OF_POINTS[kind](points[:, arguments])
                quantity = _merged(value, arguments, gradient)
            else:
                quantity = _combined(kind, [quantities[argument] for argument in arguments])
            quantities[name] = quantity
            factor = 1 if scales is None else scales ** powers[name][0]
            named.values[name] = values = quantity.value * factor
            if deviations is not None:
                named.uncertainties[name] = np.where(np.isnan(values), np.nan, _spread(quantity, deviations) * factor)
            for row in np.flatnonzero(np.isnan(values)).tolist():
                reason = _reason(scheme, kind, quantity, points[row], row)
                named.notes[row] += f"{'; ' if named.notes[row] else ''}{name}: {reason}"
    return named


def measure_dataset(dataset: Dataset) -> Named:
    """In real units if any object has a scale, and with uncertainties if the points are as `locate` wrote them."""
    deviations = None
    tolerances = stated_tolerances(dataset) if dataset.scheme.measurements else None
    if tolerances is not None and dataset.confidence is not None:
        deviations = point_deviations(dataset.confidence, tolerances[:, None])
    return measure_named(dataset.scheme, dataset.shapes, dataset.scales, deviations)


def stated_tolerances(dataset: Dataset) -> np.ndarray | None:
    """(N,) in pixels, if the dataset says what distance its confidences refer to."""
    if TOLERANCE_COLUMN not in dataset.columns:
        return None
    with about(TOLERANCE_COLUMN):
        return numbers([cell.replace(",", ".") for cell in dataset.columns[TOLERANCE_COLUMN]])


def point_deviations(confidence: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """In pixels, the standard deviation along either axis of points that have this chance to be within `tolerance`."""
    chance = np.clip(confidence, 1 - SUREST, SUREST)
    return tolerance * np.minimum(1 / np.sqrt(-2 * np.log1p(-chance)), WIDEST)


def has_lengths(scheme: Scheme) -> bool:
    """Whether any measurement depends on the scale."""
    return any(length for length, _ in units(scheme.measurements).values())


def fit_headings(scheme: Scheme) -> list[str]:
    """The columns that `fit_cells` fills."""
    pairs = [heading for name, _, _ in scheme.measurements for heading in (name, f"{name}_uncertainty")]
    return [TOLERANCE_COLUMN, *pairs, *[NOTES_COLUMN] * bool(pairs)]


def fit_cells(scheme: Scheme, fit: Fit, tolerance: float, scale: float | None) -> list[str]:
    """One fit's cells, as plain text.

    Args:
        tolerance: in pixels: `model.tolerance * model.radius(fit.points)`.
        scale: real units a pixel; NaN if it should have one and has none, and None to measure in pixels.
    """
    cells = [f"{tolerance:.6g}"]
    if not scheme.measurements:
        return cells
    deviations = point_deviations(fit.confidence.round(3), tolerance)[None]
    named = measure_named(scheme, fit.present_points[None], None if scale is None else np.array([scale]), deviations)
    cells += [column[0] for column in _columns(named).values()]
    notes = [named.notes[0], IN_PIXELS * (scale is None and has_lengths(scheme))]
    return [*cells, "; ".join(filter(None, notes))]


def remeasured(dataset: Dataset) -> Dataset:
    """A dataset whose scales have changed, with `locate`'s measurements renewed or, if the scheme lacks them, gone."""
    names = [name for name in dataset.columns if f"{name}_uncertainty" in dataset.columns]
    if not names or TOLERANCE_COLUMN not in dataset.columns:
        return dataset
    named = measure_dataset(dataset)
    if unknown := [name for name in names if name not in named.values]:
        warn(f"left out {', '.join(unknown):.300}, as measured at another scale: pass their --scheme to measure anew")
    stale, fresh = {*names, *(f"{name}_uncertainty" for name in names), NOTES_COLUMN}, _columns(named)
    fresh |= {NOTES_COLUMN: named.notes} if fresh else {}
    kept = {name: cells for name, cells in dataset.columns.items() if name not in stale}
    return replace(dataset, columns=kept | {name: cells for name, cells in fresh.items() if name in stale})


def _columns(named: Named) -> dict[str, list[str]]:
    """As text, by their headings."""
    columns = {}
    for name, values in named.values.items():
        columns[name] = [f"{value:.7g}".replace("nan", "") for value in values]
        if name in named.uncertainties:
            columns[f"{name}_uncertainty"] = [f"{value:.3g}".replace("nan", "") for value in named.uncertainties[name]]
    return columns


def _spread(quantity: Quantity, deviations: np.ndarray) -> np.ndarray:
    """A point that a person set, whose deviation is NaN, counts as exact."""
    own = deviations[:, quantity.points]
    predicted = ~np.isnan(own)
    variances = np.where(predicted, (abs(quantity.gradient) * own) ** 2, 0).sum(1)
    return np.where(predicted.any(1), np.sqrt(variances), np.nan)


def _reason(scheme: Scheme, kind: str, quantity: Quantity, points: np.ndarray, row: int) -> str:
    if not np.isnan(quantity.value[row]):
        return "no scale"
    if (missing := next((point for point in quantity.points if np.isnan(points[point])), None)) is not None:
        return f"point {scheme.names[missing]} is missing"
    return "its points give no line or side" if kind in OF_POINTS else "divides by zero, or a part has no value"


def _length(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    steps = z[:, 1:] - z[:, :-1]
    lengths = abs(steps)
    directions = np.where(lengths > 0, steps / lengths, 1)
    gradient = np.zeros_like(z)
    gradient[:, 1:] = directions
    gradient[:, :-1] -= directions
    return lengths.sum(1), gradient


def _angle(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 180 degrees: at the middle one of three points, or between the directions of two pairs."""
    at_vertex = z.shape[1] == 3
    first = z[:, 0] - z[:, 1] if at_vertex else z[:, 1] - z[:, 0]
    second = z[:, -1] - z[:, -2]
    turn = np.where(first * second != 0, np.angle(second * first.conj(), deg=True), np.nan)
    across = np.copysign(180 / np.pi, turn) * 1j
    by_first, by_second = -across / first.conj(), across / second.conj()
    gradient = [by_first, -by_first - by_second] if at_vertex else [-by_first, by_first, -by_second]
    return abs(turn), np.array([*gradient, by_second]).T


def _distance_from_line(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the first point from the line through the next two. It is negative on the side of a fourth point."""
    line = z[:, 2] - z[:, 1]
    place = (z[:, 0] - z[:, 1]) / line  # along and across the line, in its lengths
    side = np.copysign(1, place.imag)
    if z.shape[1] == 4:
        inside = ((z[:, 3] - z[:, 1]) / line).imag
        side = -inside / abs(inside)
    normal = side * 1j * line / abs(line)
    gradient = [normal, (place.real - 1) * normal, -place.real * normal, 0 * normal]
    return side * place.imag * abs(line), np.array(gradient[: z.shape[1]]).T


def _area(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shoelace formula, with the last point joined to the first."""
    z = z - z[:, :1]
    after, before = np.roll(z, -1, 1), np.roll(z, 1, 1)
    signed = (z.conj() * after).imag.sum(1) / 2
    return abs(signed), np.copysign(0.5, signed)[:, None] * 1j * (before - after)


_OF_POINTS: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "distance": _length,
    "length": _length,
    "angle": _angle,
    "distance_from_line": _distance_from_line,
    "area": _area,
}


def _combined(kind: str, parts: list[Quantity]) -> Quantity:
    first, second = parts[0].value, parts[1].value
    if kind == "ratio":
        value = np.where(second != 0, first / second, np.nan)
        slopes = [1 / second[:, None], -(value / second)[:, None]]
    else:
        slopes = [np.array(1 if kind == "sum" or not index else -1) for index in range(len(parts))]
        value = np.sum([slope * part.value for slope, part in zip(slopes, parts, strict=True)], axis=0)
    gradient = np.hstack([slope * part.gradient for slope, part in zip(slopes, parts, strict=True)])
    return _merged(value, sum((part.points for part in parts), ()), gradient)


def _merged(value: np.ndarray, points: tuple[int, ...], gradient: np.ndarray) -> Quantity:
    """A point that comes in twice has one error, so its gradients add up."""
    distinct = tuple(dict.fromkeys(points))
    if len(distinct) < len(points):
        gradient = gradient @ np.equal.outer(points, distinct)
    return Quantity(value, distinct, gradient)
