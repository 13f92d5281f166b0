"""How far to trust a fit, judged from its end result alone, so that it serves every method.

Linear critics look at each point and at the whole object, and logistic regression weighs their opinions. Every number
here is part of the file format.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.errors import ActiveShapeError
from .._core.storage import storable
from ..cascade.descriptor import OrientedDescriptor
from ..finding.hog import windows
from ..fit import OK
from ..fitting.protocols import Verdict
from ..fitting.scene import View
from ..geometry import pose_of_mean, to_complex
from ..kernels.jit import kernel
from ..kernels.linear import Linear, apply
from ..kernels.simd import LANES
from .logistic import sigmoid
from .network import FitNetwork

WINDOW = (9, 1.3)  # the side and zoom of the HOG window on the whole object
MATCH, PRESENCE = 0, 3  # among a critic's opinions. The x and y of the error lie between
FEATURES = 4  # for each point and scale: its match, how far it wants to move, and its neighbours' two


@storable("judge")
@dataclass(frozen=True, eq=False)
class LinearJudge:
    """Looks at each point at a few scales, and weighs the features by logistic regression.

    Attributes:
        profiles: a descriptor for each scale.
        critics: for each scale, from a point's descriptor to how well it matches and to the x and y of its error.
        neighbours: (n, n) weights of the average around each point.
        point_weights: (n, features + 1) from a point's features to the log odds that it is within `tolerance`.
        fit_weights: from the features of the whole shape to the log odds that the fit is on the object.
        tolerance: in radii of the shape.
        window_weights: from the window on the whole object to more of those log odds.
        presence_weights: (n, 2 * scales + 1) to the log odds that each point is there, if some may be absent.
        network: from the descriptors to more of the fit's log odds, and to the points that are covered.
    """

    profiles: tuple[OrientedDescriptor, ...]
    critics: tuple[Linear, ...]
    neighbours: np.ndarray
    point_weights: np.ndarray
    fit_weights: np.ndarray
    tolerance: float
    window_weights: np.ndarray | None = None
    presence_weights: np.ndarray | None = None
    network: FitNetwork | None = None

    def __post_init__(self) -> None:
        count, features = self.point_count, FEATURES * len(self.profiles)
        for profile, critic in zip(self.profiles, self.critics, strict=True):
            if len(profile.mean) != count or critic.expect(np.int8, count, profile.length) != LANES:
                raise ActiveShapeError(f"expected a judge of {count} points at every scale, found another size")
        expect("the neighbours", self.neighbours, np.float32, count, count)
        expect("the points' weights", self.point_weights, np.float64, count, features + 1)
        expect("the fit's weights", self.fit_weights, np.float64, features + len(self.profiles) * count + 1)
        expect_within("tolerance", self.tolerance, 0, 1e3)
        if self.window_weights is not None:
            expect("the window's weights", self.window_weights, np.float32, WINDOW[0] ** 2 * LANES)
        if self.presence_weights is not None:
            expect("the weights of presence", self.presence_weights, np.float64, count, 2 * len(self.profiles) + 1)
        if self.network is not None:
            for profile in self.profiles:
                self.network.expect(len(self.profiles), count, profile.length)

    @property
    def resolution(self) -> float:
        return max(profile.resolution for profile in self.profiles)

    @property
    def point_count(self) -> int:
        return len(self.profiles[0].mean)

    def assess(self, view: View, points: np.ndarray) -> Verdict:
        assert view.scene is not None
        opinions = np.empty((len(self.profiles), len(points), LANES), np.float32)
        seen = [profile.describe(view.pyramid, points) for profile in self.profiles]
        for descriptors, critic, out in zip(seen, self.critics, opinions, strict=True):
            _criticise(descriptors, critic.weights, critic.scales, out)
        odds, uncovered = (0.0, None) if self.network is None else self.network.assess(seen)
        if self.window_weights is not None:
            pose = np.array([pose_of_mean(to_complex(self.profiles[0].mean), to_complex(points))])
            odds += float(windows(view.pyramid, pose, *WINDOW)[0] @ self.window_weights)
        confidence, score, outside = _weigh(
            opinions, self.neighbours, self.point_weights, self.fit_weights, points, *view.scene.size, odds
        )
        if uncovered is not None:
            np.minimum(confidence, uncovered, out=confidence)
        absent: tuple[int, ...] = ()
        if (weights := self.presence_weights) is not None:
            presence = sigmoid((presence_features(opinions) * weights[:, :-1]).sum(1) + weights[:, -1])
            confidence *= presence
            absent = tuple(np.flatnonzero(presence < 0.5).tolist())
        if 2 * outside > len(points):
            return Verdict(confidence, 0.0, "most points are outside the image", absent)
        return Verdict(confidence, score, "" if score >= OK else "the image here does not look like the object", absent)


def presence_features(opinions: np.ndarray) -> np.ndarray:
    """(..., n, 2 * scales) from (..., scales, n, k) opinions."""
    chosen = opinions[..., [MATCH, PRESENCE]].swapaxes(-2, -3)
    return chosen.reshape(*chosen.shape[:-2], -1)


@kernel
def _criticise(profiles: np.ndarray, weights: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    apply(weights, scales, profiles, 0, out)


@kernel
def read_features(opinions: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (features, n) of each point and those of the whole shape, from the critics' (scales, n, 8) opinions.

    The whole shape's are the mean or the worst of each sign, then every match: some points tell more than others.
    """
    scales, count = opinions.shape[0], opinions.shape[1]
    features, whole = np.empty((FEATURES * scales, count), np.float32), np.zeros((FEATURES + count) * scales)
    for scale in range(scales):
        at = FEATURES * scale
        for i in range(count):
            features[at, i] = opinions[scale, i, 0]
            features[at + 1, i] = math.sqrt(opinions[scale, i, 1] ** 2 + opinions[scale, i, 2] ** 2)
        for i in range(count):
            match = shift = np.float32(0)
            for j in range(count):
                match += neighbours[i, j] * features[at, j]
                shift += neighbours[i, j] * features[at + 1, j]
            features[at + 2, i], features[at + 3, i] = match, shift
            whole[FEATURES * scales + scale * count + i] = features[at, i]
            whole[at] += features[at, i] / count
            whole[at + 1] += features[at + 1, i] / count
            whole[at + 2] = match if i == 0 else min(whole[at + 2], match)
            whole[at + 3] = max(whole[at + 3], shift)
    return features, whole


@kernel
def _weigh(
    opinions: np.ndarray,
    neighbours: np.ndarray,
    point_weights: np.ndarray,
    fit_weights: np.ndarray,
    points: np.ndarray,
    width: int,
    height: int,
    odds: float,
) -> tuple[np.ndarray, float, int]:
    features, whole = read_features(opinions, neighbours)
    odds += fit_weights[-1]
    for k in range(len(whole)):
        odds += fit_weights[k] * whole[k]
    score = 1 / (1 + math.exp(-odds))
    confidence, outside = np.empty(len(points)), 0
    for i in range(len(points)):
        odds = point_weights[i, -1]
        for k in range(len(features)):
            odds += point_weights[i, k] * features[k, i]
        confidence[i] = 1 / (1 + math.exp(-odds))
        outside += not (-1 < points[i, 0] < width and -1 < points[i, 1] < height)
    return confidence, score, outside
