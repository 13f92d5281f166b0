"""Learning a HOG detector from windows on and around the examples.

References:
    Hariharan, Malik and Ramanan (2012), "Discriminative decorrelation for clustering and classification", for
    templates that are Fisher discriminants.

Notes:
    They estimate one covariance from many natural images. Here it is that of the object plus that of its own
    surroundings, so there is nothing to ship and no mining of hard negatives. Pose corrections are ridge regressions.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._core.kernels.cholesky import solve
from ..._core.kernels.pyramid import Pyramid
from ...geometry import pose
from ..common.examples import Examples
from ..common.optimiser import Adam
from .classifier import Classifier
from .detector import HogDetector
from .hog import SIDE, windows
from .scanner import HogScanner, PoseCorrection, moved, moves_between
from .settings import SETTINGS, DetectorSettings


class Gaussian(NamedTuple):
    """The mean and covariance of some windows."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Gaussian:
        mean = rows.mean(0)
        centred = rows - mean
        return cls(mean, centred.T @ centred / len(rows))


class Windows(NamedTuple):
    """Windows on the examples, the moves that would centre them, and the example that each is from."""

    rows: np.ndarray
    moves: np.ndarray
    owners: np.ndarray

    def gaussians(self, subsets: Sequence[np.ndarray]) -> Iterator[Gaussian]:
        """For each subset of the examples: the whole, less the few rows that it leaves out."""
        centre = self.rows.mean(0)
        centred = self.rows - centre
        gram = centred.T @ centred
        for subset in subsets:
            left_out = centred[~subset[self.owners]]
            count = len(centred) - len(left_out)
            shift = -left_out.sum(0) / count
            # One product removes both those rows and the shift of the mean.
            removed = np.vstack([left_out, shift * math.sqrt(count)])
            covariance = removed.T @ removed
            np.subtract(gram, covariance, out=covariance)
            covariance /= count
            yield Gaussian(centre + shift, covariance)


class Sampler:
    """Draws random windows from the examples, each of which is a pyramid and the object's pose in it."""

    def __init__(
        self, pyramids: Sequence[Pyramid], poses: np.ndarray, rng: np.random.Generator, settings: DetectorSettings
    ) -> None:
        self._settings = settings
        self._pyramids, self._poses, self._rng = pyramids, poses, rng
        self.count = min(settings.least_windows + settings.windows_an_example * len(poses), settings.most_windows)

    def near(self, count: int, error: float, turn: float, side: int, zoom: float) -> Windows:
        """Windows in which the object is a little off and looks turned by `turn`."""
        owners = self._owners(count)
        poses = moved(self._poses[owners], self._rng.normal(0, error, (count, 4))) * (np.exp(-1j * turn), 1)
        moves = moves_between(poses, self._poses[owners]).astype(np.float32)
        return Windows(self._windows(owners, poses, side, zoom), moves, owners)

    def background(self, side: int, zoom: float) -> Gaussian:
        """Of parts of the objects and of what surrounds them, at any angle. The ridge is added here, once."""
        background = Gaussian.of(self._windows(*self._off_object(2.0), side, zoom))
        background.covariance[np.diag_indices(len(background.mean))] += self._settings.ridge
        return background

    def look_alikes(self, corrections: Sequence[PoseCorrection]) -> np.ndarray:
        """The last correction's windows where the corrections lead from wrong poses, unless that is to the object."""
        owners, poses = self._off_object(self._rng.choice([0.5, 1, 2, 2], 2 * self.count))
        for step in corrections:
            poses = step.apply(poses, self._windows(owners, poses, step.side, step.zoom))
        wrong = abs(moves_between(poses, self._poses[owners])).max(1) > self._settings.off_object
        return self._windows(owners[wrong], poses[wrong], step.side, step.zoom)

    def _off_object(self, reach: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def learn_detectors(
    examples: Examples, rotation: float | None, rng: np.random.Generator, settings: DetectorSettings = SETTINGS
) -> list[HogDetector]:
    """One for each of the examples' subsets. `rotation` is in degrees either way; by default, as the examples show."""
    mean = examples.shape_model.mean
    poses = np.hstack(pose(mean, examples.shapes))
    if rotation is None:
        rotation = _rotation_shown(poses, settings)
    scanners = learn_scanners(
        examples.pyramids, poses, examples.subsets, math.radians(min(rotation, 180)), rng, settings
    )
    radii = abs(poses[:, 0])
    unmirrored = slice(len(examples.dataset))
    width, height = examples.image_sizes[unmirrored].T
    centres = poses[unmirrored, 1]
    usual = np.median([radii[unmirrored] / np.sqrt(width * height), centres.real / width, centres.imag / height], 1)
    detail = np.median(radii * [abs(pyramid.levels[0, 3]) for pyramid in examples.pyramids])
    any_size = examples.scheme.detector == "face"
    sizes = np.quantile(radii, [0.1, 0.9])
    most_failures = HogDetector.most_failures if scanners[-1].classifier else settings.most_failures
    return [HogDetector(mean, scanner, sizes, usual, float(detail), any_size, most_failures) for scanner in scanners]


def _rotation_shown(poses: np.ndarray, settings: DetectorSettings) -> float:
    shown = float(np.quantile(abs(np.angle(poses[:, 0], deg=True)), 0.98))
    return 180.0 if shown > settings.any_angle_from else max(shown, settings.rotation)


def learn_scanners(
    pyramids: Sequence[Pyramid],
    poses: np.ndarray,
    subsets: Sequence[np.ndarray],
    rotation: float,
    rng: np.random.Generator,
    settings: DetectorSettings,
) -> list[HogScanner]:
    """One for each subset, from the true pose in each pyramid, for objects turned up to `rotation` radians either way.

    They share the backgrounds and the classifier: those come from too many windows to remember one example.
    """
    sampler = Sampler(pyramids, poses, rng, settings)
    backgrounds = {(side, zoom): sampler.background(side, zoom) for side, zoom, _ in settings.corrections}
    by_step = [
        _learn_corrections(
            sampler.near(sampler.count, error, 0.0, side, zoom), subsets, backgrounds[side, zoom], side, zoom
        )
        for side, zoom, errors in settings.corrections
        for error in errors
    ]
    corrections = list(zip(*by_step, strict=True))
    steps = max(math.ceil(2 * rotation / math.radians(settings.turn_step) - 1e-6), 1)
    turns = ((np.arange(steps) + 0.5) / steps * 2 - 1) * rotation
    views = [sampler.near(max(sampler.count // steps, 60), settings.grid_error, turn, SIDE, 1.0) for turn in turns]
    background = backgrounds[SIDE, 1.0]
    classifier = None
    if len(poses) >= settings.classifier_from:
        last = corrections[-1][-1]
        objects = sampler.near(sampler.count, 0.05, 0.0, last.side, last.zoom).rows
        classifier = learn_classifier(objects, sampler.look_alikes(corrections[-1]), rng, settings)
    return [
        HogScanner(turns, templates, -templates @ background.mean, own, classifier)
        for templates, own in zip(_learn_templates(views, subsets, background), corrections, strict=True)
    ]


def _learn_templates(views: list[Windows], subsets: Sequence[np.ndarray], background: Gaussian) -> Iterator[np.ndarray]:
    """For each subset, a Fisher discriminant for each view. The views share one covariance."""
    centred = [view._replace(rows=view.rows - view.rows.mean(0)) for view in views]
    pooled = Windows(*map(np.concatenate, zip(*centred, strict=True)))
    for subset, within in zip(subsets, pooled.gaussians(subsets), strict=True):
        means = [view.rows[subset[view.owners]].mean(0) for view in views]
        gaps = np.array(means).T - background.mean[:, None]
        yield np.ascontiguousarray(_unit_gap(solve(within.covariance + background.covariance, gaps), gaps).T)


def _learn_corrections(
    windows: Windows, subsets: Sequence[np.ndarray], background: Gaussian, side: int, zoom: float
) -> list[PoseCorrection]:
    corrections = []
    for subset, objects in zip(subsets, windows.gaussians(subsets), strict=True):
        own = subset[windows.owners, None]
        moves = windows.moves * own
        moments = (windows.rows.T @ moves - np.outer(objects.mean, moves.sum(0))) / np.float32(own.sum())
        gap = (objects.mean - background.mean)[:, None]
        weights = solve(objects.covariance + background.covariance, np.hstack([moments, gap]))
        # Allowing for the background's variation makes the moves too short, so they are scaled back up.
        answers = (windows.rows @ weights[:, :4] - objects.mean @ weights[:, :4]) * own
        weights[:, :4] *= (answers * moves).sum(0) / ((answers * answers).sum(0) + 1e-6)
        weights[:, 4:] = _unit_gap(weights[:, 4:], gap)
        bias = -np.append(objects.mean @ weights[:, :4], background.mean @ weights[:, 4])
        corrections.append(PoseCorrection(side, zoom, np.ascontiguousarray(weights), bias))
    return corrections


def _unit_gap(directions: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Each column scaled so that the objects score 1 more than the background."""
    return directions / ((directions * gaps).sum(0) + 1e-6)


def learn_classifier(
    objects: np.ndarray, others: np.ndarray, rng: np.random.Generator, settings: DetectorSettings = SETTINGS
) -> Classifier:
    """From float32 rows of each kind, by logistic loss with mixup."""
    centre = (objects.mean(0) + others.mean(0)) / 2
    size, units = settings.minibatch, settings.hidden_units
    layers = [0.1 * rng.standard_normal(shape, np.float32) for shape in ((len(centre), units), units, units)]
    optimiser = Adam(layers, settings.weight_decay)
    labels = np.repeat(np.array([1, 0], np.float32), size)
    for step in range(settings.steps):
        seen, mixed, unlike = (rows[rng.integers(len(rows), size=size)] for rows in (objects, others, others))
        seen += settings.mixup * rng.random((size, 1), np.float32) * (mixed - seen)
        gradients = classifier_gradients(layers, np.concatenate([seen, unlike]) - centre, labels)
        optimiser.step(gradients, settings.learning_rate * (1 - step / settings.steps))
    weights, biases, output_weights = layers
    return Classifier(weights, biases - centre @ weights, output_weights)


def classifier_gradients(layers: Sequence[np.ndarray], inputs: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Of the summed logistic loss, by a `Classifier`'s weights, biases and output weights."""
    weights, biases, output_weights = layers
    units = np.maximum(inputs @ weights + biases, 0)
    at_output = 0.5 + 0.5 * np.tanh(units @ output_weights / 2) - labels
    at_units = at_output[:, None] * output_weights * (units > 0)
    return [inputs.T @ at_units, at_units.sum(0), at_output @ units]
