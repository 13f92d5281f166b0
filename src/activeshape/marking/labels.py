"""From a project to a Dataset."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, natural
from ..images import file_and_page, pixel_size
from ..model.dataset import Dataset
from .folder import image_names, inside, respelled
from .landmarks import Landmarks
from .marks import ANY, CHECKED, SETTLED, Object, Points, coordinates, having
from .records import Record
from .store import Store

NO_RECORD = Record({})


class Label(NamedTuple):
    """An object that a person has worked on.

    Attributes:
        name: of its image, by the path from the folder.
        record: what was imported with it.
        place: that record's in the order of all, or infinity.
        scale: from the ruler on its image.
    """

    name: str
    path: Path
    item: Object
    record: Record = NO_RECORD
    place: float = np.inf
    scale: float | None = None


def read_project(folder: PathName) -> Dataset:
    """The accepted objects of a marking project. Points that are open, missing or only predicted are NaN.

    If any point was accepted unchecked, or is still open, `confidence` is NaN for just those that a person checked.
    """
    with Store(folder) as store:
        landmarks = store.landmarks()
        labels, unaccepted = accepted_labels(store, landmarks.ids)
        if unaccepted:
            warn(f"{store.folder}: left out {not_accepted(unaccepted)}")
        if not all(file_and_page(label.path)[0].exists() for label in labels):
            renamed = respelled([name for _, name, _ in store.images()], image_names(store.folder))
            labels = [label._replace(path=store.folder / renamed.get(label.name, label.name)) for label in labels]
        return to_dataset(store, labels, landmarks, landmarks.ids)


def all_labels(store: Store, ids: Sequence[str]) -> list[Label]:
    """The objects with a settled place for one of these landmarks: the imported in their order, then by name."""
    labels = []
    for name, sheet in store.sheets("status NOT IN ('unmarked', 'skipped')"):
        objects, records, path = sheet.marks.objects, store.records(sheet.image), inside(store.folder, name)
        scale = sheet.marks.ruler.scale if sheet.marks.ruler else None
        for item, place in zip(objects, _record_ids(objects, records), strict=True):
            if not placed(item.points, SETTLED).isdisjoint(ids):
                labels.append(Label(name, path, item, records.get(place, NO_RECORD), place or np.inf, scale))
    return sorted(labels, key=lambda label: (label.place, natural(label.name)))


def accepted_labels(store: Store, ids: Sequence[str]) -> tuple[list[Label], list[Label]]:
    """Those that are accepted, of which there must be one, and the others."""
    labels = all_labels(store, ids)
    if not (accepted := [label for label in labels if label.item.accepted]):
        raise ActiveShapeError(f"{store.folder}: expected accepted marks, found none: accept an image in the page")
    return accepted, [label for label in labels if not label.item.accepted]


def not_accepted(labels: Sequence[Label]) -> str:
    return f"objects that are not accepted yet ({len(labels):,}), as in {labels[0].name}"


def placed(points: Points, states: Iterable[str] = CHECKED) -> set[str]:
    """The landmarks that have a place, in one of these states."""
    return {landmark for landmark, point in having(points, tuple(states)).items() if point.x is not None}


def _record_ids(objects: Sequence[Object], records: dict[int, Record]) -> list[int]:
    """Each object's record, or 0. One that has lost its object goes to the nearest that was marked anew."""
    ids = [item.record if item.record in records else 0 for item in objects]
    spare = records.keys() - ids
    new = [index for index, id in enumerate(ids) if not id]
    for _, index, id in sorted((_gap(objects[i].points, records[id].points), i, id) for i in new for id in spare):
        if not ids[index] and id not in ids:
            ids[index] = id
    return ids


def _gap(points: Points, others: Points) -> float:
    gaps = np.linalg.norm(coordinates(points, list(points), ANY) - coordinates(others, list(points), ANY), axis=1)
    return np.inf if np.isnan(gaps).all() else float(np.nanmean(gaps))


def to_dataset(
    store: Store, labels: Sequence[Label], landmarks: Landmarks, ids: Sequence[str], states: Sequence[str] = SETTLED
) -> Dataset:
    """The points of these landmarks that are in one of `states`."""
    records = [label.record for label in labels]
    scales = [own_scale(label.scale, label.record, label.path) or landmarks.scale for label in labels]
    confidence = np.array([list(_confidence(label.item.points, ids)) for label in labels])
    assumed = {label.path: size for label in labels if (size := label.record.assumed_size)}
    columns = list(map(_columns, labels))
    headings = dict.fromkeys(heading for cells in columns for heading in cells)

    def column(field: str, blanks: Iterable[Any]) -> Any:
        values = [getattr(record, field) for record in records]
        return [value or blank for value, blank in zip(values, blanks, strict=True)] if any(values) else None

    return Dataset(
        sources=[label.path for label in labels],
        shapes=np.array([coordinates(label.item.points, ids, states) for label in labels]),
        scheme=store.scheme(landmarks, ids),
        boxes=column("box", [[np.nan] * 4] * len(labels)),
        groups=column("group", [label.name for label in labels]),
        scales=np.array(scales, float) if any(scales) else None,
        ids=column("id", [""] * len(labels)),
        columns={heading: [cells.get(heading, "") for cells in columns] for heading in headings},
        faults={path: f"{path}: expected an image, found none" for path in assumed},
        sizes=assumed,
        origins=[record.origin for record in records],
        confidence=None if np.isnan(confidence).all() else confidence,
    )


def _columns(label: Label) -> dict[str, str]:
    """As imported, but that what `locate` worked out from the points is blank once one has moved."""
    cells, before, ids = label.record.columns, label.record.points, list(label.item.points)
    if not cells or np.array_equal(coordinates(before, ids, ANY), coordinates(label.item.points, ids, ANY), True):
        return cells
    was_found = not before or having(before, ["predicted"])
    measured = [heading for heading in cells if f"{heading}_uncertainty" in cells]
    stale = {"score", "reason", "measurement_notes", *measured, *(f"{heading}_uncertainty" for heading in measured)}
    return {heading: "" if was_found and heading in stale else text for heading, text in cells.items()}


def own_scale(ruler: float | None, record: Record, path: Path) -> float | None:
    """Real units a pixel: by the image's ruler, or as imported, or as the image file states."""
    return ruler or record.scale or pixel_size(path)


def _confidence(points: Points, ids: Sequence[str]) -> Iterator[float]:
    """NaN for what a person decided. A point that is open has 0, so that training does not take it to be absent."""
    for point in map(points.get, ids):
        yield 0.0 if point is None else np.nan if point.state in CHECKED else point.confidence or 0.0
