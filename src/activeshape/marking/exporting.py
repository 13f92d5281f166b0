"""Exports from the page. Each goes to a new folder under the project's, so no file is ever overwritten."""

import itertools
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError, ActiveShapeWarning
from .._core.files import replacing
from ..formats import FORMATS, output_format, write_dataset
from ..formats.interface import NO_POINTS, Format, Holds
from ..formats.losses import losses
from ..formats.tables.cells import csv_row
from ..formats.track_table import track_names
from ..model.dataset import Dataset
from .copying import Copy
from .folder import inside
from .labels import NO_RECORD, WAITING, Label, accepted_labels, all_labels, in_order, labels_on, placed, to_table
from .landmarks import Landmarks
from .learner import Learner
from .marks import CHECKED, SETTLED, Object, Plain, Point, having
from .patching import Amendment, Original, write_patched
from .proofreading import corrected_tracks
from .recomputing import unknown_measurements
from .store import Store

CHECKED_FILE = "checked.csv"
MOST_NAMED = 3
# The formats that can list an image with no object. Two of them have no way to write an object with no points.
LISTING = ("csv", "plain", "tsv", "deeplabcut", "yolo", "coco", "dlib")
ONLY_LISTING = ("coco", "dlib")

_one_at_a_time = threading.Lock()  # warnings can only be caught for the whole process


class Export(Plain, frozen=True):
    """What to export.

    Attributes:
        format: a format's name, "model", or "copy" for the imported file with the person's changes.
        unchecked: whether to write unchecked points even in a format that cannot say which they are.
        tracks: the id of the tracks to write, in place of the marks.
    """

    format: str
    unchecked: bool = False
    tracks: int | None = None


class Plan(NamedTuple):
    """What a person should know first, and a function that writes into a folder and returns the file and a summary."""

    cautions: list[str]
    write: Callable[[Path], tuple[Path, str]]


def formats(kinds: Iterable[Format]) -> list[dict[str, str]]:
    return [{"name": kind.name, "title": kind.title} for kind in kinds]


def cautions(learner: Learner, present: Collection[str], export: Export) -> list[str]:
    if export.format == "model":
        return _model_cautions(learner.store)
    with _caught_warnings():
        return _plan(learner.store, present, export).cautions


def write(learner: Learner, present: Collection[str], export: Export) -> dict[str, Any]:
    store, model = learner.store, _model_plan(learner) if export.format == "model" else None
    with _caught_warnings() as caught:
        stamp = _stamp()
        folders = (inside(store.folder, f"exports/{stamp}{f'_{n}' if n > 1 else ''}") for n in itertools.count(1))
        target, summary = (model or _plan(store, present, export)).write(next(f for f in folders if not f.exists()))
    ours = (str(warning.message) for warning in caught)
    notes = [note.removeprefix(f"{target}: ") for note in ours if note.startswith(f"{target}: ")]
    return {"summary": summary, "file": str(target), "notes": [f"Note: {note}." for note in notes]}


def _stamp() -> str:
    return time.strftime("%Y-%m-%d_%H-%M-%S")


@contextmanager
def _caught_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with _one_at_a_time, warnings.catch_warnings(record=True, action="always", category=ActiveShapeWarning) as caught:
        yield caught


def _plan(store: Store, present: Collection[str], export: Export) -> Plan:
    if export.tracks is not None:
        return _tracks_plan(store, export.tracks, output_format("", export.format))
    if export.format == "copy":
        return _copy_plan(store, export.unchecked)
    if export.format not in FORMATS:
        raise ActiveShapeError(f"format: expected one of {', '.join(FORMATS)}, found {export.format!r:.40}")
    return _new_file_plan(store, present, FORMATS[export.format], export.unchecked)


def _new_file_plan(store: Store, present: Collection[str], kind: Format, with_unchecked: bool) -> Plan:
    landmarks, has_confidence = store.landmarks(), Holds.CONFIDENCE in kind.holds
    accepted, unaccepted = accepted_labels(store, landmarks.ids)
    labels = [label for label in accepted if has_confidence or with_unchecked or not _unchecked([label], landmarks)]
    if not labels:
        raise ActiveShapeError(
            f"Every accepted object has points that you have not checked, and {kind.title} cannot say which they are. "
            f"Choose {FORMATS['csv'].title}, or include the unchecked points."
        )
    empty, statuses = _empty_images(store, landmarks), _names_by_status(store, present)
    rows = in_order([*labels, *empty]) if kind.name in LISTING else labels
    kept = {id(label) for label in labels}
    cautions = _open_points(labels, landmarks, "written as missing") + _left_out(
        {
            "objects that are not accepted yet": [label.name for label in unaccepted],
            "objects with unchecked points, which this format cannot tell from checked ones": [
                label.name for label in accepted if id(label) not in kept
            ],
            "images that you have not marked or accepted yet": statuses["unmarked"],
            "skipped images": statuses["skipped"],
            "images with no object, which this format cannot list": [it.name for it in empty if rows is labels],
            "imported objects whose image is not in the folder": [it.source for it in store.records(None).values()],
            WAITING: list(map(store.name, store.waiting())),
        }
    )
    if unchecked := _unchecked(labels, landmarks):
        where = f"{CHECKED_FILE}{' and their confidence' * has_confidence}"
        cautions.append(f"{unchecked:,} points were accepted unchecked. {where} will say which.")
    dataset = to_table(store, rows, landmarks)
    cautions += _measurement_cautions(dataset)
    files = {label.record.file for label in labels}
    unkept = (each for file, known in store.imports().items() if file in files for each in known.unkept)
    confidence = dataset.confidence if has_confidence else None
    dataset = replace(dataset, confidence=confidence, unkept=tuple(dict.fromkeys(unkept)))
    if lost := losses(dataset, kind, [None] * len(dataset)):
        cautions.append(f"{kind.title} cannot hold {', '.join(lost)}.")

    def write(folder: Path) -> tuple[Path, str]:
        if unchecked:
            _write_checked(rows, landmarks, folder / CHECKED_FILE)
        target = folder / ("landmarks" + (kind.suffixes[0] if kind.file_for == "dataset" else ""))
        write_dataset(dataset, target, kind.name)
        if empty and kind.name in ONLY_LISTING:
            written = Original.read(target, kind, dataset.scheme)
            blank = (it for it in written.entries if it.points is not NO_POINTS and np.isnan(it.points).all())
            write_patched(written, [Amendment(entry) for entry in blank], target)
        listed = f" Images listed with no object: {len(rows) - len(labels):,}." * (len(rows) > len(labels))
        return target, f"Accepted objects written: {len(labels):,}.{listed}"

    return Plan(cautions, write)


def _copy_plan(store: Store, with_unchecked: bool) -> Plan:
    copy, landmarks = Copy(store, with_unchecked), store.landmarks()
    counts = copy.merge.counts
    parts = (f"{counts[what]:,} {what}" for what in ("changed", "added", "removed", "rescaled") if counts[what])
    summary = f"Objects in the copy: {', '.join(parts) or 'none changed'}. The rest is as in {copy.file.name}."
    labels = all_labels(store, landmarks.ids)
    new = [label for label in labels if not label.record.points and not label.item.accepted]
    cautions = [summary, *_measurement_cautions(copy.after)]
    cautions += _left_out(
        {
            "new objects that are not accepted yet": [label.name for label in new],
            "landmarks that the file does not have": [it.name for it in landmarks.live if it.id not in copy.ids],
            "any changes to images that are not in the folder now": copy.merge.absent,
        }
    )
    if counts["unchecked"]:
        cautions.append(
            f"Left out: the unchecked points of {counts['unchecked']:,} objects. "
            "This format cannot tell them from checked ones."
        )
    if [id for id in landmarks.ids if id in copy.ids] != list(copy.ids):
        cautions.append("The copy keeps all the landmarks of the file, in the file's order.")
    if Holds.SCALES not in copy.kind.holds and (landmarks.scale or any(label.ruler for label in labels)):
        cautions.append(f"{copy.kind.title} cannot hold scales.")
    if counts["added"] and copy.merge.category:
        cautions.append(f"The objects that you added get the category {copy.merge.category}.")
    return Plan(cautions, lambda folder: (copy.write(folder), summary))


def _tracks_plan(store: Store, tracks: int, kind: Format) -> Plan:
    about = store.about(tracks)

    def write(folder: Path) -> tuple[Path, str]:
        dataset = corrected_tracks(store, tracks)
        write_dataset(dataset, target := folder / (Path(about.video).stem + kind.suffixes[0]), kind.name)
        counts = f"Tracks written: {len(set(track_names(dataset))):,}. Objects in all frames: {len(dataset):,}."
        return target, " ".join([counts, *_measurement_cautions(dataset)])

    added = [point.name for point in store.landmarks().live if point.id not in about.ids]
    return Plan(_left_out({"landmarks that the tracks do not have": added}), write)


def _model_cautions(store: Store) -> list[str]:
    landmarks = store.landmarks()
    labels, _ = accepted_labels(store, landmarks.ids)
    known = {landmark for label in labels for landmark in placed(label.item.points)}
    lacking = [point.name for point in landmarks.live if point.id not in known]
    cautions = [f"The model will lack {_some(lacking)}, which no accepted object has."] * bool(lacking)
    return cautions + _open_points(labels, landmarks, "learned from the others alone", known)


def _model_plan(learner: Learner) -> Plan:
    """Waits for the training that takes in the last accepted image."""
    knowledge = learner.caught_up(thoroughly=True)
    if knowledge.own is None or knowledge.failed:
        raise ActiveShapeError(knowledge.problem or "There is no model yet: accept an image first.")
    model, record = knowledge.own.model, knowledge.own.model.training

    def write(folder: Path) -> tuple[Path, str]:
        model.save(target := folder / "model.asm")
        parts = f"Model saved. Objects that it learned from: {record.shapes:,}.", record.outlook, record.advice
        return target, " ".join(filter(None, (*parts, knowledge.problem)))

    return Plan([], write)


def _empty_images(store: Store, landmarks: Landmarks) -> list[Label]:
    """A label with every point missing for each image that a person said has no object."""
    nothing, labels = Object(True, dict.fromkeys(landmarks.ids, Point("missing"))), []
    for name, sheet in store.sheets("status = 'done' AND marks ->> 'empty'"):
        blank = Label(name, inside(store.folder, name), nothing, NO_RECORD)
        label = next(iter(labels_on(store, name, sheet, store.category(), with_removed=True)), blank)
        labels.append(label._replace(item=nothing, record=msgspec.structs.replace(label.record, box=None)))
    return labels


def _names_by_status(store: Store, present: Collection[str]) -> dict[str, list[str]]:
    images = [(name, status) for _, name, status in store.images() if name in present or status != "unmarked"]
    return {wanted: [name for name, status in images if status == wanted] for wanted in ("unmarked", "skipped")}


def _left_out(groups: dict[str, list[str]]) -> list[str]:
    return [f"Left out: {what} ({len(names):,}), such as {names[0]}." for what, names in groups.items() if names]


def _measurement_cautions(dataset: Dataset) -> list[str]:
    unknown = unknown_measurements(dataset)
    return [
        f"The project does not know how to measure {_some(unknown)}. Those cells are left blank where you changed a "
        "point or the scale. To compute them again, run activeshape mark with --model or --scheme."
    ] * bool(unknown)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)


def _open_points(labels: list[Label], landmarks: Landmarks, fate: str, among: set[str] | None = None) -> list[str]:
    settled = [having(label.item.points, SETTLED) for label in labels]
    points = [point for point in landmarks.live if among is None or point.id in among]
    names = [point.name for point in points if any(point.id not in each for each in settled)]
    count = sum(any(point.id not in each for point in points) for each in settled)
    return [f"Not accepted yet on {count:,} of {len(labels):,} objects, and {fate}: {_some(names)}."] * bool(names)


def _unchecked(labels: list[Label], landmarks: Landmarks) -> int:
    ids = set(landmarks.ids)
    return sum(len(ids.intersection(having(label.item.points, ["unchecked"]))) for label in labels)


def _write_checked(labels: list[Label], landmarks: Landmarks, file: Path) -> None:
    """A row for each of the export's, in its order: whether a person checked each point."""
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as text:
        text.write(csv_row("image", "id", *(point.name for point in landmarks.live)))
        for label in labels:
            checked = having(label.item.points, CHECKED)
            text.write(csv_row(label.name, label.record.id, *(str(id in checked).lower() for id in landmarks.ids)))
