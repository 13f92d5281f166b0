"""The parts of a model that its method chooses. A detector proposes starts, stages move them, and a confidence model
scores the result.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .fit import Fit
from .scene import Scene, View


class Start(NamedTuple):
    """A rough shape to fit from, on pixels that are no wider than `step`."""

    scene: Scene
    points: np.ndarray
    step: float = 1


class Search(NamedTuple):
    """What to look for.

    Attributes:
        max_objects: a detector may stop once it is sure of so many, if they are the largest.
        smallest: the least radius in pixels, if the user chose it.
        rotation: degrees either way, if the user chose it.
        any_one: a detector may stop at its first sure fit.
        keep_steps: keep each fit's shape after each iteration.
    """

    max_objects: int | None = None
    smallest: float | None = None
    rotation: float | None = None
    any_one: bool = False
    keep_steps: bool = False


FitStarts = Callable[[Sequence[Start]], list[Fit]]


class Detector(Protocol):
    @property
    def rotation(self) -> float:
        """How many degrees either way it searches."""

    def predict(self, scenes: Sequence[Scene], fit: FitStarts, search: Search) -> list[list[Fit]]:
        """For each scene, at least one candidate, ok or not. Several may be on one object: `select` chooses."""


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


class ConfidenceModel(Protocol):
    @property
    def resolution(self) -> float: ...

    @property
    def point_count(self) -> int: ...

    @property
    def tolerance(self) -> float:
        """How near its true place a point must be to count as right, in radii of the shape."""

    def assess(self, view: View, points: np.ndarray) -> Verdict: ...
