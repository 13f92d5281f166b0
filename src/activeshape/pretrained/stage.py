"""The first stage of the method: the tokens' votes, under the shape model. Its numbers are part of the file format."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import to_complex
from ..geometry.shape_model import ShapeModel
from ..learners.voting.shape_prior import placed
from ..learners.voting.votes import Votes, pooled
from ..model.fitting import FINE
from ..model.scene import View
from .profile import TokenProfile
from .windows import Window

MOST_LOOKS = 3
SETTLED = 0.1  # windows this near, as a share of their side, show enough of the same that their votes are pooled


@storable("token stage")
@dataclass(frozen=True, eq=False)
class TokenStage:
    """Moves each point to its votes, and the window with them, until the window settles.

    Attributes:
        conformity: (n,) how far each point goes from its own votes towards where the shape model puts it.
        slack: a window this near the last is not worth a look. The less it is, the more often two looks are pooled.
    """

    profile: TokenProfile
    shape_model: ShapeModel
    conformity: np.ndarray
    slack: float

    def __post_init__(self) -> None:
        expect("the shape model of the votes", self.shape_model.mean, np.float64, self.point_count, 2)
        expect("the points' conformity", self.conformity, np.float64, self.point_count)
        expect_within("a window's slack", self.slack, 0, SETTLED)

    @property
    def resolution(self) -> float:
        return FINE  # it reads no grey pixels, but counts among the stages that refine

    @property
    def point_count(self) -> int:
        return self.profile.point_count

    @one_blas_thread
    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        assert view.scene is not None
        looks: dict[Window, Votes] = {}
        slack = self.slack if pins is None else SETTLED  # a person is waiting, and has moved only a point or two
        for _ in range(MOST_LOOKS):
            window, tokens = self.profile.look(view.scene, to_complex(points), slack)
            if window in looks:
                break
            looks = {other: votes for other, votes in looks.items() if window.distance(other) < SETTLED}
            looks[window] = self.profile.votes(window, tokens)
            points = self.place(pooled(list(looks.values())), pins)
            if steps is not None:
                steps.append(points)
            if len(looks) > 1:
                break
        return points

    def place(self, votes: Votes, pins: np.ndarray | None = None) -> np.ndarray:
        return placed(votes, self.profile.keys, self.shape_model, self.conformity, pins)
