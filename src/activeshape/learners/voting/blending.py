"""Learning blend weights from out-of-fold fits: how far each point follows the shape model, and the cascade."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.threads import thread_map
from ...geometry import to_complex
from ...model.protocols import Stage
from ...model.scene import View
from ...model.stages import run_stages
from ..common.examples import Examples
from ..common.out_of_fold import WRONG
from .shape_prior import estimates
from .stage import WeightedStages, tempered
from .votes import Votes

WEIGHTS = np.linspace(0, 1, 11)
FIRST_RESOLUTIONS = 14, 28, 56  # at which the cascade may take over
REACHES = 0.07, 0.2, 1.0  # in radii
CAUTION = 0.05  # the share of the error that a step must save, because the best of many choices looks too good
SHARED_IMAGES = 15  # for a point that is seen in so many images, its own errors count as much as all points' together
# With no image to hold out. One shape says little of how shapes vary, and only the finest stages are safe.
UNTESTED_CONFORMITY, UNTESTED_SHARE = 0.2, 0.85


class Trial(NamedTuple):
    """The votes in a window by a network that had not learned from its image. Unless `empty`, it is on the example."""

    example: int
    empty: bool
    votes: Votes


def learn_conformity(examples: Examples, keys: np.ndarray, trials: Sequence[Trial]) -> np.ndarray:
    """How far each point should go from its own votes towards where the shape model puts it."""
    trials, models = [trial for trial in trials if not trial.empty], examples.shape_models
    if not (examples.held_out.any() and trials):
        return np.full(examples.shapes.shape[1], UNTESTED_CONFORMITY)
    own, conformed = np.swapaxes(
        [estimates(votes, keys, models[examples.subset_testing(i)]) for i, _, votes in trials], 0, 1
    )
    return best_weights(examples, np.array([trial.example for trial in trials]), own, conformed - own)[1]


def blend_cascades(
    examples: Examples, cascades: Sequence[Sequence[Stage]], near: Sequence[tuple[int, np.ndarray]]
) -> list[WeightedStages]:
    """The end of each subset's cascade, from where it best takes over. `near` has examples, each with a fit of it."""
    models = examples.shape_models

    def refined(first: int) -> np.ndarray:
        ends = [
            run_stages(cascades[examples.subset_testing(i)][first:], models[-1], View(examples.pyramids[i]), start)
            for i, start in near
        ]
        return to_complex(np.array(ends))

    resolutions = [stage.resolution for stage in cascades[-1]]
    firsts = np.unique(np.searchsorted(resolutions[:-1], FIRST_RESOLUTIONS)).tolist()
    shares, first, reach = np.full(len(models[0].mean), UNTESTED_SHARE), firsts[-1], max(REACHES)
    if examples.held_out.any() and near:
        rows, starts = np.array([i for i, _ in near]), to_complex(np.array([start for _, start in near]))
        choices = [
            (*best_weights(examples, rows, starts, tempered(starts, ends, reach)), first, reach)
            for first, ends in zip(firsts, thread_map(refined, firsts), strict=True)
            for reach in REACHES
        ]
        _, shares, first, reach = min(choices, key=lambda choice: choice[0])
    pairs = zip(cascades, models, strict=True)
    return [WeightedStages(tuple(cascade[first:]), model, shares, reach) for cascade, model in pairs]


def refine_near(examples: Examples, refining: Sequence[WeightedStages], i: int, points: np.ndarray) -> np.ndarray:
    """A fit after the out-of-fold cascade, if it is on example `i`. Only the examples' surroundings are at hand."""
    if examples.errors(points[None], np.array([i])).item() > 4 * WRONG:
        return points
    return refining[examples.subset_testing(i)].run(View(examples.pyramids[i]), points, None, None)


def best_weights(
    examples: Examples, rows: np.ndarray, starts: np.ndarray, moves: np.ndarray
) -> tuple[float, np.ndarray]:
    """The least total error, and the share of its move that each point should make, shrunk towards that of all."""
    misses = starts + WEIGHTS[:, None, None] * moves - to_complex(examples.shapes[rows])
    costs = (np.minimum(abs(misses) / examples.sizes[rows, None], 4 * WRONG) * examples.known[rows]).sum(1)
    costs *= 1 + CAUTION * WEIGHTS[:, None]
    shared, images = WEIGHTS[costs.sum(1).argmin()], examples.known[np.unique(rows)].sum(0)
    own_share = images / (images + SHARED_IMAGES)
    return costs.sum(1).min(), shared + own_share * (WEIGHTS[costs.argmin(0)] - shared)
