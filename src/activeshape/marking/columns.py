"""The columns that `locate` computed from the points, computed again after a person has changed them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .. import faces
from .._core.errors import ActiveShapeError
from ..analysis.measuring.named import IN_PIXELS, NOTES_COLUMN, TOLERANCE_COLUMN, has_lengths, remeasured
from ..faces.points import face_scheme
from ..model.dataset import Dataset

OF_THE_FIT = ("score", "reason")


def recomputed(dataset: Dataset, moved: np.ndarray, rescaled: np.ndarray) -> Dataset:
    """What cannot be computed is made blank in each row whose points have moved, or whose scale has changed."""
    if TOLERANCE_COLUMN not in dataset.columns:  # every table of results has it; other columns are a person's own
        return dataset
    unknown = _with_uncertainties(unknown_measurements(dataset))
    defined = _with_uncertainties([name for name, *_ in dataset.scheme.measurements if name in dataset.columns])
    known = dict.fromkeys(defined, ("",) * len(dataset)) | {
        h: c for h, c in dataset.columns.items() if h not in unknown
    }
    fresh = dict(remeasured(replace(dataset, columns=known)).columns)
    if NOTES_COLUMN in fresh and dataset.scales is None and has_lengths(dataset.scheme):
        notes = (note.removesuffix(IN_PIXELS).removesuffix("; ") for note in fresh[NOTES_COLUMN])
        fresh[NOTES_COLUMN] = ["; ".join(filter(None, (note, IN_PIXELS))) for note in notes]
    changed = moved | rescaled
    columns = {heading: list(fresh.get(heading, [""] * len(dataset))) for heading in dataset.columns}
    for heading in columns.keys() & {*unknown, *[NOTES_COLUMN] * bool(unknown)}:
        columns[heading] = np.where(changed, "", dataset.columns[heading]).tolist()
    for row in np.flatnonzero(moved).tolist():
        cells = dict.fromkeys(OF_THE_FIT, "") | _face_cells(dataset, row)
        for heading in cells.keys() & columns.keys():
            columns[heading][row] = cells[heading]
    return replace(dataset, columns=columns)


def unknown_measurements(dataset: Dataset) -> list[str]:
    """The measurements in a table of results that its scheme does not define."""
    defined = {measurement.name for measurement in dataset.scheme.measurements}
    return [name for name in _measured(dataset) if name not in defined] if TOLERANCE_COLUMN in dataset.columns else []


def _measured(dataset: Dataset) -> list[str]:
    return [heading for heading in dataset.columns if f"{heading}_uncertainty" in dataset.columns]


def _with_uncertainties(names: list[str]) -> set[str]:
    return {heading for name in names for heading in (name, f"{name}_uncertainty")}


def _face_cells(dataset: Dataset, row: int) -> dict[str, str]:
    if not dataset.columns.keys() >= set(faces.COLUMNS):
        return {}
    with suppress(ActiveShapeError):  # the landmarks are no longer those of a face
        face_scheme(dataset.scheme)
        return {name: f"{value:.3f}".replace("nan", "") for name, value in faces.columns(dataset.shapes[row]).items()}
    return dict.fromkeys(faces.COLUMNS, "")
