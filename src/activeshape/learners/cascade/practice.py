"""Thousands of fits in progress, which each stage of a cascade learns from and then moves on."""

from dataclasses import replace

import numpy as np

from ..._core.kernels.pyramid import Pyramid
from ...geometry import in_frame, to_complex, to_points
from ..common.augmentation import clutter, covered, jittered
from ..common.examples import Examples
from ..oriented.descriptor import OrientedDescriptor
from ..oriented.ridge import describe_all
from .regression import Samples
from .settings import CascadeSettings

STOCK = 1000  # random shapes of each kind, which the fits draw from


class Practice:
    """Each fit is of one example, a little stretched and perhaps partly covered, from a poor start of its own.

    Shapes are complex numbers here. Random ones are drawn from three stocks, in radii: `variations` as the examples
    have them, smooth `warps`, and `novelties`, which stand for the shapes that the examples lack.
    """

    def __init__(self, examples: Examples, count: int, rng: np.random.Generator, settings: CascadeSettings) -> None:
        model = examples.shape_model
        self.rng, self.settings = rng, settings
        self.mean = to_complex(model.mean)
        self.variations = (to_complex(in_frame(model.mean, examples.shapes)) - self.mean) * examples.weights[:, None]
        smooth = np.linalg.cholesky(model.closeness + 1e-4 * np.eye(len(self.mean)))
        self.warps = self._noise(STOCK, len(self.mean)) @ smooth.T
        isolation = settings.novelty / model.closeness.sum(1).mean() ** settings.novelty_exponent
        variation = np.clip(self.variations.std(), settings.least_variation, settings.most_novelty)
        self.variations *= settings.most_variation / max(self.variations.std(), settings.most_variation)
        novelty = variation * np.sqrt(1 / examples.original_count + 0.001) * isolation
        self.novelties = novelty * (self.warps + 0.5 * self._noise(*self.warps.shape)) * rng.uniform(0, 1.7, (STOCK, 1))

        chosen, pyramids = self._deal(examples, count)
        self.origins, self.folds = chosen, examples.folds[chosen]
        self.known = examples.known[chosen].astype(np.float32)
        self.guessed = ~(examples.known | examples.absent)[chosen]
        truth = to_complex(examples.shapes[chosen])
        centre = truth.mean(1, keepdims=True)
        stretch = settings.stretch * self._noise(count, 1)
        self.truth = truth + stretch * (truth - centre).conj()
        matrices = to_points(np.c_[1 + stretch, 1j * (1 - stretch), -stretch * centre.conj()]).swapaxes(1, 2)
        self.pyramids = [pyramid.transformed(matrix) for pyramid, matrix in zip(pyramids, matrices, strict=True)]

        starts = to_complex(examples.starts[chosen])
        bends = rng.choice(self.variations, count) * rng.random((count, 1))
        bends += settings.start_warp * rng.choice(self.warps, count)
        self.points = to_complex(jittered(to_points(starts + starts.std(1, keepdims=True) * bends), rng))

    def look(self, descriptor: OrientedDescriptor, rows: slice) -> Samples:
        points = self.points[rows]
        pixel = self._frames(points) / descriptor.resolution
        shapes = (points - points.mean(1, keepdims=True)) / pixel
        shapes += (self.rng.choice(self.novelties, len(points)) - self.mean) * descriptor.resolution
        turns = np.exp(self.settings.patch_turn * self._noise(32))
        askew = [replace(descriptor, mean=to_points(self.mean * turn)) for turn in turns]
        seen = describe_all(askew, self.pyramids[rows], to_points(points))
        moves = _shortened((self.truth[rows] - points) / pixel, self.settings.longest_move)
        return Samples(seen, _planes(shapes), _planes(moves), self.known[rows], self.guessed[rows])

    def advance(self, rows: slice, moves: np.ndarray, resolution: float) -> None:
        """Make the moves, and add fresh error: a bend, and what another fit still errs by."""
        rng, count = self.rng, len(moves)
        frames = self._frames(self.points[rows])
        points = self.points[rows] + frames / resolution * (moves[:, 0] + 1j * moves[:, 1])
        errors_of_others = self.settings.fresh_error * rng.permutation((points - self.truth[rows]) / frames)
        bends = self.settings.fresh_warp * rng.choice(self.warps, count)
        bends += self.settings.fresh_variation * rng.choice(self.variations, count)
        fresh = rng.uniform(0.3, 1, (count, 1)) * (errors_of_others + bends / resolution)
        self.points[rows] = points + frames * _shortened(fresh, self.settings.longest_fresh / resolution)

    def _deal(self, examples: Examples, count: int) -> tuple[np.ndarray, list[Pyramid]]:
        """Each fit's example and image, in random order. A covered copy costs memory, so several fits share one."""
        rng = self.rng
        hidden = round(self.settings.covered_share * count)
        order = rng.permutation(len(examples))
        ends = examples.weights[order].cumsum()

        def dealt(number: int) -> np.ndarray:
            """The examples in turn, each as often as its weight says: systematic sampling."""
            return order[ends.searchsorted((np.arange(number) + 0.5) % ends[-1])]

        copied = dealt(np.clip(len(examples) // 8, 24, 600))
        covers = [clutter(rng, 64) for _ in range(12)]
        copies = [covered(examples.pyramids[i], examples.shapes[i], covers[rng.integers(12)], rng)[0] for i in copied]
        pyramids = examples.pyramids + copies
        origins = np.r_[: len(examples), copied]
        picks = np.r_[dealt(count - hidden), len(examples) + np.arange(hidden) % len(copies)]
        rng.shuffle(picks)
        return origins[picks], [pyramids[pick] for pick in picks]

    def _frames(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.mean.conj() / len(self.mean))[:, None]

    def _noise(self, *shape: int) -> np.ndarray:
        return to_complex(self.rng.normal(size=(*shape, 2)))


def _shortened(vectors: np.ndarray, longest: float) -> np.ndarray:
    return vectors / np.maximum(abs(vectors) / longest, 1)


def _planes(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], 1, dtype=np.float32)
