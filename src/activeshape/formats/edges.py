"""Contours to and from the lists of edges that COCO, LJSON and .asf store."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from .._core.errors import ActiveShapeError
from ..scheme import Scheme


def edges_of(scheme: Scheme) -> list[tuple[int, int]]:
    return [edge for contour in scheme.contours for edge in pairwise(contour)]


def contours_of(edges: Iterable[Any], count: int, base: int = 0) -> tuple[tuple[int, ...], ...]:
    """Join edges end to start. Their indices count from `base`, among `count` points."""
    onward: dict[int, deque[int]] = {}
    for edge in edges:
        if (
            not isinstance(edge, list | tuple)
            or len(edge) != 2
            or any(i not in range(base, base + count) for i in edge)
        ):
            raise ActiveShapeError(
                f"expected an edge as two indices from {base} to {base + count - 1}, found {edge!r:.40}"
            )
        if edge[0] != edge[1]:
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
