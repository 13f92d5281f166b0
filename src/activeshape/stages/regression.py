"""A stage that has learned which way to move from what it sees."""

from dataclasses import dataclass

import numpy as np

from ..checks import expect_within
from ..geometry import frame_of
from ..kernels.jit import kernel
from ..kernels.linear import Linear, apply
from ..kernels.pyramid import Pyramid
from ..kernels.simd import LANES
from ..profiles.oriented import OrientedProfile
from ..storage import storable

LINEAR_CLUES = 4  # a point's further clues are rectified, as is the first half of the hidden layer


@storable("regression stage")
@dataclass(frozen=True, eq=False)
class RegressionStage:
    """Sums up each point's profile in a few clues, and moves all points by the clues and the present shape.

    Shapes and moves are in the shape's frame, in the profile's pixels: every x, then every y.

    Attributes:
        profile: what it sees.
        local: from each point's profile to its clues. The first two are the move that it would make alone.
        clues: how many a point has.
        hidden: from the shape and all clues to a hidden layer, which is empty in a model from few images.
        output: from the hidden layer, the shape and the first two clues to the move.
    """

    profile: OrientedProfile
    local: Linear
    clues: int
    hidden: Linear
    output: Linear

    def __post_init__(self) -> None:
        count = self.point_count
        expect_within("clues", self.clues, 2, self.local.expect(np.int8, count, self.profile.length), int)
        units = self.hidden.expect(np.int8, 1, count * (2 + self.clues))
        self.output.expect(np.int16, 1, units + 4 * count, 2 * count)

    @property
    def resolution(self) -> float:
        return self.profile.resolution

    @property
    def point_count(self) -> int:
        return len(self.profile.mean)

    def run(
        self, pyramid: Pyramid, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        profile, local, hidden, output = self.profile, self.local, self.hidden, self.output
        points = _move(
            points, profile.mean, float(profile.resolution), profile.describe(pyramid, points), self.clues,
            local.weights, local.scales, hidden.weights, hidden.scales, output.weights, output.scales,
        )  # fmt: skip
        if steps is not None:
            steps.append(points)
        return points


@kernel
def _move(
    points: np.ndarray,
    mean: np.ndarray,
    resolution: float,
    profiles: np.ndarray,
    clue_count: int,
    local_weights: np.ndarray,
    local_scales: np.ndarray,
    hidden_weights: np.ndarray,
    hidden_scales: np.ndarray,
    output_weights: np.ndarray,
    output_scales: np.ndarray,
) -> np.ndarray:
    count, units = len(points), hidden_weights.shape[1] * LANES
    cosine, sine, x0, y0 = frame_of(mean, points)
    cosine, sine = cosine / resolution, sine / resolution
    area = cosine * cosine + sine * sine
    clues = np.empty((count, local_weights.shape[1] * LANES), np.float32)
    apply(local_weights, local_scales, profiles, 0, clues)

    layer = np.empty(units + hidden_weights.shape[2], np.float32)  # the hidden units, the shape, then the clues
    for k in range(len(layer) - 3, len(layer)):
        layer[k] = 0  # padding
    for i in range(count):
        dx, dy = points[i, 0] - x0, points[i, 1] - y0
        layer[units + i] = (cosine * dx + sine * dy) / area - mean[i, 0] * resolution
        layer[units + count + i] = (cosine * dy - sine * dx) / area - mean[i, 1] * resolution
        for k in range(clue_count):
            layer[units + (2 + k) * count + i] = clues[i, k] if k < LINEAR_CLUES else max(clues[i, k], 0)
    apply(hidden_weights, hidden_scales, layer, units, layer)
    for k in range(units // 2):
        layer[k] = max(layer[k], 0)
    move, moved = np.empty(output_weights.shape[1] * LANES, np.float32), np.empty((count, 2))
    apply(output_weights, output_scales, layer, 0, move)
    for i in range(count):
        moved[i, 0] = points[i, 0] + cosine * move[i] - sine * move[count + i]
        moved[i, 1] = points[i, 1] + sine * move[i] + cosine * move[count + i]
    return moved
