"""A stage takes a shape and returns a better one. A model is a list of them, coarse to fine."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from ..pyramid import Pyramid
from ..shape_model import ShapeModel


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


def run_stages(
    stages: Iterable[Stage],
    shape_model: ShapeModel,
    pyramid: Pyramid,
    points: np.ndarray,
    pins: np.ndarray | None = None,
    steps: list[np.ndarray] | None = None,
) -> np.ndarray:
    """Each stage in turn. The shape is bent back to any pins after each, and ends exactly on them."""
    if pins is not None:
        points = shape_model.bend(points, pins, reach=1)
    for stage in stages:
        points = stage.run(pyramid, points, pins, steps)
        if pins is not None:
            points = shape_model.bend(points, pins, reach=min(1, 10 / stage.resolution))
    return points
