"""A face's measures as the columns of a table."""

from ..model.fit import Fit
from .openness import Openness, openness
from .pose import HeadPose, head_pose

COLUMNS = (*HeadPose._fields, *(f"{part}_openness" for part in Openness._fields))


def columns(fit: Fit) -> dict[str, float]:
    """Its head pose and openness, under the names in `COLUMNS`."""
    return dict(zip(COLUMNS, (*head_pose(fit), *openness(fit)), strict=True))
