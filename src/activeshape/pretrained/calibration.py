"""Learning the confidence model from out-of-fold fits: of the heads' own windows, and of the searches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..learners.common.augmentation import jittered
from ..learners.common.examples import Examples
from ..learners.common.out_of_fold import WRONG, ImageFits
from ..learners.confidence.logistic import Logistic
from ..learners.confidence.settings import ConfidenceSettings
from ..learners.confidence.training import (
    Calibrated,
    fit_quality,
    is_handed,
    learn_tolerance,
    mirror_threshold,
    optional_points,
    point_weights,
    presence_weights,
)
from ..learners.voting.blending import Trial
from ..learners.voting.votes import FIT_FEATURES, POINT_FEATURES, Votes, support_features
from .confidence import TokenConfidence
from .profile import TokenProfile
from .settings import SETTINGS

ASTRAY = 4  # the strength of the jitter that makes a wrong shape of a right one


class Cases(NamedTuple):
    """Fits with their features, and the truth. A row a fit."""

    of_points: np.ndarray
    of_fits: np.ndarray
    errors: np.ndarray  # the mean error in radii; infinite if it is on nothing


def learn_confidence(
    examples: Examples,
    profiles: Sequence[TokenProfile],
    trials: Sequence[Trial],
    fits: np.ndarray,
    searches: Sequence[ImageFits],
    seen: Mapping[bytes, Votes],
    rng: np.random.Generator,
) -> Calibrated:
    """`fits` are the shapes that the stages made of the trials' votes, and `seen` has the searches' by start."""
    if not examples.held_out.any():
        fadings = rng.uniform(SETTINGS.lone_fading, 1, len(trials))
        trials = [
            trial._replace(votes=trial.votes._replace(weights=trial.votes.weights * fading))
            for trial, fading in zip(trials, fadings, strict=True)
        ]
    plain = _of_trials(examples, profiles[-1], trials, fits)
    astray = _of_trials(examples, profiles[-1], trials[::4], jittered(fits[::4], rng, ASTRAY))
    searched = [_of_search(examples, profiles[-1], search, seen) for search in searches]
    supports = [np.exp(cases.of_fits[:, 0]) for cases in searched]
    handed = is_handed(searches, supports, ConfidenceSettings(handed_lead=SETTINGS.handed_lead))

    rows = np.array([trial.example for trial in trials])
    distances = np.linalg.norm(fits - examples.labels[rows], axis=2) / examples.sizes[rows, None]
    on_object = plain.errors <= max(2 * WRONG, np.median(plain.errors))
    tolerance = learn_tolerance(distances[on_object])
    used = [cases for cases, each in zip(searched, searches, strict=True) if handed or not each.mirrored]
    every = Cases(*map(np.concatenate, zip(plain, astray, *used, strict=True)))
    fit_weights = Logistic(every.of_fits, fit_quality(every.errors, tolerance), SETTINGS.penalty).weights
    odds = [cases.of_fits @ fit_weights[:-1] + fit_weights[-1] for cases in searched]

    known = examples.known[rows] & np.isfinite(plain.errors)[:, None]
    model = TokenConfidence(
        profiles[-1],
        point_weights(plain.of_points, distances < tolerance, known),
        presence_weights(plain.of_points[on_object], examples, rows[on_object], optional_points(examples)),
        fit_weights,
        tolerance,
    )
    of_mirrors = [each for each, search in zip(odds, searches, strict=True) if search.mirrored]
    models = [replace(model, profile=profile) for profile in profiles]
    return Calibrated(models, mirror_threshold(np.concatenate(of_mirrors)) if handed else 0.0)


def _of_trials(examples: Examples, profile: TokenProfile, trials: Sequence[Trial], fits: np.ndarray) -> Cases:
    errors = [
        np.inf if trial.empty else examples.errors(points[None], np.array([trial.example])).item()
        for trial, points in zip(trials, fits, strict=True)
    ]
    read = [
        support_features(trial.votes, points, profile.keys, profile.framing.mean)
        for trial, points in zip(trials, fits, strict=True)
    ]
    return Cases(*_stacked(read, profile), np.array(errors))


def _of_search(examples: Examples, profile: TokenProfile, search: ImageFits, seen: Mapping[bytes, Votes]) -> Cases:
    pairs = zip(search.starts, search.shapes, strict=True)
    read = [
        support_features(seen[start.tobytes()], points, profile.keys, profile.framing.mean) for start, points in pairs
    ]
    errors = examples.errors(search.shapes, search.objects) + (np.inf if search.mirrored else 0)
    return Cases(*_stacked(read, profile), errors.min(0))


def _stacked(read: list[tuple[np.ndarray, np.ndarray]], profile: TokenProfile) -> tuple[np.ndarray, np.ndarray]:
    of_points = np.reshape([each for each, _ in read], (-1, profile.point_count, POINT_FEATURES))
    return of_points, np.reshape([each for _, each in read], (-1, FIT_FEATURES))
