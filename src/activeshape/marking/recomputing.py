"""The columns that `locate` computed from the points, computed again after a person has changed them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .. import faces
from .._core.errors import ActiveShapeError
from ..analysis.measuring.named import (
    IN_PIXELS,
    NOTES_COLUMN,
    TOLERANCE_COLUMN,
    has_lengths,
    located_columns,
    measure_dataset,
)
from ..faces.measures import face_cells
from ..faces.points import face_scheme
from ..model.dataset import Dataset

OF_THE_FIT = ("score", "reason")


def recomputed(dataset: Dataset, moved: np.ndarray, old_scales: np.ndarray) -> Dataset:
    """What cannot be computed is made blank in each row whose points have moved, or whose scale has changed."""
    if TOLERANCE_COLUMN not in dataset.columns:  # every table of results has it; other columns are a person's own
        return dataset
    columns = {heading: list(cells) for heading, cells in dataset.columns.items()}
    changed = moved | ~np.isclose(dataset.all_scales(), old_scales, atol=0, equal_nan=True)
    for heading in _measured(dataset):
        columns[heading] = np.where(changed, "", columns[heading]).tolist()
    measured = measure_dataset(
        dataset, before=replace(dataset, scales=None if np.isnan(old_scales).all() else old_scales)
    )
    measured.note(np.full(len(dataset), dataset.scales is None and has_lengths(dataset.scheme)), IN_PIXELS)
    columns |= {heading: cells for heading, cells in measured.columns().items() if heading in columns}
    for row in np.flatnonzero(moved).tolist():
        cells = dict.fromkeys(OF_THE_FIT, "") | _face_cells(dataset, row)
        for heading in cells.keys() & columns.keys():
            columns[heading][row] = cells[heading]
    return replace(dataset, columns=columns)


def unknown_measurements(dataset: Dataset) -> list[str]:
    """The measurements in a table of results that its scheme does not define."""
    defined = {measurement.name for measurement in dataset.scheme.measurements}
    return [name for name in located_columns(dataset) if name not in defined]


def computed_headings(dataset: Dataset) -> set[str]:
    """Those that `locate` leaves blank in a row that is not ok."""
    of_faces = dataset.columns.keys() & faces.COLUMNS
    return _measured(dataset) | of_faces if TOLERANCE_COLUMN in dataset.columns else set()


def _measured(dataset: Dataset) -> set[str]:
    return dataset.columns.keys() & {NOTES_COLUMN}.union(*located_columns(dataset).values())


def _face_cells(dataset: Dataset, row: int) -> dict[str, str]:
    if "mouth_openness" not in dataset.columns:
        return {}
    with suppress(ActiveShapeError):  # the landmarks are no longer those of a face
        face_scheme(dataset.scheme)
        return face_cells(dataset.shapes[row])
    return dict.fromkeys(faces.COLUMNS, "")
