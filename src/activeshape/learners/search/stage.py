"""The Active Shape Model's search, on one level of a pyramid: profiles suggest, and the shape model conforms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.errors import ActiveShapeError
from ..._core.kernels.pyramid import Pyramid
from ..._core.storage import storable
from ...geometry import to_complex, to_points
from ...geometry.shape_model import PIN_WEIGHT, ShapeModel, conform
from ...model.scene import View
from .candidates import Candidates
from .experts import Expert, Panel
from .levels import PYRAMIDS, UNFILTERED, cut_level
from .normals import normals_at


@storable("search settings")
@dataclass(frozen=True, kw_only=True)
class LevelSettings:
    """How one level is searched.

    Attributes:
        resolution: the level's pixels per radius of the shape.
        pyramid: which of `PYRAMIDS` reduces the level from one twice as fine; None for the finest level.
        window: how many candidates a landmark has along its normal, or along each side of a square.
        exhaustive: score them all. Otherwise walk downhill from the centre.
        threshold: the longest move of a point in one iteration, in the level's pixels; None for no limit.
        variance: the share of the shapes' variance whose modes are used.
        bound: how many standard deviations each mode may take.
        iterations: at most.
        convergence: stop once this share of the points land in the central half of their window.
    """

    resolution: float
    pyramid: str | None
    window: int
    exhaustive: bool
    threshold: float | None
    variance: float
    bound: float
    iterations: int
    convergence: float

    def __post_init__(self) -> None:
        expect_within("resolution", self.resolution, 0.01, 1000)
        if self.pyramid not in (None, *PYRAMIDS):
            raise ActiveShapeError(f"expected a known pyramid, found {self.pyramid!r}")
        expect_within("window", self.window, 2, 64, int)
        if not isinstance(self.exhaustive, bool):
            raise ActiveShapeError(f"expected exhaustive to be true or false, found {self.exhaustive!r}")
        if self.threshold is not None:
            expect_within("threshold", self.threshold, 0.01, 100)
        expect_within("variance", self.variance, 0.01, 1)
        expect_within("bound", self.bound, 0, 100)
        expect_within("iterations", self.iterations, 1, 1000, int)
        expect_within("convergence", self.convergence, 0, 1)

    @cached_property
    def side(self) -> int:
        """The stretch that a window may slide over during the level: two of its longest moves each way."""
        return self.window + 2 * max(self.window - 1, 4)

    def cut(
        self, pyramid: Pyramid, mean: np.ndarray, points: np.ndarray, margin: int
    ) -> tuple[np.ndarray, np.ndarray, complex, complex]:
        """The level's picture of a shape: see `cut_level`."""
        taps = PYRAMIDS[self.pyramid] if self.pyramid else UNFILTERED
        return cut_level(pyramid.pixels, pyramid.levels, mean, points, float(self.resolution), margin, taps)


@storable("search")
@dataclass(frozen=True, eq=False)
class SearchStage:
    """A stage of every published method (thesis, algorithm 1).

    Attributes:
        neighbours: (n, 2) the points that give each landmark its normal.
    """

    settings: LevelSettings
    expert: Expert | Panel
    shape_model: ShapeModel
    neighbours: np.ndarray

    def __post_init__(self) -> None:
        count = self.expert.point_count
        expect("the mean shape", self.shape_model.mean, np.float64, count, 2)
        expect("the neighbours", self.neighbours, np.int64, count, 2)
        for index in self.neighbours.min(), self.neighbours.max():
            expect_within("a neighbour", index, 0, count - 1, int)
        extent = abs(self.shape_model.mean).max() * self.settings.resolution
        expect_within("the shape's extent in pixels", extent, 0, 2000)

    @property
    def resolution(self) -> float:
        return self.settings.resolution * (2 if self.settings.pyramid else 1)

    @property
    def point_count(self) -> int:
        return len(self.neighbours)

    def run(
        self, view: View, points: np.ndarray, pins: np.ndarray | None, steps: list[np.ndarray] | None
    ) -> np.ndarray:
        settings, expert, mean = self.settings, self.expert, self.shape_model.mean
        picture, points, a, b = settings.cut(view.pyramid, mean, points, expert.reach + settings.side // 2 + 1)
        prepared: Any = expert.prepare(picture)
        modes, limits, weights = self._constraints
        sweeps = 1 if pins is None else 30  # with equal weights the modes do not interact
        if pins is not None:
            pinned, pins = np.isfinite(pins[:, 0]), to_points((to_complex(pins) - b) / a)
            weights = np.where(pinned, PIN_WEIGHT, 1.0)

        for iteration in range(settings.iterations):
            if expert.on_normal or iteration == 0:  # normals turn with the shape, but pixels keep their costs
                normals = normals_at(points, self.neighbours) if expert.on_normal else None
                candidates, score = Candidates(points, settings.side, normals), expert.scorer(prepared, normals)
            suggested, central = candidates.best(points, settings.window, score, settings.exhaustive)
            if settings.threshold is not None:
                moves = to_complex(suggested - points)
                suggested = points + to_points(moves / np.maximum(abs(moves) / settings.threshold, 1))
            if pins is not None:
                suggested[pinned] = pins[pinned]

            conform(suggested, weights, mean, modes, limits, sweeps, points)
            if steps is not None:
                steps.append(to_points(a * to_complex(points) + b))
            if central >= settings.convergence * len(points):
                break
        return to_points(a * to_complex(points) + b)

    @cached_property
    def _constraints(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = self.shape_model.mode_count(self.settings.variance)
        limits = self.settings.bound * self.shape_model.deviations[:count]
        return self.shape_model.modes[:count], limits, np.ones(self.point_count)
