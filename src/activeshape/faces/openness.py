"""How open the eyes and the mouth are, as aspect ratios.

References:
    Soukupová and Čech (2016), "Real-time eye blink detection using facial landmarks".

Notes:
    Their eye aspect ratio measures the distance between the lids, which grows again if the points cross. Here it is
    measured square to the line between the corners, and is 0 once they have crossed.
"""

import math
from typing import NamedTuple

from ..geometry import to_complex
from .points import Face, face_points


class Openness(NamedTuple):
    """Each opening's height over its width. Left and right are the picture's, as in the points' names."""

    left_eye: float
    right_eye: float
    mouth: float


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
    points, scheme = face_points(face)
    place = dict(zip(scheme.names, to_complex(points).tolist(), strict=True))
    return Openness(*(_aspect_ratio(*([place[name] for name in part] for part in parts)) for parts in _OPENINGS))


def _aspect_ratio(corners: list[complex], top: list[complex], bottom: list[complex]) -> float:
    across, down = corners[1] - corners[0], (sum(bottom) - sum(top)) / len(top)
    return max((down / across).imag, 0.0) if across else math.nan
