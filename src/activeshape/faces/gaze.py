"""Where the eyes look, from the place of each pupil between the corners of its eye.

There is no vertical angle, because the lids and the corners move with a pupil that looks up or down.
"""

import math

from .openness import eyes_shut
from .points import Face, named_points
from .pose import head_pose

# How far the pupils move, in widths of an eye, for a degree of:
TURN_OF_HEAD = -0.0030  # the head's yaw, in FairFace's faces that look at the camera
TURN_OF_BOTH = 0.0021  # the yaw of head and eyes together, between the cameras of MUCT's training split

_EYES = ("left_eye_outer", "left_pupil", "left_eye_inner"), ("right_eye_inner", "right_pupil", "right_eye_outer")


def gaze_yaw(face: Face) -> float:
    """Degrees from the camera, positive towards the picture's right. NaN without a pupil in an open eye."""
    place, offsets = named_points(face), []
    for names, is_shut in zip(_EYES, eyes_shut(face), strict=True):
        left, pupil, right = (place.get(name, math.nan) for name in names)
        if not is_shut and left != right:
            offsets.append(((pupil - left) / (right - left)).real - 0.5)
    if not offsets:
        return math.nan
    return (sum(offsets) / len(offsets) - TURN_OF_HEAD * head_pose(face).yaw) / (TURN_OF_BOTH - TURN_OF_HEAD)
