"""The default method: DCT profiles, coarse to fine, with each move learned rather than searched for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..checks import expect_within
from ..geometry import radius
from ..learning.examples import Examples, Progress
from ..learning.network import StageNetwork
from ..learning.practice import Practice
from ..learning.regression import Batch, Regression
from ..learning.ridge import covariances, local_weights
from ..profiles.oriented import OrientedProfile
from ..stages import Stage
from ..threads import thread_map

RESOLUTIONS = (7, 10, 14, 20, 28, 40, 56, 80, 112, 160)
WIDEST = 1.75  # the first stage's patches, in radii
BATCH = 2048
NETWORK_FROM = 400  # examples; with fewer, linear regression does as well


class Detail(NamedTuple):
    size: int
    coefficients: int
    finest: int


def _detail(points: int) -> Detail:
    """Few points can afford a closer look at each, and need it, as they have few neighbours to go by."""
    return Detail(20, 15, 160) if points <= 24 else Detail(16, 15, 112) if points <= 60 else Detail(12, 10, 56)


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """Every setting follows from the data unless it is given.

    Attributes:
        finest: the last stage's resolution, in pixels per radius of the shape.
        practice: how many practice fits each stage of a network learns from. More is slower and a little better.
        network: whether to add a network to the linear regression.
        restarts: how many other starts a doubtful fit may try.
    """

    finest: float | None = None
    practice: int | None = None
    network: bool | None = None
    restarts: int = 12

    def __post_init__(self) -> None:
        expect_within("restarts", self.restarts, 0, 100, int)
        if self.finest is not None:
            expect_within("finest", self.finest, RESOLUTIONS[2], RESOLUTIONS[-1])
        if self.practice is not None:
            expect_within("practice", self.practice, BATCH, 1_000_000, int)

    def resolution(self, shapes: np.ndarray) -> float:
        """No finer than the images."""
        wanted = self.finest or np.clip(1.2 * np.median(radius(shapes)), 28, _detail(shapes.shape[1]).finest)
        return max(resolution for resolution in RESOLUTIONS if resolution <= wanted)

    def train(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> list[list[Stage]]:
        mean, finest = examples.shape_model.mean, self.resolution(examples.shapes)
        size, coefficients, _ = _detail(len(mean))
        resolutions = [resolution for resolution in RESOLUTIONS if size / WIDEST <= resolution <= finest]
        profiles = [OrientedProfile(mean, resolution, size, coefficients) for resolution in resolutions]
        with_network = len(examples) >= NETWORK_FROM if self.network is None else self.network
        if with_network:
            count = self.practice or int(np.clip(8 * len(examples), 3 * BATCH, 11 * BATCH))
            learned = _network_stages(examples, profiles, count, rng, progress)
        else:
            learned = _linear_stages(examples, profiles, rng, progress)
        return [list(stages) for stages in zip(*learned, strict=True)]


def _linear_stages(
    examples: Examples, profiles: list[OrientedProfile], rng: np.random.Generator, progress: Progress
) -> list[list[Stage]]:
    """For each profile, a stage for each subset of the examples."""
    practice = Practice(examples, int(np.clip(30 * len(examples), 1000, BATCH)), rng)
    stages: list[list[Stage]] = []
    for number, profile in enumerate(profiles):
        progress("Learning stages", number / len(profiles))
        batch = practice.look(profile, slice(None))
        regressions, _ = _regress(examples, batch, practice.folds)
        practice.advance(slice(None), regressions[-1].predict(batch), profile.resolution)
        # The last stages err independently, so going part of the way averages them.
        stride = 1 if number < max(len(profiles) - 3, 2) else 0.5 + 0.45 * min(1, 6 / examples.original_count)
        stages.append([regression.stage(profile, stride) for regression in regressions])
    return stages


def _network_stages(
    examples: Examples, profiles: list[OrientedProfile], count: int, rng: np.random.Generator, progress: Progress
) -> list[list[Stage]]:
    """The same with a network for each subset, which learns from the practice fits a batch at a time."""
    practice = Practice(examples, count, rng)
    networks = [StageNetwork(len(practice.mean), profiles[0].length, rng) for _ in examples.subsets]
    stages: list[list[Stage]] = []
    for number, profile in enumerate(profiles):
        for start in range(0, count, BATCH):
            progress("Learning stages", (number + start / count) / len(profiles))
            rows = slice(start, min(start + BATCH, count))
            batch = practice.look(profile, rows)
            if start == 0:
                regressions, grams = _regress(examples, batch, practice.folds[rows])
                for network, regression, gram in zip(networks, regressions, grams, strict=True):
                    network.begin(regression, gram, batch)
            members = _members(examples, practice.folds[rows])
            lessons = [batch._replace(weights=batch.weights * member[:, None]) for member in members]
            jobs = [(*job, start / count, rows.stop / count) for job in zip(networks, lessons, strict=True)]
            moves = thread_map(lambda job: StageNetwork.learn(*job), jobs)
            practice.advance(rows, moves[-1], profile.resolution)
        stages.append([network.stage(profile) for network in networks])
    return stages


def _members(examples: Examples, folds: np.ndarray) -> list[np.ndarray]:
    """For each subset of the examples, a mask of the rows that it may learn from."""
    return [folds != fold for fold in (*range(len(examples.subsets) - 1), -1)]


def _regress(examples: Examples, batch: Batch, folds: np.ndarray) -> tuple[list[Regression], list[np.ndarray]]:
    """For each subset, a regression and its profiles' X.T @ X. The fewer the images, the stronger the penalties."""
    scarcity = 1 / min(examples.original_count, 500)
    labelled = batch.profiles if batch.weights.all() else batch.profiles * batch.weights.T[..., None]
    sums = covariances(labelled, batch.moves.transpose(2, 0, 1), folds, len(examples.subsets) - 1)
    members = _members(examples, folds)

    def regress(k: int) -> Regression:
        local = local_weights(*sums[k], strength=0.04 + 8 * scarcity)
        return Regression.learn(batch, local, members[k], strength=(0.04 + 4 * scarcity) * min(1, len(local) / 40))

    return thread_map(regress, range(len(sums))), [gram for gram, _ in sums]
