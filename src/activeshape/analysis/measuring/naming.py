"""What to call some of a dataset's objects in a warning or on a page."""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from ...model.dataset import Dataset


def short_names(dataset: Dataset, rows: Iterable[int]) -> dict[int, str]:
    """Some objects' images, from the folder that all the images share."""
    folders = {os.path.dirname(name) for name in map(dataset.name, range(len(dataset)))}  # noqa: PTH120 - far quicker
    levels = zip(*(Path(folder).absolute().parts for folder in folders), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {row: "/".join(Path(dataset.name(row)).absolute().parts[shared:]) for row in rows}


def some_of(dataset: Dataset, chosen: np.ndarray, shown: int = 10) -> str:
    """How many objects a mask picks, and the names of the first few."""
    rows = np.flatnonzero(chosen)
    names = ", ".join(short_names(dataset, rows[:shown].tolist()).values()) + ", ..." * (len(rows) > shown)
    return f"{len(rows):,} of {len(dataset):,} ({names})"
