"""What people compute from a face's landmarks: where the head and the eyes point, and what is open or shut."""

from .gaze import gaze_yaw
from .measures import COLUMNS, columns
from .openness import EyesShut, Openness, eyes_shut, openness
from .pose import HeadPose, head_pose

__all__ = ["COLUMNS", "EyesShut", "HeadPose", "Openness", "columns", "eyes_shut", "gaze_yaw", "head_pose", "openness"]
