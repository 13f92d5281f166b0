"""How well two values of each measurement agree.

References:
    Bland and Altman (1986), Statistical methods for assessing agreement between two methods of clinical measurement.
"""

from dataclasses import dataclass

import numpy as np

LIMIT = 1.96  # standard deviations, which hold 95% of normal differences


@dataclass(frozen=True, eq=False)
class Agreement:
    """One measurement, on the objects that have it on both sides. Uncertainties are NaN where none is stated."""

    found: np.ndarray
    truth: np.ndarray
    uncertainties: np.ndarray

    @property
    def differences(self) -> np.ndarray:
        return self.found - self.truth

    def summary(self) -> dict[str, float]:
        """The mean absolute error, the bias, the limits of agreement, and how well the uncertainties hold."""
        differences, stated = self.differences, ~np.isnan(self.uncertainties)
        bias = differences.mean()
        deviation = differences.std(ddof=1) if len(differences) > 1 else np.nan
        within = abs(differences[stated]) <= 2 * self.uncertainties[stated]
        return {
            "count": len(differences),
            "error": abs(differences).mean(),
            "bias": bias,
            "deviation": deviation,
            "lower_limit": bias - LIMIT * deviation,
            "upper_limit": bias + LIMIT * deviation,
            "uncertainty": np.median(self.uncertainties[stated]) if stated.any() else np.nan,
            "within_two_uncertainties": within.mean() if stated.any() else np.nan,
        }
