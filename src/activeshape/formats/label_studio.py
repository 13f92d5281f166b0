"""Label Studio's JSON and JSON-MIN: a list of tasks, with key points in hundredths of their image's size."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from ..images.names import IMAGE_SUFFIXES
from .base import IN_FRACTIONS, NO_POINTS, Entry, Format, Source
from .drawings import POINT, RECTANGLE, Drawn, drawn_objects
from .trees import Name, cell, decoded, read_json, stated_size

BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}  # of a JSON-MIN task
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
    value: Value = msgspec.field(default_factory=Value)
    original_width: Any = None
    original_height: Any = None


class Annotation(msgspec.Struct):
    result: list[Region] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class Task(msgspec.Struct):
    data: dict[str, Any] | None = None
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # their name before version 1


def read(source: Source) -> Iterator[Entry]:
    is_list = source.head().lstrip().startswith("[")
    for number, raw in enumerate(
        read_json(source, list[msgspec.Raw]) if is_list else [read_json(source, msgspec.Raw)], 1
    ):
        try:
            entries = _entries(raw, f"task {number}", source)
        except ActiveShapeError as error:
            source.refuse(f"task {number}", error)
        else:
            yield from entries


def _entries(raw: msgspec.Raw, where: str, source: Source) -> list[Entry]:
    task = decoded(raw, Task)
    data, regions = _minimal(raw) if task.data is None else (task.data, _chosen(task, source))
    key = next((key for key, value in data.items() if _path(value).lower().endswith(IMAGE_SUFFIXES)), "image")
    image = _path(data.pop(key, ""))
    columns = {heading: cell(value) for heading, value in data.items()}
    columns |= {
        region.from_name: ", ".join(map(str, region.value.choices)) for region in regions if region.value.choices
    }
    sizes = (stated_size(it.original_width, it.original_height) for region in regions for it in (region, region.value))
    entries, size = list(drawn_objects(image, _drawn(regions), source, where)), next(filter(None, sizes), None)
    for entry in entries:
        entry.size, entry.columns, entry.alias = size, columns, _UPLOADED.sub("", image)
    return entries


def _chosen(task: Task, source: Source) -> list[Region]:
    """The annotation that is marked as the truth, or else the latest."""
    done = [annotation for annotation in task.annotations or task.completions if not annotation.was_cancelled]
    source.skip("other annotations of the same image", max(len(done) - 1, 0))
    return max(reversed(done), key=lambda annotation: annotation.ground_truth).result if done else []


def _minimal(raw: msgspec.Raw) -> tuple[dict[str, Any], list[Region]]:
    """JSON-MIN has the data and each control's values side by side."""
    data, regions = {}, []
    for key, part in decoded(raw, dict[str, msgspec.Raw]).items():
        value = decoded(part, object)
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            values = decoded(part, list[Value])
            regions += [
                Region("keypoint" if v.keypointlabels else RECTANGLE if v.height else key, value=v) for v in values
            ]
        elif key not in BOOKKEEPING:
            data[key] = value
    return data, regions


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
