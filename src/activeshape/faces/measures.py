"""A face's measures as the columns of a table."""

import math

from .gaze import gaze_yaw
from .openness import EyesShut, Openness, eyes_shut, openness
from .points import Face
from .pose import HeadPose, head_pose

_SHUT = tuple(f"{side}_eye_shut" for side in EyesShut._fields)
COLUMNS = (*HeadPose._fields, *(f"{part}_openness" for part in Openness._fields), *_SHUT, "gaze_yaw")


def columns(fit: Face) -> dict[str, float]:
    """Its measures, under the names in `COLUMNS`. A shut eye is 1 and an open one 0. What is not known is NaN."""
    ratios = openness(fit)
    shut = (math.nan if math.isnan(ratios[eye]) else int(is_shut) for eye, is_shut in enumerate(eyes_shut(fit)))
    return dict(zip(COLUMNS, (*head_pose(fit), *ratios, *shut, gaze_yaw(fit)), strict=True))


def face_cells(face: Face) -> dict[str, str]:
    """`columns` as a table holds them."""
    return {
        name: "" if math.isnan(value) else f"{value:.{0 if name in _SHUT else 3}f}"
        for name, value in columns(face).items()
    }
