"""From a project to a Dataset. Only what a person has accepted counts as a label."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError, about, warn
from .._core.files import PathName
from ..dataset import Dataset
from .folder import image_names, inside, respelled
from .landmarks import Landmarks, checked_landmarks, ids_of, to_scheme
from .marks import LABELS, checked_marks, coordinates
from .store import Store


class Label(NamedTuple):
    """An accepted object, and the name of its image."""

    name: str
    item: dict[str, Any]


def read_project(folder: PathName) -> Dataset:
    """The accepted objects of a marking project. Points that are open, missing or only predicted are NaN."""
    with Store(folder) as store:
        return project_dataset(store)


def project_dataset(store: Store) -> Dataset:
    landmarks = store.landmarks()
    with about(f"{store.path}: the landmarks are damaged"):
        checked_landmarks(landmarks)
    labels, unaccepted = accepted_labels(store, ids_of(landmarks))
    if not labels:
        raise ActiveShapeError(f"{store.folder}: expected accepted marks, found none: accept an image in the page")
    if unaccepted:
        warn(f"{store.folder}: left out objects that are not accepted yet ({len(unaccepted):,}), as in {unaccepted[0]}")
    if not all((store.folder / label.name).exists() for label in labels):
        renamed = respelled([name for _, name, _ in store.images()], image_names(store.folder))
        labels = [Label(renamed.get(name, name), item) for name, item in labels]
    return to_dataset(store.folder, labels, landmarks, ids_of(landmarks))


def accepted_labels(store: Store, ids: Iterable[str]) -> tuple[list[Label], list[str]]:
    """The accepted objects that have a point of these landmarks, and the image of each object that is not accepted."""
    labels, unaccepted, wanted = [], [], set(ids)
    for _, name, marks in store.marked():
        with about(f"{store.path}: the marks of {name} are damaged"):
            objects = checked_marks(marks)["objects"]
        for item in objects:
            if not wanted & labelled(item):
                continue
            if item["accepted"]:
                labels.append(Label(name, item))
            else:
                unaccepted.append(name)
    return labels, unaccepted


def labelled(item: dict[str, Any]) -> set[str]:
    return {landmark for landmark, point in item["points"].items() if point["state"] in LABELS}


def to_dataset(folder: Path, labels: list[Label], landmarks: Landmarks, ids: list[str]) -> Dataset:
    def column(key: str, absent: Iterable[Any]) -> Any:
        values = [item.get(key, default) for (_, item), default in zip(labels, absent, strict=True)]
        return values if any(key in item for _, item in labels) else None

    names, count = [label.name for label in labels], len(labels)
    boxes, scales = column("box", [[np.nan] * 4] * count), column("scale", [np.nan] * count)
    groups, specimens = column("group", names), column("id", [""] * count)
    return Dataset(
        sources=tuple(inside(folder, name) for name in names),
        shapes=np.array([coordinates(label.item["points"], ids) for label in labels]),
        scheme=to_scheme(landmarks, ids),
        boxes=boxes and np.array(boxes, float),
        groups=groups and tuple(groups),
        scales=scales and np.array(scales, float),
        ids=specimens and tuple(specimens),
    )
