"""Analysis of variance of objects that were each measured k times, and the intraclass correlations that follow.

References:
    Shrout and Fleiss (1979), Intraclass correlations: uses in assessing rater reliability.
    Klingenberg and McIntyre (1998), Geometric morphometrics of developmental instability, for the Procrustes ANOVA.
    Arnqvist and Martensson (1998), Measurement error in geometric morphometrics, for repeatability.
"""

from dataclasses import dataclass

import numpy as np

EFFECTS = ("objects", "sets", "residual")


@dataclass(frozen=True, eq=False)
class Anova:
    """The sums of squares and degrees of freedom of each of EFFECTS."""

    squares: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Anova:
        """Of (k, N, ...) values. The squares of any further axes add up, which for shapes is the Procrustes ANOVA."""
        values = values - values.mean((0, 1))
        objects, sets = values.mean(0, keepdims=True), values.mean(1, keepdims=True)
        k, count = values.shape[:2]
        squares = k * (objects**2).sum(), count * (sets**2).sum(), ((values - objects - sets) ** 2).sum()
        return cls(np.array(squares), np.array([count - 1, k - 1, (count - 1) * (k - 1)]))

    @property
    @np.errstate(all="ignore")
    def repeatability(self) -> float:
        """The share of the variance that lies between objects: ICC(1,1)."""
        between, within = self.squares[0] / self.freedom[0], self.squares[1:].sum() / self.freedom[1:].sum()
        return float((between - within) / (between + self.freedom[1] * within))

    @property
    @np.errstate(all="ignore")
    def agreement(self) -> float:
        """The intraclass correlation for the absolute agreement of single measurements: ICC(2,1)."""
        (objects, sets, residual), (count, k) = self.squares / self.freedom, self.freedom[:2] + 1
        return float((objects - residual) / (objects + (k - 1) * residual + k * (sets - residual) / count))

    @np.errstate(all="ignore")
    def table(self) -> dict[str, dict[str, float]]:
        """A row for each effect."""
        means = self.squares / self.freedom
        ratios = [*means[:2] / means[2], np.nan]
        columns = {"df": self.freedom, "sum_of_squares": self.squares, "mean_square": means}
        figures = {**columns, "share": self.squares / self.squares.sum(), "f": ratios}
        return {effect: {key: values[row] for key, values in figures.items()} for row, effect in enumerate(EFFECTS)}
