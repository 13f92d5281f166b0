"""Changes to a COCO file. Every other value stays, and so does the indentation."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...formats.interface import bounding_box
from .amendment import Amendment, Original, place_of

VISIBLE = 2


def patched(original: Original, changes: Sequence[Amendment]) -> str:
    content = json.loads(original.text.lstrip("\ufeff"))
    annotations, images = content["annotations"], {image.get("file_name"): image for image in content["images"]}
    marked = (entry for entry in reversed(original.entries) if not np.isnan(entry.points).all())
    examples = {name: annotations[place_of(entry) or 0] for entry in marked for name in (entry.part, "")}
    free_annotation, free_image, removed = _free_id(annotations), _free_id(content["images"]), set()
    for change in changes:
        if change.shape is None:
            removed.add(change.place)
        elif change.place is not None:
            _set_points(annotations[change.place], change.shape, list(change.points))
        else:
            if change.image not in images:
                width, height = change.size
                images[change.image] = {"id": free_image, "file_name": change.image, "width": width, "height": height}
                content["images"].append(images[change.image])
                free_image += 1
            new = {"id": free_annotation, "image_id": images[change.image]["id"]}
            new |= {
                "category_id": examples.get(change.category, {}).get("category_id"),
                "iscrowd": 0,
                "num_keypoints": 0,
            }
            annotations.append(_set_points(new | {"bbox_from_keypoints": True}, change.shape, list(change.points)))
            free_annotation += 1
    content["annotations"] = [annotation for place, annotation in enumerate(annotations) if place not in removed]
    indent = re.match(r"\W*?\{\r?\n([ \t]*)", original.text)
    text = json.dumps(content, indent=indent and indent[1], ensure_ascii=original.text.isascii()) + "\n"
    return text.replace("\n", original.newline)


def _free_id(items: list[dict[str, Any]]) -> int:
    return 1 + max((int(id) for item in items if (id := str(item.get("id"))).isdecimal()), default=0)


def _set_points(annotation: dict[str, Any], shape: np.ndarray, points: list[int]) -> dict[str, Any]:
    """A point that was hidden stays hidden."""
    if not points:
        return annotation
    given = annotation.get("keypoints") or []
    triples = np.array(given, object).reshape(-1, 3).tolist()
    triples = triples if len(triples) == len(shape) else [[0, 0, 0] for _ in shape]
    for point in points:
        x, y = shape[point].round(3).tolist()
        triples[point] = [0, 0, 0] if np.isnan(x) else [x, y, triples[point][2] or VISIBLE]
    is_nested = given and isinstance(given[0], list)
    annotation["keypoints"] = triples if is_nested else [value for triple in triples for value in triple]
    if "num_keypoints" in annotation:
        annotation["num_keypoints"] = int(np.isfinite(shape[:, 0]).sum())
    if annotation.get("bbox_from_keypoints"):
        box = bounding_box(shape.round(3))
        annotation |= {"bbox": box, "area": box[2] * box[3]}
    return annotation
