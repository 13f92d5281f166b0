"""The order of the contact sheet: objects or single points, the least sure first."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..geometry import procrustes, radius
from .marks import ANY, CHECKED, Object, Point, coordinates, object_sureness, sureness
from .store import Store
from .suggestions import Suggestions

MOST_POINTS = 20_000  # listed at once; more come as these are checked
SHAPES_FOR_MEAN = 100


def contact_sheet(store: Store, suggestions: Suggestions, present: Collection[str], show: str) -> dict[str, Any]:
    """`tiles` has the image, object and landmark of each, and `mean` the shape that they are aligned to.

    Images in which nothing was found come first, as tiles with no object. After the objects come the images that are
    `unsearched` yet, and then those that were skipped or have no object, so that this can be taken back.

    Args:
        show: "objects", "points" for those of all landmarks, or one landmark's id.
    """
    ids = store.landmarks().ids
    nothing_found, unsearched, set_aside, places, objects = [], [], [], [], []
    for name, sheet in store.sheets():
        if name not in present:
            continue
        items, blank = suggestions.latest(sheet).objects, (sheet.image, None, None)
        if sheet.marks.skipped or sheet.marks.empty:
            set_aside.append((sheet.image, 0, None) if items else blank)
        elif items:
            places += [(sheet.image, index) for index in range(len(items))]
            objects += items
        elif suggestions.has(sheet.image) or store.records(sheet.image):
            nothing_found.append(blank)
        else:
            unsearched.append(blank)
    if show == "objects":
        order = np.argsort([item.accepted + object_sureness(item, ids) for item in objects], kind="stable")
        tiles: list[tuple] = [*nothing_found, *((*places[index], None) for index in order), *unsearched, *set_aside]
    else:
        shown = [id for id in ids if show in (id, "points")]
        ranks = [_rank(item.points.get(id)) for item in objects for id in shown]
        order = np.argsort(ranks, kind="stable")[: MOST_POINTS if show == "points" else None].tolist()
        tiles = [(*places[index // len(shown)], shown[index % len(shown)]) for index in order]
    return {"tiles": tiles, "mean": _mean(objects, ids), "unsearched": len(unsearched) * (show == "objects")}


def _rank(point: Point | None) -> float:
    """A point with no place shows nothing to judge, so it comes after the other predictions."""
    if point and point.state in CHECKED:
        return 3
    return 2 if point is None or point.x is None else sureness(point)


def _mean(objects: list[Object], ids: list[str]) -> dict[str, dict[str, float]]:
    sample = [coordinates(item.points, ids, ANY) for item in objects[:: max(1, len(objects) // SHAPES_FOR_MEAN)]]
    shapes = np.array([shape for shape in sample if not np.isnan(shape).all() and radius(shape) > 0])
    if not len(shapes):
        return {}
    known = np.flatnonzero(~np.isnan(shapes[..., 0]).all(0))
    mean = np.nan_to_num(procrustes(shapes[:, known])[0]).tolist()
    return {ids[index]: {"x": x, "y": y} for index, (x, y) in zip(known, mean, strict=True)}
