"""LabelMe: a JSON file an image, with labelled `point` shapes in drawing order among shapes of other types."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ..model.dataset import Dataset
from .drawings import Drawn, drawn_objects
from .interface import Entry, Format, Holds, Source, Target, given_box
from .trees import Name, cell, point_array, read_json, stated_size, to_json


class Shape(msgspec.Struct):
    label: Name = ""
    points: list[list[float | None]] = []
    shape_type: str | None = None
    group_id: Name | None = None
    description: Any = None
    flags: dict[str, Any] | None = None


class File(msgspec.Struct, rename="camel"):
    shapes: list[Shape]
    image_path: str | None = None
    image_data: bytes | None = None
    image_width: Any = None
    image_height: Any = None
    flags: dict[str, Any] | None = None
    scheme: Any = None


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source, File)
    scheme = None if content.scheme is None else source.scheme_of(content.scheme)
    if any(shape.description or any((shape.flags or {}).values()) for shape in content.shapes):
        source.notes.unkept.add("the flags and descriptions of shapes")
    for entry in drawn_objects(content.image_path or "", list(map(_drawn, content.shapes)), source):
        entry.scheme, entry.size = scheme, stated_size(content.image_width, content.image_height)
        entry.columns = {flag: cell(value) for flag, value in (content.flags or {}).items()}
        entry.embedded = zlib.crc32(content.image_data) if content.image_data else None
        yield entry


def _drawn(shape: Shape) -> Drawn:
    kind, group = (shape.shape_type or "polygon").strip().lower(), shape.group_id
    return Drawn(kind, str(shape.label).strip(), point_array(shape.points), None if group is None else str(group))


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    shapes = []
    for index, shape in enumerate(dataset.shapes):
        named = zip(dataset.scheme.names, shape.tolist(), strict=True)
        drawn = [(name, [point], "point") for name, point in named if not np.isnan(point[0])]
        if box := given_box(dataset, index):
            drawn.append(("box", [box[:2], [box[0] + box[2], box[1] + box[3]]], "rectangle"))
        for label, points, kind in drawn:
            shapes.append({"label": label, "points": points, "group_id": index, "shape_type": kind, "flags": {}})
    width, height = target.sizes[0] or (None, None)
    image = {"imagePath": target.images[0], "imageData": None, "imageHeight": height, "imageWidth": width}
    yield to_json({"version": "5.0.0", "flags": {}, "shapes": shapes, **image, "scheme": dataset.scheme.to_dict()})


FORMAT = Format(
    name="labelme",
    title="LabelMe",
    suffixes=(".json",),
    recognise=re.compile(r'\s*\{.*?"(shapes|imagePath|imageData)"\s*:', re.S).match,
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.WHOLE_SCHEME | Holds.BOXES | Holds.IMAGE_NAMES | Holds.IMAGE_SIZES,
    file_for="image",
    gathered="*",
)
