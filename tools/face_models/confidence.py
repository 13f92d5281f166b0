"""The confidence model's network. It learns from fits of the detector's best proposals, and from poor starts."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from misreading import LOWER_LIP, LOWER_TOP, MOUTH, misread
from photos import SIDE
from scenes import Picture

from activeshape import Model
from activeshape._core.kernels.linear import Linear
from activeshape._core.kernels.simd import LANES
from activeshape._core.threads import thread_rows
from activeshape.geometry import radius, to_complex, to_points
from activeshape.learners.common.augmentation import jittered
from activeshape.learners.common.optimiser import Adam
from activeshape.learners.confidence.logistic import sigmoid
from activeshape.learners.confidence.perceptron import FitPerceptron
from activeshape.learners.detection.sweep import SAME_START
from activeshape.model.scene import View
from activeshape.model.stages import Stages

Trial = tuple[Picture, np.ndarray]  # and a start

RIGHT, WRONG = 0.13, 0.22  # the mean error of a fit's visible points, in radii
ASTRAY = 0.17  # the error of one point, beyond which it is on something else
CAUTION = 1.2  # in log odds: a search meets more look-alikes for each face than these trials hold
TOO_LARGE = 0.2  # the share of starts with the eyes right and the nose near the mouth, which can end a convincing fit
ON_PARTS = 0.15  # the share of starts that are small and beside the face, as a chin and neck can pass for one
MISREAD = 0.2  # the share of the well-fitted mouths that are then put in a wrong place
WELL_FITTED = 0.06  # the most error of the lower lip's top
COVER_WEIGHT = 3.0  # of all the points' losses together, against the fit's
LEVELS = 250  # a descriptor's numbers lie within a half of 0, and are kept in a byte each
UNITS, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 80, 18_000, 128, 3e-3, 0.1, 0.28


def proposed_trials(model: Model, searched: Sequence[tuple[Picture, np.ndarray]], most: int) -> list[Trial]:
    """From the best few proposals in each picture."""
    detector, mean, trials = model.detector.scanner, to_complex(model.shape_model.mean), []
    for picture, poses in searched:
        poses = poses[np.argsort(-detector.classifier.log_odds(detector.corrections[-1].look(picture.pyramid, poses)))]
        for _ in range(most):
            if len(poses):
                a, b = poses[0]
                trials.append((picture, to_points(a * mean + b)))
                poses = poses[abs(poses - (a, b)).sum(1) > 2 * SAME_START * abs(a)]
    return trials


def boxed_trial(model: Model, picture: Picture, rng: np.random.Generator) -> Trial:
    """As from a user's box: mostly fair, sometimes poor, and upright whatever the picture holds."""
    mean = model.shape_model.mean
    if picture.shape is None:
        return picture, jittered(mean * rng.uniform(15, 60) + SIDE / 2, rng, 2)
    start = mean * radius(picture.shape) + picture.shape.mean(0)
    if rng.random() < ON_PARTS:
        way = np.pi / 2 + rng.normal(0, 0.3) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
        shift = radius(picture.shape) * rng.uniform(0.9, 1.8) * np.array([np.cos(way), np.sin(way)])
        return picture, jittered(picture.shape.mean(0) + shift + mean * radius(start) * rng.uniform(0.35, 0.7), rng, 1)
    if rng.random() < TOO_LARGE:
        eyes = picture.shape[list(model.scheme.reference)].mean(0)
        start = eyes + (picture.shape - eyes) * rng.uniform(1.2, 1.9) ** np.array([rng.uniform(0.3, 1), 1])
        return picture, jittered(start, rng, 0.4)
    return picture, jittered(start, rng, rng.choice([0.6, 3], p=[0.77, 0.23]))


def outcomes(model: Model, trials: Sequence[Trial], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What the network sees of each fit, as (trials, descriptors, length) int8, and what it should say.

    That is how right the fit is, from 0 to 1, and then whether each point is visible and near its place.
    """
    profiles, stages = model.confidence_model.profiles, Stages(model.stages, model.shape_model)
    seen = np.empty((len(trials), len(profiles) * len(model.scheme), profiles[0].length), np.int8)
    wanted = np.zeros((len(trials), 1 + len(model.scheme)), np.float32)
    seed = rng.integers(2**32)

    def fit(rows: slice) -> None:
        own = np.random.default_rng([seed, rows.start])
        for row, (picture, start) in enumerate(trials[rows], rows.start):
            points = stages.run(View(picture.pyramid), start)
            if picture.shape is not None:
                distances = np.linalg.norm(points - picture.shape, axis=1) / radius(picture.shape)
                error = np.average(distances, weights=picture.visible + 0.01)
                placed = picture.visible & (distances < ASTRAY)
                is_clear = placed[MOUTH].all() and distances[LOWER_TOP[1]] < WELL_FITTED
                if is_clear and own.random() < MISREAD and (wrong := misread(points, own)) is not None:
                    points, placed[LOWER_LIP] = wrong, False
                wanted[row] = np.interp(error, (RIGHT, WRONG), (1, 0)), *placed
            seen[row] = np.rint(LEVELS * np.concatenate([each.describe(picture.pyramid, points) for each in profiles]))

    thread_rows(fit, len(trials), 256)
    return seen, wanted


def learn_network(seen: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> FitPerceptron:
    """By logistic loss, with whole descriptors dropped at random so that no one part of a face decides."""
    _, count, length = seen.shape
    centre, spread = seen[::50].mean(0, dtype=np.float32)[:, None], np.float32(seen[::50].std(0).mean())
    local = rng.standard_normal((count, length, LANES), np.float32) / math.sqrt(length)
    hidden = rng.standard_normal((count, LANES, UNITS), np.float32) / math.sqrt(count * LANES)
    output = rng.standard_normal((UNITS, wanted.shape[1]), np.float32) / math.sqrt(UNITS)
    code_biases, unit_biases = np.zeros((count, 1, LANES), np.float32), np.zeros(UNITS, np.float32)
    output_biases = np.zeros(wanted.shape[1], np.float32)
    optimiser = Adam([local, code_biases, hidden, unit_biases, output, output_biases], WEIGHT_DECAY, warm_up=50)
    flat_hidden = hidden.reshape(-1, UNITS)
    for step in range(STEPS):
        rows = rng.integers(len(seen), size=BATCH)
        inputs = (seen[rows].astype(np.float32).swapaxes(0, 1) - centre) / spread
        kept = np.float32(rng.random((count, BATCH, 1)) > DROPOUT) / np.float32(1 - DROPOUT)
        codes = np.maximum(inputs @ local + code_biases, 0) * kept
        flat_codes = codes.swapaxes(0, 1).reshape(BATCH, -1)
        units = np.maximum(flat_codes @ flat_hidden + unit_biases, 0)
        at_odds = np.float32(sigmoid(units @ output + output_biases) - wanted[rows])
        at_odds[:, 1:] *= wanted[rows, :1] * COVER_WEIGHT / (wanted.shape[1] - 1)  # a wrong fit has no points to cover
        at_units = at_odds @ output.T * (units > 0)
        at_codes = (at_units @ flat_hidden.T).reshape(BATCH, count, LANES).swapaxes(0, 1) * (codes > 0) * kept
        at_local, at_hidden = inputs.swapaxes(1, 2) @ at_codes, flat_codes.T @ at_units
        gradients = at_local, at_codes.sum(1), at_hidden, at_units.sum(0), units.T @ at_odds, at_odds.sum(0)
        optimiser.step(gradients, LEARNING_RATE * (1 - step / STEPS))
    local = np.concatenate([local * LEVELS / spread, code_biases - centre @ local / spread], axis=1)
    layers = local, np.vstack([flat_hidden, unit_biases])[None], np.vstack([output, output_biases])[None]
    return FitPerceptron(*(Linear.pack(layer, np.int8) for layer in layers))


def scored_by(model: Model, network: FitPerceptron) -> Model:
    """The network alone scores a fit. The regressors still say how exact each point is."""
    weights = np.r_[np.zeros(len(model.confidence_model.fit_weights) - 1), -CAUTION]
    scoring = dataclasses.replace(model.confidence_model, fit_weights=weights, window_weights=None, network=network)
    return dataclasses.replace(model, confidence_model=scoring)
