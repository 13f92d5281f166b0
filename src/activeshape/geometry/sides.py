"""Telling mirror images apart by their shapes, such as left wings among right ones.

A worm that bends the other way also looks like a mirror image, but it has no second side. So shapes count as two sides
only if bending cannot explain them: they are too broad to bend so far, or all are about equally far from straight.
"""

import numpy as np

from . import to_complex

# In usual distances of a shape from the mean of its side.
LEAST_GAP = 2.5  # from that mean to its own mirror image
LEAST_BREADTH = 1.5  # from that mean to the nearest bent line

LEAST_LEAD = 3  # standard deviations from zero. The leads of shapes that bend either way go all the way down to it
CHANCE = 0.002  # that a few such shapes are alike enough to pass
SAMPLE = 500  # shapes are enough to find the mean of one side


def reflected(shapes: np.ndarray, expected: bool = False, mean: np.ndarray | None = None) -> np.ndarray:
    """(N,) which shapes are mirror images of `mean` or, without one, of most of the others.

    Args:
        expected: both sides are known to be there, so each shape is of the side that it is nearer to.
    """
    points = to_complex(shapes)
    own = _one_sided_mean(points) if mean is None else to_complex(mean)
    direct, mirrored = _distances(points, own), _distances(points, own.conj())
    leads = mirrored**2 - direct**2  # positive for the mean's side
    sided = abs(leads) > 1e-9  # points in a line are of neither
    if not sided.any():
        return sided
    if not expected and not _has_sides(own, abs(leads[sided]), np.fmin(direct, mirrored)[sided], mean is not None):
        return np.zeros_like(sided)
    clear = sided & (expected | (abs(leads) > np.median(abs(leads[sided])) / 4))
    same, other = clear & (leads > 0), clear & (leads < 0)
    return same if mean is None and (other.sum(), other[0]) > (same.sum(), same[0]) else other


def flipped(shapes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The shapes, with those that a mask picks flipped left to right."""
    return np.where(chosen[:, None, None], shapes * (-1, 1), shapes) if chosen.any() else shapes


def _has_sides(mean: np.ndarray, leads: np.ndarray, distances: np.ndarray, is_mean_given: bool) -> bool:
    freedom = len(leads) - (not is_mean_given)  # shapes are nearer to their own mean than a new one would be
    if not freedom:
        return False
    usual = np.median(distances) * np.sqrt(len(leads) / freedom) + 1e-6
    if not _distances(mean[None], mean.conj())[0] > LEAST_GAP * usual:
        return False
    if _breadth(mean[~np.isnan(mean)]) > LEAST_BREADTH * usual:
        return True
    typical = np.median(leads)
    strays = abs(leads - typical)
    deviation = max(1.4826 * np.median(strays), np.quantile(strays, 0.9) / 1.645)
    return bool(len(leads) > 1 and typical > LEAST_LEAD * CHANCE ** (-1 / freedom) * deviation)


def _breadth(points: np.ndarray) -> float:
    """How far the points are from a polynomial along their long axis, for their size. Four always lie on one."""
    points = points - points.mean()
    points = points / np.linalg.norm(points) / np.exp(0.5j * np.angle(points @ points))
    powers = np.vander(points.real, np.clip(len(points) // 2, 4, 8))
    return float(np.linalg.norm(points.imag - powers @ np.linalg.lstsq(powers, points.imag)[0]))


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
