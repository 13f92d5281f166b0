"""From starts to scored fits: a model's stages, its inflation, the pins, and its confidence model."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..geometry import pose_of_mean, to_complex, to_points
from .fit import Fit
from .protocols import Start
from .restarts import settled, unless_upside_down, with_restarts
from .scene import Scene, View
from .stages import Stages

if TYPE_CHECKING:
    from .model import Model

FINE = 14  # pixels per radius: a stage with this resolution or more only refines a shape
EYES = -0.6j  # in the mean face. Upside down, a face keeps its eyes, and its forehead passes for a mask


class Fitter:
    """Fits one model. Its shapes and pins include any anchors, and are in the coordinates of the scene."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._all = Stages(model.stages, model.shape_model)
        fine = [stage for stage in model.stages if stage.resolution >= FINE] or model.stages[-1:]
        self._fine = Stages(fine, model.shape_model)
        pivot = EYES if model.scheme.detector == "face" else 0j
        self._upright = partial(unless_upside_down, mean=model.shape_model.mean, pivot=pivot)

    def from_detector(self, starts: Sequence[Start], keep_steps: bool = False) -> list[Fit]:
        model = self._model
        views = [scene.view(points, model.resolution, step) for scene, points, step in starts]
        steps = [[start.points] if keep_steps else None for start in starts]
        shapes = self._all.run_all(views, [start.points for start in starts], steps)
        fits = [self._scored(view, None, shape, kept) for view, shape, kept in zip(views, shapes, steps, strict=True)]
        if not model.restarts:
            return fits
        runs = (partial(self._run, self._all, view, None, keep_steps) for view in views)
        return [self._upright(run, fit) for run, fit in zip(runs, fits, strict=True)]

    def from_user(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """A user's start may be poor, so other starts are tried if the fit is doubtful."""
        model = self._model
        run = partial(self._run, self._all, scene.view(start, model.resolution), pins, keep_steps)
        if not model.restarts or pins is not None:
            return run(start)
        fit = self._upright(run, with_restarts(run, start, model.shape_model.mean, model.restarts))
        return settled(run, fit, model.shape_model.mean, model.refit_below) if model.refit_below else fit

    def refine(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, coarse: bool = False) -> Fit:
        """From a close start, so no stage reads more than a radius beyond it. Only fine ones run, unless `coarse`."""
        view = scene.view(start, self._model.resolution, reach=1)
        return self._run(self._all if coarse else self._fine, view, pins, False, start)

    def reported(self, fit: Fit) -> Fit:
        """A fit from the detector, in the model's own points."""
        return fit

    def _run(self, stages: Stages, view: View, pins: np.ndarray | None, keep_steps: bool, start: np.ndarray) -> Fit:
        steps = [start] if keep_steps else None
        return self._scored(view, pins, stages.run(view, start, pins, steps), steps)

    def _scored(self, view: View, pins: np.ndarray | None, points: np.ndarray, steps: list[np.ndarray] | None) -> Fit:
        model = self._model
        if model.inflation != 1:
            mean, z = to_complex(model.shape_model.mean), to_complex(points)
            a, b = pose_of_mean(model.shape_model.mean, points)
            points = to_points(z + (model.inflation - 1) * (z - a * mean - b))
            steps = steps and [*steps[:-1], points]
        if pins is not None:
            points = model.correction.apply(points, pins)
        confidence, score, reason, absent = model.confidence_model.assess(view, points)
        if pins is not None:
            confidence[np.isfinite(pins[:, 0])] = 1
            absent = tuple(point for point in absent if np.isnan(pins[point, 0]))
        return Fit(points, confidence, score, not reason, reason, model.scheme, tuple(steps or ()), absent=absent)
