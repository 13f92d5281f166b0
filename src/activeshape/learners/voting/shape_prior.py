"""The shape model as a prior on the votes. The numbers here are part of the file format."""

import math

import numpy as np

from ..._core.kernels.jit import allocating_kernel, helper, read_only
from ...geometry import to_complex, to_points
from ...geometry.shape_model import ShapeModel
from .votes import KERNEL, Votes, falloff

NOISE = 0.3  # in cells: the error of a point whose support is 1
LEAST_SUPPORT = 0.005
LOOK_ALIKE = 1.5  # in cells: the shape model chooses between peaks that are further apart
ROUNDS, NARROW, CONVERGED = 6, 0.5, 0.25  # of `agreed`; and in cells, its reach and the least move that matters


def placed(
    votes: Votes, keys: np.ndarray, shape_model: ShapeModel, conformity: np.ndarray, pins: np.ndarray | None = None
) -> np.ndarray:
    """(n, 2) points, each the share `conformity` of the way from its own votes to where the shape model puts it."""
    own, conformed = estimates(votes, keys, shape_model, pins)
    return to_points(own + conformity * (conformed - own))


def estimates(
    votes: Votes, keys: np.ndarray, shape_model: ShapeModel, pins: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Two complex shapes: each point by its own votes, and the likeliest shape given them all."""
    peaks = votes.peaks()
    conformed = _likeliest(votes, peaks, keys, shape_model, pins)
    chosen = votes.favouring(conformed[keys], LOOK_ALIKE * votes.step).peaks()
    conformed = _likeliest(votes, chosen, keys, shape_model, pins)
    own = conformed.copy()
    # A point with no votes to speak of is absent or out of view, and only the shape says where it would be.
    support = votes.support(peaks, KERNEL * votes.step)
    own[keys] += (peaks - own[keys]) * support**2 / (support**2 + LEAST_SUPPORT**2)
    return own if pins is None else np.where(np.isnan(pins[:, 0]), own, to_complex(pins)), conformed


def agreed(votes: Votes, keys: np.ndarray, shape_model: ShapeModel, pins: np.ndarray | None = None) -> Votes:
    """The votes that suit one shape, found by fitting the shape and choosing the peaks in turn.

    Among parts that look alike, neighbouring points may each choose another part. This brings them to the same one,
    and leaves each exactly where its own votes there say.
    """
    peaks = votes.peaks()
    for _ in range(ROUNDS):
        shape = _likeliest(votes, peaks, keys, shape_model, pins)
        chosen = votes.favouring(shape[keys], NARROW * votes.step)
        before, peaks = peaks, chosen.peaks()
        if abs(peaks - before).max() < CONVERGED * votes.step:
            break
    return chosen


def _likeliest(
    votes: Votes, peaks: np.ndarray, keys: np.ndarray, shape_model: ShapeModel, pins: np.ndarray | None
) -> np.ndarray:
    """The shape model's posterior mean, with outlying peaks reweighted once."""
    seen, variances = np.full(len(shape_model.mean), np.nan + 0j), np.zeros(len(shape_model.mean))
    seen[keys] = peaks
    variances[keys] = (NOISE * votes.step) ** 2 / (votes.support(peaks, KERNEL * votes.step) + 1e-4)
    if pins is not None:
        held = np.isfinite(pins[:, 0])
        seen[held], variances[held] = to_complex(pins)[held], 0
    first = posterior(shape_model, seen, variances)
    misses = np.where(np.isnan(seen), 0, seen - first)
    return posterior(shape_model, seen, variances / falloff(misses, KERNEL * votes.step))


def posterior(shape_model: ShapeModel, seen: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The likeliest complex shape, given points (NaN for none) whose errors have these variances in pixels."""
    known, mean = np.flatnonzero(np.isfinite(seen)), to_complex(shape_model.mean)
    return _posterior(read_only(mean), read_only(shape_model.covariance_with_pose), known, seen, variances)


@allocating_kernel
def _posterior(
    mean: np.ndarray, covariance: np.ndarray, known: np.ndarray, seen: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """A weighted fit of the pose, and then the mean of the Gaussian given the known points, by Cholesky's method."""
    floor, mass, own, theirs, product, spread = variances.max() * 1e-4 + 1e-12, 0.0, 0j, 0j, 0j, 0.0
    for i in known:
        weight = 1 / (variances[i] + floor)
        mass, own, theirs = mass + weight, own + weight * mean[i], theirs + weight * seen[i]
    own, theirs = own * (1 / mass), theirs * (1 / mass)
    for i in known:
        weight, arm = 1 / (variances[i] + floor), mean[i] - own
        product, spread = product + weight * arm.conjugate() * (seen[i] - theirs), spread + weight * abs(arm) ** 2
    a = product * (1 / spread) if abs(product) > 1e-6 * spread else 1e-6 + 0j
    b, size = theirs - a * own, 2 * len(known)
    lower, x = np.empty((size, size)), np.empty(size)
    for row in range(size):
        i = known[row // 2]
        for column in range(row + 1):
            value = covariance[2 * i + row % 2, 2 * known[column // 2] + column % 2]
            value -= _dot(lower[row], lower[column], column)
            noise = variances[i] / abs(a) ** 2 + 1e-9 if column == row else 0.0
            lower[row, column] = math.sqrt(max(value, 0.0) + noise) if column == row else value / lower[column, column]
        offset = (seen[i] - b) / a - mean[i]
        x[row] = ((offset.imag if row % 2 else offset.real) - _dot(lower[row], x, row)) / lower[row, row]
    shape = mean.copy()
    for row in range(size - 1, -1, -1):
        value, reach = x[row] / lower[row, row], covariance[2 * known[row // 2] + row % 2]
        for column in range(row):
            x[column] -= value * lower[row, column]
        for i in range(len(shape)):
            shape[i] += complex(value * reach[2 * i], value * reach[2 * i + 1])
    for i in range(len(shape)):
        shape[i] = a * shape[i] + b
    return shape


@helper
def _dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
    total = 0.0
    for k in range(np.uint64(count)):
        total += one[k] * other[k]
    return total
