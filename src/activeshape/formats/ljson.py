"""menpo's LJSON, versions 2 and 3: points as y, x with their connectivity, paired with the image by name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .edges import contours_of, edges_of
from .interface import Entry, Format, Holds, Source, Target
from .trees import point_array, read_json, to_json

MAIN_GROUP = "LJSON"


class Label(msgspec.Struct):
    label: str
    mask: list[int]


class Landmarks(msgspec.Struct):
    points: list[list[float | None]]
    connectivity: list[Any] | None = None


class Group(msgspec.Struct):
    """A file of version 2 is one, and a file of version 3 has several."""

    version: Literal[2, 3] = 2
    landmarks: Landmarks | None = None
    labels: list[Label] | None = None
    groups: dict[str, Group] | None = None


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source, Group)
    groups = {MAIN_GROUP: content} if content.groups is None else content.groups
    for name, group in groups.items():
        if source.only is None and name != MAIN_GROUP and MAIN_GROUP in groups:
            source.skip(f"groups named {name!r:.40} (see --only)")
            continue
        if group.landmarks is None:
            raise ActiveShapeError('expected an object as "landmarks", found none')
        points = point_array(group.landmarks.points)[:, ::-1]
        scheme = _named(group.labels or [], len(points), source)
        contours = contours_of(group.landmarks.connectivity or [], len(points), source)
        yield Entry("", points, f"group {name!r:.40}", replace(scheme, contours=contours), part=name)


def _named(labels: list[Label], count: int, source: Source) -> Scheme:
    """Labels name the points if each point has one to itself."""
    names = {tuple(label.mask): label.label.strip() for label in labels}
    own = [names.get((index,), "") for index in range(count)]
    if all(own) and len(set(own)) == count:
        return Scheme(names=tuple(own))
    if len(labels) > 1:
        source.notes.unkept.add("the labels of groups of points")
    return Scheme.numbered(count)


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    scheme = dataset.scheme
    labels = [{"label": name, "mask": [index]} for index, name in enumerate(scheme.names)]
    if len(scheme) > 1 and scheme.names == Scheme.numbered(len(scheme)).names:  # as they will be read
        labels = [{"label": "all", "mask": list(range(len(scheme)))}]
    points = [[None, None] if np.isnan(x) else [y, x] for x, y in dataset.shapes[0].tolist()]
    group = {"labels": labels, "landmarks": {"connectivity": edges_of(scheme), "points": points}}
    yield to_json({"version": 3, "groups": {MAIN_GROUP: group}})


FORMAT = Format(
    name="ljson",
    title="menpo LJSON",
    suffixes=(".ljson",),
    recognise=re.compile(r'\s*\{.*?"landmarks"\s*:\s*\{', re.S).match,
    read=read,
    write=write,
    holds=Holds.ANY_POINTS | Holds.POINT_NAMES | Holds.CONTOURS,
    file_for="object",
    gathered="*",
)
