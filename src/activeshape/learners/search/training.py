"""Learning one level of a search from examples."""

from collections.abc import Sequence

import numpy as np

from ..._core.errors import ActiveShapeError
from ..._core.threads import thread_map, thread_rows
from ...profiles.base import Profile
from ..common.examples import Examples
from .candidates import Candidates
from .experts import Expert, Panel, describe
from .normals import neighbours_of, normals_at
from .stage import LevelSettings, SearchStage

TRYOUTS = 200  # examples that each profile is tried on, when a landmark has several to choose from
FEWEST_TRYOUTS = 24  # with fewer, the choice would be left to chance


def learn_level(examples: Examples, settings: LevelSettings, profiles: Sequence[Profile]) -> list[SearchStage]:
    """The stage for each of `examples.subsets`. Of several profiles, each landmark takes what finds it best."""
    level = _Level(examples, settings, profiles)
    experts: list[Expert | Panel] = thread_map(level.expert if len(profiles) == 1 else level.panel, examples.subsets)
    return [
        SearchStage(settings, expert, shape_model, level.neighbours)
        for expert, shape_model in zip(experts, examples.shape_models, strict=True)
    ]


class _Level:
    """Every example's profiles at its true landmarks, sampled once for all the subsets."""

    def __init__(self, examples: Examples, settings: LevelSettings, profiles: Sequence[Profile]) -> None:
        self.examples, self.settings, self.profiles = examples, settings, profiles
        self.neighbours = neighbours_of(examples.scheme, examples.shape_model.mean)
        blocks = thread_rows(lambda rows: [self._sample(i) for i in range(rows.start, rows.stop)], len(examples))
        self.samples = [
            np.stack(each, axis=1) for each in zip(*(row for block in blocks for row in block), strict=True)
        ]
        for profile, samples in zip(profiles, self.samples, strict=True):
            if not np.isfinite(samples).all():
                raise ActiveShapeError(f"expected finite numbers from {type(profile).__name__}, found NaN or infinity")

    def _cut(self, example: int, slack: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        margin = max(profile.reach for profile in self.profiles) + slack
        pyramid, shape = self.examples.pyramids[example], self.examples.shapes[example]
        picture, points, _, _ = self.settings.cut(pyramid, self.examples.shape_model.mean, shape, margin)
        return picture, points, normals_at(points, self.neighbours) if self.profiles[0].on_normal else None

    def _sample(self, example: int) -> list[np.ndarray]:
        picture, points, normals = self._cut(example, 1)
        places = points.round() if normals is None else points
        return [describe(profile, profile.prepare(picture), places, normals) for profile in self.profiles]

    def expert(self, subset: np.ndarray, which: int = 0, landmarks: np.ndarray | None = None) -> Expert:
        samples, used = self.samples[which], self.examples.known.T & subset
        used[~used.any(1)] = subset  # a landmark that nobody here marked is learned where the shape model put it
        rows = [samples[i, used[i]] for i in (range(len(samples)) if landmarks is None else landmarks)]
        return Expert(self.profiles[which], self.profiles[which].learn(rows))

    def panel(self, subset: np.ndarray) -> Panel:
        """Profiles are tried on folds that they have not learned from, or the longest would always win."""
        folds, misses, tried_count = self.examples.folds, 0, 0
        for fold in np.unique(folds[subset])[::-1]:
            tried = subset & (folds == fold)
            learned_from = subset & ~tried if (subset & ~tried).any() else subset
            experts = [self.expert(learned_from, which) for which in range(len(self.profiles))]
            trials = np.flatnonzero(tried)
            misses += sum(self._misses(example, experts) for example in trials[:: -(-len(trials) // TRYOUTS)])
            if (tried_count := tried_count + len(trials)) >= FEWEST_TRYOUTS:
                break
        chosen, choices = np.unique(np.argmin(misses, axis=0), return_inverse=True)
        own = [self.expert(subset, which, np.flatnonzero(choices == k)) for k, which in enumerate(chosen)]
        return Panel(tuple(own), choices.astype(np.int64))

    def _misses(self, example: int, experts: list[Expert]) -> np.ndarray:
        """(profiles, n) how far from each landmark the best candidate lies, in a window around it."""
        window = self.settings.window + 2  # as a search's window is seldom centred on the answer
        picture, points, normals = self._cut(example, window)
        found = [
            Candidates(points, window, normals).best(points, window, e.scorer(e.prepare(picture), normals), True)[0]
            for e in experts
        ]
        return np.linalg.norm(np.array(found) - points, axis=2) * self.examples.known[example]
