"""The order of the contact sheet: objects or single points, the least sure first."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..geometry import procrustes, radius
from .marks import ANY, Object, coordinates, object_sureness, sureness
from .store import Store
from .suggestions import Suggestions

MOST_POINTS = 20_000  # listed at once; more come as these are checked
SHAPES_FOR_MEAN = 100


def contact_sheet(store: Store, suggestions: Suggestions, present: Collection[str], show: str) -> dict[str, Any]:
    """`tiles` has the image, object and landmark of each, and `mean` the shape that they are aligned to.

    An image in which nothing was found has a tile with no object, ahead of all others; one not yet searched, last.

    Args:
        show: "objects", "points" for those of all landmarks, or one landmark's id.
    """
    ids = store.landmarks().ids
    blank, places, objects = [], [], []
    for name, sheet in store.sheets("status != 'skipped'"):
        if name in present and not sheet.marks.empty:
            items = suggestions.latest(sheet).objects
            blank += [] if items else [sheet.image]
            places += [(sheet.image, index) for index in range(len(items))]
            objects += items
    if show == "objects":
        order = np.argsort([item.accepted + object_sureness(item, ids) for item in objects], kind="stable")
        tiles: list[tuple] = [(image, None, None) for image in blank if suggestions.has(image)]
        tiles += [(*places[index], None) for index in order]
        tiles += [(image, None, None) for image in blank if not suggestions.has(image)]
    else:
        shown = [id for id in ids if show in (id, "points")]
        ranks = [sureness(item.points.get(id)) for item in objects for id in shown]
        order = np.argsort(ranks, kind="stable")[: MOST_POINTS if show == "points" else None].tolist()
        tiles = [(*places[index // len(shown)], shown[index % len(shown)]) for index in order]
    return {"tiles": tiles, "mean": _mean(objects, ids)}


def _mean(objects: list[Object], ids: list[str]) -> dict[str, dict[str, float]]:
    sample = [coordinates(item.points, ids, ANY) for item in objects[:: max(1, len(objects) // SHAPES_FOR_MEAN)]]
    shapes = np.array([shape for shape in sample if not np.isnan(shape).all() and radius(shape) > 0])
    if not len(shapes):
        return {}
    known = np.flatnonzero(~np.isnan(shapes[..., 0]).all(0))
    mean = np.nan_to_num(procrustes(shapes[:, known])[0]).tolist()
    return {ids[index]: {"x": x, "y": y} for index, (x, y) in zip(known, mean, strict=True)}
