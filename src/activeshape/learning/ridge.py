"""Ridge regression for several subsets of the same rows at once."""

from collections.abc import Sequence

import numpy as np

from ..profiles.oriented import OrientedProfile
from ..pyramid import Pyramid
from ..threads import thread_rows


def describe_all(profile: OrientedProfile, pyramids: Sequence[Pyramid], shapes: np.ndarray) -> np.ndarray:
    """(points, shapes, length + 1) profiles, each ending in a 1 that carries the bias."""
    profiles = np.empty((shapes.shape[1], len(shapes), profile.length + 1), np.float32)
    profiles[..., -1] = 1

    def describe(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            profiles[:, row, :-1] = profile.describe(pyramids[row], shapes[row])

    thread_rows(describe, len(shapes))
    return profiles


def subset_products(left: np.ndarray, right: np.ndarray, held_out: Sequence[slice]) -> list[np.ndarray]:
    """left.T @ right without each run of held-out rows, and last with all rows. The runs follow one another from 0."""
    runs = [*held_out, slice(held_out[-1].stop if held_out else 0, None)]
    *parts, rest = [left[..., run, :].swapaxes(-1, -2) @ right[..., run, :] for run in runs]
    whole = sum(parts, rest)
    return [whole - part for part in parts] + [whole]


def solve(gram: np.ndarray, moments: np.ndarray, ridge: float, gauge: slice = slice(-1)) -> np.ndarray:
    """Weights from X.T @ X and X.T @ Y, where the last column of X is 1. `ridge` is relative to the mean variance."""
    count = gram[..., -1:, -1]
    variance = max((np.diagonal(gram, 0, -2, -1) - gram[..., -1, :] ** 2 / count)[..., gauge].mean(), 1e-6)
    penalty = np.diag(np.append(np.full(gram.shape[-1] - 1, ridge * variance), 0)).astype(gram.dtype)
    return np.linalg.solve(gram + penalty, moments)


def held_out_runs(folds: np.ndarray, count: int) -> list[slice]:
    """Where each of the first `count` folds lies in a sorted array of fold numbers."""
    edges = np.searchsorted(folds, np.arange(count + 1))
    return [slice(*edges[fold : fold + 2]) for fold in range(count)]
