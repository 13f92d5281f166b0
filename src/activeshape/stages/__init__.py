"""A stage takes a shape and returns a better one. A model is a list of them, coarse to fine."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from ..geometry import radius
from ..kernels.pyramid import Pyramid
from ..shape_model import ShapeModel

ASTRAY = 0.2  # in radii. Nearer than this a pin is a detail, and holding to it would only mislead the stages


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
            pins: (n, 2), NaN but for the points that must stay. The model puts them in place at the end.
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
    """Each stage in turn. Whenever the shape is far from a pin, it is bent back to them."""
    for stage in stages:
        if pins is not None and np.nanmax(np.linalg.norm(pins - points, axis=1)) > ASTRAY * radius(points):
            points = shape_model.bend(points, pins, reach=min(1, 10 / stage.resolution))
        points = stage.run(pyramid, points, pins, steps)
    return points
