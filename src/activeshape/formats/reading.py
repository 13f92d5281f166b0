"""From a file or a folder of files to a Dataset."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from math import isnan
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .._core.limits import MAX_COORDINATE, MAX_DATASET_POINTS, MAX_OBJECTS, MAX_POINTS
from ..model.dataset import Dataset, Origin
from ..model.scheme import Scheme
from .interface import NO_POINTS, SHOWN, SPLIT, STORED, Entry, Format, Found, Source
from .lookup.image_files import ImageFinder
from .lookup.pairing import paired
from .lookup.placing import Placed, placed
from .matching import matched
from .notes import Notes, naming
from .recognising import format_and_files

PLACEHOLDERS = (0, -1)  # what people and programs write for every coordinate until an object is marked


def read_dataset(
    path: PathName,
    format: str | None = None,
    images: PathName | None = None,
    scheme: Scheme | PathName | None = None,
    only: str | None = None,
    encoding: str | None = None,
    *,
    flip_y: bool = False,
    marked_on: Literal["shown", "stored"] | None = None,
    skip_bad: bool = False,
    keep_empty: bool = False,
) -> Dataset:
    """Read a landmark file, or a folder of them. No image is needed yet; a missing one is reported when it is.

    Args:
        format: its name, if the content is not enough to tell.
        images: the folder that the images are under, if they are not near the file.
        scheme: a Scheme, a built-in name or a scheme file, to use instead of what the file says.
        only: the one category, group or split to keep.
        encoding: of the text, if it is not UTF-8.
        flip_y: whether y runs the other way than is usual in the format: in a table, up from the bottom edge.
        marked_on: whether images that EXIF turns were marked as a viewer shows them or as they are stored.
        skip_bad: whether to go on, with a warning, without records that have a problem or whose image is missing.
        keep_empty: whether records without points, and fits that are not ok, stay as shapes of missing points.
    """
    if marked_on not in (None, SHOWN, STORED):
        raise ActiveShapeError(f"expected {SHOWN!r} or {STORED!r} as marked_on, found {marked_on!r:.40}")
    whole, finder = Source(Path(path), encoding, only, keep_empty), ImageFinder(images)
    wanted = None if scheme is None else Scheme.load(scheme)
    with _without_collection():
        kind, files = format_and_files(whole, format, finder)
        found = _entries(kind, files, whole)
        if kind.reconcile:
            kind.reconcile(found, whole)
        found, shapes, confidence, scheme = matched(found, wanted, whole)
        sources, faults = paired(found, kind, finder, whole.path)
        objects = placed(found, shapes, sources, faults, kind, whole, flip_y, marked_on)
        _refuse_wild(found, objects, whole.notes)
        if skip_bad or whole.notes.problem_count:
            _refuse_imageless(sources, faults, objects.good, whole.notes)
        whole.notes.check(whole.path, int(objects.good.sum()), skip_bad)
        entries, sources = [entry for _, entry in compress(found, objects.good)], list(compress(sources, objects.good))
        good: Any = slice(None) if objects.good.all() else objects.good
        with naming(whole.path):
            return Dataset(
                sources=sources,
                shapes=objects.shapes[good],
                scheme=scheme,
                boxes=_if_any(objects.boxes[good]),
                scales=_if_any(objects.scales[good]),
                confidence=None if confidence is None else _if_any(confidence[good]),
                faults={} if skip_bad and faults.keys().isdisjoint(sources) else faults,
                sizes=objects.sizes,
                files=tuple(dict.fromkeys([*files, whole.path] if whole.path.is_file() else files)),
                origins=[Origin(kind.name, entry.image, entry.text, entry.marked_on) for entry in entries],
                unkept=tuple(sorted(whole.notes.unkept)),
                **_texts(entries, sources),
            )


@contextmanager
def _without_collection() -> Iterator[None]:
    """The cyclic collector would walk the growing list of entries again and again, for two fifths of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _entries(kind: Format, files: list[Path], whole: Source) -> Found:
    found: list[tuple[Path, Entry]] = []
    total, parts = 0, set()
    for file in files:
        before = len(found)
        try:
            with naming(file):
                for entry in kind.read(whole.at(file)):
                    if whole.only is not None:
                        parts |= (own := {entry.part, (entry.columns or {}).get(SPLIT, "").strip()})
                        if whole.only not in own:
                            continue
                    if _is_wanted(entry, file, whole):
                        found.append((file, entry))
                        total += len(entry.points)
                    if total > MAX_DATASET_POINTS or len(found) > MAX_OBJECTS:
                        raise ActiveShapeError(
                            f"expected at most {MAX_OBJECTS:,} objects and {MAX_DATASET_POINTS:,} points, found more"
                        )
        except ActiveShapeError as error:
            if len(files) == 1 or total > MAX_DATASET_POINTS or len(found) > MAX_OBJECTS:
                raise
            whole.notes.refuse(str(error))
            del found[before:]
    if parts and whole.only not in parts:
        known = ", ".join(sorted(parts - {""})) or "no categories, groups or splits"
        raise ActiveShapeError(f"{whole.path}: expected {whole.only!r} in it, found {known:.100}")
    return found


def _is_wanted(entry: Entry, file: Path, whole: Source) -> bool:
    points = entry.points
    if len(points) > MAX_POINTS:
        whole.notes.refuse(f"{entry.place(file)}: expected 1 to {MAX_POINTS:,} points a shape, found {len(points):,}")
        return False
    first = points.item(0) if points.size else np.nan
    if first in PLACEHOLDERS and len(points) > 1 and (points == first).all():
        whole.skip("objects that are not marked yet (all their points are at 0, 0 or at -1, -1)")
        entry.points = np.full_like(points, np.nan)
        return whole.keep_empty
    if whole.keep_empty or not (isnan(first) and np.isnan(points[:, 0]).all()):
        return True
    whole.skip("images without points" if points is NO_POINTS else "objects without points")
    return False


def _refuse_wild(found: Found, objects: Placed, notes: Notes) -> None:
    for values in objects.shapes.reshape(len(found), -1), objects.boxes, objects.scales[:, None]:
        wild = (values > MAX_COORDINATE) | (values < -MAX_COORDINATE)
        for index in np.flatnonzero(wild.any(1) & objects.good).tolist():
            (file, entry), value = found[index], values[index, wild[index]][0]
            notes.refuse(f"{entry.place(file)}: expected numbers within {MAX_COORDINATE:,.0f} of zero, found {value:g}")
            objects.good[index] = False


def _refuse_imageless(sources: list[Path], faults: dict[Path, str], good: np.ndarray, notes: Notes) -> None:
    """If no image is there at all, the shapes are wanted by themselves."""
    imageless = np.array([source in faults for source in sources])
    if not imageless.all():
        for source in dict.fromkeys(compress(sources, imageless & good)):
            notes.refuse(faults[source])
        good &= ~imageless


def _if_any(values: np.ndarray) -> np.ndarray | None:
    return None if np.isnan(values).all() else values


def _texts(entries: list[Entry], sources: list[Path]) -> dict[str, Any]:
    """A dataset's groups, ids and columns."""
    groups, ids = [entry.group for entry in entries], [entry.id for entry in entries]
    rows = [entry.columns or {} for entry in entries]
    headings = dict.fromkeys(heading for row in rows for heading in row)
    if len(headings) * len(rows) > MAX_DATASET_POINTS:
        raise ActiveShapeError(f"expected at most {MAX_DATASET_POINTS:,} cells in other columns, found more")
    return {
        # An object of no stated subject is not the same subject as every other such.
        "groups": [group or str(s) for group, s in zip(groups, sources, strict=True)] if any(groups) else None,
        "ids": ids if any(ids) else None,
        "columns": {heading: [row.get(heading, "") for row in rows] for heading in headings},
    }
