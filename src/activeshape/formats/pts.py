"""The .pts of iBUG, FGnet and menpo: one shape a file, paired with its image by name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .._core.errors import ActiveShapeError
from .._core.limits import MAX_LINE
from ..model.dataset import Dataset
from .interface import Entry, Format, Holds, Source, Target, near_the_top
from .numbers import count, point_rows, written_rows

HEADER = re.compile(r"^[ \t]*(version|n_points|image_size_[xy])[ \t]*:([^{#\n]*)", re.I | re.M)
OTHER_PROGRAMS = {
    r"(point|index)\s+\d+\s": "an elastix point set, another format under the same extension",
    r"Version 1\.0\s+\d+\s": "3-D points from IDAV Landmark, another format under the same extension",
}


def read(source: Source, base: int) -> Iterator[Entry]:
    text = source.text(MAX_LINE).strip()
    for pattern, found in OTHER_PROGRAMS.items():
        if re.match(pattern, text):
            raise ActiveShapeError(f"expected iBUG points, found {found}")
    header = {key.lower(): value for key, value in HEADER.findall(text)}
    points = point_rows(re.sub("[{}]", "\n", HEADER.sub("", text)))
    if "n_points" in header and len(points) != count(header["n_points"], "n_points"):
        raise ActiveShapeError(f"expected {header['n_points'].strip()} points as n_points says, found {len(points)}")
    if not len(points):
        raise ActiveShapeError("expected lines of 'x y', found none")
    if text.count("{") > text.count("}"):
        raise ActiveShapeError("expected a closing }, found a file that is cut short")
    yield Entry("", points - base)


def write(dataset: Dataset, target: Target, base: int) -> Iterator[str]:
    yield f"version: 1\nn_points: {len(dataset.scheme)}\n{{\n{written_rows(dataset.shapes[0] + base)}}}\n"


FORMAT = Format(
    name="pts",
    title="iBUG .pts",
    suffixes=(".pts",),
    recognise=near_the_top(re.compile(r"^[ \t]*n_points[ \t]*:", re.I | re.M)),
    read=partial(read, base=1),
    write=partial(write, base=1),
    holds=Holds.FRACTIONS | Holds.POINTS_OUTSIDE,
    file_for="object",
    gathered="*",
)
ZERO_BASED = replace(
    FORMAT, name="pts0", title=".pts, counted from 0", read=partial(read, base=0), write=partial(write, base=0)
)
