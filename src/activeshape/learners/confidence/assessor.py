"""The compiled part of the linear confidence model. Its numbers are in the file format."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.kernels.intrinsics import after, maximum, minimum
from ..._core.kernels.jit import allocating_helper, allocating_kernel, helper
from ..._core.kernels.pyramid import Pyramid
from ...geometry import frame_of
from ..detection.hog import windows_at
from ..oriented.chain import Chain, run_chain
from .perceptron import Layers, forward

WINDOW = (9, 1.3)  # the side and zoom of the HOG window on the whole object
MATCH, PRESENCE = 0, 3  # indices into a regressor's response. Indices 1 and 2 are the x and y of the error
FEATURES = 4  # for each point and scale: its match, its predicted error, and the same two for its neighbours

# The points' confidence, the score, how many points are outside the image, and the regressors' responses.
Assessed = tuple[np.ndarray, float, int, np.ndarray]


class Assessor(NamedTuple):
    """A `LinearConfidence`, packed for kernels. Without a network, its layers have no outputs."""

    chain: Chain
    neighbours: np.ndarray
    point_weights: np.ndarray
    fit_weights: np.ndarray
    layers: Layers


@allocating_helper
def assess(
    assessor: Assessor, window_weights: np.ndarray | None, pyramid: Pyramid, points: np.ndarray, size: tuple[int, int]
) -> Assessed:
    _, _, descriptors, responses = run_chain(assessor.chain, pyramid, points)
    features, whole = features_of(responses, assessor.neighbours)
    odds, confidence = assessor.fit_weights[-1] + _dot(whole, assessor.fit_weights), np.empty(points.shape[0])
    if window_weights is not None:
        pose = np.empty((1, 2), np.complex128)
        cosine, sine, x, y = frame_of(assessor.chain.mean, points)
        pose[0, 0], pose[0, 1] = complex(cosine, sine), complex(x, y)
        odds += _dot(windows_at(pyramid, pose, WINDOW[0], WINDOW[1])[0], window_weights)
    has_network = assessor.layers[0][1].size > 0
    said = forward(assessor.layers, descriptors) if has_network else np.empty(0, np.float32)
    outside = 0
    for i in range(confidence.size):
        own = assessor.point_weights[i, -1]
        for k in range(features.shape[0]):
            own += assessor.point_weights[i, k] * features[k, i]
        confidence[i] = _sigmoid(minimum(own, said[1 + i]) if has_network else own)
        outside += not (-1 < points[i, 0] < size[0] and -1 < points[i, 1] < size[1])
    return confidence, _sigmoid(odds + said[0] if has_network else odds), outside, responses


@allocating_helper
def features_of(responses: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (features, n) of each point and those of the whole shape, from the regressors' (scales, n, k) responses.

    The whole shape's are the mean or the worst of each feature, and then every point's match.
    """
    scales, count, _ = responses.shape
    features, whole = np.empty((FEATURES * scales, count), np.float32), np.empty((FEATURES + count) * scales)
    _fill_features(responses, neighbours, features, whole)
    return features, whole


read_features = allocating_kernel(features_of)


@helper
def _fill_features(responses: np.ndarray, neighbours: np.ndarray, features: np.ndarray, whole: np.ndarray) -> None:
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


@helper
def _dot(values: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for k in range(np.uint64(values.size)):
        total += values[k] * weights[k]
    return total


@helper
def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
