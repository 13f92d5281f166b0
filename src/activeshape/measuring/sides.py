"""Telling mirror images apart, such as left wings among right ones."""

import numpy as np

from ..geometry import to_complex

# Shapes have sides only if the mean is this many usual distances from its own mirror image, and their leads (below) are
# this many standard deviations from zero. Shapes that merely bend either way have leads all the way down to zero.
LEAST_GAP, LEAST_LEAD = 2.5, 3
SAMPLE = 500  # shapes are enough to find the mean of one side


def mirror_images(shapes: np.ndarray, mean: np.ndarray | None = None) -> np.ndarray:
    """(N,) which shapes are mirror images of `mean` or, without one, of most of the others."""
    points = to_complex(shapes)
    own = _one_sided_mean(points) if mean is None else to_complex(mean)
    direct, mirrored = _distances(points, own), _distances(points, own.conj())
    leads = mirrored**2 - direct**2  # positive for the mean's side
    sizes = abs(leads)[leads != 0]
    gap, usual = _distances(own[None], own.conj())[0], np.median(np.fmin(direct, mirrored))
    if not len(sizes) or not gap > LEAST_GAP * usual + 1e-6:
        return np.zeros(len(shapes), bool)
    typical = np.median(sizes)
    deviation = 1.4826 * np.median(abs(sizes - typical))
    doubt = 1 + 20 / len(sizes) if mean is None else 1  # a few shapes can fall into two clusters by chance
    if typical < LEAST_LEAD * doubt * deviation:
        return np.zeros(len(shapes), bool)
    same, other = leads > typical / 4, leads < -typical / 4
    if mean is None and (other.sum(), other[0]) > (same.sum(), same[0]):
        return same
    return other


def reflected(shapes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The shapes, with those that a mask picks flipped left to right."""
    return np.where(chosen[:, None, None], shapes * (-1, 1), shapes) if chosen.any() else shapes


def _one_sided_mean(points: np.ndarray) -> np.ndarray:
    """The mean of the most complete shapes, each taken as it is or mirrored, whichever is nearer."""
    gaps = np.isnan(points).sum(1)
    sample = points[(np.isnan(points) == np.isnan(points[gaps.argmin()])).all(1)]
    sample = sample[:: len(sample) // SAMPLE + 1]
    known = ~np.isnan(sample[0])
    sample = sample[:, known] - sample[:, known].mean(1, keepdims=True)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True) + 1e-300
    mean = sample[0]
    for _ in range(3):
        sample = np.where((abs(sample @ mean) > abs(sample @ mean.conj()))[:, None], sample.conj(), sample)
        mean = (sample.conj() @ mean) @ sample
        mean /= np.linalg.norm(mean) + 1e-300
    whole = np.full(len(known), np.nan, complex)
    whole[known] = mean
    return whole


def _distances(points: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The full Procrustes distance of each shape from `mean`, over the points that both have."""
    shared = ~np.isnan(points) & ~np.isnan(mean)
    count, mean = np.maximum(shared.sum(1), 1), np.nan_to_num(mean)
    points = np.where(shared, points, 0)
    points = (points - (points.sum(1) / count)[:, None]) * shared
    spreads = (abs(points) ** 2).sum(1) * (shared @ abs(mean) ** 2 - abs(shared @ mean) ** 2 / count)
    return np.sqrt((1 - abs(points @ mean.conj()) ** 2 / np.maximum(spreads, 1e-300)).clip(0))
