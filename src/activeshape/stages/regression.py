"""A stage that has learned which way to move from what it sees."""

from dataclasses import dataclass

import numpy as np

from ..geometry import frame_of
from ..jit import kernel
from ..linear import Linear, apply
from ..profiles.oriented import OrientedProfile
from ..pyramid import Pyramid
from ..simd import LANES
from ..storage import expect_within, storable


@storable("regression stage")
@dataclass(frozen=True, eq=False)
class RegressionStage:
    profile: OrientedProfile
    local: Linear
    width: int
    joint: Linear

    def __post_init__(self) -> None:
        count = self.point_count
        expect_within("width", self.width, 1, self.local.expect(count, self.profile.length), int)
        self.joint.expect(1, count * (self.width + 2), 2 * count)

    @property
    def resolution(self) -> float:
        return self.profile.resolution

    @property
    def point_count(self) -> int:
        return len(self.profile.mean)

    def run(
        self, pyramid: Pyramid, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        profiles, local, joint = self.profile.describe(pyramid, points), self.local, self.joint
        points = _move(
            points, self.profile.mean, profiles, local.weights, local.scales, self.width, joint.weights, joint.scales
        )
        if steps is not None:
            steps.append(points)
        return points


@kernel
def _move(
    points: np.ndarray,
    mean: np.ndarray,
    profiles: np.ndarray,
    local_weights: np.ndarray,
    local_scales: np.ndarray,
    width: int,
    joint_weights: np.ndarray,
    joint_scales: np.ndarray,
) -> np.ndarray:
    count = len(points)
    cosine, sine, x0, y0 = frame_of(mean, points)
    area = cosine * cosine + sine * sine
    clues = np.empty((count, len(local_weights) // count * LANES), np.float32)
    apply(local_weights, local_scales, count, profiles, clues)
    inputs, move = np.zeros(joint_weights.shape[1], np.float32), np.empty(len(joint_weights) * LANES, np.float32)
    for i in range(count):
        for k in range(width):
            inputs[i * width + k] = clues[i, k]
        dx, dy = points[i, 0] - x0, points[i, 1] - y0
        inputs[count * width + 2 * i] = (cosine * dx + sine * dy) / area - mean[i, 0]
        inputs[count * width + 2 * i + 1] = (cosine * dy - sine * dx) / area - mean[i, 1]
    apply(joint_weights, joint_scales, 1, inputs, move)
    moved = np.empty((count, 2))
    for i in range(count):
        moved[i, 0] = points[i, 0] + cosine * move[2 * i] - sine * move[2 * i + 1]
        moved[i, 1] = points[i, 1] + sine * move[2 * i] + cosine * move[2 * i + 1]
    return moved
