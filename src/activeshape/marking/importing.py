"""Taking annotations into a project: people's as accepted marks, and a model's as predictions to review."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from ..model.dataset import Dataset, Origin, PlacedBy, indices_by
from .folder import path_from
from .marks import Object, Point, Points, having, status
from .records import Record
from .starting import adopt_scheme
from .store import Store


class Intake(NamedTuple):
    """How many images took the annotations, as predictions among them, and kept their marks; and those not there."""

    taken: int
    predicted: int
    kept: int
    outside: list[str]


def adopt_dataset(
    store: Store, dataset: Dataset, origin: PathName, review: bool = False, copyable: bool = True, **options: Any
) -> Intake:
    """Take annotations in, on images that nobody has worked on.

    Args:
        review: take them as predictions even if they have no confidence.
        copyable: whether the file `origin` can be copied with changes.
        options: `only`, `encoding` and `marked_on`, as the file was read with them.
    """
    # Points cannot be placed without their image, so their records wait, even if the folder once had that image.
    key, absent = path_from(store.folder, origin), {path_from(store.folder, path) for path in dataset.faults}
    known_images = ((name, image, state != "unmarked") for image, name, state in store.images())
    images = {name: image for name, image, used in known_images if name not in absent or used or store.records(image)}
    paths = {source: path_from(store.folder, source) for source in set(map(dataset.name, range(len(dataset))))}
    names = [paths[dataset.name(index)] for index in range(len(dataset))]
    if images.keys().isdisjoint(names):
        raise ActiveShapeError(f"{origin}: expected images inside {store.folder}, found {dataset.name(0)}")
    with store.writing():
        ids = adopt_scheme(store, dataset.scheme, origin)
        known, digest = store.imports()[key], digest_of(origin)
        format = dataset.origins[0].format if dataset.origins and copyable and digest else ""
        store.set_import(key, replace(known, format=format, digest=digest, unkept=dataset.unkept, **options))
        sheets = {name: store.sheet(images[name]) for name in indices_by(names) if name in images}
        free = {name: sheet for name, sheet in sheets.items() if status(sheet.marks, ids) == "unmarked"}
        free = {name: sheet for name, sheet in free.items() if name not in absent}
        if digest == known.digest:  # what was done to its predictions, such as removing a false one, stands
            free = {name: sheet for name, sheet in free.items() if not store.records(sheet.image)}
        waiting = {id: record for id, record in store.records(None).items() if record.file == key}
        store.remove_records([*waiting, *(id for sheet in free.values() for id in store.records(sheet.image))])
        places = _places(waiting) if digest == known.digest else {}
        objects: dict[str, list[Object]] = {name: [] for name in free}
        for index, (name, placed_by) in enumerate(zip(names, dataset.placed_by, strict=True)):
            if name in free or name not in images:
                record = _record(dataset, index, _points(dataset, index, placed_by, ids, review), key, name)
                id = store.add_record(images.get(name), record, places[name].pop(0) if places.get(name) else None)
                if record.points and name in free:
                    objects[name].append(_imported_object(record, id))
        store.save_sheets(replace(s, marks=replace(s.marks, objects=objects[name])) for name, s in free.items())
    predicted = sum(any(item.imported for item in items) for items in objects.values())
    return Intake(
        sum(map(bool, objects.values())),
        predicted,
        len(sheets) - len(free),
        [n for n in indices_by(names) if n not in images],
    )


def _imported_object(record: Record, id: int) -> Object:
    predicted = bool(having(record.points, ["predicted"]))
    return Object(not predicted, record.points, id, imported=predicted)


def digest_of(path: PathName) -> str:
    """Of a file's content; empty for anything else."""
    if not Path(path).is_file():
        return ""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _places(records: dict[int, Record]) -> dict[str, list[int]]:
    """The ids that each image's records have, so that they keep their place in the order."""
    ids = list(records)
    return {name: [ids[i] for i in found] for name, found in indices_by(r.source for r in records.values()).items()}


def _points(dataset: Dataset, index: int, placed_by: np.ndarray, ids: Sequence[str], review: bool) -> Points:
    """There are none in a record that only lists an image."""
    if np.isnan(dataset.shapes[index]).all():
        return {}
    stated = [None] * len(ids) if dataset.confidence is None else dataset.confidence[index].clip(0, 1).tolist()
    points, rows = {}, zip(ids, dataset.shapes[index].tolist(), placed_by.tolist(), stated, strict=True)
    for id, (x, y), who, confidence in rows:
        if who == PlacedBy.MODEL or (review and confidence is None and who == PlacedBy.PERSON):
            points[id] = Point("predicted", x, y, confidence)
        elif who == PlacedBy.UNDECIDED or (review and confidence is None):
            if confidence != 0:  # or else it is an open point, as we write one
                points[id] = Point("predicted", confidence=confidence, absent=True)
        else:
            points[id] = Point("accepted", x, y) if who == PlacedBy.PERSON else Point("missing")
    return points


def _record(dataset: Dataset, index: int, points: Points, file: str, source: str) -> Record:
    box = np.full(4, np.nan) if dataset.boxes is None else dataset.boxes[index]
    scale = np.nan if dataset.scales is None else float(dataset.scales[index])
    path = Path(dataset.name(index))
    return Record(
        points,
        file,
        source,
        dataset.origins[index] if dataset.origins else Origin(),
        id=dataset.ids[index] if dataset.ids else "",
        group=dataset.groups[index] if dataset.groups else "",
        scale=scale if scale > 0 else None,
        box=tuple(box.tolist()) if np.isfinite(box).all() else None,
        assumed_size=dataset.sizes.get(path) if path in dataset.faults else None,
        columns={heading: cells[index] for heading, cells in dataset.columns.items()},
    )
