"""Objects from what people draw in general labelling tools: labelled points among rectangles, polygons and lines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from ..geometry.polygons import in_polygon
from .interface import NO_POINTS, Entry, Source

POINT, RECTANGLE, POLYGON = "point", "rectangle", "polygon"
MOST_TESTS = 5_000_000  # every ungrouped point is tested against every corner of every outline


class Drawn(NamedTuple):
    """One shape. Those of one object have the same `group`, or none."""

    kind: str
    label: str
    corners: np.ndarray
    group: object = None


def drawn_objects(image: str, shapes: list[Drawn], source: Source, where: str = "") -> Iterator[Entry]:
    """An entry for each object in an image, or an empty one. The shapes that are of no use are named as left out."""
    groups: dict[object, list[Drawn]] = {}
    for shape in shapes:
        if shape.kind not in (POINT, RECTANGLE, POLYGON):
            source.skip(f"shapes of the type {shape.kind!r:.40}")
        elif not len(shape.corners) or not all(-1e30 < value < 1e30 for value in shape.corners.ravel().tolist()):
            raise ActiveShapeError(
                f"expected points in the shape {shape.label!r:.40}, found {shape.corners.tolist()!s:.40}"
            )
        else:
            groups.setdefault(shape.group, []).append(shape)
    entries = []
    for group in groups.values():
        for own in (parts := _separated(group)):
            marks, rectangles = _of_kind(own, POINT), _of_kind(own, RECTANGLE)
            points = np.array([mark.corners[0] for mark in marks])
            box = box_around(points, rectangles) if marks else None
            source.skip("rectangles that are not one object's box", len(rectangles) - bool(box))
            source.skip(f"shapes of the type {POLYGON!r}", len(_of_kind(own, POLYGON)) * (len(parts) == 1 or not marks))
            if marks:
                entries.append(Entry(image, points, where, labels=[mark.label for mark in marks], box=box))
    yield from entries or [Entry(image, NO_POINTS, where)]


def box_around(points: np.ndarray, rectangles: list[Drawn]) -> list[float] | None:
    """The one rectangle of an object. One with no group may be anything, unless the points are in it."""
    fitting = [one for one in rectangles if one.group is not None or _inside(one, points).all()]
    return [*fitting[0].corners.min(0), *np.ptp(fitting[0].corners, axis=0)] if len(fitting) == 1 else None


def _separated(shapes: list[Drawn]) -> list[list[Drawn]]:
    """Where a label repeats and no group tells the objects apart, the outline around each point does."""
    marks, outlines = _of_kind(shapes, POINT), _of_kind(shapes, RECTANGLE) + _of_kind(shapes, POLYGON)
    if len({mark.label for mark in marks}) == len(marks) or len(outlines) < 2:
        return [shapes]
    if len(marks) * sum(len(outline.corners) for outline in outlines) > MOST_TESTS:
        return [shapes]
    points = np.array([mark.corners[0] for mark in marks])
    inside = np.array([_inside(outline, points) for outline in outlines])
    if (inside.sum(0) != 1).any():
        return [shapes]
    return [[outline, *(marks[i] for i in np.flatnonzero(own))] for outline, own in zip(outlines, inside, strict=True)]


def _of_kind(shapes: list[Drawn], kind: str) -> list[Drawn]:
    return [shape for shape in shapes if shape.kind == kind]


def _inside(outline: Drawn, points: np.ndarray) -> np.ndarray:
    """A missing point is inside any rectangle."""
    if outline.kind == RECTANGLE:
        return ~((points < outline.corners.min(0)) | (points > outline.corners.max(0))).any(1)
    return in_polygon(outline.corners, points)
