"""How open the eyes and the mouth are, as aspect ratios.

References:
    Soukupová and Čech (2016), "Real-time eye blink detection using facial landmarks".

Notes:
    Their eye aspect ratio measures the distance between the lids, which grows again if the points cross. Here it is
    measured square to the line between the corners, and is 0 once they have crossed.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from .points import Face, named_points

# An eye is shut under this aspect ratio, by the scheme's number of points. That is under half of the usual one.
SHUT = {68: 0.14, 76: 0.10}
WINK = 0.65  # or with less than this share of the other eye's opening, because a wink is seldom fitted as wholly shut


class Openness(NamedTuple):
    """Each opening's height over its width. Left and right are the picture's, as in the points' names."""

    left_eye: float
    right_eye: float
    mouth: float


class EyesShut(NamedTuple):
    """Both in a blink, and one in a wink."""

    left: bool
    right: bool


# The left and right corner of each opening, then the points along its top, and along its bottom.
_OPENINGS = (
    (
        ("left_eye_outer", "left_eye_inner"),
        ("left_eye_top_outer", "left_eye_top_inner"),
        ("left_eye_bottom_outer", "left_eye_bottom_inner"),
    ),
    (
        ("right_eye_inner", "right_eye_outer"),
        ("right_eye_top_outer", "right_eye_top_inner"),
        ("right_eye_bottom_outer", "right_eye_bottom_inner"),
    ),
    (("left_mouth_corner", "right_mouth_corner"), ("upper_lip_bottom",), ("lower_lip_top",)),
)


def openness(face: Face) -> Openness:
    """Of a fit, or of (68, 2) or (76, 2) points. NaN for an opening that lacks a point."""
    return Openness(*(ratio for ratio, _ in _openings(named_points(face))))


def eyes_shut(face: Face) -> EyesShut:
    """Of a fit, or of (68, 2) or (76, 2) points. An eye that lacks a point is not shut."""
    place = named_points(face)
    left, right, _ = _openings(place)
    return EyesShut(_is_shut(left, right, SHUT[len(place)]), _is_shut(right, left, SHUT[len(place)]))


def _is_shut(eye: tuple[float, float], other: tuple[float, float], least: float) -> bool:
    """A turn of the head gives the far eye the smaller gap and the near one the lower ratio. A wink needs both."""
    return eye[0] < least or all(own < WINK * others for own, others in zip(eye, other, strict=True))


def _openings(place: dict[str, complex]) -> Iterator[tuple[float, float]]:
    """The aspect ratio of each, and its gap in pixels."""
    for parts in _OPENINGS:
        corners, top, bottom = ([place[name] for name in part] for part in parts)
        across, down = corners[1] - corners[0], (sum(bottom) - sum(top)) / len(top)
        ratio = max((down / across).imag, 0.0) if across else math.nan
        yield ratio, ratio * abs(across)
