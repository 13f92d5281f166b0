"""Label Studio's JSON and JSON-MIN: a list of tasks, with key points in hundredths of their image's size.

What is done with each field that bears on where a point is, or whether it is a label:

- `to_name` chooses among a task's images, and `item_index` within a list of them. The export does not say which key of
  `data` a name stands for, so the two must be alike, as side_img and side are. JSON-MIN has only the control's name.
- `original_width` and `original_height` are checked against the image. `image_rotation` turns only the view.
- Of a task's annotations, the `ground_truth` is read, or else the last by `created_at`. JSON-MIN has a record for
  each, under the task's `id`. Cancelled annotations, `drafts` and `predictions` are no labels.
- `parentID` ties a point to its object. Rotated rectangles, and regions of other types, are left out.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from ..images.names import IMAGE_SUFFIXES
from .drawings import POINT, RECTANGLE, Drawn, drawn_objects
from .interface import IN_FRACTIONS, NO_POINTS, Entry, Format, Source
from .trees import Name, cell, decoded, read_json, stated_size

# What a JSON-MIN task holds besides its data.
BOOKKEEPING = {"id", "annotator", "annotation_id", "updated_at", "lead_time", "agreement"}
FILLERS = {"img", "image", "photo", "picture", "url", "kp", "keypoint", "keypoints", "points"}  # in names of tags
_UPLOADED = re.compile("(?<![^/])[0-9a-f]{8}-(?=[^/]+$)")  # what Label Studio puts before an uploaded file's name


class Value(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    width: float = 0
    height: float | None = None
    rotation: float = 0
    keypointlabels: list[Name] = []
    labels: list[Name] = []
    choices: list[Name] = []
    original_width: Any = None  # JSON-MIN has these here
    original_height: Any = None


class Region(msgspec.Struct):
    type: str = ""
    id: Name | None = None
    parent: Name | None = msgspec.field(name="parentID", default=None)
    from_name: str = ""
    to_name: str = ""
    item_index: int | None = None
    value: Value = msgspec.field(default_factory=Value)
    original_width: Any = None
    original_height: Any = None


class Annotation(msgspec.Struct):
    result: list[Region] = []
    was_cancelled: bool = False
    skipped: bool = False  # its name before version 1
    ground_truth: bool = False
    created_at: Name | None = None


class Task(msgspec.Struct):
    id: Any = None
    data: dict[str, Any] | None = None
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # their name before version 1
    predictions: list[msgspec.Raw] | None = None


def read(source: Source) -> Iterator[Entry]:
    is_list = source.head().lstrip().startswith("[")
    tasks = _tasks(read_json(source, list[msgspec.Raw]) if is_list else [read_json(source, msgspec.Raw)], source)
    for where, task in tasks:
        try:
            entries = list(_entries(task, where, source))
        except ActiveShapeError as error:
            source.refuse(where, error)
        else:
            yield from entries


def _tasks(records: list[msgspec.Raw], source: Source) -> Iterator[tuple[str, Task]]:
    """Each with its place in the file. JSON-MIN's records of one task are gathered first."""
    gathered: dict[object, tuple[str, Task]] = {}
    for number, raw in enumerate(records, 1):
        try:
            if (task := decoded(raw, Task)).data is not None:
                yield f"task {number}", task
                continue
            data, annotation = _minimal(raw)
        except ActiveShapeError as error:
            source.refuse(f"task {number}", error)
            continue
        key = number if task.id is None else (cell(task.id), str(_images(data)))
        gathered.setdefault(key, (f"task {number}", Task(data=data)))[1].annotations.append(annotation)
    yield from gathered.values()


def _entries(task: Task, where: str, source: Source) -> Iterator[Entry]:
    data, regions = task.data or {}, _chosen(task, source)
    images = _images(data) or {"image": [_path(data.get("image"))]}
    columns = {heading: cell(value) for heading, value in data.items() if heading not in images}
    columns |= {it.from_name: ", ".join(map(str, it.value.choices)) for it in regions if it.value.choices}
    first, *others = (path for paths in images.values() for path in paths)
    by_image: dict[str, list[Region]] = {} if others else {first: regions}
    for region in regions if others else ():
        if region.value.x is not None:
            by_image.setdefault(_image_of(region, images), []).append(region)
    for image, own in (by_image or {first: []}).items():
        sizes = (stated_size(it.original_width, it.original_height) for region in own for it in (region, region.value))
        size, alias = next(filter(None, sizes), None), _UPLOADED.sub("", image)
        for entry in drawn_objects(image, _drawn(own), source, where):
            entry.size, entry.columns, entry.alias = size, columns, alias
            yield entry


def _images(data: dict[str, Any]) -> dict[str, list[str]]:
    """The paths under each key that names an image, or a list of them."""
    paths = {key: list(map(_path, value if isinstance(value, list) else [value])) for key, value in data.items()}
    return {key: own for key, own in paths.items() if own and own[0].lower().endswith(IMAGE_SUFFIXES)}


def _image_of(region: Region, images: dict[str, list[str]]) -> str:
    name = region.to_name or region.from_name
    keys = [key for key in images if key == name] or [
        key for key in images if len(images) == 1 or _gist(key) == _gist(name)
    ]
    if len(keys) != 1 or not (region.to_name or _gist(name) or len(images) == 1):
        raise ActiveShapeError(
            f"cannot tell whether the points of {name!r:.40} are on {' or '.join(images):.80}: give each <Image> the "
            "name of its key in the data, and export as JSON"
        )
    paths, index = images[keys[0]], region.item_index
    if not 0 <= (index or 0) < len(paths) or (index is None and len(paths) > 1):
        raise ActiveShapeError(f"expected the item_index of one of {len(paths)} images, found {index}: export as JSON")
    return paths[index or 0]


def _gist(name: str) -> set[str]:
    """What side_img, imageSide and side have in common."""
    return {word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+", name)} - FILLERS


def _chosen(task: Task, source: Source) -> list[Region]:
    done = [it for it in task.annotations or task.completions if not (it.was_cancelled or it.skipped)]
    source.skip("other annotations of the same image", max(len(done) - 1, 0))
    source.skip("predictions that nobody has confirmed", 0 if done else len(task.predictions or ()))
    return max(reversed(done), key=lambda it: (it.ground_truth, cell(it.created_at))).result if done else []


def _minimal(raw: msgspec.Raw) -> tuple[dict[str, Any], Annotation]:
    """JSON-MIN has the data and each control's values side by side."""
    data, annotation = {}, Annotation()
    for key, part in decoded(raw, dict[str, msgspec.Raw]).items():
        value = decoded(part, object)
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            annotation.result += [
                Region("keypoint" if v.keypointlabels else RECTANGLE if v.height else key, from_name=key, value=v)
                for v in decoded(part, list[Value])
            ]
        elif key == "created_at":
            annotation.created_at = cell(value)
        elif key not in BOOKKEEPING:
            data[key] = value
    return data, annotation


def _drawn(regions: list[Region]) -> list[Drawn]:
    """A point's label may be a region of its own, with the same id. Its parent is the object that it belongs to."""
    labels = {region.id: region.value.labels for region in regions if region.type == "labels"}
    parents, drawn = {region.parent for region in regions} - {None}, []
    for region in regions:
        value, kind = region.value, "keypoint" if region.value.keypointlabels else region.type.removesuffix("labels")
        corner = np.array([[value.x, value.y]], float) / 100
        if kind == "keypoint":
            names = value.keypointlabels or labels.get(region.id) or [region.from_name or POINT]
            drawn.append(Drawn(POINT, str(names[0]).strip(), corner, region.parent))
        elif kind == RECTANGLE and not value.rotation:
            corners = corner + np.array([(0, 0), (value.width, value.height)], float) / 100
            drawn.append(Drawn(RECTANGLE, "", corners, region.id if region.id in parents else None))
        elif kind not in ("", "choices"):
            drawn.append(Drawn("turned rectangle" if kind == RECTANGLE else kind, "", NO_POINTS))
    return drawn


def _path(address: Any) -> str:
    """An image's path from its address, such as /data/local-files/?d=scans%5Ca.png or s3://bucket/scans/a.png."""
    if not isinstance(address, str):
        return ""
    if local := re.search(r"/local-files/?\?d=(.*)", address):
        return unquote(local[1])
    if address.startswith("/data/upload/"):  # the folder is the server's own
        return unquote(address.rpartition("/")[2])
    if remote := re.match(r"(?:[a-z0-9-]+://[^/]*|(?=/data/))([^?]*)", address):
        return unquote(remote[1])
    return address


FORMAT = Format(
    name="labelstudio",
    title="Label Studio JSON",
    suffixes=(".json",),
    recognise=re.compile(r'\s*[\[{].*?"(original_width|keypointlabels|file_upload|result)"\s*:', re.S).match,
    read=read,
    frame=IN_FRACTIONS,
    boxes_from_points=True,
)
