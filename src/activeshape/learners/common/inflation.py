"""Learning how far fits fall short of their shapes, from out-of-fold fits.

Whatever makes a fit accurate also draws it towards the mean: the shape prior, the ridge penalties, and stages that go
part of the way. So that pull is measured afterwards, and undone by one factor (variance inflation). A factor for each
mode does no better on new images.
"""

import numpy as np

from ...geometry import align, in_frame, to_complex
from .examples import Examples
from .out_of_fold import WRONG

FEWEST = 12  # objects, and half as many held out: with fewer, the factor is mostly chance
MOST = 1.2
# By a model's mean error, how much more of it all the variance is worth, both in radii. For an exact model, a tenth of
# the variance is worth 3% more error. An inexact one, as of limbs, is not for the study of shape, and gets none.
WORTH = (0, 0.03, 0.05), (0, 0.01, 0)
REAL_NOISE = 0.9  # of what looks like noise in the labels. On drawn shapes, the rest is detail that fits miss


def learn_inflation(examples: Examples, rows: np.ndarray, found: np.ndarray) -> float:
    """`Model.inflation`, from (count, n, 2) out-of-fold fits of the examples `rows`."""
    mean, known = examples.shape_model.mean, examples.known[rows]
    truth = np.where(known[..., None], examples.shapes[rows], found)
    misses, moves = (to_complex(found - each) / examples.sizes[rows, None] for each in (truth, align(mean, found)))
    # Squared, because one wrong label would pass for variance that the fits lack.
    weights = examples.weights[rows] ** 2 * examples.held_out[rows] * (abs(misses).sum(1) < WRONG * known.sum(1))
    tested = len(np.unique(rows[weights > 0] % examples.original_count))
    if min(examples.original_count, 2 * tested) < FEWEST or len(examples.dataset.scheme) < 3:
        return 1.0
    fitted, labelled = (
        np.sqrt(weights)[:, None] * (in_frame(mean, each) - mean).reshape(len(rows), -1) for each in (found, truth)
    )
    own, whole, shared = (np.vdot(a, b) + 1e-12 for a, b in [(fitted,) * 2, (labelled,) * 2, (fitted, labelled)])
    reliability = 1 - noise_share(fitted, labelled)
    slope = shared / (reliability * whole + 1e-12)  # of the fits on the shapes without their noise
    most = np.clip(min(1 / slope, np.sqrt(whole / own)), 1, MOST)

    factors = np.linspace(1, most, 21)
    errors = np.array([np.average(abs(misses + (f - 1) * moves), weights=weights[:, None] * known) for f in factors])
    worth = np.interp(errors[0], *WORTH) * reliability**2  # noise also hides the rise in error
    return float(factors[np.argmax(worth * factors**2 * own / whole - errors)]) if worth else 1.0


def noise_share(fitted: np.ndarray, labelled: np.ndarray) -> float:
    """The share of the labels' variance that is noise of marking, from (count, 2n) offsets from the mean shape.

    Such noise is alike in all directions, so it is measured in the half of them in which the fits vary least.
    """
    free = fitted.shape[1] - 4  # the pose has the other four, in which nothing varies
    lively = np.linalg.svd(fitted, full_matrices=False)[2][: free // 2]
    residuals = labelled - fitted
    quiet = (residuals**2).sum() - ((residuals @ lively.T) ** 2).sum()
    return min(REAL_NOISE * float(quiet * free / (free - len(lively)) / ((labelled**2).sum() + 1e-12)), 1)
