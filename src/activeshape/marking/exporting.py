"""Exports from the page. Each has a new folder under the project's, so that none loses anything."""

import itertools
import shutil
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from .._core.errors import ActiveShapeError, ActiveShapeWarning
from .._core.files import replacing
from ..formats import FORMATS, write_dataset
from ..formats.base import Format, Holds
from ..formats.losses import losses
from ..formats.tables.cells import csv_row
from ..model.dataset import Dataset
from .folder import inside
from .importing import digest_of, imported_object
from .labels import Label, accepted_labels, not_accepted, placed, to_dataset
from .landmarks import Landmarks
from .learner import Learner
from .marks import ANY, CHECKED, SETTLED, having
from .records import Import
from .store import Store

CHECKED_FILE = "checked.csv"
MOST_NAMED = 3

_one_at_a_time = threading.Lock()  # warnings can only be caught for the whole process


class Plan(NamedTuple):
    """What an export would write, and what a person should know first."""

    labels: list[Label]
    dataset: Dataset
    cautions: list[str]


def formats() -> list[dict[str, str]]:
    return [{"name": kind.name, "title": kind.title} for kind in FORMATS.values()]


def replaceable(store: Store) -> tuple[str, Import] | None:
    """The latest landmark file that was taken in and can be written, by its path from the folder."""
    return next(((file, known) for file, known in reversed(store.imports().items()) if known.format), None)


def plan(store: Store, format: str, in_place: bool) -> Plan:
    kind, landmarks = _kind(format), store.landmarks()
    labels, unaccepted = accepted_labels(store, landmarks.ids)
    cautions = _open_points(labels, landmarks, "written as missing")
    if unchecked := _count_unchecked(labels, landmarks):
        where = f"{CHECKED_FILE}{', and their confidence,' * (Holds.CONFIDENCE in kind.holds)}"
        cautions.append(f"{unchecked:,} points were accepted unchecked. {where} will say which.")
    if in_place:
        labels, kept = _with_rest_of_file(store, labels)
        cautions += [f"Objects of the file that are not accepted here stay as they were: {kept:,}."] * bool(kept)
    elif unaccepted:
        cautions.append(f"Left out: {not_accepted(unaccepted)}.")
    # What stays as it was may be a prediction still; in an accepted object, that is no point yet.
    settled = [label._replace(item=_settled_only(label.item)) if label.item.accepted else label for label in labels]
    dataset = to_dataset(store, settled, landmarks, landmarks.ids, ANY)
    files = {label.record.file for label in labels}
    unkept = (each for file, known in store.imports().items() if file in files for each in known.unkept)
    confidence = dataset.confidence if Holds.CONFIDENCE in kind.holds else None
    dataset = replace(dataset, confidence=confidence, unkept=tuple(dict.fromkeys(unkept)))
    if lost := losses(dataset, kind, [None] * len(dataset)):
        cautions.append(f"{kind.title} cannot hold {', '.join(lost)}.")
    return Plan(labels, dataset, cautions)


def model_cautions(store: Store) -> list[str]:
    landmarks = store.landmarks()
    labels, _ = accepted_labels(store, landmarks.ids)
    known = {landmark for label in labels for landmark in placed(label.item.points)}
    lacking = [point.name for point in landmarks.live if point.id not in known]
    cautions = [f"The model will lack {_some(lacking)}, which no accepted object has."] * bool(lacking)
    return cautions + _open_points(labels, landmarks, "learned from the others alone", known)


def export_marks(store: Store, format: str, in_place: bool) -> dict[str, Any]:
    kind, (labels, dataset, _) = _kind(format), plan(store, format, in_place)

    def write(folder: Path) -> tuple[Path, str]:
        if _count_unchecked(labels, landmarks := store.landmarks()):
            _write_checked(labels, landmarks, folder / CHECKED_FILE)
        if in_place:
            target = _replace(store, dataset, kind, folder)
            return target, f"Shapes written: {len(dataset):,}. The old file is in {folder}."
        target = folder / ("landmarks" + (kind.suffixes[0] if kind.file_for == "dataset" else ""))
        write_dataset(dataset, target, format)
        return target, f"Accepted shapes written: {len(dataset):,}."

    return _export(store, write)


def export_model(learner: Learner) -> dict[str, Any]:
    """Waits for the training that takes in the last accepted image."""
    knowledge = learner.caught_up(thoroughly=True)
    if knowledge.own is None or knowledge.failed:
        raise ActiveShapeError(knowledge.problem or "There is no model yet: accept an image first.")
    record = knowledge.own.model.training

    def write(folder: Path) -> tuple[Path, str]:
        knowledge.own.model.save(target := folder / "model.asm")  # type: ignore[union-attr]
        parts = f"Model saved. Shapes it learned from: {record.shapes:,}.", record.outlook, record.advice
        return target, " ".join(filter(None, (*parts, knowledge.problem)))

    return _export(learner.store, write)


def _kind(format: str) -> Format:
    if format not in FORMATS:
        raise ActiveShapeError(f"format: expected one of {', '.join(FORMATS)}, found {format!r:.40}")
    return FORMATS[format]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)


def _settled_only(item: Any) -> Any:
    return msgspec.structs.replace(item, points=having(item.points, SETTLED))


def _open_points(labels: list[Label], landmarks: Landmarks, fate: str, among: set[str] | None = None) -> list[str]:
    settled = [having(label.item.points, SETTLED) for label in labels]
    points = [point for point in landmarks.live if among is None or point.id in among]
    names = [point.name for point in points if any(point.id not in each for each in settled)]
    count = sum(any(point.id not in each for point in points) for each in settled)
    return [f"Not accepted yet on {count:,} of {len(labels):,} objects, and {fate}: {_some(names)}."] * bool(names)


def _count_unchecked(labels: list[Label], landmarks: Landmarks) -> int:
    ids = set(landmarks.ids)
    return sum(len(ids.intersection(having(label.item.points, ["unchecked"]))) for label in labels)


def _write_checked(labels: list[Label], landmarks: Landmarks, file: Path) -> None:
    """A row for each of the export's, in its order: whether a person checked each point."""
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as text:
        text.write(csv_row("image", "id", *(point.name for point in landmarks.live)))
        for label in labels:
            checked = having(label.item.points, CHECKED)
            text.write(csv_row(label.name, label.record.id, *(str(id in checked).lower() for id in landmarks.ids)))


def _with_rest_of_file(store: Store, labels: list[Label]) -> tuple[list[Label], int]:
    """The labels that belong in the imported file, with its records for images where nothing has been accepted."""
    if not (found := replaceable(store)):
        raise ActiveShapeError(f"{store.folder}: expected an imported file to replace, found none")
    file, known = found
    if digest_of(store.folder / file) != known.digest:
        raise ActiveShapeError(f"{file}: expected it as it was taken in, found it changed or gone: export a new file")
    own = [label for label in labels if label.record.file in (file, "")]
    marked, kept = {label.name for label in labels}, []
    images = [(None, ""), *((s.image, name) for name, s in store.sheets() if name not in marked and not s.marks.empty)]
    for image, name in images:
        for id, record in store.records(image).items():
            if record.file == file:
                item = msgspec.structs.replace(imported_object(record, id), accepted=False)
                kept.append(Label(name or record.source, store.folder / (name or record.source), item, record, id))
    return sorted(own + kept, key=lambda label: label.place), len(kept)


def _replace(store: Store, dataset: Dataset, kind: Format, folder: Path) -> Path:
    file, known = replaceable(store)  # type: ignore[misc]
    if kind.name != known.format:
        raise ActiveShapeError(f"{file}: expected to write it as {known.format} again, found {kind.name}")
    target = (store.folder / file).resolve()
    with replacing(folder / target.name) as copy:
        shutil.copyfile(target, copy)
    write_dataset(dataset, target, kind.name)
    # Its points may have a new order now, which the next reading must work out afresh.
    store.set_import(file, msgspec.structs.replace(known, names=(), ids=(), digest=digest_of(target)))
    return target


def _export(store: Store, write: Callable[[Path], tuple[Path, str]]) -> dict[str, Any]:
    with _one_at_a_time, warnings.catch_warnings(record=True, action="always", category=ActiveShapeWarning) as caught:
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        folders = (inside(store.folder, f"exports/{stamp}{f'_{n}' if n > 1 else ''}") for n in itertools.count(1))
        target, summary = write(next(folder for folder in folders if not folder.exists()))
    ours = (str(warning.message) for warning in caught or ())
    notes = [note.removeprefix(f"{target}: ") for note in ours if note.startswith(f"{target}: ")]
    return {"summary": summary, "file": str(target), "notes": [f"Note: {note}." for note in notes]}
