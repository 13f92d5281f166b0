"""The distances, angles, areas and ratios that a scheme names, and their columns in a table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..._core.errors import about, warn
from ...formats.numbers import numbers
from ...geometry import to_complex
from ...model.dataset import Dataset, PlacedBy
from ...model.fit import Fit
from ...model.measurement import EXTREMES, OF_POINTS, units, winner_column
from ...model.model import Model
from ...model.scheme import Scheme
from .kinds import points_of, values_of
from .uncertainty import propagate

TOLERANCE_COLUMN = "tolerance_px"  # of `locate`'s table: the distance that a row's confidences refer to
NOTES_COLUMN = "measurement_notes"
IN_PIXELS = "lengths are in pixels: no scale"
NEEDS_MODEL = "what is new or changed since locate has no uncertainty without the model: use measure --model"
TOO_FEW_IMAGES = "no uncertainties: the model had too few images to hold any out"

Numbers = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Named:
    """A scheme's measurements of N shapes, each by name.

    Attributes:
        values: (N,) in real units, or pixels, and in degrees; NaN where it cannot be measured.
        uncertainties: (N,) standard uncertainties in the same units; NaN where there is none.
        winners: for a largest or smallest, the name of the measurement that it is in each shape.
        notes: for each shape, why any of its values or uncertainties are NaN; usually empty.
    """

    values: dict[str, np.ndarray]
    uncertainties: dict[str, np.ndarray]
    winners: dict[str, list[str]]
    notes: list[str]

    def note(self, rows: np.ndarray, text: str) -> None:
        """Add to the notes of the shapes that a mask picks."""
        for row in np.flatnonzero(rows).tolist():
            self.notes[row] += "; " * bool(self.notes[row]) + text

    def lacks_uncertainty(self) -> dict[str, np.ndarray]:
        """By name, which shapes have a value and no uncertainty."""
        return {name: np.isnan(spread) & ~np.isnan(self.values[name]) for name, spread in self.uncertainties.items()}

    def columns(self) -> dict[str, list[str]]:
        """As text, by their headings."""
        columns = {}
        for name, values in self.values.items():
            columns[name] = [f"{value:.7g}".replace("nan", "") for value in values]
            if name in self.uncertainties:
                columns[f"{name}_uncertainty"] = [f"{each:.3g}".replace("nan", "") for each in self.uncertainties[name]]
            if name in self.winners:
                columns[winner_column(name)] = self.winners[name]
        return columns | {NOTES_COLUMN: self.notes} if columns else {}


def measure_named(
    scheme: Scheme, shapes: np.ndarray, scales: np.ndarray | None = None, uncertainties: Numbers | None = None
) -> Named:
    """Of (N, n, 2) shapes, given (N,) real units a pixel or else in pixels. Any `uncertainties` are in pixels."""
    points, powers = to_complex(shapes), units(scheme.measurements)
    plain = {name: values[:, 0] for name, values in values_of(scheme.measurements, points[:, None]).items()}
    named, landmarks = Named({}, {}, {}, [""] * len(shapes)), dict[str, list[int]]()
    for name, kind, arguments in scheme.measurements:
        if name not in powers:
            continue
        factor = 1 if scales is None else scales ** powers[name][0]
        named.values[name] = values = plain[name] * factor
        empty = np.isnan(values)
        if uncertainties is not None:
            named.uncertainties[name] = np.where(empty, np.nan, uncertainties.get(name, np.nan) * factor)
        if kind in EXTREMES:
            winners = np.argmax([plain[part] == plain[name] for part in arguments], axis=0)
            named.winners[name] = np.where(empty, "", np.take(arguments, winners)).tolist()
        if empty.any():
            named.note(empty & ~(unknown := np.isnan(plain[name])), f"{name}: no scale")
            landmarks = landmarks or points_of(scheme.measurements)
            for point in landmarks[name]:
                missing = unknown & np.isnan(points[:, point])
                named.note(missing, f"{name}: point {scheme.names[point]} is missing")
                unknown &= ~missing
            cause = (
                "its points give no line or side" if kind in OF_POINTS else "divides by zero, or a part has no value"
            )
            named.note(unknown, f"{name}: {cause}")
    return named


def measure_dataset(dataset: Dataset, model: Model | None = None, before: Dataset | None = None) -> Named:
    """In real units if any object has a scale, and with uncertainties if the points are from `locate`'s table.

    Args:
        model: the one that located them. It gives the uncertainties that the table does not state.
        before: the same objects with the scales that their columns were measured at, if those have changed.
    """
    scheme, tolerances = dataset.scheme, stated_tolerances(dataset) if dataset.scheme.measurements else None
    if tolerances is None or dataset.confidence is None:
        return measure_named(scheme, dataset.shapes, dataset.scales)
    spreads = stated_uncertainties(before or dataset)
    fresh = propagate(scheme, model, dataset.shapes, dataset.confidence, tolerances) if model else {}
    lacking = np.zeros(len(dataset), bool)
    unchecked = np.isin(dataset.placed_by, (PlacedBy.MODEL, PlacedBy.UNDECIDED))
    predicted = {name: unchecked[:, own].any(1) for name, own in points_of(scheme.measurements).items()}
    for name, stated in spreads.items():
        spreads[name] = np.where(predicted[name], np.where(np.isnan(stated), fresh.get(name, np.nan), stated), np.nan)
    named = measure_named(scheme, dataset.shapes, dataset.scales, spreads)
    for name, rows in named.lacks_uncertainty().items():
        lacking |= rows & predicted[name]
    named.note(lacking, TOO_FEW_IMAGES if model else NEEDS_MODEL)
    return named


def stated_uncertainties(dataset: Dataset) -> dict[str, np.ndarray]:
    """In pixels, the uncertainties in a dataset's columns; NaN where the value beside one no longer fits the points."""
    spreads, powers = {}, units(dataset.scheme.measurements)
    for name, values in measure_named(dataset.scheme, dataset.shapes, dataset.scales).values.items():
        spread = _column(dataset, f"{name}_uncertainty")
        stated = spread if np.isnan(spread).all() else _column(dataset, name)  # which may be the user's own text
        unchanged = abs(stated - values) <= 0.05 * spread + 1e-6 * abs(values)  # but for the table's rounding
        factor = 1 if dataset.scales is None else dataset.scales ** powers[name][0]
        spreads[name] = np.where(unchanged, spread / factor, np.nan)
    return spreads


def stated_tolerances(dataset: Dataset) -> np.ndarray | None:
    """(N,) in pixels, if the dataset says what distance its confidences refer to."""
    return _column(dataset, TOLERANCE_COLUMN) if TOLERANCE_COLUMN in dataset.columns else None


def has_lengths(scheme: Scheme) -> bool:
    """Whether any measurement depends on the scale."""
    return any(length for length, _ in units(scheme.measurements).values())


def fit_headings(scheme: Scheme) -> list[str]:
    """The columns that `fit_cells` fills."""
    return [TOLERANCE_COLUMN, *measure_named(scheme, np.empty((0, len(scheme), 2)), None, {}).columns()]


def fit_cells(scheme: Scheme, fit: Fit, tolerance: float, scale: float | None, model: Model | None = None) -> list[str]:
    """One fit's cells, as plain text.

    Args:
        tolerance: in pixels: `model.tolerance * model.radius(fit.points)`.
        scale: real units a pixel; NaN if it should have one and has none, and None to measure in pixels.
        model: the one that made the fit. Without it there are no uncertainties.
    """
    cells = [f"{tolerance:.6g}"]
    if not scheme.measurements:
        return cells
    shapes, confidence = fit.present_points[None], fit.confidence.round(3)[None]
    spreads = propagate(scheme, model, shapes, confidence, np.array([tolerance])) if model else {}
    named = measure_named(scheme, shapes, None if scale is None else np.array([scale]), spreads)
    named.note(np.array([not spreads]), TOO_FEW_IMAGES if model else NEEDS_MODEL)
    named.note(np.array([scale is None and has_lengths(scheme)]), IN_PIXELS)
    return cells + [column[0] for column in named.columns().values()]


def located_columns(dataset: Dataset) -> dict[str, list[str]]:
    """For each measurement that `locate` wrote, the headings of its columns."""
    names = [name for name in dataset.columns if f"{name}_uncertainty" in dataset.columns]
    return {
        name: [name, f"{name}_uncertainty", winner_column(name)]
        for name in names
        if TOLERANCE_COLUMN in dataset.columns
    }


def remeasured(dataset: Dataset, before: Dataset | None = None) -> Dataset:
    """A dataset whose points or scales have changed, with `locate`'s measurements renewed. See `measure_dataset`.

    Those that its scheme does not define are left out, with a warning.
    """
    if not (located := located_columns(dataset)):
        return dataset
    fresh = measure_dataset(dataset, before=before).columns()
    if unknown := [name for name in located if name not in fresh]:
        warn(f"left out {', '.join(unknown):.300}, as measured at another scale: pass their --scheme to measure anew")
    stale = {NOTES_COLUMN}.union(*located.values())
    kept = {name: cells for name, cells in dataset.columns.items() if name not in stale}
    return replace(dataset, columns=kept | {name: cells for name, cells in fresh.items() if name in stale})


def _column(dataset: Dataset, heading: str) -> np.ndarray:
    if heading not in dataset.columns:
        return np.full(len(dataset), np.nan)
    with about(heading):
        return numbers([cell.replace(",", ".") for cell in dataset.columns[heading]])
