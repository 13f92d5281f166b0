"""The parts of a model that its method chooses. A detector proposes starts, stages move them, and a confidence model
scores the result.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .fit import OK, Fit
from .scene import Scene, View


class Start(NamedTuple):
    """A rough shape to fit from, on pixels that are no wider than `step`.

    If it is `checked`, a doubtful fit is made in the mirror image too, and the two get one score.
    """

    scene: Scene
    points: np.ndarray
    step: float = 1
    checked: bool = False


class Search(NamedTuple):
    """What to look for.

    Attributes:
        max_objects: a detector may stop once it has this many sure fits, if no larger object can remain.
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


class Joined(Protocol):
    """Several stages as one compiled call. A stage may offer that by a method `joined(later_stages)`."""

    def run(self, view: View, points: np.ndarray, steps: list[np.ndarray] | None) -> np.ndarray:
        """As `Stage.run`, with no pins."""


class Assessment(NamedTuple):
    """These fields of a `Fit`. It is ok if there is no reason."""

    confidence: np.ndarray
    score: float
    reason: str
    absent: tuple[int, ...] = ()

    @classmethod
    def of(cls, confidence: np.ndarray, score: float, outside: int, absent: tuple[int, ...]) -> Assessment:
        """`outside` is the number of points that are not in the image."""
        if 2 * outside > len(confidence):
            return cls(confidence, 0.0, "most points are outside the image", absent)
        return cls(confidence, score, "" if score >= OK else "the image here does not look like the object", absent)


class ConfidenceModel(Protocol):
    """It may also offer `assess_after`, which runs `Joined` stages in the same compiled call."""

    @property
    def resolution(self) -> float: ...

    @property
    def point_count(self) -> int: ...

    @property
    def tolerance(self) -> float:
        """How near its true place a point must be to count as right, in radii of the shape."""

    def assess(self, view: View, points: np.ndarray) -> Assessment: ...
