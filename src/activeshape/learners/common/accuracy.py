"""Learning from held-out fits how large a fit's error is likely to be."""

from collections.abc import Sequence

import numpy as np

from ...model.accuracy import ErrorModel

# A fit is one part off if its mean error in radii is large, though its points lie this much nearer to other landmarks.
LARGE, NEARER = 0.1, 3
OFTEN = 0.1  # of the held-out fits, and two at least: the object then has parts that look alike


def learn_error_model(doubts: Sequence[float], distances: Sequence[np.ndarray]) -> ErrorModel:
    """Each fit has the (labels, points) distances in radii between the two shapes, NaN for a missing label."""
    errors = np.array([np.nanmean(each.diagonal()) for each in distances])
    is_off = errors > np.maximum(LARGE, [NEARER * np.nanmean(each.min(1)) for each in distances])
    # Two thirds of the way to being one part off.
    limit = 2 / 3 * float(np.median(errors[is_off])) if is_off.sum() >= max(2, OFTEN * len(errors)) else None
    return ErrorModel(np.log(errors + 1e-6) - doubts, limit)
