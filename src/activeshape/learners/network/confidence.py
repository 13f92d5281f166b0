"""How far to trust a network's fit: by its own log odds, and by how well its votes agree."""

from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.storage import storable
from ...model.protocols import Assessment
from ...model.scene import View
from ..confidence.logistic import sigmoid
from ..voting.votes import FIT_FEATURES, POINT_FEATURES, assessment, check_keys, nearest_keys, support_features
from .stage import Look


@storable("network confidence")
@dataclass(frozen=True, eq=False)
class NetworkConfidence:
    """Weighs the last `Look` of a `NetworkStage` by logistic regression.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        keys: those of the stage.
        point_weights: (n, 4) from a point's features and 1 to the log odds that it is within `tolerance`.
        presence_biases: (n,) added to the network's log odds that each point is there.
        fit_weights: from the whole shape's features and 1 to the log odds that the fit is on the object.
        tolerance: in radii of the shape.
    """

    mean: np.ndarray
    keys: np.ndarray
    point_weights: np.ndarray
    presence_biases: np.ndarray
    fit_weights: np.ndarray
    tolerance: float

    def __post_init__(self) -> None:
        expect("the mean shape", self.mean, np.float64, None, 2)
        check_keys(self.keys, self.point_count)
        expect("the points' weights", self.point_weights, np.float64, self.point_count, POINT_FEATURES + 1)
        expect("the biases of presence", self.presence_biases, np.float64, self.point_count)
        expect("the fit's weights", self.fit_weights, np.float64, FIT_FEATURES + 3)
        expect_within("tolerance", self.tolerance, 0, 1e3)

    @property
    def resolution(self) -> float:
        return 1  # it reads no grey pixels

    @property
    def point_count(self) -> int:
        return len(self.mean)

    def assess(self, view: View, points: np.ndarray) -> Assessment:
        assert view.scene is not None
        of_points, of_fit, presence = features(view.evidence, points, self.keys, self.mean)
        within = sigmoid((of_points * self.point_weights[:, :-1]).sum(1) + self.point_weights[:, -1])
        score = float(sigmoid(of_fit @ self.fit_weights[:-1] + self.fit_weights[-1]))
        return assessment(points, view.scene.size, within, sigmoid(presence + self.presence_biases), score)


def features(
    look: Look, points: np.ndarray, keys: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those of each point and of the whole shape, and the network's log odds that each point is there."""
    of_points, of_fit = support_features(look.votes, points, keys, mean)
    # As log chances, so that one certainty cannot make up for a doubt of another kind.
    own = -np.logaddexp(0, [-look.objectness, -look.own_side])
    return of_points, np.concatenate([of_fit, own]), look.presence[nearest_keys(mean, keys)]
