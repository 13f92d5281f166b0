"""Thousands of fits in progress, which each stage of a cascade learns from and then moves on."""

from dataclasses import replace

import numpy as np

from ..geometry import in_frame, to_complex, to_points
from ..kernels.pyramid import Pyramid
from ..profiles.oriented import OrientedProfile
from .disturbing import clutter, covered, jolted
from .examples import Examples
from .regression import Batch
from .ridge import describe_all

COVERED = 0.1  # the share of fits with part of the object hidden
STRETCH = 0.08
PATCH_TURN = 0.07  # radians, and the same fraction in scale


class Practice:
    """Each fit is of one example, a little stretched and perhaps partly covered, from a poor start of its own.

    Shapes are complex numbers here. Random ones are drawn from three stocks, in radii: `variations` as the examples
    have them, smooth `warps`, and `novelties`, which stand for the shapes that the examples lack.
    """

    def __init__(self, examples: Examples, count: int, rng: np.random.Generator) -> None:
        self.rng, model = rng, examples.shape_model
        self.mean = to_complex(model.mean)
        self.variations = to_complex(in_frame(model.mean, examples.shapes)) - self.mean
        smooth = np.linalg.cholesky(model.closeness + 1e-4 * np.eye(len(self.mean)))
        self.warps = self._noise(1000, len(self.mean)) @ smooth.T
        # Points with few neighbours gain little from the shape, and lose most when it is trusted too far.
        loneliness = 25 / model.closeness.sum(1).mean() ** 1.1
        novelty = max(self.variations.std(), 0.02) * np.sqrt(1 / examples.original_count + 0.001) * loneliness
        self.novelties = novelty * (self.warps + 0.5 * self._noise(*self.warps.shape)) * rng.uniform(0, 1.7, (1000, 1))

        chosen, self.pyramids = self._deal(examples, count)
        self.folds, self.known = examples.folds[chosen], examples.known[chosen].astype(np.float32)
        truth, stretch = to_complex(examples.shapes[chosen]), STRETCH * self._noise(count, 1)
        centre = truth.mean(1, keepdims=True)
        self.truth = truth + stretch * (truth - centre).conj()
        matrices = to_points(np.c_[1 + stretch, 1j * (1 - stretch), -stretch * centre.conj()]).swapaxes(1, 2)
        self.pyramids = [pyramid.transformed(matrix) for pyramid, matrix in zip(self.pyramids, matrices, strict=True)]

        starts = to_complex(examples.starts[chosen])
        bends = rng.choice(self.variations, count) * rng.random((count, 1)) + 0.03 * rng.choice(self.warps, count)
        self.points = to_complex(jolted(to_points(starts + starts.std(1, keepdims=True) * bends), rng))

    def look(self, profile: OrientedProfile, rows: slice) -> Batch:
        points = self.points[rows]
        pixel = self._frames(points) / profile.resolution
        shapes = (points - points.mean(1, keepdims=True)) / pixel
        shapes += (self.rng.choice(self.novelties, len(points)) - self.mean) * profile.resolution
        # A part of a new object is never turned and sized quite as the whole.
        askew = [replace(profile, mean=to_points(self.mean * np.exp(PATCH_TURN * turn))) for turn in self._noise(32)]
        profiles = describe_all(askew, self.pyramids[rows], to_points(points))
        return Batch(profiles, _planes(shapes), _planes((self.truth[rows] - points) / pixel), self.known[rows])

    def advance(self, rows: slice, moves: np.ndarray, resolution: float) -> None:
        """Make the moves, and add fresh error: or later stages would see far smaller errors than new images give."""
        rng, count = self.rng, len(moves)
        frames = self._frames(self.points[rows])
        points = self.points[rows] + frames / resolution * (moves[:, 0] + 1j * moves[:, 1])
        errors_of_others = rng.permutation((points - self.truth[rows]) / frames)
        bends = (0.7 * rng.choice(self.warps, count) + 6 * rng.choice(self.variations, count)) / resolution
        self.points[rows] = points + frames * rng.uniform(0.3, 1, (count, 1)) * (errors_of_others + bends)

    def _deal(self, examples: Examples, count: int) -> tuple[np.ndarray, list[Pyramid]]:
        """Each fit's example and image, in random order. A covered copy costs memory, so several fits share one."""
        rng, hidden = self.rng, round(COVERED * count)
        order = rng.permutation(len(examples))
        copied = np.resize(order, np.clip(len(examples) // 8, 24, 600))
        covers = [clutter(rng, 64) for _ in range(12)]
        copies = [covered(examples.pyramids[i], examples.shapes[i], covers[rng.integers(12)], rng)[0] for i in copied]
        pyramids, origins = examples.pyramids + copies, np.r_[: len(examples), copied]
        picks = np.r_[np.resize(order, count - hidden), len(examples) + np.arange(hidden) % len(copies)]
        rng.shuffle(picks)
        return origins[picks], [pyramids[pick] for pick in picks]

    def _frames(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.mean.conj() / len(self.mean))[:, None]

    def _noise(self, *shape: int) -> np.ndarray:
        return to_complex(self.rng.normal(size=(*shape, 2)))


def _planes(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], 1, dtype=np.float32)
