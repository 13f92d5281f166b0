"""What a search asks of a profile. Subclass `Profile` to plug in your own."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from .._core.checks import expect_within
from .mahalanobis import Mahalanobis

# The candidates' (m,) float32 costs, lower for a better match, and, if the profile can tell, the (m, 2) shifts from
# each to where it would match best.
Matches = tuple[np.ndarray, np.ndarray | None]


class Appearance(Protocol):
    """How each landmark's profile should look."""

    @property
    def point_count(self) -> int: ...

    def match(self, profiles: np.ndarray, starts: np.ndarray) -> Matches:
        """Rows `starts[i]` to `starts[i + 1]` of `profiles` are landmark i's candidates."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Turns the pixels around a place into a vector. A subclass gives `reach` and `describe`.

    A picture is float32, in grey levels, turned and scaled so that the shape lies as the mean shape does.

    Attributes:
        shrinkage: the share of the mean variance that is added to every variance.
        subspace: the share of the variance whose principal components cost nothing.
    """

    shrinkage: float = 0.01
    subspace: float = 0.0

    # Whether candidates lie along the contour's normal. Otherwise they are the pixels of a square.
    on_normal: ClassVar[bool] = False

    def __post_init__(self) -> None:
        expect_within("shrinkage", self.shrinkage, 1e-4, 100)
        expect_within("subspace", self.subspace, 0, 0.999)

    @property
    def reach(self) -> int:
        """How many pixels it reads on each side of a place. No place is nearer than this to the picture's edge."""
        raise NotImplementedError

    def prepare(self, picture: np.ndarray) -> np.ndarray:
        """Work that is done once a picture, such as filtering. `describe` gets the result."""
        return picture

    def describe(self, picture: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        """The (m, length) profiles at (m, 2) float64 places x, y.

        If `on_normal`, each place has a unit normal. If not, places are whole pixels and `normals` is None.
        """
        raise NotImplementedError

    def learn(self, profiles: list[np.ndarray]) -> Appearance:
        """From each landmark's (examples, length) profiles at its true place."""
        return Mahalanobis.learn(profiles, self.shrinkage, self.subspace)
