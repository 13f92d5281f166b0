"""Mirrored and turned scenes, which let a model find an object in an orientation that it has not learned."""

import cmath
import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._core.kernels.pyramid import MARGIN, Pyramid
from ..geometry import to_matrix, transform
from ..geometry.warping import inverse, warped
from .fit import Fit
from .scene import Scene, View


class MovedScene(Scene):
    """Another scene through a 2 x 3 matrix that keeps lengths. The two share their grey pixels."""

    def __init__(self, original: Scene, matrix: np.ndarray, size: tuple[int, int]) -> None:
        self.original, self.size = original, size
        self._matrix, self._inverse = matrix, inverse(matrix)
        self._features = original.features(matrix.tobytes(), dict)

    @property
    def reduction(self) -> float:
        return self.original.reduction

    @cached_property
    def grey(self) -> np.ndarray:
        return warped(self.original.grey, self._inverse, self.size)

    @cached_property
    def colour(self) -> np.ndarray:
        return warped(self.original.colour, self._inverse, self.size)

    def pyramid(self, step: float) -> Pyramid:
        return self.original.pyramid(step).transformed(self._matrix)

    def view(self, points: np.ndarray, resolution: float, step: float = 1, reach: float = MARGIN) -> View:
        pyramid = self.original.view(transform(points, self._inverse), resolution, step, reach).pyramid
        return View(pyramid.transformed(self._matrix), self)

    def inward(self, points: np.ndarray) -> np.ndarray:
        return transform(self.original.inward(points), self._matrix)

    def outward(self, fit: Fit) -> Fit:
        points, *steps = (transform(shape, self._inverse) for shape in (fit.points, *fit.steps))
        flips = bool(np.linalg.det(self._matrix[:, :2]) < 0)
        return self.original.outward(replace(fit, points=points, steps=tuple(steps), mirrored=fit.mirrored != flips))


def flip(width: float) -> np.ndarray:
    """The matrix that mirrors an image of this width."""
    return np.array([[-1.0, 0, width - 1], [0, 1, 0]])


def mirrored(scene: Scene) -> Scene:
    return MovedScene(scene, flip(scene.size[0]), scene.size)


def turned(scene: Scene, wanted: float, covered: float) -> list[Scene]:
    """Turned copies of a scene, so that a detector with a range of `covered` degrees searches `wanted` degrees."""
    if wanted <= covered:
        return [scene]
    step = 90 / math.ceil(45 / max(covered, 5))  # a photo on its side then comes upright
    count = math.ceil((wanted - covered) / step)
    angles = dict.fromkeys(sign * k * step % 360 for k in range(1, count + 1) for sign in (1, -1))
    return [scene, *(_turned_by(scene, degrees) for degrees in angles)]


def _turned_by(scene: Scene, degrees: float) -> Scene:
    width, height = scene.size
    a = cmath.rect(1, math.radians(degrees))
    across = round(abs(a.real) * width + abs(a.imag) * height)
    down = round(abs(a.imag) * width + abs(a.real) * height)
    b = (complex(across - 1, down - 1) - a * complex(width - 1, height - 1)) / 2
    return MovedScene(scene, to_matrix(a, b), (across, down))
