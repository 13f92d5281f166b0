"""3D Slicer's .mrk.json, if its points lie on a flat picture: a file an image, and a list of points an object.

`position` is in Slicer's millimetres, and `coordinateSystem` RAS turns both axes round. A point whose `positionStatus`
is not "defined" is missing. Lines, curves, angles and planes are left out.
"""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from .._core.errors import ActiveShapeError
from ..model.scheme import Scheme
from .interface import STORED, Entry, Format, Source
from .lookup.units import slicer_units
from .trees import read_json

FLAT = 1e-6  # the largest z that counts as 0
_DEFAULT_LABEL = re.compile(r"(.*[-_])?[0-9]*")  # the list's own name and a number, such as F-1


class ControlPoint(msgspec.Struct, rename="camel"):
    position: list[float] | str = ""
    label: str = ""
    position_status: str = "defined"


class Markup(msgspec.Struct, rename="camel"):
    type: str
    coordinate_system: Literal["LPS", "RAS"] = "LPS"
    control_points: list[ControlPoint] = []


class Markups(msgspec.Struct):
    markups: list[Markup]


def read(source: Source) -> Iterator[Entry]:
    image = source.path.stem.removesuffix(".mrk")
    for number, markup in enumerate(read_json(source, Markups).markups, 1):
        if markup.type != "Fiducial":
            source.skip(f"markups of the type {markup.type!r:.40}")
            continue
        points = np.array([_position(point) for point in markup.control_points]).reshape(-1, 3)
        if (np.abs(points[:, 2]) > FLAT).any():
            raise ActiveShapeError("expected 2-D points, whose z is 0, found 3-D ones")
        names = tuple(point.label.strip() for point in markup.control_points)
        are_named = len(set(names)) == len(names) and not all(map(_DEFAULT_LABEL.fullmatch, names)) and all(names)
        flat = points[:, :2] * (-1 if markup.coordinate_system == "RAS" else 1) + 0.0
        yield Entry(image, flat, f"list {number}", Scheme(names=names) if are_named else None, units=slicer_units)


def _position(point: ControlPoint) -> list[float]:
    if point.position_status != "defined":
        return [np.nan] * 3
    if isinstance(point.position, str) or len(point.position) != 3:
        raise ActiveShapeError(f"expected three numbers as the position of {point.label!r:.40}")
    return point.position


FORMAT = Format(
    name="slicer",
    title="3D Slicer markups",
    suffixes=(".json",),
    recognise=re.compile(r'\s*\{.{0,500}?"markups"\s*:\s*\[', re.S).match,
    read=read,
    file_for="image",
    gathered="*",
    marked_on=STORED,
)
