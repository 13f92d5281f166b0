"""Learning the judge, from trial fits of the examples, by stages that had not seen them where there are any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.threads import thread_map
from ..cascade.descriptor import OrientedDescriptor
from ..cascade.ridge import covariances, describe_all, local_weights
from ..fitting.protocols import Stage
from ..fitting.scene import View
from ..fitting.stages import run_stages
from ..geometry import pose, radius, to_complex, to_points
from ..kernels.linear import Linear
from ..kernels.pyramid import Pyramid
from ..training.augmentation import clutter, covered, jittered
from ..training.examples import Examples
from .judge import LinearJudge, read_signs

RESOLUTIONS = (14, 28)
KINDS = {"plain": 0.36, "covered": 0.16, "far": 0.2, "astray": 0.14, "nothing": 0.14}
LENIENCE = 1.5  # in log odds: far more of these trials fail than real fits do


class Trials(NamedTuple):
    """Shapes on pictures, with the truth."""

    pyramids: list[Pyramid]
    shapes: np.ndarray  # (trials, n, 2)
    errors: np.ndarray  # (trials, n) complex, in the shape's frame; large where there is no object
    hidden: np.ndarray  # (trials, n) under a cover
    examples: np.ndarray  # (trials,) which each began from
    folds: np.ndarray


def learn_judge(
    examples: Examples, stages: Sequence[Sequence[Stage]], errors: np.ndarray, rng: np.random.Generator
) -> LinearJudge:
    """`stages` has a list for each of the examples' subsets; `errors` are the usual point errors, in radii."""
    model = examples.shape_model
    tolerance = float(np.clip(np.nanquantile(errors, 0.9), 0.03, 0.25))
    trials = _trials(examples, stages, rng)
    distances = abs(trials.errors)
    profiles = tuple(OrientedDescriptor(model.mean, resolution) for resolution in RESOLUTIONS)
    strength = 0.04 + 4 / examples.original_count
    critics, opinions = zip(*(_critic(profile, trials, tolerance, strength) for profile in profiles), strict=True)
    neighbours = model.closeness**2 / (model.closeness**2).sum(1, keepdims=True)
    neighbours = neighbours.astype(np.float32)
    read = [read_signs(np.ascontiguousarray(opinion), neighbours) for opinion in np.stack(opinions, 1)]
    signs, whole = np.array([each for each, _ in read]).swapaxes(1, 2), np.array([each for _, each in read])

    # A fit is good up to `limit`, and has failed by twice that. Covered points are not held against it.
    limit, seen = max(0.1, 1.1 * tolerance), ~trials.hidden
    quality = np.clip(2 - (distances * seen).sum(1) / np.maximum(seen.sum(1), 1) / limit, 0, 1)
    penalties = np.where(np.arange(whole.shape[1]) < signs.shape[2], 1, len(model.mean) / 2 + 10)
    fit_weights = _logistic(whole, quality, penalties)
    fit_weights[-1] += LENIENCE
    fair = examples.like_new[trials.examples]
    signs, right = signs[fair], ((distances < tolerance) & seen)[fair]
    shared = _logistic(signs.reshape(-1, signs.shape[2]), right.ravel(), np.ones(signs.shape[2]))
    point_weights = np.tile(shared, (len(model.mean), 1))
    for _ in range(5):  # some points are harder than others: a bias for each
        chance = _sigmoid(signs @ shared[:-1] + point_weights[:, -1])
        pull = (right - chance).sum(0) - (point_weights[:, -1] - shared[-1])
        point_weights[:, -1] += pull / ((chance * (1 - chance)).sum(0) + 1)
    return LinearJudge(profiles, critics, neighbours, point_weights, fit_weights, tolerance)


def _trials(examples: Examples, stages: Sequence[Sequence[Stage]], rng: np.random.Generator) -> Trials:
    count = int(np.clip(1.25 * len(examples), 240, 16000))
    unseen = np.flatnonzero(examples.like_new)
    chosen = np.r_[
        np.resize(rng.permutation(unseen), count // 4), np.resize(rng.permutation(len(examples)), count - count // 4)
    ]
    kinds = rng.choice(list(KINDS), count, p=list(KINDS.values()))
    pictures = [clutter(rng) for _ in range(count // 20)]

    def trial(i: int, kind: str, rng: np.random.Generator) -> tuple[Pyramid, np.ndarray, np.ndarray]:
        pyramid, hidden = examples.pyramids[i], np.zeros(examples.shapes.shape[1], bool)
        start = jittered(examples.starts[i], rng, {"far": 3, "astray": 4}.get(kind, 0.6))
        if kind == "astray":
            z, growth, turn = to_complex(start), rng.uniform(-0.7, 0.2), rng.choice([np.pi, rng.uniform(0, 2 * np.pi)])
            start = to_points((z - z.mean()) * np.exp(growth + 1j * turn) + z.mean())
        elif kind == "nothing":
            start = jittered(examples.shape_model.mean * 24 + 64, rng, 3)
            pyramid = Pyramid.around(pictures[rng.integers(len(pictures))], start, 100)
        elif kind == "covered":
            pyramid, hidden = covered(pyramid, examples.shapes[i], pictures[rng.integers(len(pictures))], rng)
        fitted = stages[examples.subset_testing(i)]
        return pyramid, run_stages(fitted, examples.shape_model, View(pyramid), start), hidden

    results = thread_map(lambda job: trial(*job), zip(chosen, kinds, rng.spawn(count), strict=True))
    pyramids, shapes, hidden = zip(*results, strict=True)
    found, truth = np.array(shapes), examples.shapes[chosen]
    turn = pose(examples.shape_model.mean, found)[0]
    errors = to_complex(truth - found) * abs(turn) / turn / radius(truth)[:, None]
    errors[kinds == "nothing"] = 10
    return Trials(list(pyramids), found, errors, np.array(hidden), chosen, examples.folds[chosen])


def _critic(
    profile: OrientedDescriptor, trials: Trials, tolerance: float, strength: float
) -> tuple[Linear, np.ndarray]:
    """The critic, and for each trial the opinion of one that had not seen its fold."""
    seen = describe_all([profile], trials.pyramids, trials.shapes)
    reach = max(2 / profile.resolution, tolerance)
    match = np.exp(-((abs(trials.errors) / reach) ** 2)) * ~trials.hidden
    targets = np.dstack([match, to_points(trials.errors * match / reach)]).swapaxes(0, 1).astype(np.float32)
    folds = trials.folds % 5
    sums = covariances(seen, targets, folds, folds.max() + 1 if folds.any() else 0)
    weights = thread_map(lambda pair: local_weights(*pair, strength), sums)
    opinions = np.empty_like(targets)
    for fold in np.unique(folds):
        opinions[:, folds == fold] = seen[:, folds == fold] @ weights[fold]
    return Linear.pack(weights[-1], np.int8), opinions.swapaxes(0, 1)


def _sigmoid(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def _logistic(signs: np.ndarray, outcomes: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Weights and then bias, by Newton's method. The penalties are on weights of standardised signs."""
    centre, spread = signs.mean(0), signs.std(0) + 1e-6
    inputs = np.c_[(signs - centre) / spread, np.ones(len(signs))]
    weights, penalties = np.zeros(inputs.shape[1]), np.append(penalties, 1)
    for _ in range(9):
        chance = _sigmoid(inputs @ weights)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + np.diag(penalties)
        weights += np.linalg.solve(curvature, inputs.T @ (outcomes - chance) - penalties * weights)
    return np.append(weights[:-1] / spread, weights[-1] - weights[:-1] @ (centre / spread))
