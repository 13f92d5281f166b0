"""Running a model's stages, one after another."""

from collections.abc import Iterable

import numpy as np

from ..geometry import radius
from ..shape_model import ShapeModel
from .protocols import Stage
from .scene import View

PIN_SLACK = 0.2  # in radii. Nearer than this a pin is a detail, and holding to it would only mislead the stages


def run_stages(
    stages: Iterable[Stage],
    shape_model: ShapeModel,
    view: View,
    points: np.ndarray,
    pins: np.ndarray | None = None,
    steps: list[np.ndarray] | None = None,
) -> np.ndarray:
    """Each stage in turn. Whenever the shape is far from a pin, it is bent back to them."""
    for stage in stages:
        if pins is not None and np.nanmax(np.linalg.norm(pins - points, axis=1)) > PIN_SLACK * radius(points):
            points = shape_model.bend(points, pins, reach=min(1, 10 / stage.resolution))
        points = stage.run(view, points, pins, steps)
    return points
