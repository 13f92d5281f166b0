"""One search and one fit, reported in another scheme's points. So `face68` finds just the faces that `face` does."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .._core.checks import expect
from .._core.storage import storable
from ..geometry.shape_model import ShapeModel
from .fit import Fit
from .fitting import Fitter
from .pins import Correction
from .scene import Scene
from .scheme import Scheme
from .starts import Placement

if TYPE_CHECKING:
    from .model import Model
    from .tracking.observing import Watch


@storable("readout")
@dataclass(frozen=True, eq=False)
class Readout:
    """A model's n points as weighted means of m inner ones, which its detector, stages and confidence model work on.

    Attributes:
        scheme, shape_model, placement, correction: as in `Model`, for the inner points.
        outward: (n, m) the weights.
        inward: (m, n) those that give the likeliest inner points of a shape.
    """

    scheme: Scheme
    shape_model: ShapeModel
    placement: Placement
    correction: Correction
    outward: np.ndarray
    inward: np.ndarray

    def __post_init__(self) -> None:
        expect("the readout's weights", self.outward, np.float64, None, len(self.shape_model.mean))
        expect("the readout's inward weights", self.inward, np.float64, *self.outward.shape[::-1])

    def inner(self, model: Model) -> Model:
        """The model of the inner points."""
        own = {name: getattr(self, name) for name in ("scheme", "shape_model", "placement", "correction")}
        return replace(model, **own, prior=None, for_video=None, readout=None)


class ReadoutFitter(Fitter):
    """Fits the inner points. It gives those to the detector, and the model's own to everything else."""

    def __init__(self, model: Model, readout: Readout) -> None:
        super().__init__(readout.inner(model))
        self._outer, self._readout = model, readout
        squares = readout.outward**2 + 1e-30
        self._shares = squares / squares.sum(1, keepdims=True)

    def from_user(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, keep_steps: bool) -> Fit:
        return self.reported(super().from_user(scene, *self._inward(start, pins), keep_steps), pins)

    def refine(self, scene: Scene, start: np.ndarray, pins: np.ndarray | None, watch: Watch | None = None) -> Fit:
        return self.reported(super().refine(scene, *self._inward(start, pins), watch), pins)

    def reported(self, fit: Fit, pins: np.ndarray | None = None) -> Fit:
        points, *steps = (self._readout.outward @ shape for shape in (fit.points, *fit.steps))
        confidence = np.minimum(self._shares @ fit.confidence, 1)
        if pins is not None:
            points, confidence[np.isfinite(pins[:, 0])] = self._outer.correction.apply(points, pins), 1
        return Fit(points, confidence, fit.score, fit.ok, fit.reason, self._outer.scheme, tuple(steps))

    def _inward(self, start: np.ndarray, pins: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """A pin holds the inner point that counts most in its own, at the same offset as in the start."""
        inner = self._readout.inward @ start
        if pins is None:
            return inner, None
        held, inner_pins = np.isfinite(pins[:, 0]), np.full_like(inner, np.nan)
        nearest = self._shares[held].argmax(1)
        inner_pins[nearest] = inner[nearest] + (pins - start)[held]
        return inner, inner_pins
