"""The end of a cascade after the votes, for the last pixels."""

from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect
from ..._core.errors import ActiveShapeError
from ..._core.storage import storable
from ...geometry import to_complex, to_points
from ...geometry.shape_model import ShapeModel
from ...model.protocols import Stage
from ...model.scene import View
from ...model.stages import run_stages
from .votes import falloff


@storable("weighted stages")
@dataclass(frozen=True, eq=False)
class WeightedStages:
    """Other stages, of whose move each point makes a share.

    Attributes:
        shares: (n,) of a short move.
        reach: in radii. The share falls for a longer move, as the stages have then most likely gone astray.
    """

    stages: tuple[Stage, ...]
    shape_model: ShapeModel
    shares: np.ndarray
    reach: float

    def __post_init__(self) -> None:
        if {stage.point_count for stage in self.stages} != {len(self.shape_model.mean)} or not self.reach > 0:
            raise ActiveShapeError("expected weighted stages with one number of points and a reach, found others")
        expect("the stages' shares", self.shares, np.float64, self.point_count)

    @property
    def resolution(self) -> float:
        return max(stage.resolution for stage in self.stages)

    @property
    def point_count(self) -> int:
        return len(self.shape_model.mean)

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        start, end = to_complex(points), to_complex(run_stages(self.stages, self.shape_model, view, points, pins))
        points = to_points(start + self.shares * tempered(start, end, self.reach))
        if steps is not None:
            steps.append(points)
        return points


def tempered(starts: np.ndarray, ends: np.ndarray, reach: float) -> np.ndarray:
    """The moves between (..., n) complex shapes, with those longer than `reach` radii cut down."""
    moves = ends - starts
    return moves * falloff(moves, reach * starts.std(-1, keepdims=True) + 1e-9)
