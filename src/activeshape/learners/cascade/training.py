"""Learning the cascade: each stage learns from the practice fits, and then moves them on for the next.

Both functions return, for each descriptor, a stage for each subset of the examples.
"""

import numpy as np

from ..._core.threads import Progress, thread_map
from ...model.protocols import Stage
from ..common.examples import Examples
from ..oriented.descriptor import OrientedDescriptor
from ..oriented.ridge import covariances, local_weights
from .network import StageNetwork
from .practice import Practice
from .regression import Regression, Samples
from .settings import SETTINGS


def linear_stages(
    examples: Examples, descriptors: list[OrientedDescriptor], rng: np.random.Generator, progress: Progress
) -> list[list[Stage]]:
    count = int(np.clip(SETTINGS.fits_an_example * len(examples), SETTINGS.least_fits, SETTINGS.batch))
    practice = Practice(examples, count, rng, SETTINGS)
    scarcity = min(1, SETTINGS.scarce_images / examples.original_count)
    first_averaged = max(len(descriptors) - SETTINGS.averaged_stages, 2)
    stages: list[list[Stage]] = []
    for number, descriptor in enumerate(descriptors):
        progress("Learning stages", number / len(descriptors))
        samples = practice.look(descriptor, slice(None))
        regressions, _ = _regress(examples, samples, practice.folds)
        practice.advance(slice(None), regressions[-1].predict(samples), descriptor.resolution)
        stride = 1 if number < first_averaged else SETTINGS.least_stride + SETTINGS.scarce_stride * scarcity
        stages.append([regression.stage(descriptor, stride) for regression in regressions])
    return stages


def network_stages(
    examples: Examples,
    descriptors: list[OrientedDescriptor],
    practice: Practice,
    rng: np.random.Generator,
    progress: Progress,
) -> list[list[Stage]]:
    """With a network for each subset, which learns from the practice fits, a batch at a time."""
    count, settings = len(practice.points), practice.settings
    networks = [StageNetwork(len(practice.mean), descriptors[0].length, rng, settings) for _ in examples.subsets]
    stages: list[list[Stage]] = []
    for number, descriptor in enumerate(descriptors):
        for start in range(0, count, SETTINGS.batch):
            progress("Learning stages", (number + start / count) / len(descriptors))
            rows = slice(start, min(start + SETTINGS.batch, count))
            samples = practice.look(descriptor, rows)
            if start == 0:
                regressions, grams = _regress(examples, samples, practice.folds[rows])
                for network, regression, gram in zip(networks, regressions, grams, strict=True):
                    network.begin(regression, gram, samples)
            members = _members(examples, practice.folds[rows])
            own = [samples._replace(weights=samples.weights * member[:, None]) for member in members]
            jobs = [(*job, start / count, rows.stop / count) for job in zip(networks, own, strict=True)]
            moves = thread_map(lambda job: StageNetwork.learn(*job), jobs)
            practice.advance(rows, moves[-1], descriptor.resolution)
        stages.append([network.stage(descriptor) for network in networks])
    return stages


def _members(examples: Examples, folds: np.ndarray) -> list[np.ndarray]:
    """For each subset of the examples, a mask of the rows that it may learn from."""
    return [folds != fold for fold in (*range(len(examples.subsets) - 1), -1)]


def _regress(examples: Examples, samples: Samples, folds: np.ndarray) -> tuple[list[Regression], list[np.ndarray]]:
    """For each subset, a regression and its descriptors' X.T @ X. The fewer the images, the stronger the penalties."""
    scarcity = 1 / min(examples.original_count, SETTINGS.plenty_images)
    local_strength = SETTINGS.ridge_floor + SETTINGS.local_ridge * scarcity
    joint_strength = SETTINGS.ridge_floor + SETTINGS.joint_ridge * scarcity
    joint_strength *= min(1, len(samples.descriptors) / SETTINGS.joint_ridge_points)
    labelled = samples.descriptors if samples.weights.all() else samples.descriptors * samples.weights.T[..., None]
    sums = covariances(labelled, samples.moves.transpose(2, 0, 1), folds, len(examples.subsets) - 1)
    members = _members(examples, folds)

    def regress(k: int) -> Regression:
        return Regression.learn(samples, local_weights(*sums[k], local_strength), members[k], joint_strength)

    return thread_map(regress, range(len(sums))), [gram for gram, _ in sums]
