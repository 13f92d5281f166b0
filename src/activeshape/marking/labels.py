"""From a project to a Dataset."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from .._core.errors import ActiveShapeError, warn
from .._core.files import PathName, natural
from ..formats.interface import CATEGORY
from ..images import file_and_page, pixel_size
from ..model.dataset import Dataset
from .folder import file_names, frame_in, inside, respelled
from .landmarks import Landmarks
from .marks import ANY, CHECKED, SETTLED, Object, Points, Ruler, confidences, coordinates, having
from .records import Record
from .store import Sheet, Store

NO_RECORD = Record({})
REMOVED = Object(False, {})
WAITING = "images whose file is needed to upgrade their marks"


class Label(NamedTuple):
    """An object that a person has worked on.

    Attributes:
        name: of its image, by the path from the folder.
        record: what was imported with it.
        place: that record's in the order of all, or infinity.
        ruler: its image's.
    """

    name: str
    path: Path
    item: Object
    record: Record = NO_RECORD
    place: float = np.inf
    ruler: Ruler | None = None

    def scale(self, landmarks: Landmarks) -> float | None:
        return scale_of(self.ruler, self.record.scale or pixel_size(self.path), landmarks)


def scale_of(ruler: Ruler | None, stated: float | None, landmarks: Landmarks) -> float | None:
    """Real units a pixel. `stated` came with the annotations or the image. The page's `scaleOf` says the same."""
    if ruler:
        return ruler.scale
    return (landmarks.scale or stated) if landmarks.scale_replaces else (stated or landmarks.scale)


def imported_scale(records: Iterable[Record]) -> float | None:
    """That of an image, from its records."""
    return next((record.scale for record in records if record.scale), None)


def read_project(folder: PathName) -> Dataset:
    """The accepted objects of a marking project. Points that are open, missing or only predicted are NaN.

    If any point was accepted unchecked, or is still open, `confidence` is NaN for just those that a person checked.
    """
    with Store(folder) as store:
        landmarks = store.landmarks()
        if waiting := store.waiting():
            warn(f"{store.folder}: left out {WAITING} ({len(waiting):,}), such as {store.name(min(waiting))}")
        labels, unaccepted = accepted_labels(store, landmarks.ids)
        if unaccepted:
            first = unaccepted[0].name
            warn(f"{store.folder}: left out objects that are not accepted yet ({len(unaccepted):,}), as in {first}")
        if not all(file_and_page(label.path)[0].exists() for label in labels):
            renamed = respelled([name for _, name, _ in store.images()], file_names(store.folder))
            labels = [label._replace(path=store.folder / renamed.get(label.name, label.name)) for label in labels]
        return to_table(store, labels, landmarks)


def all_labels(store: Store, ids: Sequence[str]) -> list[Label]:
    """The objects with a settled place for one of these landmarks: the imported in their order, then by name."""
    waiting, category = store.waiting(), store.category()
    sheets = (pair for pair in store.sheets("status NOT IN ('unmarked', 'skipped')") if pair[1].image not in waiting)
    labels = (label for name, sheet in sheets for label in labels_on(store, name, sheet, category))
    return in_order(label for label in labels if not placed(label.item.points, SETTLED).isdisjoint(ids))


def in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (label.place, natural(label.name)))


def labels_on(store: Store, name: str, sheet: Sheet, category: str, with_removed: bool = False) -> list[Label]:
    """The objects of one image. One that the person added gets the image's scale and this category.

    Args:
        with_removed: also give a label with no points for each record that has no object.
    """
    objects, records = sheet.marks.objects, store.records(sheet.image)
    # A record of another category that has no points, such as a box around a ball, is not one of our objects.
    records = {id: it for id, it in records.items() if it.points or it.columns.get(CATEGORY, category) == category}
    pairs = list(zip(objects, ids := _record_ids(objects, records), strict=True))
    pairs += [(REMOVED, id) for id in records if with_removed and id not in ids]
    scale, labels = imported_scale(records.values()), []
    for item, id in pairs:
        record = records.get(id, NO_RECORD)
        columns = {CATEGORY: category} | record.columns if category else record.columns
        record = replace(record, scale=record.scale if id else scale, columns=columns)
        labels.append(Label(name, inside(store.folder, name), item, record, id or np.inf, sheet.marks.ruler))
    return labels


def accepted_labels(store: Store, ids: Sequence[str]) -> tuple[list[Label], list[Label]]:
    """Those that are accepted, of which there must be one, and the others."""
    labels = all_labels(store, ids)
    if not (accepted := [label for label in labels if label.item.accepted]):
        raise ActiveShapeError(f"{store.folder}: expected accepted marks, found none: accept an image in the page")
    return accepted, [label for label in labels if not label.item.accepted]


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
    scales = [label.scale(landmarks) for label in labels]
    confidence = np.array([confidences(label.item.points, ids) for label in labels])
    assumed = {label.path: size for label in labels if (size := label.record.assumed_size)}
    videos = {label.path: frame[0] for label in labels if (frame := frame_in(label.name))}
    faults = {video: store.fault(video) for video in set(videos.values())}
    columns = [record.columns for record in records]
    headings = dict.fromkeys(heading for cells in columns for heading in cells)

    def column(field: str, blanks: Iterable[Any]) -> Any:
        values = [getattr(record, field) for record in records]
        return [value or blank for value, blank in zip(values, blanks, strict=True)] if any(values) else None

    return Dataset(
        sources=[label.path for label in labels],
        shapes=np.array([coordinates(label.item.points, ids, states) for label in labels]),
        scheme=store.scheme(landmarks, ids),
        boxes=column("box", [[np.nan] * 4] * len(labels)),
        groups=column("group", [videos.get(label.path, label.name) for label in labels]),
        scales=np.array(scales, float) if any(scales) else None,
        ids=column("id", [""] * len(labels)),
        columns={heading: [cells.get(heading, "") for cells in columns] for heading in headings},
        faults={path: f"{path}: expected an image, found none" for path in assumed}
        | {path: faults[video] for path, video in videos.items() if faults[video]},
        sizes=assumed,
        origins=[record.origin for record in records],
        confidence=None if np.isnan(confidence).all() else confidence,
    )


def to_table(store: Store, labels: Sequence[Label], landmarks: Landmarks) -> Dataset:
    """The settled points, with the columns of `locate` computed from those points and from the present scale."""
    from .recomputing import recomputed  # slow to import, and every command that reads annotations imports this module

    dataset, ids = to_dataset(store, labels, landmarks, landmarks.ids), landmarks.ids
    before = np.array([coordinates(label.record.points, ids, ANY) for label in labels]) if dataset.columns else np.nan
    moved = ~np.isclose(dataset.shapes, before, rtol=0, atol=0, equal_nan=True).all((1, 2))
    return recomputed(dataset, moved, np.array([label.record.scale for label in labels], float))
