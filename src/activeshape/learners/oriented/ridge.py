"""Ridge regression from each point's descriptor, for several subsets of the same rows at once."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ..._core.kernels.cholesky import solve
from ..._core.kernels.pyramid import Pyramid
from ..._core.threads import thread_map, thread_rows
from .descriptor import OrientedDescriptor

FOLDS = 5  # the most that `cross_fit` tells apart
POOLED_RIDGE = 2.0  # the weight of all points' covariance in the penalty, against the identity's


def describe_all(variants: Sequence[OrientedDescriptor], pyramids: Sequence[Pyramid], shapes: np.ndarray) -> np.ndarray:
    """(points, shapes, length + 1) descriptors, each ending in a 1 that carries the bias. The variants take turns."""
    descriptors = np.empty((shapes.shape[1], len(shapes), variants[0].length + 1), np.float32)

    def describe(rows: slice) -> None:
        block = np.empty((rows.stop - rows.start, shapes.shape[1], variants[0].length), np.float32)
        for row, out in enumerate(block, rows.start):
            variants[row % len(variants)].describe(pyramids[row], shapes[row], out)
        descriptors[:, rows, :-1], descriptors[:, rows, -1] = block.swapaxes(0, 1), 1

    thread_rows(describe, len(shapes), block=32)
    return descriptors


def covariances(
    descriptors: np.ndarray, targets: np.ndarray, folds: np.ndarray, held_out: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """X.T @ X and X.T @ Y for each point: without each of the first `held_out` folds, and last with every row.

    `descriptors` are (points, rows, inputs) and `targets` (points, rows, outputs). Rows of fold -1 are left out.
    """

    def products(fold: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(np.minimum(folds, held_out) == fold)
        inputs = descriptors.take(rows, axis=1)
        return inputs.swapaxes(1, 2) @ inputs, inputs.swapaxes(1, 2) @ targets.take(rows, axis=1)

    parts = thread_map(products, range(held_out + 1))
    gram, moments = (reduce(np.add, terms) for terms in zip(*parts, strict=True))
    return [(gram - part[0], moments - part[1]) for part in parts[:-1]] + [(gram, moments)]


def cross_fit(
    inputs: np.ndarray,
    targets: np.ndarray,
    folds: np.ndarray,
    used: np.ndarray,
    regress: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[list[np.ndarray], np.ndarray]:
    """Weights without each fold and last from all the used rows; and the (rows, points, outputs) out-of-fold answers.

    `inputs` and `targets` are as for `covariances`, and `regress` makes weights of what that gives.
    """
    folds = folds % FOLDS
    sums = covariances(inputs, targets, np.where(used, folds, -1), folds.max() + 1 if folds.any() else 0)
    weights = thread_map(lambda pair: regress(*pair), sums)
    answers = np.empty_like(targets)
    for fold in np.unique(folds):
        answers[:, folds == fold] = inputs[:, folds == fold] @ weights[fold]
    return weights, answers.swapaxes(0, 1)


def local_weights(gram: np.ndarray, moments: np.ndarray, strength: float) -> np.ndarray:
    """(points, inputs, outputs) from `covariances`.

    Part of the penalty is the covariance of all points' descriptors together. It says how image patches vary in
    general, which a few images cannot say for one point.
    """
    sums, counts = gram[:, -1], np.maximum(gram[:, -1, -1:], 1)
    pooled = gram.mean(0) - (sums / counts).T @ sums / len(gram)
    even = np.eye(len(pooled), dtype=np.float32) * (pooled.diagonal().mean() + 1e-4 * counts.mean())
    penalty = np.float32(strength) * (POOLED_RIDGE * pooled + even)
    penalty[-1], penalty[:, -1], penalty[-1, -1] = 0, 0, 1e-2
    return solve(gram + penalty, moments)
