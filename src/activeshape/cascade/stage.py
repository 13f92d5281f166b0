"""One stage of cascaded regression: it has learned which way to move from what it sees.

References:
    Dollár, Welinder and Perona (2010), "Cascaded pose regression".
    Xiong and De la Torre (2013), "Supervised descent method and its applications to face alignment".

Notes:
    Supervised descent maps all the descriptors to the move at once. Here each point's descriptor is first reduced to
    a few learned codes, which needs far fewer images and weights. The present shape is an input too, and stands in for
    a shape prior. With many images a hidden layer runs beside the linear map.
"""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect_within
from .._core.storage import storable
from ..fitting.scene import View
from ..geometry import frame_of
from ..kernels.jit import kernel
from ..kernels.linear import Linear, apply
from ..kernels.simd import LANES
from .descriptor import OrientedDescriptor

LINEAR_CODES = (
    4  # part of the file format: a point's further codes are rectified, as is the first half of the hidden layer
)


@storable("regression stage")
@dataclass(frozen=True, eq=False)
class RegressionStage:
    """Sums up each point's descriptor in a few codes, and moves all points by the codes and the present shape.

    Shapes and moves are in the shape's frame, in the descriptor's pixels: every x, then every y.

    Attributes:
        profile: the descriptor.
        local: from each point's descriptor to its codes. The first two are the move that it would make alone.
        clues: how many codes a point has.
        hidden: from the shape and all codes to a hidden layer, which is empty in a model from few images.
        output: from the hidden layer, the shape and the first two codes to the move.
    """

    profile: OrientedDescriptor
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
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        profile, local, hidden, output = self.profile, self.local, self.hidden, self.output
        points = _move(
            points, profile.mean, float(profile.resolution), profile.describe(view.pyramid, points), self.clues,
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
    descriptors: np.ndarray,
    code_count: int,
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
    codes = np.empty((count, local_weights.shape[1] * LANES), np.float32)
    apply(local_weights, local_scales, descriptors, 0, codes)

    layer = np.empty(units + hidden_weights.shape[2], np.float32)  # the hidden units, the shape, then the codes
    for k in range(len(layer) - 3, len(layer)):
        layer[k] = 0  # padding
    for i in range(count):
        dx, dy = points[i, 0] - x0, points[i, 1] - y0
        layer[units + i] = (cosine * dx + sine * dy) / area - mean[i, 0] * resolution
        layer[units + count + i] = (cosine * dy - sine * dx) / area - mean[i, 1] * resolution
        for k in range(code_count):
            layer[units + (2 + k) * count + i] = codes[i, k] if k < LINEAR_CODES else max(codes[i, k], 0)
    apply(hidden_weights, hidden_scales, layer, units, layer)
    for k in range(units // 2):
        layer[k] = max(layer[k], 0)
    move, moved = np.empty(output_weights.shape[1] * LANES, np.float32), np.empty((count, 2))
    apply(output_weights, output_scales, layer, 0, move)
    for i in range(count):
        moved[i, 0] = points[i, 0] + cosine * move[i] - sine * move[count + i]
        moved[i, 1] = points[i, 1] + sine * move[i] + cosine * move[count + i]
    return moved
