"""From starts to scored fits: a model's stages, its inflation, the pins, and its confidence model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..geometry import inflate, transform
from .fit import Fit
from .lips import RETRIED_FROM, Lips
from .protocols import Assessment, Start
from .restarts import checked_by, settled, unless_upside_down, with_restarts
from .scene import Scene, View
from .stages import Stages
from .turning import flip

if TYPE_CHECKING:
    from .model import Model
    from .tracking.observing import Watch

FINE = 14  # pixels per radius: a stage with this resolution or more only refines a shape
EYES = -0.6j  # in the mean face. Upside down, a face keeps its eyes, and its forehead passes for a mask


class Fitter:
    """Fits one model. Its shapes and pins include any anchors, and are in the coordinates of the scene."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._all, self._fine, self._finer = (self._stages_from(least) for least in (0, FINE, RETRIED_FROM))
        self._lips = Lips.of(model.scheme) if model.restarts else None
        pivot = EYES if model.scheme.detector == "face" else 0j
        self._upright = partial(unless_upside_down, mean=model.shape_model.mean, pivot=pivot)

    def from_detector(self, starts: Sequence[Start], keep_steps: bool = False) -> list[Fit]:
        model = self.model
        views = [scene.view(points, model.resolution, step) for scene, points, step, _ in starts]
        runs = [partial(self._run, self._all, view, None, keep_steps) for view in views]
        if self._all.take_batches:
            steps = [[start.points] if keep_steps else None for start in starts]
            shapes = self._all.run_all(views, [start.points for start in starts], steps)
            fits = [self._scored(view, None, end, kept) for view, end, kept in zip(views, shapes, steps, strict=True)]
        else:
            fits = [run(start.points) for run, start in zip(runs, starts, strict=True)]
        for k, start in enumerate(starts):
            if start.checked and len(model.scheme.mirror or ()) == len(start.points):
                in_mirror = partial(self._run_mirrored, start.scene, views[k], keep_steps)
                fits[k] = checked_by(in_mirror, fits[k], model.shape_model.mean)
        return list(map(self._upright, runs, fits, strict=True)) if model.restarts else fits

    def from_user(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        """A user's start may be poor, so other starts are tried if the fit is doubtful."""
        model = self.model
        run = partial(self._run, self._all, scene.view(start, model.resolution), pins, keep_steps)
        if not model.restarts or pins is not None:
            return run(start)
        fit = self._upright(run, with_restarts(run, start, model.shape_model.mean, model.restarts))
        return settled(run, fit, start, model.shape_model.mean, model.refit_below) if model.refit_below else fit

    def refine(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, watch: Watch | None = None) -> Fit:
        """From a close start, so no stage reads more than a radius beyond it.

        Only the fine stages run, unless it is for a tracker's watch on an object that may have moved.
        """
        view = scene.view(start, max(self.model.resolution, watch.resolution if watch else 0), reach=1)
        view.watch = watch if watch and watch.scene is scene else None  # it cannot use what a mirror image shows
        return self._run(self._all if watch else self._fine, view, pins, False, start)

    def reported(self, fit: Fit) -> Fit:
        """A fit from the detector, in the model's own points."""
        return fit

    def _stages_from(self, resolution: float) -> Stages:
        stages = self.model.stages
        return Stages([each for each in stages if each.resolution >= resolution] or stages[-1:], self.model.shape_model)

    def _run_mirrored(self, scene: Scene, view: View, keep_steps: bool, start: np.ndarray) -> Fit:
        """In the mirror image, where each point is its partner. The start and the fit are in the scene itself."""
        matrix, partners = flip(scene.size[0]), list(self.model.scheme.mirror or ())

        def flipped(points: np.ndarray) -> np.ndarray:
            return transform(points[partners], matrix)

        fit = self._run(self._all, View(view.pyramid.transformed(matrix), scene), None, keep_steps, flipped(start))
        steps, absent = tuple(map(flipped, fit.steps)), tuple(sorted(partners[k] for k in fit.absent))
        return replace(fit, points=flipped(fit.points), confidence=fit.confidence[partners], steps=steps, absent=absent)

    def _run(self, stages: Stages, view: View, pins: np.ndarray | None, keep_steps: bool, start: np.ndarray) -> Fit:
        fit = self._run_once(stages, view, pins, keep_steps, start)
        if self._lips and pins is None and (shut := self._lips.shut_if_doubted(fit)) is not None:
            again = self._run_once(self._finer, view, None, keep_steps, shut)
            if self._lips.are_surer(again, fit):
                return replace(again, steps=fit.steps + again.steps)
        return fit

    def _run_once(
        self, stages: Stages, view: View, pins: np.ndarray | None, keep_steps: bool, start: np.ndarray
    ) -> Fit:
        scoring, inflation = self.model.confidence_model, float(self.model.inflation)
        if pins is None and not keep_steps and stages.joined and hasattr(scoring, "assess_after"):
            return self._fit(*scoring.assess_after(stages.joined, inflation, view, start))
        steps = [start] if keep_steps else None
        return self._scored(view, pins, stages.run(view, start, pins, steps), steps)

    def _scored(self, view: View, pins: np.ndarray | None, points: np.ndarray, steps: list[np.ndarray] | None) -> Fit:
        model = self.model
        if model.inflation != 1:
            inflate(model.shape_model.mean, points := points.copy(), float(model.inflation))
            steps = steps and [*steps[:-1], points]
        if pins is not None:
            points = model.correction.apply(points, pins)
        assessment = model.confidence_model.assess(view, points)
        if pins is not None:
            assessment.confidence[np.isfinite(pins[:, 0])] = 1
            assessment = assessment._replace(absent=tuple(k for k in assessment.absent if np.isnan(pins[k, 0])))
        return self._fit(points, assessment, tuple(steps or ()))

    def _fit(self, points: np.ndarray, assessment: Assessment, steps: tuple[np.ndarray, ...] = ()) -> Fit:
        confidence, score, reason, absent = assessment
        return Fit(points, confidence, score, not reason, reason, self.model.scheme, steps, absent=absent)
