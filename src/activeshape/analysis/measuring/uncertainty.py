"""How far a measurement of a fit may be from the true value, estimated from the model's held-out errors.

The errors of a fit move together: a spine that is one vertebra off keeps its angles. So each fit is disturbed by errors
with the covariance that training saw out of fold, and is measured again (Monte Carlo propagation).
"""

from functools import cache

import numpy as np

from ..._core.threads import one_blas_thread
from ...geometry import is_reflection, pose, to_complex
from ...model.measurement import units
from ...model.model import Model
from ...model.scheme import Scheme
from .kinds import values_of

DRAWS = 64
CHUNK = 1_000_000  # disturbed points at a time
SUREST = 0.999  # a table holds confidences to three decimals
WIDEST = 2  # in tolerances: the least confident points of ok fits are about this far off
CONFIDENCE_WEIGHT = 1 / 3  # of a point's confidence against its usual error, chosen on validation cuts of seven sets


@one_blas_thread
def propagate(
    scheme: Scheme,
    model: Model,
    shapes: np.ndarray,
    confidence: np.ndarray,
    tolerances: np.ndarray,
    order: np.ndarray | slice = slice(None),
) -> dict[str, np.ndarray]:
    """Each measurement's (N,) standard uncertainties in pixels and degrees; nothing if training held no image out.

    Args:
        shapes: (N, n, 2) the model's fits.
        confidence: (N, n); NaN for a point that a person set, which counts as exact.
        tolerances: (N,) the distance in pixels that the confidences refer to.
        order: for each of the scheme's points, the model's.
    """
    if not scheme.measurements or model.training.held_out_relative is None:
        return {}
    spreads = {name: np.empty(len(shapes)) for name in units(scheme.measurements)}
    step = CHUNK // (DRAWS * shapes.shape[1]) + 1
    for start in range(0, len(shapes), step):
        rows = slice(start, start + step)
        errors = _likely_errors(model, shapes[rows], confidence[rows], tolerances[rows])
        values = values_of(scheme.measurements, (to_complex(shapes[rows])[:, None] + errors)[..., order])
        for name, spread in spreads.items():
            spread[rows] = np.linalg.norm(values[name] - values[name][:, :1], axis=1) / np.sqrt(DRAWS)
    return spreads


def _likely_errors(model: Model, shapes: np.ndarray, confidence: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """(N, 1 + DRAWS, n) complex errors in pixels, of which the first are zero."""
    mean, patterns = model.mean_shape, to_complex(model.correction.patterns)[:, : shapes.shape[1]]
    # The patterns have unit variance along an axis, and a round normal error's mean length is sqrt(pi / 2) times that.
    deviation = model.correction.deviation or (model.training.held_out_relative or 0) / np.sqrt(np.pi / 2)
    errors = _mixtures(len(patterns)) @ patterns * deviation
    shapes = np.where(np.isnan(shapes).all((1, 2), keepdims=True), mean, shapes)  # a miss has no pose
    frames = pose(mean, shapes)[0]
    moves = frames[:, None] * errors
    if model.both_sides and (other := is_reflection(mean, shapes)).any():
        frames[other] = pose(mean * (-1, 1), shapes[other])[0]
        moves[other] = frames[other, None] * -errors.conj()
    usual = abs(frames) * np.linalg.norm(errors, axis=0) / np.sqrt(2 * DRAWS)
    # The standard deviation of a round normal error that has this chance to be within the tolerance.
    chance = np.clip(confidence, 1 - SUREST, SUREST)
    expected = tolerances[:, None] * np.minimum(1 / np.sqrt(-2 * np.log1p(-chance)), WIDEST)
    return moves * np.nan_to_num((expected / np.maximum(usual, 1e-9)) ** CONFIDENCE_WEIGHT)[:, None]


@cache
def _mixtures(count: int) -> np.ndarray:
    """A row of zeros, then normal draws with exactly unit covariance: a linear measurement has no sampling error."""
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(DRAWS, count)), full_matrices=False)
    return np.vstack([np.zeros(count), left @ right * np.sqrt(max(DRAWS, count))])
