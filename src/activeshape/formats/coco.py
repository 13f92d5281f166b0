"""COCO keypoints, as CVAT, Label Studio and MMPose exchange them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset, indices_by
from ..scheme import Scheme
from .base import Entry, Format, Source, bounding_box, given_box, known_size
from .edges import contours_of, edges_of
from .trees import array, member, read_json, stated_size, to_json


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source)
    images = _by_id(content, "images")
    categories = {key: (str(c.get("name", key)), _scheme(c)) for key, c in _by_id(content, "categories").items()}
    for number, annotation in enumerate(member(content, "annotations", list)):
        where = f"annotation {number}"
        try:
            keypoints = array(member(annotation, "keypoints", list, []), 3, "keypoints")
            if annotation.get("iscrowd") in (1, "1"):
                source.skipped["crowds"] += 1
                continue
            if (image := images.get(str(annotation.get("image_id")))) is None:
                raise ActiveShapeError(
                    f"expected the id of one of the images, found {annotation.get('image_id')!r:.40}"
                )
            part, scheme = categories.get(str(annotation.get("category_id")), ("", None))
            points = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
            entry = Entry(member(image, "file_name", str), points, where, scheme, part=part)
            entry.size = stated_size(image.get("width"), image.get("height"))
            if annotation.get("bbox") and not annotation.get("bbox_from_keypoints"):
                entry.box = array(annotation["bbox"], 4, "bbox")[0].tolist()
        except ActiveShapeError as error:
            raise ActiveShapeError(f"{where}: {error}") from error
        yield entry


def _by_id(content: Any, key: str) -> dict[str, dict[str, Any]]:
    items: dict[str, dict[str, Any]] = {}
    for item in member(content, key, list, [] if key == "categories" else None):
        if not isinstance(item, dict) or "id" not in item or str(item["id"]) in items:
            raise ActiveShapeError(f"expected each of the {key} to have an id of its own, found {item!r:.60}")
        items[str(item["id"])] = item
    return items


def _scheme(category: dict[str, Any]) -> Scheme | None:
    if not (names := member(category, "keypoints", list, [])):
        return None
    scheme = Scheme(names=tuple(str(name).strip() for name in names))
    if "scheme" in category and (whole := Scheme.from_dict(category["scheme"])).names == scheme.names:
        return whole
    skeleton = member(category, "skeleton", list, [])
    base = 0 if any(isinstance(edge, list) and 0 in edge for edge in skeleton) else 1  # some tools count from 0
    return replace(scheme, contours=contours_of(skeleton, len(scheme), base))


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    listed, image_ids = [], {}
    for number, (image, objects) in enumerate(indices_by(images).items(), 1):
        width, height = known_size(dataset, objects[0]) or (0, 0)
        listed.append({"id": number, "file_name": image, "width": width, "height": height})
        image_ids[image] = number
    scheme = dataset.scheme
    category = {"id": 1, "name": scheme.name or "object", "supercategory": "object", "keypoints": scheme.names}
    category |= {"skeleton": [[a + 1, b + 1] for a, b in edges_of(scheme)], "scheme": scheme.to_dict()}
    annotations = [_annotation(dataset, index, image_ids[image]) for index, image in enumerate(images)]
    yield to_json({"info": {}, "licenses": [], "categories": [category], "images": listed, "annotations": annotations})


def _annotation(dataset: Dataset, index: int, image_id: int) -> dict[str, Any]:
    shape, given = dataset.shapes[index], given_box(dataset, index)
    placed, box = ~np.isnan(shape[:, 0]), given or bounding_box(shape)
    triples = [(x, y, 2) if there else (0, 0, 0) for (x, y), there in zip(shape.tolist(), placed, strict=True)]
    return {
        "id": index + 1,
        "image_id": image_id,
        "category_id": 1,
        "iscrowd": 0,
        "keypoints": [value for triple in triples for value in triple],
        "num_keypoints": int(placed.sum()),
        "bbox": box,
        "area": box[2] * box[3],
        # Read back as a detection, a box made from the points would give the answer away.
        **({} if given else {"bbox_from_keypoints": True}),
    }


FORMAT = Format(
    name="coco",
    title="COCO keypoints",
    suffixes=(".json",),
    recognise=re.compile(r'\s*\{.*?"(images|annotations|categories)"\s*:\s*\[', re.S).match,
    read=read,
    write=write,
    holds=("point names", "contours", "the rest of the scheme", "boxes", "fractions", "missing points", "image names"),
)
