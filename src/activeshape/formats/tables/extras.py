"""The columns that our tables have besides images and points."""

from collections.abc import Sequence

from ...model.dataset import Dataset
from ..interface import Holds
from ..numbers import written

_OF_OBJECTS = Holds.BOXES | Holds.SUBJECTS | Holds.SCALES | Holds.IDS | Holds.COLUMNS
HOLDS = Holds.ANY_POINTS | Holds.SHIFTED_SHAPES | Holds.POINT_NAMES | Holds.IMAGE_NAMES | Holds.PAGES | _OF_OBJECTS


def extra_columns(dataset: Dataset) -> dict[str, Sequence[str]]:
    """The cells of whatever a dataset has besides images and points, by heading, for `csv_row`."""
    texts = {heading: cells for heading, cells in (("subject", dataset.groups), ("id", dataset.ids)) if cells}
    measures = {} if dataset.scales is None else {"scale": dataset.scales}
    if dataset.boxes is not None:
        measures |= zip(("left", "top", "width", "height"), dataset.boxes.T, strict=True)
    ours = texts | {heading: written(values, ",").split(",") for heading, values in measures.items()}
    return ours | {heading: cells for heading, cells in dataset.columns.items() if heading not in ours}
