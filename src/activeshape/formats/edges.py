"""Contours to and from the lists of edges that COCO, LJSON and .asf store."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from ..model.scheme import Scheme
from .interface import Source


def edges_of(scheme: Scheme) -> list[tuple[int, int]]:
    return [edge for contour in scheme.contours for edge in pairwise(contour)]


def contours_of(edges: Iterable[Any], count: int, source: Source, base: int = 0) -> tuple[tuple[int, ...], ...]:
    """Join edges end to start. Their indices count from `base`, among `count` points."""
    onward: dict[int, deque[int]] = {}
    for edge in edges:
        is_pair = isinstance(edge, list | tuple) and len(edge) == 2
        if not is_pair or any(index not in range(base, base + count) for index in edge):
            source.skip(f"the edge {edge!s:.30}, which does not join two of the points {base} to {base + count - 1}")
        elif edge[0] != edge[1]:
            onward.setdefault(int(edge[0]) - base, deque()).append(int(edge[1]) - base)
    entered = {point for ends in onward.values() for point in ends}
    order = {point: place for place, point in enumerate(onward)}
    contours = []
    for start in sorted(onward, key=entered.__contains__):  # open contours first, so that each is taken from its end
        while onward[start]:
            contour = [start, onward[start].popleft()]
            while contour[-1] != start and onward.get(contour[-1]):
                contour.append(onward[contour[-1]].popleft())
            contours.append(tuple(contour))
    return tuple(sorted(contours, key=lambda contour: order[contour[0]]))
