"""LabelMe: a JSON file an image, with labelled `point` shapes in drawing order among shapes of other types."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..scheme import Scheme
from .base import Entry, Format, Source, given_box, known_size
from .trees import array, member, read_json, stated_size, to_json

MOST_TESTS = 5_000_000  # every ungrouped point is tested against every corner of every outline


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source)
    objects: dict[str, list[dict[str, Any]]] = {}
    for shape in member(content, "shapes", list):
        kind = member(shape, "shape_type", str, "polygon").strip().lower()
        if kind in ("point", "rectangle", "polygon"):
            objects.setdefault(str(shape.get("group_id")), []).append(shape | {"shape_type": kind})
        elif kind not in ("line", "linestrip", "circle", "mask"):
            source.skipped[f"shapes of the type {kind!r:.40}"] += 1
    scheme = Scheme.from_dict(content["scheme"]) if "scheme" in content else None
    image = member(content, "imagePath", str, "")
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    found = [shapes for group in objects.values() for shapes in _separated(group) if _of_type(shapes, "point")]
    source.skipped["images without points"] += not found
    for shapes in found:
        marks, rectangles = _of_type(shapes, "point"), _of_type(shapes, "rectangle")
        points = np.array([_corners(mark)[0] for mark in marks])
        entry = Entry(image, points, scheme=scheme, labels=[_label(mark) for mark in marks], size=size)
        # An ungrouped rectangle may be anything, unless the points are in it.
        if len(rectangles) == 1 and (rectangles[0].get("group_id") is not None or _inside(rectangles[0], points).all()):
            corners = _corners(rectangles[0])
            entry.box = [*corners.min(0), *np.ptp(corners, axis=0)]
        yield entry


def _separated(shapes: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Where a label repeats and no group tells the objects apart, the outline around each point does."""
    marks, outlines = _of_type(shapes, "point"), _of_type(shapes, "rectangle") + _of_type(shapes, "polygon")
    if len(set(map(_label, marks))) == len(marks) or len(outlines) < 2:
        return [shapes]
    if len(marks) * sum(len(_corners(outline)) for outline in outlines) > MOST_TESTS:
        return [shapes]
    points = np.array([_corners(mark)[0] for mark in marks])
    inside = np.array([_inside(outline, points) for outline in outlines])
    if (inside.sum(0) != 1).any():
        return [shapes]
    return [[outline, *(marks[i] for i in np.flatnonzero(own))] for outline, own in zip(outlines, inside, strict=True)]


def _of_type(shapes: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    return [shape for shape in shapes if shape["shape_type"] == kind]


def _label(shape: dict[str, Any]) -> str:
    return member(shape, "label", str).strip()


def _corners(shape: dict[str, Any]) -> np.ndarray:
    corners = array(member(shape, "points", list), 2, "points")
    if not len(corners) or not (np.abs(corners) < 1e30).all():
        raise ActiveShapeError(
            f"expected points in the shape {shape.get('label')!r:.40}, found {shape['points']!r:.40}"
        )
    return corners


def _inside(outline: dict[str, Any], points: np.ndarray) -> np.ndarray:
    corners = _corners(outline)
    if outline["shape_type"] == "rectangle":
        return ((points >= corners.min(0)) & (points <= corners.max(0))).all(1)
    polygon = corners.astype(np.float32)
    return np.array([cv2.pointPolygonTest(polygon, point, False) >= 0 for point in points.tolist()])


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    shapes = []
    for index, shape in enumerate(dataset.shapes):
        named = zip(dataset.scheme.names, shape.tolist(), strict=True)
        drawn = [(name, [point], "point") for name, point in named if not np.isnan(point[0])]
        if box := given_box(dataset, index):
            drawn.append(("box", [box[:2], [box[0] + box[2], box[1] + box[3]]], "rectangle"))
        for label, points, kind in drawn:
            shapes.append({"label": label, "points": points, "group_id": index, "shape_type": kind, "flags": {}})
    width, height = known_size(dataset, 0) or (None, None)
    image = {"imagePath": images[0], "imageData": None, "imageHeight": height, "imageWidth": width}
    yield to_json({"version": "5.0.0", "flags": {}, "shapes": shapes, **image, "scheme": dataset.scheme.to_dict()})


FORMAT = Format(
    name="labelme",
    title="LabelMe",
    suffixes=(".json",),
    recognise=re.compile(r'\s*\{.*?"(shapes|imagePath|imageData)"\s*:', re.S).match,
    read=read,
    write=write,
    holds=("point names", "contours", "the rest of the scheme", "boxes", "fractions", "missing points", "image names"),
    file_for="image",
    gathered="*",
)
