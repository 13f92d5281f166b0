"""Learning the confidence model from trial fits: ridge regressors, and a logistic regression that combines them.

The regressors' responses are out-of-fold: each trial gets those of regressors that did not learn from its fold. So the
scores are calibrated for new images (stacking: Wolpert 1992).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.kernels.cholesky import solve
from ..._core.kernels.linear import Linear
from ...geometry import to_points
from ...model.fit import SURE
from ...model.protocols import ConfidenceModel, Stage
from ..common.examples import Examples
from ..common.out_of_fold import WRONG, ImageFits
from ..detection.hog import windows
from ..oriented.descriptor import OrientedDescriptor
from ..oriented.ridge import FOLDS, cross_fit, describe_all, local_weights
from .assessor import MATCH, WINDOW, read_features
from .confidence import LinearConfidence, presence_features
from .logistic import Logistic, sigmoid
from .settings import SETTINGS, ConfidenceSettings
from .trials import Trials, make_trials

CERTAIN = 30.0  # log odds


class Calibrated(NamedTuple):
    """What is learned from the trials.

    Attributes:
        models: a confidence model for each of the examples' subsets.
        mirror_below: the score under which a fit may be on a mirror image. 0 if the object looks like its own.
    """

    models: Sequence[ConfidenceModel]
    mirror_below: float


def learn_confidence(
    examples: Examples,
    stages: Sequence[Sequence[Stage]],
    searches: Sequence[ImageFits],
    errors: np.ndarray,
    rng: np.random.Generator,
    settings: ConfidenceSettings = SETTINGS,
) -> Calibrated:
    """`stages` has a list for each of the examples' subsets; `errors` are the usual point errors, in radii."""
    model = examples.shape_model
    tolerance = learn_tolerance(errors, settings)
    trials = make_trials(examples, stages, searches, rng, settings)
    quality = fit_quality(trials.mean_errors, tolerance, settings)
    ends = np.cumsum([len(search.shapes) for search in searches])
    optional = optional_points(examples, settings)
    descriptors = tuple(OrientedDescriptor(model.mean, resolution) for resolution in settings.resolutions)
    strength = settings.ridge_floor + settings.ridge / examples.original_count

    def regressor(descriptor: OrientedDescriptor, used: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        reach = max(settings.reach / descriptor.resolution, tolerance)
        return _point_regressor(descriptor, trials, used, optional, reach, strength)

    # A first regressor learns from the synthetic trials alone. It shows which of the searches' fits are real mistakes.
    synthetic, seen = ~np.isin(trials.kinds, ("found", "mirrored")), _windows(trials)
    _, resemblances = _window_regressor(seen, trials, synthetic, settings)
    used = ~_unlabelled(trials, resemblances, resemblances[(quality == 1) & (trials.kinds == "plain")], settings)
    if not examples.symmetric:
        resemblances += regressor(descriptors[-1], synthetic)[1][..., MATCH].mean(1)
    handed = is_handed(searches, np.split(resemblances, ends)[:-1], settings)
    used &= (trials.kinds != "mirrored") | handed

    learned = [regressor(descriptor, used) for descriptor in descriptors]
    responses = np.stack([response for _, response in learned], 1)
    window_weights, resemblances = _window_regressor(seen, trials, used, settings)
    if not examples.held_out.any():
        fading = rng.uniform(settings.lone_fading, 1, len(responses)).astype(np.float32)
        responses[..., MATCH] *= fading[:, None, None]
        resemblances *= fading

    neighbours = (model.closeness**2 / (model.closeness**2).sum(1, keepdims=True)).astype(np.float32)
    of_points, of_fits = zip(*(read_features(response, neighbours) for response in responses), strict=True)
    point_features, fit_features = np.array(of_points).swapaxes(1, 2), np.c_[resemblances, np.array(of_fits)]
    shared = 1 + point_features.shape[2]
    penalties = np.where(np.arange(fit_features.shape[1]) < shared, 1, len(model.mean) / 2 + settings.point_penalty)
    scoring = Logistic(fit_features, quality, penalties, used & (trials.kinds != "exact"))

    fair = used & examples.like_new[trials.examples] & (trials.kinds != "exact")
    placed = fair & ((trials.kinds != "found") | (quality > 0))
    hits = (abs(trials.errors) < tolerance) & ~trials.hidden
    good = fair & (quality > 0) if (fair & (quality > 0)).any() else trials.kinds == "exact"
    of_points = point_weights(point_features[placed], hits[placed], trials.known[placed])
    of_presence = None
    if optional.any():
        of_presence = presence_weights(presence_features(responses[good]), examples, trials.examples[good], optional)

    models, odds = [], np.zeros(len(quality))
    folds = [fold % FOLDS for fold in range(len(examples.subsets) - 1)]
    for fold in *folds, -1:
        weights = scoring.weights if fold < 0 else scoring.weights_without(trials.folds % FOLDS == fold)
        rows = ~np.isin(trials.folds % FOLDS, folds) if fold < 0 else trials.folds % FOLDS == fold
        odds[rows], window = fit_features[rows] @ weights[:-1] + weights[-1], window_weights[fold].ravel()
        regressors = tuple(Linear.pack(each[fold], np.int8) for each, _ in learned)
        of_fit = np.append(weights[1:-1], weights[-1] + weights[0] * window[-1])
        of_window = (weights[0] * window[:-1]).astype(np.float32)
        models.append(
            LinearConfidence(descriptors, regressors, neighbours, of_points, of_fit, tolerance, of_window, of_presence)
        )
    return Calibrated(models, mirror_threshold(odds[trials.kinds == "mirrored"], settings) if handed else 0.0)


def learn_tolerance(errors: np.ndarray, settings: ConfidenceSettings = SETTINGS) -> float:
    """From the errors of held-out points, in radii."""
    return float(np.clip(np.nanquantile(errors, settings.tolerance_quantile), *settings.tolerances))


def fit_quality(mean_errors: np.ndarray, tolerance: float, settings: ConfidenceSettings = SETTINGS) -> np.ndarray:
    """1 for a right fit and 0 for a wrong one."""
    limit = np.clip(settings.wrong_tolerances * tolerance, settings.strictest, WRONG)
    return np.clip(0.5 + (1 - mean_errors / limit) / settings.ramp, 0, 1)


def optional_points(examples: Examples, settings: ConfidenceSettings = SETTINGS) -> np.ndarray:
    """A mask of the points that are missing from so many shapes that they may be absent."""
    lacking = examples.absent[: len(examples.dataset)].sum(0)
    return lacking >= max(settings.often_absent[0], settings.often_absent[1] * len(examples.dataset))


def mirror_threshold(odds: np.ndarray, settings: ConfidenceSettings = SETTINGS) -> float:
    """`Calibrated.mirror_below`, from the log odds of fits on mirror images."""
    return max(SURE, float(sigmoid(odds.max(initial=0) + settings.mirror_margin)))


def is_handed(
    searches: Sequence[ImageFits], resemblances: list[np.ndarray], settings: ConfidenceSettings = SETTINGS
) -> bool:
    """Whether the object has a left and a right form: whether its mirror images consistently match less well."""
    best = np.array([each.max(initial=0) for each in resemblances])
    mirrored = np.flatnonzero([search.mirrored for search in searches])  # each follows its original
    if not len(mirrored):
        return False
    leads = best[mirrored - 1] - best[mirrored]
    needed = max(settings.handed_consistency * leads.std(), settings.handed_lead * best[mirrored - 1].mean())
    return bool(leads.mean() > needed)


def _unlabelled(
    trials: Trials, resemblances: np.ndarray, right: np.ndarray, settings: ConfidenceSettings
) -> np.ndarray:
    """A mask of the fits that are probably on unmarked objects. It is empty if the object's appearance varies much."""
    low, usual = np.quantile(right, (0.1, 0.5)) if len(right) else (0, 1)
    steady = low > settings.steady * usual
    return steady & (trials.kinds == "found") & (trials.mean_errors > 1) & (resemblances > settings.twin * usual)


def _point_regressor(
    descriptor: OrientedDescriptor, trials: Trials, used: np.ndarray, optional: np.ndarray, reach: float, ridge: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """A point's response is how well it matches, the x and y of its error, and whether it is there at all."""
    present = ~(trials.absent & optional)
    match = np.exp(-((abs(trials.errors) / reach) ** 2)) * ~trials.hidden * present
    on_object = trials.mean_errors[:, None] < 2 * WRONG
    presence = (present - present.mean(0)) * on_object
    targets = np.dstack([match, to_points(trials.errors * match / reach), presence]).swapaxes(0, 1).astype(np.float32)
    seen = describe_all([descriptor], trials.pyramids, trials.shapes)
    return cross_fit(seen, targets, trials.folds, used, partial(local_weights, strength=ridge))


def _windows(trials: Trials) -> np.ndarray:
    """(1, trials, length + 1), each ending in a 1 that carries the bias."""
    rows = [
        windows(pyramid, pose[None], *WINDOW)[0] for pyramid, pose in zip(trials.pyramids, trials.poses, strict=True)
    ]
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=1)[None]


def _window_regressor(
    seen: np.ndarray, trials: Trials, used: np.ndarray, settings: ConfidenceSettings
) -> tuple[list[np.ndarray], np.ndarray]:
    """How much the whole object resembles the training ones: its weights, and its response to each trial."""
    penalty = settings.window_ridge * (seen[0].var(0).sum() + 1e-3)

    def regress(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
        gram[0].flat[: -1 : len(gram[0]) + 1] += penalty  # all but the bias
        return solve(gram[0], moments[0])[None]

    targets = np.exp(-((trials.mean_errors / WRONG) ** 2)).astype(np.float32)[None, :, None]
    weights, responses = cross_fit(seen, targets, trials.folds, used, regress)
    return weights, responses.ravel()


def point_weights(features: np.ndarray, right: np.ndarray, known: np.ndarray) -> np.ndarray:
    """All points share their weights, but some are harder than others, so each has its own bias."""
    shared = Logistic(features[known], right[known], 1).weights
    odds, biases = features @ shared[:-1], np.full(features.shape[1], shared[-1])
    for _ in range(5):
        chances = sigmoid(odds + biases)
        gradient = (known * (right - chances)).sum(0) - (biases - shared[-1])
        biases += gradient / ((known * chances * (1 - chances)).sum(0) + 1)
    return np.c_[np.tile(shared[:-1], (len(biases), 1)), biases]


def presence_weights(features: np.ndarray, examples: Examples, rows: np.ndarray, optional: np.ndarray) -> np.ndarray:
    """For each point, from its features to the log odds that it is there. The fits are of the examples `rows`."""
    present = ~examples.absent[rows]
    counts = 1 / np.bincount(rows)[rows]  # many trials of one image are still one image
    weights = np.zeros((len(optional), features.shape[2] + 1))
    weights[:, -1] = CERTAIN
    for point in np.flatnonzero(optional):
        weights[point] = Logistic(features[:, point], present[:, point], 1, counts).weights
    return weights
