"""All that tracking reads from the pixels of an object that has been fitted: its look, and its steadied points."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.kernels.jit import allocating_kernel
from ..._core.kernels.pyramid import NO_PYRAMID, Pyramid
from ...geometry import frame_of
from ..fit import Fit
from ..model import Model
from ..scene import Scene
from .appearance import Grid, grid_over, look_at
from .steadying import DETAIL, NO_HISTORY, NO_WINDOW, REACH, History, Window, steadied, window_on

Request = tuple[np.ndarray, np.ndarray, Grid, Window, History]  # it begins with `Scene.pixels` and the mean shape
Result = tuple[complex, complex, np.ndarray, np.ndarray, History]  # the pose, the look, and the steadied points


class Observation(NamedTuple):
    """One object in one frame.

    Attributes:
        steadied: the fit without its jitter. The caller may edit its points.
        size, centre: the fit's `Model.pose`.
    """

    fit: Fit
    steadied: Fit
    size: complex
    centre: complex
    look: np.ndarray


class Observer:
    """Observes the objects of one model."""

    def __init__(self, model: Model, steady: bool) -> None:
        self.model, self.grid = model, grid_over(model)
        self.window = window_on(model) if steady else NO_WINDOW

    def watch(self, scene: Scene, history: History = NO_HISTORY) -> Watch:
        """On one object, with the history that the frame before left of it."""
        return Watch(self, scene, (scene.pixels, self.model.shape_model.mean, self.grid, self.window, history))


class Watch:
    """One object's fit may be tried several times in a frame, and only the last counts.

    That is nearly always the first. So a cascade calls `observe` with the `request` as it fits, and leaves the result.
    """

    resolution = DETAIL  # of the view that it needs

    def __init__(self, observer: Observer, scene: Scene, request: Request) -> None:
        self._observer, self.scene, self.request = observer, scene, request
        self.left: tuple[np.ndarray, Result] | None = None  # and the points that it is of

    def end(self, fit: Fit) -> tuple[Observation, History]:
        result = self.left[1] if self.left and self.left[0] is fit.points else self._observe(fit)
        size, centre, look, points, history = result
        return Observation(fit, replace(fit, points=points[: len(fit.points)]), size, centre, look), history

    def _observe(self, fit: Fit) -> Result:
        pixels, mean, grid, window, history = self.request
        points = self._observer.model.placement.anchored(fit.points)
        pyramid = NO_PYRAMID if window is NO_WINDOW else self.scene.view(points, DETAIL, reach=REACH).pyramid
        return observe((pixels, mean * (-1, 1) if fit.mirrored else mean, grid, window, history), pyramid, points)


@allocating_kernel
def observe(request: Request, pyramid: Pyramid, points: np.ndarray) -> Result:
    pixels, mean, grid, window, history = request
    cosine, sine, x, y = frame_of(mean, points)
    a, b = complex(cosine, sine), complex(x, y)
    steady, history = steadied(pyramid, window, a, b, points, history)
    return a, b, look_at(pixels, grid, a, b), steady, history
