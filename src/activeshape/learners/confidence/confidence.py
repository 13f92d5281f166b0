"""The linear confidence model. It sees only the end result of a fit, so it can serve any method.

Linear regressors look at each point and at the whole object, and logistic regression combines their responses.
Every number here is part of the file format.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.linear import Linear
from ..._core.kernels.pyramid import Pyramid
from ..._core.kernels.simd import LANES
from ..._core.storage import storable
from ...model.protocols import Assessment, Joined
from ...model.scene import View
from ..oriented.chain import NOTHING, Chain
from ..oriented.descriptor import OrientedDescriptor
from .assessor import FEATURES, MATCH, PRESENCE, WINDOW, Assessor
from .logistic import sigmoid
from .perceptron import FitPerceptron
from .whole_fit import fit, fit_and_observe

NO_LAYERS = (NOTHING[0].paired(),) * 3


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
        return self.assess_after(self._no_stages, 1.0, view, points)[1]

    def assess_after(
        self, stages: Joined, inflation: float, view: View, start: np.ndarray
    ) -> tuple[np.ndarray, Assessment]:
        """A whole fit in one compiled call: where the stages and the inflation lead, and `assess` of that."""
        assert view.scene is not None and isinstance(stages, Chain)
        given = stages, inflation, self._assessor, self.window_weights, view.region, view.cut, start, view.scene.size
        if view.watch:
            fitted, observed = fit_and_observe(view.watch.request, *given)
            view.watch.left = fitted[2], observed
        else:
            fitted = fit(*given)
        pixels, levels, points, (confidence, score, outside, responses) = fitted
        view.cut = Pyramid(pixels, levels)
        absent: tuple[int, ...] = ()
        if (weights := self.presence_weights) is not None:
            presence = sigmoid((presence_features(responses) * weights[:, :-1]).sum(1) + weights[:, -1])
            confidence *= presence
            absent = tuple(np.flatnonzero(presence < 0.5).tolist())
        return points, Assessment.of(confidence, score, outside, absent)

    @cached_property
    def _assessor(self) -> Assessor:
        chain, layers = Chain.of(self.profiles, self.regressors), self.network.packed() if self.network else NO_LAYERS
        return Assessor(chain, self.neighbours, self.point_weights, self.fit_weights, layers)

    @cached_property
    def _no_stages(self) -> Chain:
        return self._assessor.chain._replace(resolutions=np.empty(0))


def presence_features(responses: np.ndarray) -> np.ndarray:
    """(..., n, 2 * scales) from (..., scales, n, k) responses."""
    chosen = responses[..., [MATCH, PRESENCE]].swapaxes(-2, -3)
    return chosen.reshape(*chosen.shape[:-2], -1)
