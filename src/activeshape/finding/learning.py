"""Learning a detector from windows on and around the examples: linear discriminants and ridge regression."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.pyramid import Pyramid
from .cells import SIDE, windows
from .detector import Detector, PoseCorrection, moved, moves_between
from .network import Network

TURN_STEP = math.radians(20)
GRID_ERROR = 0.1  # the standard deviation of the move from the nearest scanned pose to the object
# The side and zoom of each window, and the standard deviation of the error that each of its corrections expects.
CORRECTIONS = {(SIDE, 1.0): (0.18, 0.1), (11, 1.6): (0.06,)}
RIDGE = 0.01
MANY = 200  # examples, from which a network is worth its time
ASTRAY = 0.45  # a pose that needs a larger move than this is not on the object


class Cloud(NamedTuple):
    """The mean and covariance of some windows."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Cloud":
        mean = rows.mean(0)
        centred = rows - mean
        return cls(mean, centred.T @ centred / len(rows))


class Sampler:
    """Draws random windows from the examples, each of which is a pyramid and the object's pose in it."""

    def __init__(self, pyramids: Sequence[Pyramid], poses: np.ndarray, rng: np.random.Generator) -> None:
        self._pyramids, self._poses, self._rng = pyramids, poses, rng
        self.count = min(400 + 10 * len(poses), 5000)

    def near(self, count: int, error: float, turn: float, side: int, zoom: float) -> tuple[np.ndarray, np.ndarray]:
        """Windows in which the object is a little off and looks turned by `turn`, and the moves that put them right."""
        owners = self._owners(count)
        poses = moved(self._poses[owners], self._rng.normal(0, error, (count, 4))) * (np.exp(-1j * turn), 1)
        return self._windows(owners, poses, side, zoom), moves_between(poses, self._poses[owners]).astype(np.float32)

    def background(self, side: int, zoom: float) -> Cloud:
        """Of parts of the objects and of what surrounds them, at any angle."""
        return Cloud.of(self._windows(*self._astray(2.0), side, zoom))

    def look_alikes(self, corrections: Sequence[PoseCorrection]) -> np.ndarray:
        """The last correction's windows where the corrections lead from wrong poses, unless that is to the object."""
        owners, poses = self._astray(self._rng.choice([0.5, 1, 2, 2], 2 * self.count))
        for step in corrections:
            poses = step.apply(poses, self._windows(owners, poses, step.side, step.zoom)).poses
        wrong = abs(moves_between(poses, self._poses[owners])).max(1) > ASTRAY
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


def learn_detector(
    pyramids: Sequence[Pyramid], poses: np.ndarray, rotation: float, rng: np.random.Generator
) -> Detector:
    """From the true pose in each pyramid, for objects turned up to `rotation` radians either way."""
    sampler = Sampler(pyramids, poses, rng)
    backgrounds = {window: sampler.background(*window) for window in CORRECTIONS}
    corrections = tuple(
        _learn_correction(sampler, backgrounds[window], error, *window)
        for window, errors in CORRECTIONS.items()
        for error in errors
    )
    steps = max(math.ceil(2 * rotation / TURN_STEP - 1e-6), 1)
    turns = ((np.arange(steps) + 0.5) / steps * 2 - 1) * rotation
    views = [sampler.near(max(sampler.count // steps, 60), GRID_ERROR, turn, SIDE, 1.0)[0] for turn in turns]
    within = Cloud.of(np.concatenate([view - view.mean(0) for view in views]))
    background = backgrounds[SIDE, 1.0]
    gaps = np.array([view.mean(0) for view in views]).T - background.mean[:, None]
    templates = np.ascontiguousarray(_unit_gap(_whitened(gaps, within, background), gaps).T)
    network = None
    if len(poses) >= MANY:
        objects, _ = sampler.near(sampler.count, 0.05, 0.0, corrections[-1].side, corrections[-1].zoom)
        network = Network.learn(objects, sampler.look_alikes(corrections), rng)
    return Detector(turns, templates, -templates @ background.mean, corrections, network)


def _learn_correction(sampler: Sampler, background: Cloud, error: float, side: int, zoom: float) -> PoseCorrection:
    seen, moves = sampler.near(sampler.count, error, 0.0, side, zoom)
    cloud = Cloud.of(seen)
    centred, gap = seen - cloud.mean, (cloud.mean - background.mean)[:, None]
    weights = _whitened(np.hstack([centred.T @ moves / len(moves), gap]), cloud, background)
    # Allowing for the background's variation makes the moves timid: give them their length back.
    answers = centred @ weights[:, :4]
    weights[:, :4] *= (answers * moves).sum(0) / ((answers * answers).sum(0) + 1e-6)
    weights[:, 4:] = _unit_gap(weights[:, 4:], gap)
    bias = -np.append(cloud.mean @ weights[:, :4], background.mean @ weights[:, 4])
    return PoseCorrection(side, zoom, np.ascontiguousarray(weights), bias)


def _whitened(columns: np.ndarray, objects: Cloud, background: Cloud) -> np.ndarray:
    ridge = RIDGE * np.eye(len(columns), dtype=np.float32)
    return np.linalg.solve(objects.covariance + background.covariance + ridge, columns)


def _unit_gap(directions: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Each column scaled so that the objects score 1 more than the background."""
    return directions / ((directions * gaps).sum(0) + 1e-6)
