"""How far to trust a fit, by how many of the tokens' votes its points have. Its numbers are part of the file format."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import to_complex
from ..learners.confidence.logistic import sigmoid
from ..learners.voting.votes import FIT_FEATURES, POINT_FEATURES, assessment, support_features
from ..model.protocols import Assessment
from ..model.scene import View
from .profile import TokenProfile
from .stage import SETTLED


@storable("token judge")
@dataclass(frozen=True, eq=False)
class TokenConfidence:
    """Weighs the support for each point by logistic regression.

    Attributes:
        point_weights: (n, 4) from a point's features and 1 to the log odds that it is within `tolerance`.
        presence_weights: (n, 4) to the log odds that it is there at all.
        fit_weights: from the whole shape's features and 1 to the log odds that the fit is on the object.
        tolerance: in radii of the shape.
    """

    profile: TokenProfile
    point_weights: np.ndarray
    presence_weights: np.ndarray
    fit_weights: np.ndarray
    tolerance: float

    def __post_init__(self) -> None:
        expect("the points' weights", self.point_weights, np.float64, self.point_count, POINT_FEATURES + 1)
        expect("the weights of presence", self.presence_weights, np.float64, self.point_count, POINT_FEATURES + 1)
        expect("the fit's weights", self.fit_weights, np.float64, FIT_FEATURES + 1)
        expect_within("tolerance", self.tolerance, 0, 1e3)

    @property
    def resolution(self) -> float:
        return 1  # it reads no grey pixels

    @property
    def point_count(self) -> int:
        return self.profile.point_count

    @one_blas_thread
    def assess(self, view: View, points: np.ndarray) -> Assessment:
        assert view.scene is not None
        votes = self.profile.votes(*self.profile.look(view.scene, to_complex(points), SETTLED))
        of_points, of_fit = support_features(votes, points, self.profile.keys, self.profile.framing.mean)
        of_points = np.c_[of_points, np.ones(len(points))]
        presence = sigmoid((of_points * self.presence_weights).sum(1))
        within = sigmoid((of_points * self.point_weights).sum(1))
        return assessment(
            points, view.scene.size, within, presence, float(sigmoid(np.append(of_fit, 1) @ self.fit_weights))
        )
