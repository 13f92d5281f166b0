"""The parts of a model that its method chooses: a finder proposes starts, stages move them, and a judge rates them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .fit import Fit
from .scene import Scene, View

Attempt = Callable[[np.ndarray, float], Fit]  # fits from a start shape, on pixels no wider than this


class Finder(Protocol):
    @property
    def rotation(self) -> float:
        """How many degrees either way it searches."""

    def find(self, scene: Scene, attempt: Attempt, max_objects: int | None, smallest: float | None) -> list[Fit]:
        """Fits that are ok. Several may be of one object: the model chooses among them.

        Args:
            max_objects: it may stop once it is sure of so many, if they are the largest.
            smallest: the least radius to search for, in pixels, if the user chose it.
        """

    def best(self, scene: Scene, attempt: Attempt) -> Fit:
        """The fit of the likeliest object, ok or not."""


class Stage(Protocol):
    """Takes a shape and returns a better one. A model has a list of them, coarse to fine."""

    @property
    def resolution(self) -> float:
        """The finest detail that it reads, in pixels per radius of the shape."""

    @property
    def point_count(self) -> int: ...

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        """A better shape, as a new array.

        Args:
            view: the image.
            points: (n, 2) float64, C-contiguous and finite.
            pins: (n, 2), NaN but for the points that must stay. The model puts them in place at the end.
            steps: if given, the shape after each iteration is appended to it.
        """


class Verdict(NamedTuple):
    """These fields of a `Fit`. It is ok if there is no reason."""

    confidence: np.ndarray
    score: float
    reason: str
    absent: tuple[int, ...] = ()


class Judge(Protocol):
    @property
    def resolution(self) -> float: ...

    @property
    def point_count(self) -> int: ...

    @property
    def tolerance(self) -> float:
        """How near its true place a point must be to count as right, in radii of the shape."""

    def assess(self, view: View, points: np.ndarray) -> Verdict: ...
