"""The marks on one image. The page, the server and the project file share them as JSON."""

import math
from collections.abc import Collection, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from .._core.limits import MAX_COORDINATE

Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]

State = Literal["placed", "accepted", "missing", "predicted", "unchecked"]
CHECKED = ("placed", "accepted", "missing")  # a person has looked at this very point
SETTLED = (*CHECKED, "unchecked")  # no prediction may touch it
ANY = (*SETTLED, "predicted")

Status = Literal["unmarked", "started", "done", "unchecked", "skipped"]
FINISHED = ("done", "unchecked", "skipped")


class Plain(Struct, frozen=True, omit_defaults=True, gc=False):
    """Immutable, and written as JSON without its defaults."""


class Point(Plain, frozen=True):
    """One landmark on one object.

    Attributes:
        state: "accepted" is a prediction that a person looked at, and "unchecked" one accepted along with the rest.
        confidence: a prediction's.
        absent: whether the prediction is that the object lacks the point. It may still guess a place.
    """

    state: State
    x: Coordinate | None = None
    y: Coordinate | None = None
    confidence: Chance | None = None
    absent: bool = False

    def __post_init__(self) -> None:
        if (self.x is None or self.y is None) and self.state != "missing" and not self.absent:
            raise ValueError("Expected x and y")


Points = dict[str, Point]  # by the landmark's id; one with no entry is open


class Object(Plain, frozen=True):
    """One object in the image.

    Attributes:
        record: the imported record that it stands for.
        imported: whether its predictions came from a file, and so from a model that may be better than ours.
        doubtful: whether the fit that predicted it was not ok.
        reviewed: whether a point of it was checked on the contact sheet. Those are learned before it is accepted.
        row: the id of some imported tracks, and the row of them that its checked points correct.
    """

    accepted: bool
    points: Points
    record: int | None = None
    imported: bool = False
    doubtful: bool = False
    reviewed: bool = False
    row: tuple[int, int] | None = None

    @property
    def teaches(self) -> bool:
        return self.accepted or self.reviewed


class Ruler(Plain, frozen=True):
    """Two places in the image, and their real distance."""

    ends: tuple[tuple[Coordinate, Coordinate], tuple[Coordinate, Coordinate]]
    length: Positive

    def __post_init__(self) -> None:
        if math.dist(*self.ends) < 1:
            raise ValueError("Expected ends that are a pixel apart or more")

    @property
    def scale(self) -> float:
        return self.length / math.dist(*self.ends)


class Marks(Plain, frozen=True):
    """`empty` says that a person found nothing to mark, and `skipped` that the image is not to be used."""

    objects: list[Object]
    empty: bool = False
    skipped: bool = False
    ruler: Ruler | None = None


NO_MARKS = Marks([])


def having(points: Points, states: Collection[str]) -> Points:
    return {landmark: point for landmark, point in points.items() if point.state in states}


def is_complete(item: Object, landmarks: Collection[str]) -> bool:
    return item.accepted and having(item.points, SETTLED).keys() >= set(landmarks)


def status(marks: Marks, landmarks: Collection[str]) -> Status:
    """How far the work on an image has come. The page's `statusOf` says the same."""
    if marks.skipped:
        return "skipped"
    if not any(item.accepted or having(item.points, SETTLED) for item in marks.objects):
        return "done" if marks.empty else "unmarked"
    if not all(is_complete(item, landmarks) for item in marks.objects):
        return "started"
    states = (item.points[landmark].state for item in marks.objects for landmark in landmarks)
    return "unchecked" if "unchecked" in states else "done"


def coordinates(points: Points, landmarks: Sequence[str], states: Collection[str] = CHECKED) -> np.ndarray:
    """(n, 2) x, y of the landmarks whose point is there and in one of `states`, and NaN for the others."""
    found = (points.get(landmark) for landmark in landmarks)
    rows = [(p.x, p.y) if p and p.state in states and not p.absent else (None, None) for p in found]
    return np.array(rows, float).reshape(-1, 2)


def confidences(points: Points, landmarks: Sequence[str]) -> np.ndarray:
    """NaN for what a person decided. A point that is open has 0, so that training does not take it to be absent."""
    found = map(points.get, landmarks)
    return np.array([0.0 if p is None else np.nan if p.state in CHECKED else p.confidence or 0.0 for p in found])


def sureness(point: Point | None) -> float:
    """The chance that a point is right. Nothing speaks for one that is open, or predicted with no confidence."""
    if point is None:
        return 0.0
    return 1.0 if point.state in CHECKED else point.confidence or 0.0


def object_sureness(item: Object, landmarks: Collection[str]) -> float:
    """The share of its points that can be expected to be right."""
    if item.doubtful or not landmarks:
        return 0.0
    return round(sum(sureness(item.points.get(landmark)) for landmark in landmarks) / len(landmarks), 4)
