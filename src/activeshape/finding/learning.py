"""Learning a detector from a few windows on and around each example."""

import math
from collections.abc import Sequence

import numpy as np

from ..pyramid import Pyramid
from .cells import LENGTH, windows
from .detector import Detector, moved, moves_between

TURN_STEP = math.radians(20)
# Standard deviations of the moves that each part must bear: scale, angle, x, y.
GRID_ERROR = np.array([0.08, 0.1, 0.1, 0.1])
STEP_ERRORS = np.array([[0.18, 0.2, 0.2, 0.2], [0.09, 0.1, 0.1, 0.1], [0.05, 0.05, 0.05, 0.05]])
RIDGE = 0.01
MOVE_RIDGE = 0.01


def learn_detector(
    pyramids: Sequence[Pyramid], poses: np.ndarray, rotation: float, rng: np.random.Generator
) -> Detector:
    """From the true pose in each pyramid, for objects turned up to `rotation` radians either way."""
    count = min(300 + 10 * len(poses), 4000)

    def near(errors: np.ndarray, count: int, turn: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Windows near the objects, and the moves that would put them right."""
        owners = np.sort(np.resize(rng.permutation(len(poses)), count))
        starts = moved(poses[owners], rng.normal(0, errors, (count, 4))) * [np.exp(-1j * turn), 1]
        return _windows_of(pyramids, owners, starts), moves_between(starts, poses[owners])

    owners = np.sort(rng.integers(len(poses), size=2 * count))
    a, b = poses[owners].T
    scales = np.exp(rng.uniform(-1.4, 0.4, len(a)) + 1j * rng.uniform(-np.pi, np.pi, len(a)))
    starts = np.column_stack([a * scales, b + a * (rng.uniform(-2, 2, (len(a), 2)) @ [1, 1j])])
    background = _windows_of(pyramids, owners, starts)
    centre, spread = background.mean(0), _covariance(background)

    steps = max(math.ceil(2 * rotation / TURN_STEP - 1e-6), 1)
    turns = ((np.arange(steps) + 0.5) / steps * 2 - 1) * rotation
    views = [near(GRID_ERROR, max(count // steps, 60), turn)[0] for turn in turns]
    within = _covariance(np.concatenate([view - view.mean(0) for view in views]))
    templates = _discriminants(np.array([view.mean(0) for view in views]), centre, spread + within)

    learned = np.zeros((len(STEP_ERRORS), LENGTH + 1, 5), np.float32)
    for step, errors in zip(learned, STEP_ERRORS, strict=True):
        seen, moves = near(errors, count)
        mean, within = seen.mean(0), _covariance(seen)
        pull = (seen - mean).T @ moves.astype(np.float32) / count
        step[:-1, :4] = np.linalg.solve(within + 0.1 * spread + MOVE_RIDGE * np.eye(LENGTH, dtype=np.float32), pull)
        step[-1, :4] = -mean @ step[:-1, :4]
    step[:-1, 4] = _discriminants(mean[None], centre, spread + within)[0]
    step[-1, 4] = -centre @ step[:-1, 4]
    return Detector(turns, templates, -templates @ centre, learned)


def _windows_of(pyramids: Sequence[Pyramid], owners: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """`owners` is sorted, and says which pyramid each pose is in."""
    indices, firsts = np.unique(owners, return_index=True)
    return np.concatenate(
        [windows(pyramids[i], part) for i, part in zip(indices, np.split(poses, firsts[1:]), strict=True)]
    )


def _covariance(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(0)
    return rows.T @ rows / len(rows)


def _discriminants(means: np.ndarray, background: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Fisher's direction from the background to each mean, scaled to put them 1 apart."""
    gaps = means - background
    directions = np.linalg.solve(covariance + RIDGE * np.eye(LENGTH, dtype=np.float32), gaps.T).T
    return np.ascontiguousarray(directions / ((directions * gaps).sum(1, keepdims=True) + 1e-6), np.float32)
