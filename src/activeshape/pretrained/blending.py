"""Weighing the shape model, the cascade and the finder, for each point, by what they do to held-out fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.threads import thread_map
from ..geometry import to_complex
from ..learners.common.examples import Examples
from ..learners.common.out_of_fold import WRONG, ImageFits
from ..model.protocols import Stage
from ..model.scene import View
from ..model.stages import run_stages
from .detector import BLEND_REACH
from .head import Votes
from .profile import TokenProfile
from .settings import SETTINGS
from .stage import TokenStage, WeightedStages, opinions, tempered

WEIGHTS = np.linspace(0, 1, 11)


class Trial(NamedTuple):
    """The votes in a window by a head that had not learned from its image. Unless `empty`, it is on the example."""

    example: int
    empty: bool
    votes: Votes


def weigh_shape_model(
    examples: Examples, profiles: Sequence[TokenProfile], trials: Sequence[Trial]
) -> list[TokenStage]:
    """A stage for each of the examples' subsets, from its profile."""
    trials, models = [trial for trial in trials if not trial.empty], examples.shape_models
    conformity = np.full(profiles[0].point_count, SETTINGS.untested_conformity)
    if examples.held_out.any() and trials:
        pairs = [opinions(votes, profiles[0].keys, models[examples.subset_testing(i)]) for i, _, votes in trials]
        own, conformed = np.swapaxes(pairs, 0, 1)
        _, conformity = _best_weights(examples, np.array([trial.example for trial in trials]), own, conformed - own)
    return [
        TokenStage(profile, model, conformity, SETTINGS.slack) for profile, model in zip(profiles, models, strict=True)
    ]


def weigh_cascade(
    examples: Examples, cascades: Sequence[Sequence[Stage]], searches: Sequence[ImageFits]
) -> list[WeightedStages]:
    """The end of each subset's cascade, from where it best takes over the fits that were rehearsed without it."""
    models, near = examples.shape_models, [(i, shape) for i, _, shape in _near_fits(examples, searches)]

    def refined(first: int) -> np.ndarray:
        ends = [
            run_stages(cascades[examples.subset_testing(i)][first:], models[-1], View(examples.pyramids[i]), start)
            for i, start in near
        ]
        return to_complex(np.array(ends))

    resolutions = [stage.resolution for stage in cascades[-1]]
    firsts = np.unique(np.searchsorted(resolutions[:-1], SETTINGS.first_resolutions)).tolist()
    shares, first, reach = np.full(len(models[0].mean), SETTINGS.untested_share), firsts[-1], max(SETTINGS.reaches)
    if examples.held_out.any() and near:
        rows, starts = np.array([i for i, _ in near]), to_complex(np.array([start for _, start in near]))
        choices = [
            (*_best_weights(examples, rows, starts, tempered(starts, ends, reach)), first, reach)
            for first, ends in zip(firsts, thread_map(refined, firsts), strict=True)
            for reach in SETTINGS.reaches
        ]
        _, shares, first, reach = min(choices, key=lambda choice: choice[0])
    pairs_of_parts = zip(cascades, models, strict=True)
    return [WeightedStages(tuple(cascade[first:]), model, shares, reach) for cascade, model in pairs_of_parts]


def weigh_starts(examples: Examples, searches: Sequence[ImageFits]) -> np.ndarray:
    """The `TokenDetector.blend_weights` of each point."""
    if not (examples.held_out.any() and (near := _near_fits(examples, searches))):
        return np.zeros(examples.shapes.shape[1])
    rows, starts, shapes = map(np.array, zip(*near, strict=True))
    moves = tempered(to_complex(shapes), to_complex(starts), BLEND_REACH)
    return _best_weights(examples, rows, to_complex(shapes), moves)[1]


def _near_fits(examples: Examples, searches: Sequence[ImageFits]) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Each example that a fit ended near, with the start and the end of the first such fit."""
    near = []
    for search in searches:
        for i, errors in zip(search.objects, examples.errors(search.shapes, search.objects), strict=True):
            if len(hits := np.flatnonzero(errors < 2 * WRONG)) and not search.mirrored:
                near.append((i, search.starts[hits[0]], search.shapes[hits[0]]))
    return near


def refine_near(examples: Examples, refining: Sequence[WeightedStages], i: int, points: np.ndarray) -> np.ndarray:
    """A fit after the held-out cascade, if it is on example `i`. Only the examples' surroundings are at hand."""
    if examples.errors(points[None], np.array([i])).item() > 4 * WRONG:
        return points
    return refining[examples.subset_testing(i)].run(View(examples.pyramids[i]), points, None, None)


def refine_rehearsal(examples: Examples, refining: Sequence[WeightedStages], search: ImageFits) -> ImageFits:
    if search.mirrored:
        return search
    nearest = search.objects[examples.errors(search.shapes, search.objects).argmin(0)]
    shapes = [refine_near(examples, refining, *each) for each in zip(nearest, search.shapes, strict=True)]
    return search._replace(shapes=np.reshape(shapes, search.shapes.shape))


def _best_weights(
    examples: Examples, rows: np.ndarray, starts: np.ndarray, moves: np.ndarray
) -> tuple[float, np.ndarray]:
    """The least total error, and the share of its move that each point should make, shrunk towards that of all."""
    misses = starts + WEIGHTS[:, None, None] * moves - to_complex(examples.shapes[rows])
    costs = (np.minimum(abs(misses) / examples.sizes[rows, None], 4 * WRONG) * examples.known[rows]).sum(1)
    costs *= 1 + SETTINGS.caution * WEIGHTS[:, None]
    shared, images = WEIGHTS[costs.sum(1).argmin()], examples.known[np.unique(rows)].sum(0)
    own_say = images / (images + SETTINGS.shared_images)
    return costs.sum(1).min(), shared + own_say * (WEIGHTS[costs.argmin(0)] - shared)
