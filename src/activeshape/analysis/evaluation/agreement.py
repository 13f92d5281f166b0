"""How well two sets of marks agree: in each named measurement, and in shape.

References:
    Bland and Altman (1986), Statistical methods for assessing agreement between two methods of clinical measurement.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.sides import flipped, reflected
from ...learners.common.inflation import FEWEST, noise_share
from ...model.dataset import Dataset
from ...model.scheme import Scheme
from ..measuring.morphometrics import measure
from .anova import Anova

LIMIT = 1.96  # standard deviations, which hold 95% of normal differences
COMPONENTS = 3


@dataclass(frozen=True, eq=False)
class Agreement:
    """One measurement, on the objects that have it on both sides. Uncertainties are NaN where none is stated."""

    found: np.ndarray
    truth: np.ndarray
    uncertainties: np.ndarray

    @property
    def differences(self) -> np.ndarray:
        return self.found - self.truth

    @np.errstate(all="ignore")
    def summary(self) -> dict[str, float]:
        """The errors, the limits of agreement, the ICC and the slope, and how well the uncertainties hold."""
        differences, stated = self.differences, ~np.isnan(self.uncertainties)
        bias = differences.mean()
        deviation = differences.std(ddof=1) if len(differences) > 1 else np.nan
        within = abs(differences[stated, None]) <= self.uncertainties[stated, None] * (1, 2)
        one, two = within.sum(0) / stated.sum()
        offsets = self.truth - self.truth.mean()
        return {
            "count": len(differences),
            "error": abs(differences).mean(),
            "bias": bias,
            "deviation": deviation,
            "lower_limit": bias - LIMIT * deviation,
            "upper_limit": bias + LIMIT * deviation,
            "icc": Anova.of(np.array([self.truth, self.found])).agreement,
            "slope": offsets @ self.found / (offsets @ offsets) if np.ptp(self.truth) else np.nan,
            "uncertainty": np.median(self.uncertainties[stated]) if stated.any() else np.nan,
            "within_one_uncertainty": one,
            "within_two_uncertainties": two,
        }


@dataclass(frozen=True, eq=False)
class ShapeAgreement:
    """k sets of marks on N objects, after one Procrustes alignment of them all. The first set is the truth.

    Attributes:
        coordinates: (k, N, 2n) at unit centroid size.
        sizes: (k, N) centroid sizes.
    """

    coordinates: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, sets: np.ndarray, scheme: Scheme) -> ShapeAgreement | None:
        """Of (k, N, n, 2) shapes; None unless three objects have the same three points in all sets.

        Points that no object has are left out, then objects that lack any other: estimates would flatter the figures.
        """
        known = ~np.isnan(sets).any((0, 3))
        points = known.any(0)
        sets = sets[:, known[:, points].all(1)]
        if points.sum() < 3:
            return None
        sets = sets[:, np.ptp(sets[:, :, points], axis=2).any(2).all(0)]  # a shape needs a size
        if sets.shape[1] < 3:
            return None
        sides = np.tile(reflected(sets[0][:, points]), len(sets))
        shapes = flipped(sets.reshape(-1, len(scheme), 2), sides)
        dataset = Dataset([Path()] * len(shapes), shapes, replace(scheme, measurements=()))
        measured = measure(dataset, reflect=False, without=np.flatnonzero(~points).tolist())
        return cls(measured.coordinates.reshape(*sets.shape[:2], -1), measured.centroid_sizes.reshape(sets.shape[:2]))

    @cached_property
    def scores(self) -> np.ndarray:
        """(k, N, up to 3) every set's scores on the first principal components of the truth."""
        offsets = self.coordinates - self.coordinates[0].mean(0)
        _, lengths, components = np.linalg.svd(offsets[0], full_matrices=False)
        return offsets @ components[lengths > 1e-6][:COMPONENTS].T

    def analysis(self) -> dict[str, Any]:
        """The figures that treat all the sets alike."""
        anova = Anova.of(self.coordinates)
        return {"count": self.sizes.shape[1], "repeatability": anova.repeatability, "anova": anova.table()}

    @np.errstate(all="ignore")
    def summary(self) -> dict[str, Any]:
        """The second set against the first."""
        truth, found = self.coordinates[:2]
        variance, bias = truth.var(0).sum() if self.scores.size else np.nan, np.linalg.norm((found - truth).mean(0))
        pairs = self.scores[:2].transpose(2, 0, 1)
        has_enough = len(truth) >= FEWEST and self.scores.size
        return {
            "variance_ratio": found.var(0).sum() / variance,
            "noise_share": noise_share(*(each - each.mean(0) for each in (found, truth))) if has_enough else np.nan,
            "mean_shape_bias": bias,
            "mean_shape_bias_relative": bias / np.sqrt(variance),
            "centroid_size_bias": (self.sizes[1] / self.sizes[0]).mean() - 1,
            "centroid_size_icc": Anova.of(self.sizes).agreement,
            "component_correlations": [np.corrcoef(pair)[0, 1] for pair in pairs],
            **self.analysis(),
        }
