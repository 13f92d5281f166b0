"""COCO keypoints, as CVAT, Label Studio and MMPose exchange them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from ..model.dataset import Dataset, indices_by
from ..model.scheme import Scheme
from .edges import contours_of, edges_of
from .interface import (
    CATEGORY,
    HIDDEN_POINTS,
    NO_POINTS,
    SHOWN,
    Entry,
    Format,
    Holds,
    Source,
    Target,
    bounding_box,
    categories,
    cells_of,
    given_box,
)
from .trees import Name, cell, decoded, read_json, stated_size, to_json

HIDDEN = 1  # the visibility of a point that is placed, but not to be seen


class Image(msgspec.Struct):
    id: Name
    file_name: str = ""
    width: Any = None
    height: Any = None


class Category(msgspec.Struct):
    id: Name
    name: Name = ""
    keypoints: list[Name] | None = None
    skeleton: list[Any] | None = None
    scheme: Any = None


class Annotation(msgspec.Struct):
    image_id: Name
    category_id: Name | None = None
    keypoints: list[float | list[float | None] | None] | None = None
    bbox: list[float | None] | None = None
    bbox_from_keypoints: bool = False
    iscrowd: Name | bool | None = 0
    segmentation: msgspec.Raw = msgspec.Raw()
    attributes: dict[str, Any] | list[Any] | None = None


class File(msgspec.Struct):
    images: list[Image]
    annotations: list[msgspec.Raw]  # each is decoded by itself, so that one bad one spoils no other
    categories: list[Category] | None = None


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source, File)
    images, kinds = _by_id(content.images, "images"), _by_id(content.categories or [], "categories")
    schemes = {key: _scheme(category, source) for key, category in kinds.items()}
    sizes, unmarked = {key: stated_size(image.width, image.height) for key, image in images.items()}, dict(images)
    for number, raw in enumerate(content.annotations):
        try:
            annotation = decoded(raw, Annotation)
            image_id, category_id = str(annotation.image_id), str(annotation.category_id)
            if image_id not in images:
                raise ActiveShapeError(f"expected the id of one of the images, found {annotation.image_id!r:.40}")
            unmarked.pop(image_id, None)
            if annotation.iscrowd in (1, "1"):
                source.skip("crowds")
                continue
            entry = _entry(annotation, images[image_id], kinds.get(category_id), source)
        except ActiveShapeError as error:
            source.refuse(f"annotation {number}", error)
            continue
        entry.where, entry.scheme, entry.size = f"annotation {number}", schemes.get(category_id), sizes[image_id]
        yield entry
    yield from (Entry(image.file_name, NO_POINTS) for image in unmarked.values())


def _entry(annotation: Annotation, image: Image, category: Category | None, source: Source) -> Entry:
    try:
        keypoints = np.array(annotation.keypoints or [], float).reshape(-1, 3)
    except ValueError as error:
        found = f"{annotation.keypoints!r:.60}"
        raise ActiveShapeError(f"expected numbers in groups of 3 as keypoints, found {found}") from error
    entry = Entry(image.file_name, np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan))
    if annotation.bbox and not annotation.bbox_from_keypoints:
        if len(annotation.bbox) < 4:
            raise ActiveShapeError(f"expected 4 numbers as bbox, found {annotation.bbox}")
        entry.box = [np.nan if value is None else value for value in annotation.bbox[:4]]
    entry.columns = {}
    if category:
        entry.part, is_ours = str(category.name or category.id), isinstance(category.scheme, dict)
        entry.marked_on = SHOWN if is_ours else ""
        if not (is_ours and entry.part == (category.scheme.get("name") or "object")):
            entry.columns[CATEGORY] = entry.part
    if isinstance(annotation.attributes, dict):
        entry.columns |= {heading: cell(value) for heading, value in annotation.attributes.items()}
    if len(annotation.segmentation) > len("null"):
        source.notes.unkept.add("segmentations")
    if HIDDEN in keypoints[:, 2].tolist():
        source.notes.unkept.add(HIDDEN_POINTS)
    return entry


def _by_id(items: list[Any], what: str) -> dict[str, Any]:
    by_id: dict[str, Any] = {}
    for item in items:
        if by_id.setdefault(str(item.id), item) is not item:
            raise ActiveShapeError(f"expected each of the {what} to have an id of its own, found {item.id!r:.60} twice")
    return by_id


def _scheme(category: Category, source: Source) -> Scheme | None:
    if not category.keypoints:
        return None
    scheme = Scheme(names=tuple(str(name).strip() for name in category.keypoints))
    if category.scheme is not None and (whole := Scheme.from_dict(category.scheme)).names == scheme.names:
        return whole
    skeleton = category.skeleton or []
    base = 0 if any(isinstance(edge, list) and 0 in edge for edge in skeleton) else 1  # some tools count from 0
    return replace(scheme, contours=contours_of(skeleton, len(scheme), source, base))


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    images, image_ids = [], {}
    for number, (image, (first, *_)) in enumerate(indices_by(target.images).items(), 1):
        width, height = target.sizes[first] or (0, 0)
        images.append({"id": number, "file_name": image, "width": width, "height": height})
        image_ids[image] = number
    scheme = dataset.scheme
    names = dict.fromkeys(categories(dataset) or ["object"])
    skeleton = [[a + 1, b + 1] for a, b in edges_of(scheme)]
    points = {"supercategory": "object", "keypoints": scheme.names, "skeleton": skeleton, "scheme": scheme.to_dict()}
    listed = [{"id": number, "name": name, **points} for number, name in enumerate(names, 1)]
    annotations = [
        {"id": index + 1, "image_id": image_ids[image], "category_id": number + 1, **_object(dataset, index)}
        for index, (image, number) in enumerate(zip(target.images, target.classes, strict=True))
    ]
    yield to_json({"info": {}, "licenses": [], "categories": listed, "images": images, "annotations": annotations})


def _object(dataset: Dataset, index: int) -> dict[str, Any]:
    shape, given = dataset.shapes[index], given_box(dataset, index)
    placed, box = ~np.isnan(shape[:, 0]), given or bounding_box(shape)
    triples = [(x, y, 2) if there else (0, 0, 0) for (x, y), there in zip(shape.tolist(), placed, strict=True)]
    attributes = {heading: text for heading, text in cells_of(dataset, index).items() if heading != CATEGORY}
    return {
        "iscrowd": 0,
        "keypoints": [value for triple in triples for value in triple],
        "num_keypoints": int(placed.sum()),
        "bbox": box,
        "area": box[2] * box[3],
        # Read back as a detection, a box made from the points would give the answer away.
        **({} if given else {"bbox_from_keypoints": True}),
        **({"attributes": attributes} if attributes else {}),
    }


def _recognise(head: str) -> bool:
    """Label Studio's tasks and Datumaro's items have annotations too."""
    has_list = re.match(r'\s*\{.*?"(images|annotations|categories)"\s*:\s*\[', head, re.S)
    return bool(has_list) and not re.search(r'"categories"\s*:\s*\{|"result"\s*:\s*\[', head)


FORMAT = Format(
    name="coco",
    title="COCO keypoints",
    suffixes=(".json",),
    recognise=_recognise,
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.WHOLE_SCHEME | Holds.BOXES | Holds.COLUMNS | Holds.IMAGE_NAMES | Holds.IMAGE_SIZES,
    marked_on="",
    boxes_from_points=True,
    keeps_names=True,
)
