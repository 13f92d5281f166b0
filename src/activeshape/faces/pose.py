"""Head pose under a weak-perspective camera.

Each axis of the head, as the picture shows it, is a weighted sum of the landmarks. The weights were learned from 3-D
meshes so as to ignore who it is and what expression they make. The rotation is the one nearest those three vectors.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .points import Face, face_points

AXIS_WEIGHTS = Path(__file__).with_name("head_axes.json")


class HeadPose(NamedTuple):
    """In degrees, all 0 for an upright face that looks at the camera. Yaw comes first, then pitch, then roll.

    Attributes:
        yaw: positive when the nose points to the picture's right.
        pitch: positive when it points up.
        roll: positive clockwise in the picture.
    """

    yaw: float
    pitch: float
    roll: float

    @classmethod
    def of(cls, rotation: np.ndarray) -> HeadPose:
        """From the 3 x 3 matrix whose columns are the head's axes, with x right, y down and z away from the camera."""
        (_, down_x, _), (_, down_y, _), (across_z, down_z, back_z) = rotation.tolist()
        yaw, pitch = math.atan2(across_z, back_z), math.atan2(-down_z, math.hypot(across_z, back_z))
        return cls(*map(math.degrees, (yaw, pitch, math.atan2(-down_x, down_y))))


def head_pose(face: Face) -> HeadPose:
    """Of a fit, or of (68, 2) or (76, 2) points. NaN if a point is missing."""
    points, scheme = face_points(face)
    if not np.isfinite(points).all() or (points == points[0]).all():
        return HeadPose(math.nan, math.nan, math.nan)
    left, _, right = np.linalg.svd((points - points.mean(0)).T @ _weights()[scheme.name], full_matrices=False)
    x, y = (left @ right).tolist()
    z = [x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))]  # np.cross takes longer than all the rest
    return HeadPose.of(np.array([x, y, z]))


@cache
def _weights() -> dict[str, np.ndarray]:
    """(n, 3) for each scheme."""
    return {name: np.array(rows) for name, rows in json.loads(AXIS_WEIGHTS.read_text()).items()}
