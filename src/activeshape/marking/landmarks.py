"""A project's landmarks. Marks refer to them by id, so renaming, adding and removing one disturbs no other.

    {"points": [{"id": "a1", "name": "snout", "partner": ID}], "contours": [[ID, ...]], "removed": [...]}

`partner` is the mirror partner, and the point itself on the midline. A closed contour repeats its first id last.
`removed` has the id, name and index of each former landmark that still has marks, and so can be restored.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..scheme import Scheme, check_point_count
from .checks import expect, refusal

Landmarks = dict[str, Any]

NO_LANDMARKS: Landmarks = {"points": [], "contours": [], "removed": []}


def ids_of(landmarks: Landmarks) -> list[str]:
    return [point["id"] for point in landmarks["points"]]


def checked_landmarks(landmarks: Any) -> Landmarks:
    """A copy of the points and contours, which are all that the page may set."""
    expect(landmarks, dict, "landmarks")
    points = [_checked_point(point) for point in expect(landmarks.get("points"), list, "landmarks")]
    if points:
        check_point_count(len(points))
    for field in "id", "name":
        for value, count in Counter(point[field] for point in points).items():
            if count > 1 or not value.strip() or not value.isprintable():
                raise refusal("landmarks", f"a different, printable {field} for each", value)
    partners = {point["id"]: point["partner"] for point in points}
    for point in points:
        if point["partner"] is not None and partners.get(point["partner"]) != point["id"]:
            raise refusal(f"landmark {point['name']!r}", "a partner that is paired with it in turn", point["partner"])
    contours = expect(landmarks.get("contours"), list, "contours")
    for contour in contours:
        members = {expect(member, str, "contour") for member in expect(contour, list, "contour")}
        if len(members) < 2 or not members <= partners.keys():
            raise refusal("contour", "the ids of two landmarks or more", contour)
    return {"points": points, "contours": contours}


def _checked_point(point: Any) -> dict[str, Any]:
    partner = expect(point, dict, "landmark").get("partner")
    return {
        "id": expect(point.get("id"), str, "a landmark's id"),
        "name": expect(point.get("name"), str, "a landmark's name"),
        "partner": None if partner is None else expect(partner, str, "a landmark's partner"),
    }


def from_scheme(scheme: Scheme) -> Landmarks:
    """`origin` keeps what the page cannot edit."""
    ids = [f"#{name}" for name in scheme.names]  # a bare name might be one that every JavaScript object has
    partners = [None] * len(ids) if scheme.mirror is None else [ids[partner] for partner in scheme.mirror]
    return {
        "points": [{"id": ids[i], "name": name, "partner": partners[i]} for i, name in enumerate(scheme.names)],
        "contours": [[ids[index] for index in contour] for contour in scheme.contours],
        "origin": {
            "name": scheme.name,
            "names": list(scheme.names),
            "reference": [ids[index] for index in scheme.reference or ()],
            "detector": scheme.detector,
        },
    }


def to_scheme(landmarks: Landmarks, ids: Sequence[str]) -> Scheme:
    """The scheme of these landmarks. It is mirrored only if every one has a partner among them."""
    index = {landmark: i for i, landmark in enumerate(ids)}
    points = {point["id"]: point for point in landmarks["points"]}
    names = tuple(points[landmark]["name"] for landmark in ids)
    partners = [points[landmark]["partner"] for landmark in ids]
    origin = landmarks.get("origin", {})
    reference = [index[landmark] for landmark in origin.get("reference", ()) if landmark in index]
    contours = (_among(contour, index) for contour in landmarks["contours"])
    return Scheme(
        names=names,
        name=origin["name"] if origin.get("names") == list(names) else "",
        contours=tuple(contour for contour in contours if len(contour) > 1),
        mirror=tuple(index[partner] for partner in partners) if index.keys() >= set(partners) else None,
        reference=(reference[0], reference[1]) if len(reference) == 2 else None,
        detector=origin.get("detector"),
    )


def _among(contour: list[str], index: dict[str, int]) -> tuple[int, ...]:
    members = tuple(dict.fromkeys(index[landmark] for landmark in contour if landmark in index))
    return members + members[:1] if contour[0] == contour[-1] and len(members) > 2 else members
