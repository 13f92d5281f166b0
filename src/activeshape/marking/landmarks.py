"""A project's landmarks. Marks refer to them by id, so no change to one disturbs another."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._core.errors import ActiveShapeError
from ..model.scheme import Scheme, check_point_count
from .marks import Plain, Positive


class Landmark(Plain, frozen=True):
    """One landmark.

    Attributes:
        partner: its mirror partner's id, which is its own on the midline.
        removed: such a landmark keeps its place in the order, its contours and its marks, to be restored with them.
        draft: the image that it was clicked on, until an image is accepted. Deleting that click takes it back.
    """

    id: str
    name: str
    partner: str | None = None
    removed: bool = False
    draft: int | None = None


class Landmarks(Plain, frozen=True):
    """What holds for all images.

    Attributes:
        contours: chains of ids. A closed one repeats its first id last.
        scale: real units a pixel, for images with no scale of their own.
        scale_replaces: whether it also replaces the scales that came with annotations or images.
    """

    points: list[Landmark]
    contours: list[list[str]]
    scale: Positive | None = None
    scale_replaces: bool = False

    def __post_init__(self) -> None:
        if self.live:
            check_point_count(len(self.live))
        for field, points in ("id", self.points), ("name", self.live):
            for value, count in Counter(getattr(point, field) for point in points).items():
                if count > 1 or not value.strip() or not value.isprintable():
                    raise ValueError(f"Expected a different, printable {field} for each landmark, got {value!r:.40}")
        partners = {point.id: point.partner for point in self.points}
        for point in self.points:
            if point.partner is not None and partners.get(point.partner) != point.id:
                raise ValueError(f"Expected the partner of {point.name!r:.40} to be paired with it in turn")
        if any(len(set(contour)) < 2 or not partners.keys() >= set(contour) for contour in self.contours):
            raise ValueError("Expected the ids of two landmarks or more in every contour")

    @property
    def live(self) -> list[Landmark]:
        return [point for point in self.points if not point.removed]

    @property
    def ids(self) -> list[str]:
        return [point.id for point in self.live]


NO_LANDMARKS = Landmarks([], [])


def id_for(name: str) -> str:
    """Of a scheme's point. A bare name might be one that every JavaScript object has."""
    return f"#{name}"


def from_scheme(scheme: Scheme) -> Landmarks:
    ids = list(map(id_for, scheme.names))
    pairs = list(enumerate(scheme.mirror)) if scheme.mirror else scheme.pairs
    partners = {ids[one]: ids[other] for pair in pairs for one, other in (pair, pair[::-1])}
    points = [Landmark(id, name, partners.get(id)) for id, name in zip(ids, scheme.names, strict=True)]
    return Landmarks(points, [[ids[index] for index in contour] for contour in scheme.contours])


def to_scheme(landmarks: Landmarks, ids: Sequence[str], original: Scheme | None = None) -> Scheme:
    """The scheme of these landmarks, with what the page cannot edit taken from the one that the project began with."""
    index = {landmark: i for i, landmark in enumerate(ids)}
    points = {point.id: point for point in landmarks.points}
    partners = {index[id]: index[partner] for id in ids if (partner := points[id].partner) in index}
    whole = len(partners) == len(ids)
    contours = (_among(contour, index) for contour in landmarks.contours)
    scheme = Scheme(
        names=tuple(points[landmark].name for landmark in ids),
        contours=tuple(contour for contour in contours if len(contour) > 1),
        mirror=tuple(partners.values()) if whole else None,
        pairs=() if whole else tuple((one, other) for one, other in partners.items() if one <= other),
    )
    return scheme if original is None else _with_original(scheme, original, index)


def _among(contour: list[str], index: dict[str, int]) -> tuple[int, ...]:
    members = tuple(dict.fromkeys(index[landmark] for landmark in contour if landmark in index))
    return members + members[:1] if contour[0] == contour[-1] and len(members) > 2 else members


def _with_original(scheme: Scheme, original: Scheme, index: dict[str, int]) -> Scheme:
    """Each part that still has all that it needs."""
    places = [index.get(id_for(name)) for name in original.names]
    scheme = replace(scheme, name=original.name * (original.names == scheme.names), detector=original.detector)

    def add(**part: Any) -> None:
        nonlocal scheme
        with suppress(ActiveShapeError):
            scheme = replace(scheme, **part)

    def moved(arguments: Sequence[int | str]) -> tuple:
        return tuple(each if isinstance(each, str) else places[each] for each in arguments)

    add(reference=original.reference and moved(original.reference))
    add(semilandmarks=[place for place in moved(original.semilandmarks) if place is not None])
    for measurement in original.measurements:
        add(measurements=(*scheme.measurements, measurement._replace(arguments=moved(measurement.arguments))))
    return scheme
