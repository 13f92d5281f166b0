"""The linear confidence model. It sees only the end result of a fit, so it can serve any method.

Linear regressors look at each point and at the whole object, and logistic regression combines their responses.
Every number here is part of the file format.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import after, maximum, minimum
from ..._core.kernels.jit import kernel
from ..._core.kernels.linear import Linear
from ..._core.kernels.simd import LANES
from ..._core.storage import storable
from ...geometry import pose_of_mean
from ...model.protocols import Assessment
from ...model.scene import View
from ..detection.hog import windows
from ..oriented.chain import Chain
from ..oriented.descriptor import OrientedDescriptor
from .logistic import sigmoid
from .perceptron import FitPerceptron

WINDOW = (9, 1.3)  # the side and zoom of the HOG window on the whole object
MATCH, PRESENCE = 0, 3  # indices into a regressor's response. Indices 1 and 2 are the x and y of the error
FEATURES = 4  # for each point and scale: its match, its predicted error, and the same two for its neighbours
NO_LIMITS = np.empty(0, np.float32)


@storable("judge")
@dataclass(frozen=True, eq=False)
class LinearConfidence:
    """Looks at each point at a few scales, and weighs the features by logistic regression.

    Attributes:
        profiles: a descriptor for each scale.
        regressors: for each scale, from a point's descriptor to how well it matches and to the x and y of its error.
        neighbours: (n, n) weights of the average around each point.
        point_weights: (n, features + 1) from a point's features to the log odds that it is within `tolerance`.
        fit_weights: from the features of the whole shape to the log odds that the fit is on the object.
        tolerance: in radii of the shape.
        window_weights: from the window on the whole object to more of those log odds.
        presence_weights: (n, 2 * scales + 1) to the log odds that each point is there, if some may be absent.
        network: from the descriptors to more of the fit's log odds, and to the points that are covered.
    """

    profiles: tuple[OrientedDescriptor, ...]
    regressors: tuple[Linear, ...] = field(metadata={"stored_as": "critics"})
    neighbours: np.ndarray
    point_weights: np.ndarray
    fit_weights: np.ndarray
    tolerance: float
    window_weights: np.ndarray | None = None
    presence_weights: np.ndarray | None = None
    network: FitPerceptron | None = None

    def __post_init__(self) -> None:
        count, features = self.point_count, FEATURES * len(self.profiles)
        for profile, regressor in zip(self.profiles, self.regressors, strict=True):
            if not profile.is_like(self.profiles[0]) or regressor.expect(np.int8, count, profile.length) != LANES:
                raise ActiveShapeError(f"expected a confidence model of {count} points at every scale, found another")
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

    def assess(self, view: View, points: np.ndarray) -> Assessment:
        assert view.scene is not None
        _, descriptors, responses = self._chain.run(view.pyramid, points)
        odds, most = (0.0, NO_LIMITS) if self.network is None else self.network.assess(descriptors)
        if self.window_weights is not None:
            pose = np.array([pose_of_mean(self.profiles[0].mean, points)])
            odds += float(windows(view.pyramid, pose, *WINDOW)[0] @ self.window_weights)
        features, whole = read_features(responses, self.neighbours)
        confidence = np.empty(len(points))
        score, outside = _weigh(
            features, whole, self.point_weights, self.fit_weights, odds, most, points, *view.scene.size, confidence
        )
        absent: tuple[int, ...] = ()
        if (weights := self.presence_weights) is not None:
            presence = sigmoid((presence_features(responses) * weights[:, :-1]).sum(1) + weights[:, -1])
            confidence *= presence
            absent = tuple(np.flatnonzero(presence < 0.5).tolist())
        return Assessment.of(confidence, score, outside, absent)

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.profiles, self.regressors)


def presence_features(responses: np.ndarray) -> np.ndarray:
    """(..., n, 2 * scales) from (..., scales, n, k) responses."""
    chosen = responses[..., [MATCH, PRESENCE]].swapaxes(-2, -3)
    return chosen.reshape(*chosen.shape[:-2], -1)


def read_features(responses: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (features, n) of each point and those of the whole shape, from the regressors' (scales, n, k) responses.

    The whole shape's are the mean or the worst of each feature, and then every point's match.
    """
    scales, count, _ = responses.shape
    features, whole = np.empty((FEATURES * scales, count), np.float32), np.empty((FEATURES + count) * scales)
    _read_features(responses, neighbours, features, whole)
    return features, whole


@kernel
def _read_features(responses: np.ndarray, neighbours: np.ndarray, features: np.ndarray, whole: np.ndarray) -> None:
    scales, count = responses.shape[0], responses.shape[1]
    for scale in range(scales):
        at = FEATURES * scale
        matches, shifts = after(features, at * count), after(features, (at + 1) * count)
        mean_match, mean_shift, least_match, most_shift = 0.0, 0.0, math.inf, 0.0
        for i in range(count):
            response = after(responses, (scale * count + i) * responses.shape[2])
            match, shift = response[MATCH], math.hypot(response[1], response[2])
            matches[i], shifts[i], whole[FEATURES * scales + scale * count + i] = match, shift, match
            mean_match, mean_shift = mean_match + match / count, mean_shift + shift / count
        for i in range(count):
            near, moving, weights = np.float32(0), np.float32(0), after(neighbours, i * count)
            for j in range(np.uint64(count)):
                near, moving = near + weights[j] * matches[j], moving + weights[j] * shifts[j]
            features[at + 2, i], features[at + 3, i] = near, moving
            least_match, most_shift = minimum(least_match, near), maximum(most_shift, moving)
        whole[at], whole[at + 1], whole[at + 2], whole[at + 3] = mean_match, mean_shift, least_match, most_shift


@kernel
def _weigh(
    features: np.ndarray,
    whole: np.ndarray,
    point_weights: np.ndarray,
    fit_weights: np.ndarray,
    odds: float,
    most: np.ndarray,
    points: np.ndarray,
    width: int,
    height: int,
    confidence: np.ndarray,
) -> tuple[float, int]:
    """Write each point's confidence, with log odds capped by `most`. Returns the score and the count outside."""
    for k in range(whole.size):
        odds += fit_weights[k] * whole[k]
    outside = 0
    for i in range(confidence.size):
        own = point_weights[i, -1]
        for k in range(features.shape[0]):
            own += point_weights[i, k] * features[k, i]
        confidence[i] = 1 / (1 + math.exp(-(minimum(own, most[i]) if most.size else own)))
        outside += not (-1 < points[i, 0] < width and -1 < points[i, 1] < height)
    return 1 / (1 + math.exp(-odds - fit_weights[-1])), outside
