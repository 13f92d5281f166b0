"""Our own CSV as a landmark file. results.py has the rows that `locate` streams."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..dataset import Dataset, indices_by
from .base import Entry, Format, Source
from .tables import reading
from .tables.cells import csv_row
from .tables.writing import HOLDS, extra_columns


def read(source: Source) -> list[Entry]:
    """The columns that every such file has are carried only where they say something."""
    entries = list(reading.read(source))
    rows = [entry.columns for entry in entries if entry.columns]
    idle = [heading for heading in ("score", "reason", "time") if not any(row.get(heading) for row in rows)]
    if all(row.get("frame") == "0" for row in rows):
        idle += ["frame", "object"]
    for row in rows:
        for heading in idle:
            row.pop(heading, None)
    return entries


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    numbers = {index: str(n) for objects in indices_by(images).values() for n, index in enumerate(objects)}
    count, extra = len(dataset), extra_columns(dataset)
    usual = {
        "image": images,
        "frame": ["0"] * count,
        "object": [numbers[index] for index in range(count)],
        "ok": ["true"] * count,
        "score": [""] * count,
    }
    before = {heading: extra.pop(heading, cells) for heading, cells in usual.items()}
    after = {"reason": [""] * count} | extra
    confidence = np.full(dataset.shapes.shape[:2], np.nan) if dataset.confidence is None else dataset.confidence
    points = (f"{name}_{value}" for name in dataset.scheme.names for value in ("x", "y", "confidence"))
    yield csv_row(*before, *points, *after)
    for cells in zip(*before.values(), np.dstack([dataset.shapes, confidence]), *after.values(), strict=True):
        yield csv_row(*cells)


FORMAT = Format(
    name="csv",
    title="activeshape CSV",
    suffixes=(".csv",),
    recognise=re.compile(r"image\W+frame\W+object\W+ok\W", re.I).search,
    read=read,
    write=write,
    holds=HOLDS,
)
