"""A stage takes a shape and returns a better one. A model is a list of them, coarse to fine."""

from typing import Protocol

import numpy as np

from ..pyramid import Pyramid


class Stage(Protocol):
    @property
    def resolution(self) -> float:
        """The finest detail that it reads, in pixels per radius of the shape."""

    @property
    def point_count(self) -> int: ...

    def run(
        self, pyramid: Pyramid, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        """A better shape, as a new array.

        Args:
            pyramid: the image.
            points: (n, 2) float64, C-contiguous and finite.
            pins: (n, 2), NaN but for the points that must stay. The model puts them back after each stage.
            steps: if given, the shape after each iteration is appended to it.
        """
