"""From all the fits that a search made to the objects in the image."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from ..fit import OK, SURE, Fit
from ..geometry import pose_of_mean, to_complex

USUAL_DISTANCE = 9.5  # part of the file format: the squared distance within which 19 settings in 20 lie
THINNEST = 0.95  # the most elongation that an ellipse has, so that even a line has a width


class Ellipses(NamedTuple):
    """What objects cover: ellipses whose outlines have the spread of their points. A round one is a circle."""

    centres: np.ndarray
    radii: np.ndarray
    elongations: np.ndarray  # complex: the mean of z * z over that of |z| * |z|, about the centre

    @classmethod
    def of_shapes(cls, shapes: np.ndarray) -> "Ellipses":
        z = to_complex(shapes)
        centres = z.mean(1)
        z = z - centres[:, None]
        spreads = (abs(z) ** 2).mean(1) + 1e-12
        return cls(centres, np.sqrt(spreads), (z * z).mean(1) / spreads)

    @classmethod
    def of_poses(cls, poses: np.ndarray, elongation: complex) -> "Ellipses":
        a, b = poses.T
        return cls(b, abs(a), elongation * a / a.conj())

    def overlaps(self, others: "Ellipses") -> tuple[np.ndarray, np.ndarray]:
        """The indices of the pairs in which one has its centre on the other."""
        reach = 1.5 * np.maximum(self.radii[:, None], others.radii)  # no ellipse is longer
        own, other = np.nonzero(abs(self.centres.real[:, None] - others.centres.real) < reach)
        offsets = self.centres[own] - others.centres[other]
        hits = self._contain(own, offsets) | others._contain(other, offsets)
        return own[hits], other[hits]

    def _contain(self, which: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        z, elongations = offsets / self.radii[which], THINNEST * self.elongations[which]
        return abs(z) ** 2 - (elongations.conj() * z * z).real < 1 - abs(elongations) ** 2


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
    ellipses = Ellipses.of_shapes(np.array([fit.points for fit in fits]))
    suppressed = np.zeros(len(fits), bool)
    kept: list[Fit] = []
    for number, fit in enumerate(fits):
        if suppressed[number]:
            continue
        suppressed[ellipses.overlaps(Ellipses(*(field[[number]] for field in ellipses)))[0]] = True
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
