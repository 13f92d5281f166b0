"""Boxes that a user brings in a file, in place of the model's own finder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError, about, warn
from ..model.starts import checked_box
from . import own_csv
from .interface import Entry, Source
from .lookup.image_files import ImageFinder
from .lookup.pairing import paired
from .lookup.placing import placed
from .notes import naming
from .numbers import decimal_mark, numbers
from .recognising import recognised
from .tables.cells import from_text, plain, split_rows
from .tables.headings import BOXES, HEADINGS
from .tables.sniffing import possible_headers

SIDES = (*BOXES, ("x", "y", "width", "height"), ("x", "y", "w", "h"))
CORNERS = (("left", "top", "right", "bottom"), ("xmin", "ymin", "xmax", "ymax"))

Boxes = dict[Path, list[tuple[float, float, float, float]]]


def read_boxes(path: Path, images: Path | None = None) -> Boxes:
    """The boxes of each image, by its resolved path, from a table of boxes or any landmark file that holds some.

    Images are looked for near the file and from the current folder and, if none is there, under `images`.
    """
    source = Source(path)
    with naming(path):
        entries, kind = list(_table(source)), own_csv.FORMAT
        if not entries and (other := recognised(source)):
            entries, kind = list(other.read(source)), replace(other, names_from_here=True, boxes_from_points=False)
        found = [(path, entry) for entry in entries if entry.box and not np.isnan(entry.box).all()]
        if not found and not source.notes.problems:
            raise ActiveShapeError("expected boxes, such as the columns image, left, top, width, height, found none")
    if source.notes.problems:
        raise ActiveShapeError(source.notes.problems[0])
    sources, faults = paired(found, kind, ImageFinder(), path)
    if images and faults.keys() >= set(sources):
        sources, faults = paired(found, kind, ImageFinder(images), path)
    if faults.keys() >= set(sources):
        raise ActiveShapeError(f"{path}: expected names of images that exist, found {found[0][1].image!r:.80}")
    if faults:
        warn(f"{path}: {len(faults):,} of its images cannot be found, such as {next(iter(faults))}")
    corners = np.array([np.add(entry.box[:2], entry.box[2:]) for _, entry in found if entry.box])[:, None]
    objects = placed(found, corners, sources, faults, kind, source)
    if source.notes.problems:
        raise ActiveShapeError(source.notes.problems[0])
    boxes: Boxes = {}
    with naming(path):
        for (_, entry), image, box in zip(found, sources, objects.boxes, strict=True):
            with about(entry.where):
                boxes.setdefault(image.resolve(), []).append(checked_box(box.tolist()))
    return boxes


def _table(source: Source) -> Iterator[Entry]:
    for delimiter, at, row in possible_headers(source.head()):
        headings = list(map(plain, row))
        image = next((key for key in HEADINGS["image"] if key in headings), None)
        box = next((keys for keys in (*SIDES, *CORNERS) if set(keys) <= set(headings)), None)
        if image and box:
            rows = [(line, cells) for line, cells in split_rows(source.lines(), delimiter) if line > at]
            return _entries(rows, [headings.index(key) for key in (image, *box)], box in CORNERS, delimiter)
    return iter(())


def _entries(rows: list[tuple[int, list[str]]], columns: list[int], corners: bool, delimiter: str) -> Iterator[Entry]:
    picked = [(line, [row[i] if i < len(row) else "" for i in columns]) for line, row in rows]
    mark = decimal_mark((cell for _, cells in picked for cell in cells[1:]), delimiter)
    for line, (image, *cells) in picked:
        with about(f"line {line}"):
            box = numbers(cells, mark)
        if corners:
            box[2:] -= box[:2]
        yield Entry(from_text(image), np.empty((0, 2)), where=f"line {line}", box=box.tolist())
