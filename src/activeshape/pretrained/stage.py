"""The two stages of the method: the tokens' votes under the shape model, and the cascade for the last pixels.

Each step's say in each point was weighed on held-out images. The numbers here are part of the file format.
"""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.errors import ActiveShapeError
from .._core.storage import storable
from .._core.threads import one_blas_thread
from ..geometry import to_complex, to_points
from ..geometry.shape_model import ShapeModel
from ..model.fitting import FINE
from ..model.protocols import Stage
from ..model.scene import View
from ..model.stages import run_stages
from .head import KERNEL, Votes, falloff, pooled
from .profile import TokenProfile
from .windows import Window

MOST_LOOKS = 3
SETTLED = 0.1  # windows this near, as a share of their side, show enough of the same that their votes are pooled
NOISE = 0.3  # in tokens: the error of a point whose support is 1
LEAST_SUPPORT = 0.005
LOOK_ALIKE = 1.5  # in tokens: the shape model chooses between peaks that are further apart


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
        own, conformed = opinions(votes, self.profile.keys, self.shape_model, pins)
        return to_points(own + self.conformity * (conformed - own))


def opinions(
    votes: Votes, keys: np.ndarray, shape_model: ShapeModel, pins: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Two complex shapes: each point by its own votes, and the likeliest shape given them all."""
    peaks = votes.peaks()
    conformed = _likeliest(votes, peaks, keys, shape_model, pins)
    chosen = votes.favouring(conformed[keys], LOOK_ALIKE * votes.step).peaks()
    conformed = _likeliest(votes, chosen, keys, shape_model, pins)
    own = conformed.copy()
    # A point with no votes to speak of is absent or out of view, and only the shape says where it would be.
    support = votes.support(peaks, KERNEL * votes.step)
    own[keys] += (peaks - own[keys]) * support**2 / (support**2 + LEAST_SUPPORT**2)
    return own if pins is None else np.where(np.isnan(pins[:, 0]), own, to_complex(pins)), conformed


def _likeliest(
    votes: Votes, peaks: np.ndarray, keys: np.ndarray, shape_model: ShapeModel, pins: np.ndarray | None
) -> np.ndarray:
    """The shape model's posterior mean, with outlying peaks reweighted once."""
    seen, variances = np.full(len(shape_model.mean), np.nan + 0j), np.zeros(len(shape_model.mean))
    seen[keys] = peaks
    variances[keys] = (NOISE * votes.step) ** 2 / (votes.support(peaks, KERNEL * votes.step) + 1e-4)
    if pins is not None:
        held = np.isfinite(pins[:, 0])
        seen[held], variances[held] = to_complex(pins)[held], 0
    first = posterior(shape_model, seen, variances)
    return posterior(shape_model, seen, variances / falloff(np.nan_to_num(seen - first), KERNEL * votes.step))


def posterior(shape_model: ShapeModel, seen: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The likeliest complex shape, given points (NaN for none) whose errors have these variances in pixels."""
    known = np.isfinite(seen)
    mean, weights = to_complex(shape_model.mean), 1 / (variances[known] + variances.max() * 1e-4 + 1e-12)
    design = np.c_[mean, np.ones(len(mean))]
    root = np.sqrt(weights)
    a, b = np.linalg.lstsq(design[known] * root[:, None], seen[known] * root)[0]
    a = a if abs(a) > 1e-6 else 1e-6
    offsets = to_points((seen[known] - b) / a - mean[known]).ravel()
    motions = to_points(np.r_[design.T, 1j * design.T]).reshape(4, -1)  # the pose is left free
    both = np.repeat(known, 2)
    covariance = shape_model.covariance[:, both] + motions.T @ motions[:, both]
    noise = np.diag(np.repeat(variances[known], 2) / abs(a) ** 2 + 1e-9)
    return a * (mean + to_complex((covariance @ np.linalg.solve(covariance[both] + noise, offsets)).reshape(-1, 2))) + b


@storable("weighted stages")
@dataclass(frozen=True, eq=False)
class WeightedStages:
    """Other stages, of whose move each point makes a share.

    Attributes:
        shares: (n,) of a short move.
        reach: in radii. The share falls for a longer move, as the stages have then most likely gone astray.
    """

    stages: tuple[Stage, ...]
    shape_model: ShapeModel
    shares: np.ndarray
    reach: float

    def __post_init__(self) -> None:
        if {stage.point_count for stage in self.stages} != {len(self.shape_model.mean)} or not self.reach > 0:
            raise ActiveShapeError("expected weighted stages with one number of points and a reach, found others")
        expect("the stages' shares", self.shares, np.float64, self.point_count)

    @property
    def resolution(self) -> float:
        return max(stage.resolution for stage in self.stages)

    @property
    def point_count(self) -> int:
        return len(self.shape_model.mean)

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        start, end = to_complex(points), to_complex(run_stages(self.stages, self.shape_model, view, points, pins))
        points = to_points(start + self.shares * tempered(start, end, self.reach))
        if steps is not None:
            steps.append(points)
        return points


def tempered(starts: np.ndarray, ends: np.ndarray, reach: float) -> np.ndarray:
    """The moves between (..., n) complex shapes, with those longer than `reach` radii cut down."""
    moves = ends - starts
    return moves * falloff(moves, reach * starts.std(-1, keepdims=True) + 1e-9)
