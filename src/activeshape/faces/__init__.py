"""What people compute from a face's landmarks: where the head points, and how open the eyes and the mouth are."""

from .measures import COLUMNS, columns
from .openness import Openness, openness
from .pose import HeadPose, head_pose

__all__ = ["COLUMNS", "HeadPose", "Openness", "columns", "head_pose", "openness"]
