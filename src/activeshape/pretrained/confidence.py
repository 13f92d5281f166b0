"""How far to trust a fit, by how many of the tokens' votes its points have. Its numbers are part of the file format."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import to_complex
from ..learners.confidence.logistic import sigmoid
from ..model.fit import OK
from ..model.protocols import Verdict
from ..model.scene import View
from .head import KERNEL, Votes
from .profile import TokenProfile
from .stage import SETTLED

CLOSE = 0.3  # in tokens: the reach of the votes that bear on a point's last pixels
FLOOR = 0.02  # under the logarithm of a support
POINT_FEATURES, FIT_FEATURES = 3, 2


@storable("token judge")
@dataclass(frozen=True, eq=False)
class TokenConfidence:
    """Weighs the support for each point by logistic regression.

    Attributes:
        point_weights: (n, 4) from a point's `features` and 1 to the log odds that it is within `tolerance`.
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
    def assess(self, view: View, points: np.ndarray) -> Verdict:
        assert view.scene is not None
        votes = self.profile.votes(*self.profile.look(view.scene, to_complex(points), SETTLED))
        of_points, of_fit = features(self.profile, votes, points)
        of_points = np.c_[of_points, np.ones(len(points))]
        presence = sigmoid((of_points * self.presence_weights).sum(1))
        inside = ((points > -1) & (points < view.scene.size)).all(1)
        confidence = sigmoid((of_points * self.point_weights).sum(1)) * presence * inside
        score = float(sigmoid(np.append(of_fit, 1) @ self.fit_weights))
        absent = tuple(np.flatnonzero(presence < 0.5).tolist())
        if 2 * inside.sum() < len(points):
            return Verdict(confidence, 0.0, "most points are outside the image", absent)
        return Verdict(confidence, score, "" if score >= OK else "the image here does not look like the object", absent)


def features(profile: TokenProfile, votes: Votes, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of each point, (n, 3), and those of the whole shape. A point that is no key goes by the nearest key."""
    keys, mean = to_complex(points)[profile.keys], to_complex(profile.framing.mean)
    wide, close = votes.support(keys, KERNEL * votes.step), votes.support(keys, CLOSE * votes.step)
    whole = np.log(np.minimum(wide, 1).mean() + FLOOR)
    nearest = abs(mean[:, None] - mean[profile.keys]).argmin(1)
    of_keys = np.c_[np.log(wide + FLOOR), (close + FLOOR / 10) / (wide + FLOOR), np.full(len(keys), whole)]
    return of_keys[nearest], np.array([whole, np.median(of_keys[:, 0])])
