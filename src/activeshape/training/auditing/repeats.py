"""Frames of animals at rest, which show the same picture again and again."""

from pathlib import Path

import numpy as np

from ...geometry import radius
from ...images import file_and_page
from ...model.dataset import Dataset, PlacedBy
from .settings import SETTINGS


def originals_of(dataset: Dataset) -> np.ndarray:
    """For each shape, an earlier one of the same video that it repeats, or itself.

    A frame repeats if every point in it lies as on earlier frames. A model that learns from many such frames in full
    knows only that picture, and so do the models that it is tested on.
    """
    originals, limits = np.arange(len(dataset)), SETTINGS.at_rest * radius(dataset.shapes)
    labels = np.where((dataset.placed_by == PlacedBy.PERSON)[..., None], dataset.shapes, np.nan)
    kept: dict[Path, list[int]] = {}
    for rows in dataset.by_image():
        if isinstance(frame := dataset.sources[rows[0]], Path):
            earlier, shapes = kept.setdefault(file_and_page(frame)[0], []), labels[rows, None]
            moves = np.linalg.norm(labels[earlier[-SETTINGS.remembered :]] - shapes, axis=3)
            is_still = (moves < limits[rows, None, None]) | np.isnan(shapes[..., 0])
            if (matches := is_still.all(2)).any(1).all() and not np.isnan(shapes).all():
                originals[rows] = np.array(earlier[-SETTINGS.remembered :])[matches.argmax(1)]
            else:
                earlier += rows
    return originals
