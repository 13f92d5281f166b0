"""From all the fits that a search made to the objects in the image."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._core.checks import expect, expect_within
from .._core.kernels.intrinsics import minimum
from .._core.kernels.jit import helper, kernel
from .._core.storage import storable
from ..geometry import pose_of_mean, to_complex
from .fit import OK, SURE, Fit

USUAL_DISTANCE = 9.5  # part of the file format: the squared distance within which 19 settings in 20 lie
THINNEST = 0.95  # the most elongation that an ellipse has, so that even a line has a width


def overlapping(poses: np.ndarray, elongations: np.ndarray, others: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Whether the object at each (a, b) pose has its centre on one of the others, or one of their centres on it.

    An object covers the ellipse whose outline has the spread of its points. Its elongation is the mean of z * z over
    its standardised shape, so 0 for a round one. One elongation may stand for all.
    """
    out = np.zeros(len(poses), bool)
    _overlapping(poses.view(float), elongations.view(float), others.view(float), theirs.view(float), out)
    return out


@helper
def _contains(poses: np.ndarray, elongations: np.ndarray, i: int, dx: float, dy: float) -> bool:
    cosine, sine, at = poses[i, 0], poses[i, 1], minimum(2 * i, elongations.size - 2)
    x, y, area = cosine * dx + sine * dy, cosine * dy - sine * dx, cosine * cosine + sine * sine
    along, aslant = THINNEST * elongations[at], THINNEST * elongations[at + 1]
    reach = (1 - along * along - aslant * aslant) * area * area
    return x * x + y * y - along * (x * x - y * y) - 2 * aslant * x * y < reach


@kernel
def _overlapping(
    poses: np.ndarray, elongations: np.ndarray, others: np.ndarray, theirs: np.ndarray, out: np.ndarray
) -> None:
    for i in range(poses.shape[0]):
        for j in range(others.shape[0]):
            dx, dy = poses[i, 2] - others[j, 2], poses[i, 3] - others[j, 3]
            out[i] |= _contains(poses, elongations, i, dx, dy) | _contains(others, theirs, j, dx, dy)


@storable("prior")
@dataclass(frozen=True, eq=False)
class Prior:
    """What the annotations say of where objects lie and how many there are, as evidence that a find must outweigh.

    Evidence is in log odds.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        usual: (4,) the mean `setting` of the training objects, and spread: (4,) its deviation.
        anywhere: what every find needs, for being the best of many tries.
        elsewhere: the most that a find in an unusual setting needs besides.
        another: what each object after the likeliest needs besides.
    """

    mean: np.ndarray
    usual: np.ndarray
    spread: np.ndarray
    anywhere: float
    elsewhere: float
    another: float

    def __post_init__(self) -> None:
        expect("the prior's mean shape", self.mean, np.float64, None, 2)
        expect("the usual setting", self.usual, np.float64, 4)
        expect("the setting's spread", self.spread, np.float64, 4)
        expect_within("the least spread", self.spread.min(), 1e-6, np.inf)
        for evidence in self.anywhere, self.elsewhere, self.another:
            expect_within("the prior's evidence", evidence, 0, 100)

    def weigh(self, fit: Fit, size: tuple[int, int]) -> Fit:
        """The fit, with its score allowing for where it lies in an image of this size."""
        distance = float((((setting(self.mean, fit.points, size) - self.usual) / self.spread) ** 2).sum())
        # Half of the Gaussian's surprise beyond the usual, as new images are framed more freely.
        unusual = min(max(distance - USUAL_DISTANCE, 0) / 4, self.elsewhere)
        return doubted(fit, self.anywhere + unusual, "too unlike the training objects in looks and place")


def setting(mean: np.ndarray, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The log of a shape's size over the image's, its angle, and its centre as a share of the width and height."""
    a, b = pose_of_mean(to_complex(mean), to_complex(points))
    width, height = size
    scale = math.log(abs(a) / math.sqrt(width * height) + 1e-12)
    return np.array([scale, math.atan2(a.imag, a.real), b.real / width, b.imag / height])


def doubted(fit: Fit, evidence: float, reason: str) -> Fit:
    """The fit with this much taken from the log odds of its score, and the reason if that makes it not ok."""
    kept = fit.score * math.exp(-evidence)
    score = kept / (kept + 1 - fit.score)
    return (
        replace(fit, score=score) if score >= OK or not fit.ok else replace(fit, score=score, ok=False, reason=reason)
    )


def distinct(fits: Iterable[Fit], prior: Prior | None) -> list[Fit]:
    """One ok fit an object, likeliest first, by non-maximum suppression."""
    fits = sorted((fit for fit in fits if fit.ok), key=lambda fit: -fit.score)
    if len(fits) < 2:
        return fits
    z = to_complex(np.array([fit.points for fit in fits]))
    poses = np.column_stack([z.std(1) + 1e-6, z.mean(1)])
    elongations = (((z - poses[:, 1:]) / poses[:, :1]) ** 2).mean(1)
    suppressed = np.zeros(len(fits), bool)
    kept: list[Fit] = []
    for number, fit in enumerate(fits):
        if suppressed[number]:
            continue
        suppressed |= overlapping(poses, elongations, poses[[number]], elongations[[number]])
        kept.append(doubted(fit, prior.another, "too unlike the object to be another") if kept and prior else fit)
    return [fit for fit in kept if fit.ok]


def largest_first(fits: list[Fit], max_objects: int | None) -> list[Fit]:
    """If there are too many, the sure ones stay, by their size, and then the others, by their score."""

    def size(fit: Fit) -> float:
        return float(to_complex(fit.points).std())

    if len(fits) < 2:
        return fits
    ranked = sorted(fits, key=lambda fit: (min(fit.score, SURE), size(fit)), reverse=True)
    return sorted(ranked[:max_objects], key=size, reverse=True)
