"""The detector's templates, learned together as a mixture against their own false peaks, as in a latent SVM.

Fisher's discriminants assume one Gaussian. Faces with masks and in profile are far from that.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scenes import Picture

from activeshape._core.threads import thread_map
from activeshape.geometry import pose, to_complex
from activeshape.learners.common.optimiser import Adam
from activeshape.learners.confidence.logistic import sigmoid
from activeshape.learners.detection.hog import windows
from activeshape.learners.detection.scanner import FAIR, HogScanner, moved, poses_of

VIEWS = (
    (-20, 0),
    (0, 0),
    (20, 0),
    (0, -1),
    (0, 1),
)  # where each template starts: its roll, and which way the nose points
ROLL = 16  # degrees, as a deviation
LEANING = 0.08  # in log scale, towards smaller faces: the finest scan then finds those at no cost
GRID_ERROR = (0.08, 0, 0.08, 0.08)  # the move from a face to the nearest place of a scan, as deviations
ROUNDS, STEPS, BATCH, LEARNING_RATE = 3, 1200, 512, 0.02
FALSE_PEAKS = 1.5  # the clear ones that a picture with no face may have, on average
ODDS_A_UNIT = 12.0  # of a peak's score


def learn_templates(
    detector: HogScanner,
    mean: np.ndarray,
    faces: Sequence[Picture],
    faceless: Sequence[Picture],
    rng: np.random.Generator,
) -> HogScanner:
    shapes = np.array([face.shape for face in faces])
    truths, rolls = np.hstack(pose(mean, shapes)), np.radians(rng.normal(0, ROLL, len(faces)).clip(-35, 35))
    poses = moved(truths, rng.normal((LEANING, 0, 0, 0), GRID_ERROR, (len(faces), 4)) - np.outer(rolls, (0, 1, 0, 0)))
    objects = np.concatenate([windows(face.pyramid, each[None]) for face, each in zip(faces, poses, strict=True)])
    views = _nearest_views(shapes, truths, mean, rolls)

    others, weights = np.empty((0, objects.shape[1]), np.float32), None
    for round_ in range(ROUNDS):
        mined = faceless[round_::ROUNDS]
        others = np.concatenate([others, *thread_map(lambda each, by=detector: _peak_windows(each, by), mined)])
        weights = _learn_mixture(objects, others, views, rng)
        winners = (objects @ weights[:-1] + weights[-1]).argmax(1)
        turns = np.array([rolls[winners == view].mean() for view in range(len(VIEWS))])
        templates, offsets = np.ascontiguousarray(weights[:-1].T / ODDS_A_UNIT), weights[-1] / ODDS_A_UNIT + 1
        detector = dataclasses.replace(detector, turns=turns, templates=templates, offsets=offsets)
        detector = _with_threshold(detector, faceless[:300])
    return detector


def _nearest_views(shapes: np.ndarray, poses: np.ndarray, mean: np.ndarray, rolls: np.ndarray) -> np.ndarray:
    """The main way in which faces' shapes differ is their yaw."""
    offsets = ((to_complex(shapes) - poses[:, 1:]) / poses[:, :1] - to_complex(mean)).real
    yaws = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    places = np.c_[np.degrees(rolls) / 20, 0.35 * yaws / yaws.std()]
    return np.linalg.norm(places[:, None] - np.array(VIEWS) / (20, 1), axis=2).argmin(1)


def _peak_windows(picture: Picture, detector: HogScanner) -> np.ndarray:
    poses = poses_of(sorted(picture.peaks(detector), key=lambda peak: -peak[0])[:40])
    return windows(picture.pyramid, np.c_[abs(poses[:, 0]), poses[:, 1]])


def _learn_mixture(objects: np.ndarray, others: np.ndarray, views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(length + 1, views) by logistic loss on the best template's score. At first a face must take its own view's."""
    centre = others.mean(0)
    variances, axes = np.linalg.eigh(np.cov(others[::4].T))
    weights, biases = np.zeros((len(centre), len(VIEWS)), np.float32), np.full(len(VIEWS), -3, np.float32)
    optimiser, labels = Adam([weights, biases], 0.01), np.repeat(np.float32([1, 0]), BATCH)
    whitening = np.float32(axes / np.sqrt(variances + 0.3 * variances.mean()) @ axes.T * np.sqrt(variances.mean()))
    for step in range(STEPS):
        chosen = rng.integers(len(objects), size=BATCH)
        rows = np.concatenate([objects[chosen], others[rng.integers(len(others), size=BATCH)]]) - centre
        odds = rows @ (whitening @ weights) + biases
        best = odds.argmax(1)
        if step < STEPS // 2:
            best[:BATCH] = views[chosen]
        errors = np.float32((sigmoid(odds) - labels[:, None]) * (best[:, None] == np.arange(len(VIEWS))))
        optimiser.step([whitening @ (rows.T @ errors), errors.sum(0)], LEARNING_RATE * (1 - step / STEPS))
    return np.vstack([whitening @ weights, biases - centre @ whitening @ weights])


def _with_threshold(detector: HogScanner, faceless: Sequence[Picture]) -> HogScanner:
    scores = np.sort([score for picture in faceless for score, _, _ in picture.peaks(detector)])
    shift = FAIR - scores[-round(FALSE_PEAKS * len(faceless))]
    return dataclasses.replace(detector, offsets=np.float32(detector.offsets + shift))
