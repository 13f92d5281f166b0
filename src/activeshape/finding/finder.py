"""Where to look for an object, and which proposals are worth a fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..examples import Examples
from ..fit import Fit
from ..geometry import pose, radius, to_complex, to_points
from ..images import ImageSource, as_grey
from ..pyramid import Pyramid
from ..storage import expect, storable
from .cells import CELL, CELLS_PER_RADIUS
from .detector import SCALE_STEP, Detector
from .learning import learn_detector

Attempt = Callable[[np.ndarray, np.ndarray], Fit]


@storable("finder")
@dataclass(frozen=True, eq=False)
class Finder:
    """Finds a model's object anywhere in an image."""

    mean: np.ndarray
    detector: Detector
    radius: float
    any_size: bool

    def __post_init__(self) -> None:
        expect("the finder's mean shape", self.mean, np.float64, None, 2)

    @classmethod
    def learn(cls, examples: Examples, rotation: float | None, rng: np.random.Generator) -> "Finder":
        mean = examples.shape_model.mean
        poses = np.hstack(pose(mean, examples.shapes))
        if rotation is None:
            rotation = max(30, np.quantile(abs(np.angle(poses[:, 0], deg=True)), 0.98))
        detector = learn_detector(examples.pyramids, poses, math.radians(min(rotation, 180)), rng)
        return cls(mean, detector, float(np.median(abs(poses[:, 0]))), examples.scheme.detector == "face")

    def _starts(self, grey: np.ndarray) -> list[tuple[float, np.ndarray]]:
        height, width = grey.shape
        low, high = (14, min(width, height) / 2) if self.any_size else (self.radius / 2, self.radius * 2)
        corners = np.array([[0.0, 0.0], [width, height]])
        pyramid = Pyramid.around(grey, corners, radius(corners) * CELL * CELLS_PER_RADIUS / low, 0.0)
        radii = low * SCALE_STEP ** np.arange(max(math.log(high / low, SCALE_STEP), 0) + 1)
        poses = [self.detector.scan(pyramid, 0j, complex(width, height), r, 10) for r in radii]
        usual = [[self.radius, complex(width, height) / 2]]
        poses, scores = self.detector.correct(pyramid, np.concatenate([*poses, usual]))
        return [(scores[i], to_points(poses[i, 0] * to_complex(self.mean) + poses[i, 1])) for i in np.argsort(-scores)]

    def find(self, source: ImageSource, attempt: Attempt, max_objects: int | None) -> list[Fit]:
        grey, fits, failures = as_grey(source), [], 0
        for score, start in self._starts(grey):
            if score < 0.4 or failures == 3:
                break
            if all(np.linalg.norm(start.mean(0) - fit.points.mean(0)) > radius(fit.points) for fit in fits):
                fit = attempt(grey, start)
                fits, failures = fits + [fit] * fit.ok, failures + (not fit.ok)
        return sorted(fits, key=lambda fit: -radius(fit.points))[:max_objects]

    def best(self, source: ImageSource, attempt: Attempt) -> Fit:
        grey = as_grey(source)
        return attempt(grey, self._starts(grey)[0][1])
