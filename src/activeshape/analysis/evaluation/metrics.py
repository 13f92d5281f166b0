"""Error measures on plain arrays.

`found` and `truth` are (..., n, 2). A point that is NaN in `truth` is skipped. One that is NaN only in `found` was
missed and its error is infinite, so a miss can never improve a figure. The papers' figures are the means, over a test
set, of the per-shape errors returned here.
"""

import numpy as np

from ...model.scheme import Scheme

FAILURE = 0.1  # of the reference distance: the customary limit of a usable fit


def known_mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of the values that are not NaN; NaN, and no warning, where there is none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.sum(~np.isnan(values), axis)


def point_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(..., n) distances from each point to its true place."""
    distances = np.linalg.norm(np.subtract(found, truth), axis=-1)
    return np.where(np.isnan(distances) & ~np.isnan(truth).any(-1), np.inf, distances)


def mean_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(...) each shape's mean point error in pixels: equation 22 of Wang et al."""
    return known_mean(point_errors(found, truth))


def reference_distances(truth: np.ndarray, reference: tuple[int, int]) -> np.ndarray:
    """(...) the distance between two points of each shape; NaN where one is missing or they coincide."""
    distances = np.linalg.norm(truth[..., reference[0], :] - truth[..., reference[1], :], axis=-1)
    return np.where(distances > 0, distances, np.nan)


def relative_errors(found: np.ndarray, truth: np.ndarray, reference: tuple[int, int]) -> np.ndarray:
    """(...) mean point errors as fractions of the true distance between the two `reference` points.

    With the outer eye corners this is the inter-ocular error of the 300-W benchmark.
    """
    return mean_errors(found, truth) / reference_distances(truth, reference)


def thesis_errors(found: np.ndarray, truth: np.ndarray, eye_corners: tuple[int, int]) -> np.ndarray:
    """(...) mean point errors once the outer eye corners are 50 pixels apart: equation 4.8 of the thesis."""
    return 50 * relative_errors(found, truth, eye_corners)


def me17_names() -> tuple[str, ...]:
    """The inner points of a face that me17 uses, pupils first: BioID's, less the temples and the chin."""
    return tuple(name for index, name in enumerate(Scheme.load("bioid20").names) if index not in (8, 13, 19))


def me17(found: np.ndarray, truth: np.ndarray, found_scheme: Scheme, truth_scheme: Scheme) -> np.ndarray:
    """(...) the mean error of 17 inner face points, picked by name, as a fraction of the distance between pupils."""
    names = me17_names()
    found = found[..., [found_scheme.index(name) for name in names], :]
    truth = truth[..., [truth_scheme.index(name) for name in names], :]
    return relative_errors(found, truth, (0, 1))


def cumulative_curve(errors: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each limit, the share of errors that are no greater. NaN errors are skipped; infinite ones count."""
    known = np.sort(errors[~np.isnan(errors)])
    with np.errstate(invalid="ignore"):
        return np.searchsorted(known, limits, side="right") / np.float64(len(known))


def curve_area(errors: np.ndarray, limit: float = FAILURE) -> float:
    """The exact area under the cumulative curve from 0 to `limit`, scaled so that perfect fits give 1."""
    return float(known_mean(np.maximum(1 - np.ravel(errors) / limit, 0)))


def failure_rate(errors: np.ndarray, limit: float = FAILURE) -> float:
    """The share of errors over `limit`, misses included."""
    return float(1 - cumulative_curve(errors, np.asarray(limit)))


def roc_area(scores: np.ndarray, good: np.ndarray) -> float:
    """The chance that a good case scores higher than a bad one, a tie counting half. NaN unless both kinds occur."""
    bad = np.sort(scores[~good])
    if len(bad) in (0, len(scores)):
        return np.nan
    beaten = np.searchsorted(bad, scores[good], side="left") + np.searchsorted(bad, scores[good], side="right")
    return float(beaten.mean() / (2 * len(bad)))
