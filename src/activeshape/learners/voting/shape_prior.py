"""The shape model as a prior on the votes. The numbers here are part of the file format."""

import numpy as np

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
    known, mean = np.isfinite(seen), to_complex(shape_model.mean)
    weights = 1 / (variances[known] + (variances.max() * 1e-4 + 1e-12))
    z, w, weights = mean[known], seen[known], weights / weights.sum()
    arms = z - z @ weights
    a = np.vdot(arms, weights * w) / (np.vdot(arms, weights * arms).real or 1)
    a = a if abs(a) > 1e-6 else 1e-6
    b = (w - a * z) @ weights
    covariance = shape_model.covariance_with_pose[:, both := known.repeat(2)]
    among_known = covariance[both]
    among_known.flat[:: len(among_known) + 1] += variances[known].repeat(2) / abs(a) ** 2 + 1e-9
    offsets = covariance @ np.linalg.solve(among_known, ((w - b) / a - z).view(float))
    return a * (mean + offsets.view(complex)) + b
