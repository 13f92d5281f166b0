"""menpo's LJSON, versions 2 and 3: points as y, x with their connectivity, paired with the image by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..scheme import Scheme
from .base import Entry, Format, Source
from .edges import contours_of, edges_of
from .trees import array, member, read_json, to_json

MAIN_GROUP = "LJSON"


def read(source: Source) -> Iterator[Entry]:
    content = read_json(source)
    groups = member(content, "groups", dict, {MAIN_GROUP: content})
    if content.get("version", 2) not in (2, 3, "2", "3"):
        raise ActiveShapeError(f"expected LJSON version 2 or 3, found {content['version']!r:.40}")
    for name, group in groups.items():
        if source.only is None and name != MAIN_GROUP and MAIN_GROUP in groups:
            source.skipped[f"groups named {name!r:.40} (see --only)"] += 1
            continue
        landmarks = member(group, "landmarks", dict)
        points = array(member(landmarks, "points", list), 2, "points")[:, ::-1]
        scheme = _named(group, len(points))
        contours = contours_of(member(landmarks, "connectivity", list, []), len(points))
        yield Entry("", points, f"group {name!r:.40}", replace(scheme, contours=contours), part=name)


def _named(group: Any, count: int) -> Scheme:
    """Labels name the points if each point has one to itself."""
    labels = member(group, "labels", list, [])
    names = {str(member(label, "mask", list)): member(label, "label", str).strip() for label in labels}
    own = [names.get(f"[{index}]", "") for index in range(count)]
    return Scheme(names=tuple(own)) if all(own) and len(set(own)) == count else Scheme.numbered(count)


def write(dataset: Dataset, images: Sequence[str]) -> Iterator[str]:
    scheme = dataset.scheme
    labels = [{"label": name, "mask": [index]} for index, name in enumerate(scheme.names)]
    if len(scheme) > 1 and scheme.is_numbered:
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
    holds=("point names", "contours", "fractions", "missing points"),
    file_for="object",
    gathered="*",
)
