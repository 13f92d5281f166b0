"""How far to trust a fit, judged from its end result alone, so that it serves every method."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.errors import ActiveShapeError
from .._core.storage import storable
from ..cascade.descriptor import OrientedDescriptor
from ..fitting.protocols import Verdict
from ..fitting.scene import View
from ..kernels.jit import kernel
from ..kernels.linear import Linear, apply
from ..kernels.simd import LANES

OK = 0.5
SIGNS = 4  # for each point and scale: its match, how far it wants to move, and its neighbours' two


@storable("judge")
@dataclass(frozen=True, eq=False)
class LinearJudge:
    """Looks at each point at a few scales, and weighs the signs by logistic regression.

    Attributes:
        profiles: one a scale.
        critics: for each scale, from a point's profile to how well it matches and to the x and y of its error.
        neighbours: (n, n) weights of the average around each point.
        point_weights: (n, signs + 1) from a point's signs to the log odds that it is within `tolerance`.
        fit_weights: from the signs of the whole shape to the log odds that the fit is on the object.
        tolerance: in radii of the shape.
    """

    profiles: tuple[OrientedDescriptor, ...]
    critics: tuple[Linear, ...]
    neighbours: np.ndarray
    point_weights: np.ndarray
    fit_weights: np.ndarray
    tolerance: float

    def __post_init__(self) -> None:
        count, signs = self.point_count, SIGNS * len(self.profiles)
        for profile, critic in zip(self.profiles, self.critics, strict=True):
            if len(profile.mean) != count or critic.expect(np.int8, count, profile.length) != LANES:
                raise ActiveShapeError(f"expected a judge of {count} points at every scale, found another size")
        expect("the neighbours", self.neighbours, np.float32, count, count)
        expect("the points' weights", self.point_weights, np.float64, count, signs + 1)
        expect("the fit's weights", self.fit_weights, np.float64, signs + len(self.profiles) * count + 1)
        expect_within("tolerance", self.tolerance, 0, 1e3)

    @property
    def resolution(self) -> float:
        return max(profile.resolution for profile in self.profiles)

    @property
    def point_count(self) -> int:
        return len(self.profiles[0].mean)

    def assess(self, view: View, points: np.ndarray) -> Verdict:
        assert view.scene is not None
        opinions = np.empty((len(self.profiles), len(points), LANES), np.float32)
        for profile, critic, out in zip(self.profiles, self.critics, opinions, strict=True):
            _criticise(profile.describe(view.pyramid, points), critic.weights, critic.scales, out)
        width, height = view.scene.size
        confidence, score, outside = _weigh(
            opinions, self.neighbours, self.point_weights, self.fit_weights, points, width, height
        )
        if 2 * outside > len(points):
            return Verdict(confidence, 0.0, "most points are outside the image")
        if score >= OK:
            return Verdict(confidence, score, "")
        return Verdict(confidence, score, "the image here does not look like the object")


@kernel
def _criticise(profiles: np.ndarray, weights: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    apply(weights, scales, profiles, 0, out)


@kernel
def read_signs(opinions: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (signs, n) of each point and those of the whole shape, from the critics' (scales, n, 8) opinions.

    The whole shape's are the mean or the worst of each sign, then every match: some points tell more than others.
    """
    scales, count = opinions.shape[0], opinions.shape[1]
    signs, whole = np.empty((SIGNS * scales, count), np.float32), np.zeros((SIGNS + count) * scales)
    for scale in range(scales):
        at = SIGNS * scale
        for i in range(count):
            signs[at, i] = opinions[scale, i, 0]
            signs[at + 1, i] = math.sqrt(opinions[scale, i, 1] ** 2 + opinions[scale, i, 2] ** 2)
        for i in range(count):
            match = restlessness = np.float32(0)
            for j in range(count):
                match += neighbours[i, j] * signs[at, j]
                restlessness += neighbours[i, j] * signs[at + 1, j]
            signs[at + 2, i], signs[at + 3, i] = match, restlessness
            whole[SIGNS * scales + scale * count + i] = signs[at, i]
            whole[at] += signs[at, i] / count
            whole[at + 1] += signs[at + 1, i] / count
            whole[at + 2] = match if i == 0 else min(whole[at + 2], match)
            whole[at + 3] = max(whole[at + 3], restlessness)
    return signs, whole


@kernel
def _weigh(
    opinions: np.ndarray,
    neighbours: np.ndarray,
    point_weights: np.ndarray,
    fit_weights: np.ndarray,
    points: np.ndarray,
    width: int,
    height: int,
) -> tuple[np.ndarray, float, int]:
    signs, whole = read_signs(opinions, neighbours)
    odds = fit_weights[-1]
    for k in range(len(whole)):
        odds += fit_weights[k] * whole[k]
    score = 1 / (1 + math.exp(-odds))
    confidence, outside = np.empty(len(points)), 0
    for i in range(len(points)):
        odds = point_weights[i, -1]
        for k in range(len(signs)):
            odds += point_weights[i, k] * signs[k, i]
        confidence[i] = 1 / (1 + math.exp(-odds))
        outside += not (-1 < points[i, 0] < width and -1 < points[i, 1] < height)
    return confidence, score, outside
