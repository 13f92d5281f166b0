"""Thousands of fits in progress, which each stage of a cascade learns from and then moves on."""

import numpy as np

from ..examples import Examples
from ..geometry import in_frame, to_complex, to_points
from ..profiles.oriented import OrientedProfile
from .disturbing import clutter, covered, jolted
from .regressor import Batch
from .ridge import describe_all


class Practice:
    """Each fit is of one example, a little stretched and perhaps partly covered, from a poor start of its own."""

    def __init__(self, examples: Examples, count: int, rng: np.random.Generator, o) -> None:
        self.rng, model, self.o = rng, examples.shape_model, o
        self.chosen = rng.permutation(np.resize(rng.permutation(len(examples)), count))
        self.known, self.mean = examples.known[self.chosen], to_complex(model.mean)
        self.variations = to_complex(in_frame(model.mean, examples.shapes)) - self.mean
        smooth = np.linalg.cholesky(model.closeness + 1e-4 * np.eye(len(self.mean)))
        self.warps = self._noise(2000, len(self.mean)) @ smooth.T
        # A regression that saw only the examples' own shapes would learn to allow no others.
        novelty = self.variations.std() * np.sqrt(1 / len(set(examples.origins)) + 0.001) * o.virt
        self.novelties = novelty * (self.warps + 0.3 * self._noise(*self.warps.shape)) * rng.uniform(0, 1.7, (2000, 1))

        self.pyramids = [examples.pyramids[i] for i in self.chosen]
        covers = [clutter(rng, 64) for _ in range(20)]
        for i in rng.permutation(len(examples))[: 600 if o.cover else 0].repeat(max(1, min(8, 100 // len(examples)))):
            pyramid, _ = covered(examples.pyramids[i], examples.shapes[i], covers[rng.integers(20)], rng)
            rows = np.flatnonzero(self.chosen == i)
            for row in rows[
                rng.random(len(rows)) < o.cover * max(1, len(examples) / 600) / max(1, min(8, 100 // len(examples)))
            ]:
                self.pyramids[row] = pyramid

        truth, stretch = to_complex(examples.shapes[self.chosen]), o.aff * self._noise(count, 1)
        centre = truth.mean(1, keepdims=True)
        self.truth = truth + stretch * (truth - centre).conj()
        x_axis, y_axis, shift = 1 + stretch, 1j * (1 - stretch), -stretch * centre.conj()
        matrices = to_points(np.c_[x_axis, y_axis, shift]).swapaxes(1, 2)
        self.pyramids = [pyramid.transformed(matrix) for pyramid, matrix in zip(self.pyramids, matrices, strict=True)]

        starts = to_complex(examples.starts[self.chosen])
        bends = rng.choice(self.variations, count) * rng.random((count, 1)) + o.gp * rng.choice(self.warps, count)
        self.points = to_complex(jolted(to_points(starts + starts.std(1, keepdims=True) * bends), rng, o.jolt))

    def look(self, profile: OrientedProfile, rows: slice) -> Batch:
        points = self.points[rows]
        pixel = self._frames(points) / profile.resolution
        shapes = (points - points.mean(1, keepdims=True)) / pixel
        shapes += (self.rng.choice(self.novelties, len(points)) - self.mean) * profile.resolution
        profiles = describe_all(profile, self.pyramids[rows], to_points(points))
        return Batch(
            profiles, _planes(shapes), _planes((self.truth[rows] - points) / pixel), self.known[rows].astype(np.float32)
        )

    def advance(self, rows: slice, moves: np.ndarray, resolution: float) -> None:
        """Make the moves, and add fresh error: or later stages would see far smaller errors than new images give."""
        rng, count, o = self.rng, len(moves), self.o
        frames = self._frames(self.points[rows])
        points = self.points[rows] + frames / resolution * (moves[:, 0] + 1j * moves[:, 1])
        others_errors = rng.permutation((points - self.truth[rows]) / frames)
        bends = (o.gi * rng.choice(self.warps, count) + o.mix * rng.choice(self.variations, count)) / resolution
        self.points[rows] = points + frames * rng.random((count, 1)) * (o.ei * others_errors + bends)

    def _frames(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.mean.conj() / len(self.mean))[:, None]

    def _noise(self, *shape: int) -> np.ndarray:
        return to_complex(self.rng.normal(size=(*shape, 2)))


def _planes(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], 1, dtype=np.float32)
