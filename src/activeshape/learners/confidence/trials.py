"""Good and bad fits for the confidence model to learn from. They are out-of-fold wherever that is possible."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ..._core.threads import thread_rows
from ...geometry import pose, to_complex, to_points
from ...model.protocols import Stage
from ...model.scene import View
from ...model.stages import run_stages
from ..common.augmentation import clutter, covered, jittered
from ..common.examples import Examples
from ..common.out_of_fold import ImageFits
from .settings import ConfidenceSettings

FAR_OFF = 10.0  # in radii: the error of a fit where there is no object
JITTER = {"plain": 0.6, "covered": 0.6, "far": 3, "turned": 4}


class Trial(NamedTuple):
    kind: str
    example: int  # the object that it is on, or nearest
    pyramid: Pyramid
    shape: np.ndarray
    covered: np.ndarray | bool = False


class Trials:
    """The searches' fits, in their order, and then synthetic ones.

    Attributes:
        kinds: those of the settings, and "exact", "found" (in a search) and "mirrored".
        errors: (trials, n) complex, in radii in each shape's frame.
        hidden: (trials, n) the points under a cover.
        known: (trials, n) those that are labelled, and absent: those that the object lacks.
    """

    def __init__(self, examples: Examples, trials: list[Trial]) -> None:
        kinds, which, self.pyramids, shapes, covers = zip(*trials, strict=True)
        self.kinds, self.examples, self.shapes = np.array(kinds), np.array(which), np.array(shapes)
        self.folds = examples.folds[self.examples]
        self.known = examples.known[self.examples]
        self.absent = examples.absent[self.examples]
        self.hidden = examples.hidden[self.examples] | [np.broadcast_to(each, len(shapes[0])) for each in covers]
        self.poses = np.hstack(pose(examples.shape_model.mean, self.shapes))
        turns = self.poses[:, :1] / abs(self.poses[:, :1])
        sizes = examples.sizes[self.examples, None]
        self.errors = to_complex(examples.shapes[self.examples] - self.shapes) / turns / sizes
        self.errors[np.isin(self.kinds, ("nothing", "mirrored"))] = FAR_OFF

    @property
    def mean_errors(self) -> np.ndarray:
        """The errors of covered points are ignored, unless every point is covered."""
        weights = self.known * np.where(self.hidden, 1e-3, 1)
        return (abs(self.errors) * weights).sum(1) / weights.sum(1)


def make_trials(
    examples: Examples,
    stages: Sequence[Sequence[Stage]],
    searches: Sequence[ImageFits],
    rng: np.random.Generator,
    settings: ConfidenceSettings,
) -> Trials:
    searched = [trial for search in searches for trial in _of_search(examples, search)]
    count = int(np.clip(settings.trials_an_example * len(examples), settings.least_trials, settings.most_trials))
    unseen = np.resize(rng.permutation(np.flatnonzero(examples.like_new)), count // 4)
    chosen = np.r_[unseen, np.resize(rng.permutation(len(examples)), count - len(unseen))]
    names, shares = zip(*settings.kinds, strict=True)
    pictures = [clutter(rng) for _ in range(count // 20)]
    starts = [
        _start(examples, i, kind, pictures, rng)
        for i, kind in zip(chosen, rng.choice(names, count, p=shares), strict=True)
    ]
    starts += _mirrored_starts(examples, searches, round(settings.mirrored_share * settings.least_trials), rng)

    def fit(start: Trial) -> Trial:
        own = stages[examples.subset_testing(start.example)]
        if start.kind not in ("plain", "covered", "far"):  # finer stages would not change what the regressors see
            own = [stage for stage in own if stage.resolution <= max(settings.resolutions)] or own
        return start._replace(shape=run_stages(own, examples.shape_model, View(start.pyramid), start.shape))

    fitted = [
        trial for block in thread_rows(lambda rows: [*map(fit, starts[rows])], len(starts), 32) for trial in block
    ]
    exact = np.resize(rng.permutation(len(examples)), round(settings.exact_share * settings.least_trials))
    near = jittered(examples.shapes[exact], rng, 0.1)
    on_labels = [Trial("exact", int(i), examples.pyramids[i], shape) for i, shape in zip(exact, near, strict=True)]
    return Trials(examples, searched + fitted + on_labels)


def _of_search(examples: Examples, search: ImageFits) -> list[Trial]:
    nearest = search.objects[examples.errors(search.shapes, search.objects).argmin(0)]
    kind = "mirrored" if search.mirrored else "found"
    return [Trial(kind, *each) for each in zip(nearest, search.pyramids, search.shapes, strict=True)]


def _start(examples: Examples, i: int, kind: str, pictures: list[np.ndarray], rng: np.random.Generator) -> Trial:
    picture = pictures[rng.integers(len(pictures))]
    if kind == "nothing":
        start = jittered(examples.shape_model.mean * 24 + 64, rng, 3)
        return Trial(kind, i, Pyramid.around(picture, start, 100), start)
    start = jittered(examples.starts[i], rng, JITTER[kind])
    if kind == "covered":
        pyramid, hidden = covered(examples.pyramids[i], examples.shapes[i], picture, rng)
        return Trial(kind, i, pyramid, start, hidden)
    if kind == "turned":
        z = to_complex(start)
        change = np.exp(rng.uniform(-0.7, 0.2) + 1j * rng.choice([np.pi, rng.uniform(0, 2 * np.pi)]))
        start = to_points((z - z.mean()) * change + z.mean())
    return Trial(kind, i, examples.pyramids[i], start)


def _mirrored_starts(
    examples: Examples, searches: Sequence[ImageFits], count: int, rng: np.random.Generator
) -> list[Trial]:
    """On mirror images: near the likeliest fits of their searches, and in the mirrored place of a right fit."""
    likeliest = [trial for each in searches if each.mirrored for trial in _of_search(examples, each)[:2]]
    if not likeliest:
        return []
    mean, starts = to_complex(examples.shape_model.mean), []
    for i in np.resize(rng.permutation(len(examples)), count // 2):
        (a,), (b,) = pose(examples.shape_model.mean, examples.starts[i])
        flipped = examples.pyramids[i].transformed(np.array([[-1, 0, 2 * b.real], [0, 1, 0]]))
        starts.append(Trial("mirrored", int(i), flipped, to_points(a.conjugate() * mean + b)))
    starts += [likeliest[k % len(likeliest)] for k in range(count // 2)]
    return [start._replace(shape=jittered(start.shape, rng, 0.6)) for start in starts]
