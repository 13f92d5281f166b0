"""Trying other starts when a fit has a low score. A sure fit from a good start is not tried again."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..geometry import centre_and_radius, distance, pose_of_mean, posed
from .fit import SURE, Fit
from .protocols import Assessment

Run = Callable[[np.ndarray], Fit]  # from a start

LONG_WAY = 0.4  # in radii: the stages learned shorter moves, so a fit that moved this far may not have converged
BEYOND_DOUBT = 0.995  # from a poor start, a shape can settle half on the object and still be sure
SHRUNK, TIGHTER = 0.95, 0.85  # of the size at the start; of the size at the end
HOPELESS = 0.01  # a fit with a lower score is not worth a second try
CONFIRMED = 1.1  # in log odds: two looks are fooled less often than one, so their mean can be trusted more

# Scale, degrees and shift in radii, likeliest first.
OTHER_STARTS = (
    *((1, 0, 0.6 * (1 + 1j) * 1j**quarter) for quarter in range(4)),
    (1.4, 0, 0), (0.7, 0, 0), (1, 30, 0), (1, -30, 0),
    *((1, 0, 0.7 * 1j**quarter) for quarter in range(4)),
)  # fmt: skip


def with_restarts(run: Run, start: np.ndarray, mean: np.ndarray, tries: int) -> Fit:
    """The fit from `start` or, if that is doubtful, the best from this many starts around it.

    Another start must give a sure fit, because one of many tries on the background may be ok by chance.
    """
    best, travelled = _arrive(run, start, mean)
    enough = BEYOND_DOUBT if travelled or best.score < SURE else SURE
    for change in OTHER_STARTS[:tries]:
        if best.score >= enough:
            break
        fit, _ = _arrive(run, _moved(start, *change), mean)
        best = fit if fit.score > max(best.score, SURE) else best
    return best


def settled(run: Run, fit: Fit, start: np.ndarray, mean: np.ndarray, least: float) -> Fit:
    """Shrink a fit whose outline has stayed outside the object, as can happen from a box that is too large.

    Such a fit has shrunk part of the way. While its mean confidence is under `least`, it starts again a little inside
    where it ended, as long as that helps.
    """
    has_shrunk = centre_and_radius(fit.points)[1] < SHRUNK * centre_and_radius(start)[1]
    for _ in range(3 * has_shrunk):
        if not fit.ok or (confidence := sum(fit.confidence.tolist())) >= least * len(mean):
            break
        again = run(_moved(posed(mean, *pose_of_mean(mean, fit.points)), TIGHTER, 0, 0))
        if not again.ok or again.confidence.sum() <= confidence:
            break
        fit = again
    return fit


def unless_upside_down(run: Run, fit: Fit, mean: np.ndarray, pivot: complex) -> Fit:
    """Try a doubtful fit upside down too, turned about this place in the mean shape."""
    if not fit.ok or fit.score >= BEYOND_DOUBT:
        return fit
    a, b = pose_of_mean(mean, fit.points)
    other, _ = _arrive(run, posed(mean, -a, b + 2 * a * pivot), mean)
    return other if other.score > max(fit.score, SURE) else fit


def checked_by(run: Run, fit: Fit, mean: np.ndarray) -> Fit:
    """The better of a doubtful fit and another from where it ended, with a score from the mean of their log odds."""
    if not HOPELESS < fit.score < SURE:
        return fit
    other = run(posed(mean, *pose_of_mean(mean, fit.points)))
    right, wrong = math.sqrt(fit.score * other.score), math.sqrt((1 - fit.score) * (1 - other.score))
    best, score = max(fit, other, key=lambda each: each.score), right / (right + wrong * math.exp(-CONFIRMED))
    reason = Assessment.of(best.confidence, score, 0, best.absent).reason
    return replace(best, score=score, ok=not reason, reason=reason)


def _arrive(run: Run, start: np.ndarray, mean: np.ndarray) -> tuple[Fit, bool]:
    """Fit again from where each fit ends, until one stays near its start. Also says whether it had to."""
    fit, travelled = run(start), False
    for _ in range(3):
        if fit.score < 1 - BEYOND_DOUBT or distance(fit.points, start) < LONG_WAY * abs(pose_of_mean(mean, start)[0]):
            break
        start, travelled = posed(mean, *pose_of_mean(mean, fit.points)), True
        again = run(start)
        if again.score < min(fit.score, SURE):
            break
        fit = again
    return fit, travelled


def _moved(points: np.ndarray, scale: float, degrees: float, shift: complex) -> np.ndarray:
    (centre, radius), a = centre_and_radius(points), cmath.rect(scale, math.radians(degrees))
    return posed(points, a, centre * (1 - a) + shift * radius)
