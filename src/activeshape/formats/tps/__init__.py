"""TPS, of the tpsDig programs and geomorph: many specimens a file, with y up from the image's bottom edge."""

import re

from ...model.scheme import Scheme, only_numbers
from ..interface import Y_UP, Format, Holds, near_the_top
from .curves import blocks_of, reconcile
from .reader import read
from .writer import write


def _also_holds(scheme: Scheme) -> Holds:
    landmarks, *curves = blocks_of(scheme)
    names = only_numbers(scheme.names[point] for point in landmarks)
    contours = set(scheme.contours) <= set(map(tuple, curves))
    return (Holds.POINT_NAMES if names else Holds.NOTHING) | (Holds.CONTOURS if contours else Holds.NOTHING)


FORMAT = Format(
    name="tps",
    title="TPS",
    suffixes=(".tps",),
    recognise=near_the_top(re.compile(r"^[ \t]*LM3?[ \t]*=", re.I | re.M)),
    read=read,
    reconcile=reconcile,
    write=write,
    holds=Holds.ANY_POINTS | Holds.IMAGE_NAMES | Holds.SCALES | Holds.IDS | Holds.COLUMNS,
    also_holds=_also_holds,
    gathered="*",
    frame=Y_UP,
    marked_on="",
    verbatim=True,
    keeps_names=True,
)
