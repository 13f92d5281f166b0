"""The marks on one image, as the plain JSON that the page, the server and the project file share.

    {"empty": false, "objects": [{"accepted": true, "points": {LANDMARK_ID: {"x": 1.5, "y": 2, "state": "placed"}}}]}

`empty` says that a person found nothing to mark. A landmark with no entry in `points` is open.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .checks import expect, number, one_of, refusal

Marks = dict[str, Any]
Points = dict[str, dict[str, Any]]

STATES = ("placed", "accepted", "missing", "predicted")
LABELS = ("placed", "accepted")
FARTHEST_POINT = 1e6  # pixels from the corner
NO_MARKS: Marks = {"empty": False, "objects": []}


def checked_marks(marks: Any) -> Marks:
    """A copy that holds only the known fields, each of the right kind."""
    expect(marks, dict, "marks")
    objects = [_checked_object(item) for item in expect(marks.get("objects"), list, "objects")]
    return {"empty": expect(marks.get("empty", False), bool, "empty") and not objects, "objects": objects}


def checked_points(points: Any) -> Points:
    return {landmark: _checked_point(point) for landmark, point in expect(points, dict, "points").items()}


def _checked_object(item: Any) -> dict[str, Any]:
    expect(item, dict, "object")
    checked = {"accepted": expect(item.get("accepted"), bool, "accepted"), "points": checked_points(item.get("points"))}
    # What imported annotations say about an object is carried through to the export.
    checked |= {key: expect(item[key], str, key) for key in ("group", "id") if key in item}
    if "scale" in item:
        checked["scale"] = number(item["scale"], "scale")
    if "box" in item:
        checked["box"] = [number(value, "box") for value in expect(item["box"], list, "box")]
        if len(item["box"]) != 4:
            raise refusal("box", "left, top, width and height", item["box"])
    return checked


def _checked_point(point: Any) -> dict[str, Any]:
    state = one_of(expect(point, dict, "point").get("state"), STATES, "state")
    if state == "missing":
        return {"state": state}
    x, y = number(point.get("x"), "x", FARTHEST_POINT), number(point.get("y"), "y", FARTHEST_POINT)
    checked = {"x": x, "y": y, "state": state}
    if state == "predicted" and point.get("confidence") is not None:
        checked["confidence"] = number(point["confidence"], "confidence", 1)
    return checked


def settled(points: Points) -> set[str]:
    """The landmarks on which a person has decided, and which no prediction may touch."""
    return {landmark for landmark, point in points.items() if point["state"] != "predicted"}


def status(marks: Marks, landmarks: Collection[str]) -> str:
    """Whether an image is "unmarked", "started" or "done"."""
    if not any(item["accepted"] or settled(item["points"]) for item in marks["objects"]):
        return "done" if marks["empty"] else "unmarked"
    complete = all(item["accepted"] and settled(item["points"]).issuperset(landmarks) for item in marks["objects"])
    return "done" if complete else "started"


def coordinates(points: Points, landmarks: Sequence[str], states: Collection[str] = LABELS) -> np.ndarray:
    """(n, 2) x, y of the landmarks whose point is in one of `states`, and NaN for the others."""
    found = (points.get(landmark) for landmark in landmarks)
    rows = [(point["x"], point["y"]) if point and point["state"] in states else (np.nan, np.nan) for point in found]
    return np.array(rows, float).reshape(-1, 2)
