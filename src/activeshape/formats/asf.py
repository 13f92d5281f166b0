"""The .asf of AAM-API and the IMM sets: one shape a file, in fractions of the image's size, with its contours."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_LINE
from ..model.dataset import Dataset
from ..model.scheme import Scheme
from .edges import contours_of
from .interface import IN_FRACTIONS, Entry, Format, Holds, Source, Target, near_the_top
from .numbers import count, loose_number

OPEN = 4  # a bit of the type column
COLUMNS = "<path#> <type> <x rel.> <y rel.> <point#> <connects from> <connects to>"


def read(source: Source) -> Iterator[Entry]:
    lines = [line for line in map(str.strip, source.text(MAX_LINE).splitlines()) if line and line[0] != "#"]
    stated = count(lines[0] if lines else "", "the number of points, first in an AAM-API shape file")
    rows = [line.split() for line in lines[1 : stated + 1]]
    if rows and len(rows[0]) not in (7, 10):
        raise ActiveShapeError(
            f"expected AAM-API rows of 7 or 10 columns, found {len(rows[0])}: another format under the same extension"
        )
    whole, extra = sum(len(row) == len(rows[0]) for row in rows), max(0, len(lines) - stated - 2)
    if whole < stated or extra:
        found = whole if whole < stated else whole + extra
        raise ActiveShapeError(f"expected {stated} points as the file says, found {found}")
    points = np.array([(loose_number(row[2]), loose_number(row[3])) for row in rows]).reshape(-1, 2)
    links = tuple((count(row[1], "a point's type"), count(row[6], "the point it connects to")) for row in rows)
    yield Entry(
        "".join(lines[stated + 1 :]),
        points,
        scheme=source.memory.get(links) or source.memory.setdefault(links, _scheme(links, source)),
    )


def _scheme(links: tuple[tuple[int, int], ...], source: Source) -> Scheme:
    chains = contours_of([(index, to) for index, (_, to) in enumerate(links)], len(links), source)
    # Some writers join the ends of a path that they call open.
    contours = tuple(c[:-1] if c[0] == c[-1] and links[c[0]][0] & OPEN else c for c in chains)
    return replace(Scheme.numbered(len(links)), contours=contours)


def write(dataset: Dataset, target: Target) -> Iterator[str]:
    [image] = target.images
    if len(image.splitlines()) > 1:
        raise ActiveShapeError(f"expected an image's name of one line, found {image!r}")
    yield f"# AAM Shape File\n\n# number of model points\n{len(dataset.scheme)}\n\n# format: {COLUMNS}\n"
    for index, ((x, y), link) in enumerate(zip(dataset.shapes[0], _links(dataset.scheme), strict=True)):
        yield "{}\t{}\t{x:.12g}\t{y:.12g}\t{index}\t{}\t{}\n".format(*link, x=x, y=y, index=index)
    yield f"\n# host image\n{'./' if image.startswith(('#', ' ')) else ''}{image}\n"


def _links(scheme: Scheme) -> list[tuple[int, int, int, int]]:
    """Each point's path, type and two neighbours. A point is on one path only, so a crossing contour is left out."""
    paths: list[tuple[int, ...]] = []
    taken: set[int] = set()
    for contour in (*scheme.contours, *((index,) for index in range(len(scheme)))):
        if taken.isdisjoint(contour) and len(set(contour)) >= len(contour) - (contour[0] == contour[-1]):
            paths.append(contour)
            taken.update(contour)
    links = {}
    for number, path in enumerate(sorted(paths, key=min)):
        closed = len(path) > 1 and path[0] == path[-1]
        ring = (path[-2], *path) if closed else (path[0], *path, path[-1])
        for before, point, after in zip(ring, ring[1:], ring[2:], strict=False):
            links[point] = number, 0 if closed else OPEN, before, after
    return [links[index] for index in range(len(scheme))]


def _also_holds(scheme: Scheme) -> Holds:
    members = [point for contour in scheme.contours for point in set(contour)]
    return Holds.CONTOURS if len(members) == len(set(members)) else Holds.NOTHING


FORMAT = Format(
    name="asf",
    title="AAM-API .asf",
    suffixes=(".asf",),
    recognise=near_the_top(re.compile(r"AAM Shape File|# number of model points", re.I)),
    read=read,
    write=write,
    holds=Holds.FRACTIONS | Holds.POINTS_OUTSIDE | Holds.IMAGE_NAMES,
    also_holds=_also_holds,
    file_for="object",
    gathered="*",
    frame=IN_FRACTIONS,
)
