"""Running a model's stages, one after another."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..geometry import radius
from ..geometry.shape_model import ShapeModel
from .protocols import Joined, Stage
from .scene import View

PIN_SLACK = 0.2  # in radii. The stages ignore a pin that is nearer than this, as it would only disturb them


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


class Stages:
    """`run_stages`, in one compiled call where the stages offer that and nothing is to happen between them."""

    def __init__(self, stages: Sequence[Stage], shape_model: ShapeModel) -> None:
        self._stages, self._shape_model = stages, shape_model

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None = None, steps: list[np.ndarray] | None = None
    ) -> np.ndarray:
        if pins is None and self.joined:
            return self.joined.run(view, points, steps)
        return run_stages(self._stages, self._shape_model, view, points, pins, steps)

    @property
    def take_batches(self) -> bool:
        return hasattr(self._stages[0], "run_all")

    def run_all(
        self, views: Sequence[View], shapes: Sequence[np.ndarray], steps: Sequence[list[np.ndarray] | None]
    ) -> list[np.ndarray]:
        """`run` for several objects, if the stages `take_batches`. Only the first one does."""
        first, *later = self._stages
        assert hasattr(first, "run_all")
        begun = zip(views, first.run_all(views, shapes, steps), steps, strict=True)
        return [run_stages(later, self._shape_model, view, shape, None, kept) for view, shape, kept in begun]

    @cached_property
    def joined(self) -> Joined | None:
        first, *later = self._stages
        return first.joined(later) if hasattr(first, "joined") else None
