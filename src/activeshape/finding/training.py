"""Learning a HOG detector from windows on and around the examples.

References:
    Hariharan, Malik and Ramanan (2012), "Discriminative decorrelation for clustering and classification", for
    templates that are Fisher discriminants.

Notes:
    They estimate one covariance from many natural images. Here it is that of the object plus that of its own
    surroundings, so there is nothing to ship and no mining of hard negatives. Pose corrections are ridge regressions.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry import pose
from ..kernels.pyramid import Pyramid
from ..training.examples import Examples
from ..training.optimiser import Adam
from .detector import HogDetector, PoseCorrection, moved, moves_between
from .finder import HogFinder
from .hog import SIDE, windows
from .network import Network
from .settings import SETTINGS


class Gaussian(NamedTuple):
    """The mean and covariance of some windows."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Gaussian":
        mean = rows.mean(0)
        centred = rows - mean
        return cls(mean, centred.T @ centred / len(rows))


class Sampler:
    """Draws random windows from the examples, each of which is a pyramid and the object's pose in it."""

    def __init__(self, pyramids: Sequence[Pyramid], poses: np.ndarray, rng: np.random.Generator) -> None:
        self._pyramids, self._poses, self._rng = pyramids, poses, rng
        self.count = min(SETTINGS.least_windows + SETTINGS.windows_an_example * len(poses), SETTINGS.most_windows)

    def near(self, count: int, error: float, turn: float, side: int, zoom: float) -> tuple[np.ndarray, np.ndarray]:
        """Windows in which the object is a little off and looks turned by `turn`, and the moves that put them right."""
        owners = self._owners(count)
        poses = moved(self._poses[owners], self._rng.normal(0, error, (count, 4))) * (np.exp(-1j * turn), 1)
        return self._windows(owners, poses, side, zoom), moves_between(poses, self._poses[owners]).astype(np.float32)

    def background(self, side: int, zoom: float) -> Gaussian:
        """Of parts of the objects and of what surrounds them, at any angle."""
        return Gaussian.of(self._windows(*self._astray(2.0), side, zoom))

    def look_alikes(self, corrections: Sequence[PoseCorrection]) -> np.ndarray:
        """The last correction's windows where the corrections lead from wrong poses, unless that is to the object."""
        owners, poses = self._astray(self._rng.choice([0.5, 1, 2, 2], 2 * self.count))
        for step in corrections:
            poses = step.apply(poses, self._windows(owners, poses, step.side, step.zoom)).poses
        wrong = abs(moves_between(poses, self._poses[owners])).max(1) > SETTINGS.off_object
        return self._windows(owners[wrong], poses[wrong], step.side, step.zoom)

    def _astray(self, reach: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Owners, and poses up to `reach` radii from their objects. The further, the smaller they may be."""
        owners = self._owners(2 * self.count)
        (a, b), (u, v, x, y) = self._poses[owners].T, self._rng.uniform(-1, 1, (4, len(owners)))
        scales = np.exp(reach * (0.45 * u - 0.25) + 1j * np.pi * v)
        return owners, np.column_stack([a * scales, b + reach * a * (x + 1j * y)])

    def _owners(self, count: int) -> np.ndarray:
        return np.sort(np.resize(self._rng.permutation(len(self._poses)), count))

    def _windows(self, owners: np.ndarray, poses: np.ndarray, side: int, zoom: float) -> np.ndarray:
        indices, firsts = np.unique(owners, return_index=True)
        parts = zip(indices, np.split(poses, firsts[1:]), strict=True)
        return np.concatenate([windows(self._pyramids[i], part, side, zoom) for i, part in parts])


def learn_finder(examples: Examples, rotation: float | None, rng: np.random.Generator) -> HogFinder:
    """`rotation` is in degrees either way. None is 30, or as much as the examples show."""
    mean = examples.shape_model.mean
    poses = np.hstack(pose(mean, examples.shapes))
    if rotation is None:
        rotation = _rotation_shown(poses)
    detector = learn_detector(examples.pyramids, poses, math.radians(min(rotation, 180)), rng)
    radii = abs(poses[:, 0])
    unmirrored = np.unique(examples.origins, return_index=True)[1]
    width, height = examples.image_sizes[unmirrored].T
    centres = poses[unmirrored, 1]
    usual = np.median([radii[unmirrored] / np.sqrt(width * height), centres.real / width, centres.imag / height], 1)
    detail = np.median(radii * [abs(pyramid.levels[0, 3]) for pyramid in examples.pyramids])
    any_size = examples.scheme.detector == "face"
    return HogFinder(mean, detector, np.quantile(radii, [0.1, 0.9]), usual, float(detail), any_size)


def _rotation_shown(poses: np.ndarray) -> float:
    shown = float(np.quantile(abs(np.angle(poses[:, 0], deg=True)), 0.98))
    return 180.0 if shown > SETTINGS.any_angle_from else max(shown, SETTINGS.rotation)


def learn_detector(
    pyramids: Sequence[Pyramid], poses: np.ndarray, rotation: float, rng: np.random.Generator
) -> HogDetector:
    """From the true pose in each pyramid, for objects turned up to `rotation` radians either way."""
    sampler = Sampler(pyramids, poses, rng)
    backgrounds = {(side, zoom): sampler.background(side, zoom) for side, zoom, _ in SETTINGS.corrections}
    corrections = tuple(
        _learn_correction(sampler, backgrounds[side, zoom], error, side, zoom)
        for side, zoom, errors in SETTINGS.corrections
        for error in errors
    )
    steps = max(math.ceil(2 * rotation / math.radians(SETTINGS.turn_step) - 1e-6), 1)
    turns = ((np.arange(steps) + 0.5) / steps * 2 - 1) * rotation
    views = [sampler.near(max(sampler.count // steps, 60), SETTINGS.grid_error, turn, SIDE, 1.0)[0] for turn in turns]
    within = Gaussian.of(np.concatenate([view - view.mean(0) for view in views]))
    background = backgrounds[SIDE, 1.0]
    gaps = np.array([view.mean(0) for view in views]).T - background.mean[:, None]
    templates = np.ascontiguousarray(_unit_gap(_whitened(gaps, within, background), gaps).T)
    network = None
    if len(poses) >= SETTINGS.network_from:
        objects, _ = sampler.near(sampler.count, 0.05, 0.0, corrections[-1].side, corrections[-1].zoom)
        network = learn_network(objects, sampler.look_alikes(corrections), rng)
    return HogDetector(turns, templates, -templates @ background.mean, corrections, network)


def _learn_correction(sampler: Sampler, background: Gaussian, error: float, side: int, zoom: float) -> PoseCorrection:
    seen, moves = sampler.near(sampler.count, error, 0.0, side, zoom)
    cloud = Gaussian.of(seen)
    centred, gap = seen - cloud.mean, (cloud.mean - background.mean)[:, None]
    weights = _whitened(np.hstack([centred.T @ moves / len(moves), gap]), cloud, background)
    # Allowing for the background's variation makes the moves timid: give them their length back.
    answers = centred @ weights[:, :4]
    weights[:, :4] *= (answers * moves).sum(0) / ((answers * answers).sum(0) + 1e-6)
    weights[:, 4:] = _unit_gap(weights[:, 4:], gap)
    bias = -np.append(cloud.mean @ weights[:, :4], background.mean @ weights[:, 4])
    return PoseCorrection(side, zoom, np.ascontiguousarray(weights), bias)


def _whitened(columns: np.ndarray, objects: Gaussian, background: Gaussian) -> np.ndarray:
    ridge = SETTINGS.ridge * np.eye(len(columns), dtype=np.float32)
    return np.linalg.solve(objects.covariance + background.covariance + ridge, columns)


def _unit_gap(directions: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Each column scaled so that the objects score 1 more than the background."""
    return directions / ((directions * gaps).sum(0) + 1e-6)


def learn_network(objects: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> Network:
    """From float32 rows of each kind, by logistic loss with mixup."""
    centre = (objects.mean(0) + others.mean(0)) / 2
    size, units = SETTINGS.minibatch, SETTINGS.hidden_units
    layers = [0.1 * rng.standard_normal(shape, np.float32) for shape in ((len(centre), units), units, units)]
    optimiser = Adam(layers, SETTINGS.weight_decay)
    labels = np.repeat(np.array([1, 0], np.float32), size)
    for step in range(SETTINGS.steps):
        seen, mixed, unlike = (rows[rng.integers(len(rows), size=size)] for rows in (objects, others, others))
        seen += SETTINGS.mixup * rng.random((size, 1), np.float32) * (mixed - seen)
        gradients = network_gradients(layers, np.concatenate([seen, unlike]) - centre, labels)
        optimiser.step(gradients, SETTINGS.learning_rate * (1 - step / SETTINGS.steps))
    weights, biases, votes = layers
    return Network(weights, biases - centre @ weights, votes)


def network_gradients(layers: Sequence[np.ndarray], inputs: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Of the summed logistic loss, by a `Network`'s weights, biases and votes."""
    weights, biases, votes = layers
    units = np.maximum(inputs @ weights + biases, 0)
    at_output = 0.5 + 0.5 * np.tanh(units @ votes / 2) - labels
    at_units = at_output[:, None] * votes * (units > 0)
    return [inputs.T @ at_units, at_units.sum(0), at_output @ units]
