"""How far to trust a fit, judged from its end result alone, so that it serves every method.

Linear critics look at each point and at the whole object, and logistic regression weighs their opinions. Every number
here is part of the file format.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.intrinsics import after, maximum, minimum
from ..._core.kernels.jit import kernel
from ..._core.kernels.linear import Linear
from ..._core.kernels.simd import LANES
from ..._core.storage import storable
from ...geometry import pose_of_mean, to_complex
from ...model.fit import OK
from ...model.protocols import Verdict
from ...model.scene import View
from ..detection.hog import windows
from ..oriented.chain import Chain
from ..oriented.descriptor import OrientedDescriptor
from .logistic import sigmoid
from .perceptron import FitPerceptron

WINDOW = (9, 1.3)  # the side and zoom of the HOG window on the whole object
MATCH, PRESENCE = 0, 3  # among a critic's opinions. The x and y of the error lie between
FEATURES = 4  # for each point and scale: its match, how far it wants to move, and its neighbours' two
NO_LIMITS = np.empty(0, np.float32)


@storable("judge")
@dataclass(frozen=True, eq=False)
class LinearConfidence:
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
    network: FitPerceptron | None = None

    def __post_init__(self) -> None:
        count, features = self.point_count, FEATURES * len(self.profiles)
        for profile, critic in zip(self.profiles, self.critics, strict=True):
            if not profile.is_like(self.profiles[0]) or critic.expect(np.int8, count, profile.length) != LANES:
                raise ActiveShapeError(
                    f"expected a judge of {count} points that is alike at every scale, found another"
                )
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
        _, descriptors, opinions = self._chain.run(view.pyramid, points)
        odds, most = (0.0, NO_LIMITS) if self.network is None else self.network.assess(descriptors)
        if self.window_weights is not None:
            pose = np.array([pose_of_mean(to_complex(self.profiles[0].mean), to_complex(points))])
            odds += float(windows(view.pyramid, pose, *WINDOW)[0] @ self.window_weights)
        features, whole = read_features(opinions, self.neighbours)
        confidence = np.empty(len(points))
        score, outside = _weigh(
            features, whole, self.point_weights, self.fit_weights, odds, most, points, *view.scene.size, confidence
        )
        absent: tuple[int, ...] = ()
        if (weights := self.presence_weights) is not None:
            presence = sigmoid((presence_features(opinions) * weights[:, :-1]).sum(1) + weights[:, -1])
            confidence *= presence
            absent = tuple(np.flatnonzero(presence < 0.5).tolist())
        if 2 * outside > len(points):
            return Verdict(confidence, 0.0, "most points are outside the image", absent)
        return Verdict(confidence, score, "" if score >= OK else "the image here does not look like the object", absent)

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.profiles, self.critics)


def presence_features(opinions: np.ndarray) -> np.ndarray:
    """(..., n, 2 * scales) from (..., scales, n, k) opinions."""
    chosen = opinions[..., [MATCH, PRESENCE]].swapaxes(-2, -3)
    return chosen.reshape(*chosen.shape[:-2], -1)


def read_features(opinions: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (features, n) of each point and those of the whole shape, from the critics' (scales, n, k) opinions.

    The whole shape's are the mean or the worst of each sign, then every match: some points tell more than others.
    """
    scales, count, _ = opinions.shape
    features, whole = np.empty((FEATURES * scales, count), np.float32), np.empty((FEATURES + count) * scales)
    _read_features(opinions, neighbours, features, whole)
    return features, whole


@kernel
def _read_features(opinions: np.ndarray, neighbours: np.ndarray, features: np.ndarray, whole: np.ndarray) -> None:
    scales, count = opinions.shape[0], opinions.shape[1]
    for scale in range(scales):
        at = FEATURES * scale
        matches, shifts = after(features, at * count), after(features, (at + 1) * count)
        mean_match, mean_shift, least_match, most_shift = 0.0, 0.0, math.inf, 0.0
        for i in range(count):
            opinion = after(opinions, (scale * count + i) * opinions.shape[2])
            match, shift = opinion[MATCH], math.hypot(opinion[1], opinion[2])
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
    """Write each point's confidence, from log odds of at `most` so much. Gives the score, and the points outside."""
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
