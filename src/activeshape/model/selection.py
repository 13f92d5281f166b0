"""From candidates to objects: the one place that decides which fits are reported, and says why the others are not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import expect, expect_within
from .._core.kernels.jit import helper, kernel
from .._core.storage import storable
from ..geometry import centre_and_radius, pose_of_mean, to_complex, transform
from .fit import OK, SURE, Fit
from .turning import flip

USUAL_DISTANCE = 9.5  # part of the file format: the squared distance within which 95% of relative poses lie
MIRROR_HANDICAP = 1.0  # in log odds: a model of one side seldom meets the other side
THINNEST = 0.95  # the most elongation that an ellipse has, so that even a line has a width


@dataclass(frozen=True)
class Policy:
    """The rules that `select` applies.

    Attributes:
        size: the width and height of the image.
        prior: where objects usually lie, and how many there are. None if the user said where to look.
        both_sides: whether a mirror image of the object counts as one.
        max_objects: the most to report.
        smallest: the least radius of an object, in pixels.
    """

    size: tuple[int, int] = (1, 1)
    prior: Prior | None = None
    both_sides: bool = True
    max_objects: int | None = None
    smallest: float = 0.0


def select(candidates: Sequence[Fit], policy: Policy) -> list[Fit]:
    """Every candidate. First come the objects, which are ok, largest first. The rest follow, likeliest first, each
    with the reason why it was dropped.
    """
    fits = [_checked_alone(fit, policy) if fit.ok else fit for fit in candidates]
    fits.sort(key=lambda fit: -fit.score)
    kept: list[Fit] = []
    dropped: list[Fit] = []
    suppressed = _suppressed(fits)
    for row, fit in enumerate(fits):
        if row in suppressed:
            fit = _dropped(fit, "a better fit is on the same object")
        elif fit.ok and fit.mirrored and not policy.both_sides:
            reason = "it is a mirror image of the object: flip the image, or train with both sides"
            fit = replace(_dropped(fit, reason), score=1 - fit.score)
        elif fit.ok and kept and policy.prior:
            fit = penalised(fit, policy.prior.another, "a second object needs a higher score than this")
        (kept if fit.ok else dropped).append(fit)
    if len(kept) > 1:
        # If there are too many, sure fits are kept first, by size, and then the others, by score.
        kept.sort(key=lambda fit: (min(fit.score, SURE), radius_of(fit)), reverse=True)
        count = policy.max_objects or len(kept)
        dropped[:0] = [_dropped(fit, f"only {count} were asked for") for fit in kept[count:]]
        kept = sorted(kept[:count], key=radius_of, reverse=True)
    return kept + dropped


def _checked_alone(fit: Fit, policy: Policy) -> Fit:
    if policy.smallest and radius_of(fit) < policy.smallest:
        return _dropped(fit, "it is smaller than the smallest size that was asked for")
    if fit.mirrored and not policy.both_sides:
        fit = penalised(fit, MIRROR_HANDICAP, "it may be a mirror image of the object")
    return policy.prior.weigh(fit, policy.size) if policy.prior else fit


def _suppressed(fits: list[Fit]) -> set[int]:
    """Non-maximum suppression: the indices of the ok fits that are on the same object as an earlier one."""
    suppressed: set[int] = set()
    rows = [row for row, fit in enumerate(fits) if fit.ok]
    if len(rows) > 1:
        same = same_object(*[[fits[row].points for row in rows]] * 2)
        for k, row in enumerate(rows):
            if row not in suppressed:
                suppressed.update(compress(rows[k + 1 :], same[k, k + 1 :].tolist()))
    return suppressed


def _dropped(fit: Fit, reason: str) -> Fit:
    return replace(fit, ok=False, reason=reason)


def radius_of(fit: Fit) -> float:
    return centre_and_radius(fit.points)[1]


def same_object(shapes: ArrayLike, others: ArrayLike) -> np.ndarray:
    """(shapes, others) whether two shapes are on one object: whether either has its centre on the other."""
    return overlapping(*_ellipses(shapes), *_ellipses(others))


def _ellipses(shapes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    z = to_complex(np.asarray(shapes))
    poses = np.column_stack([z.std(1) + 1e-6, z.mean(1)])
    return poses, (((z - poses[:, 1:]) / poses[:, :1]) ** 2).mean(1)


def overlapping(poses: np.ndarray, elongations: np.ndarray, others: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """`same_object` for objects at (a, b) poses.

    An object covers the ellipse whose outline has the spread of its points. Its elongation is the mean of z * z over
    its standardised shape, so 0 for a round one.
    """
    out = np.empty((len(poses), len(others)), bool)
    _overlapping(poses, elongations, others, theirs, out)
    return out


@kernel
def overlaps_any(a: complex, b: complex, others: np.ndarray, elongation: complex) -> bool:
    """`overlapping` for one pose, among objects that are all alike."""
    found = False
    for j in range(others.shape[0]):
        found |= _contains(a, elongation, b, others[j, 1]) | _contains(others[j, 0], elongation, others[j, 1], b)
    return found


@helper
def _contains(a: complex, elongation: complex, centre: complex, place: complex) -> bool:
    cosine, sine, dx, dy = a.real, a.imag, place.real - centre.real, place.imag - centre.imag
    x, y, area = cosine * dx + sine * dy, cosine * dy - sine * dx, cosine * cosine + sine * sine
    along, aslant = THINNEST * elongation.real, THINNEST * elongation.imag
    reach = (1 - along * along - aslant * aslant) * area * area
    return x * x + y * y - along * (x * x - y * y) - 2 * aslant * x * y < reach


@kernel
def _overlapping(
    poses: np.ndarray, elongations: np.ndarray, others: np.ndarray, theirs: np.ndarray, out: np.ndarray
) -> None:
    for i in range(poses.shape[0]):
        for j in range(others.shape[0]):
            a, b, their_a, their_b = poses[i, 0], poses[i, 1], others[j, 0], others[j, 1]
            out[i, j] = _contains(a, elongations[i], b, their_b) | _contains(their_a, theirs[j], their_b, b)


@storable("prior")
@dataclass(frozen=True, eq=False)
class Prior:
    """Where the training objects lie, and how many an image has.

    Unusual positions and second objects need higher scores. A penalty is subtracted from a score's log odds.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        usual: (4,) the mean `relative_pose` of the training objects, and spread: (4,) its deviation.
        anywhere: the penalty for every candidate, because the best of many tries has too high a score.
        elsewhere: the largest penalty for an unusual size, angle or position.
        another: the penalty for each object after the likeliest.
    """

    mean: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    anywhere: float
    elsewhere: float
    another: float

    def __post_init__(self) -> None:
        expect("the prior's mean shape", self.mean, np.float64, None, 2)
        expect("the usual pose", self.usual, np.float64, 4)
        expect("the pose's spread", self.spread, np.float64, 4)
        expect_within("the least spread", self.spread.min(), 1e-6, np.inf)
        for penalty in self.anywhere, self.elsewhere, self.another:
            expect_within("each penalty of the prior", penalty, 0, 100)

    def weigh(self, fit: Fit, size: tuple[int, int]) -> Fit:
        """The fit, with its score allowing for where it lies in an image of this size."""
        points = transform(fit.points, flip(size[0])) if fit.mirrored else fit.points
        distance = float((((relative_pose(self.mean, points, size) - self.usual) / self.spread) ** 2).sum())
        # Half of the Gaussian's log-likelihood ratio, because new images vary more than the training images.
        unusual = min(max(distance - USUAL_DISTANCE, 0) / 4, self.elsewhere)
        return penalised(fit, self.anywhere + unusual, "its score is too low for its size, angle and position")

    def at_any_angle(self) -> Prior:
        return replace(self, spread=self.spread + np.array([0, math.pi, 0, 0]))


def relative_pose(mean: np.ndarray, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The log of a shape's size over the image's, its angle, and its centre as a share of the width and height."""
    a, b = pose_of_mean(mean, points)
    width, height = size
    scale = math.log(abs(a) / math.sqrt(width * height) + 1e-12)
    return np.array([scale, math.atan2(a.imag, a.real), b.real / width, b.imag / height])


def penalised(fit: Fit, penalty: float, reason: str) -> Fit:
    """The fit with a penalty subtracted from the log odds of its score. If it stops being ok, it gets `reason`."""
    kept = fit.score * math.exp(-penalty)
    score = kept / (kept + 1 - fit.score)
    return (
        replace(fit, score=score) if score >= OK or not fit.ok else replace(fit, score=score, ok=False, reason=reason)
    )
