"""Finding objects as the peaks of a heat map of their centres, each with its size and direction.

References:
    Zhou, Wang and Krähenbühl (2019), "Objects as points".
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.storage import storable
from ...geometry import to_complex, to_points
from ...model.fit import Fit
from ...model.protocols import FitStarts, Search, Start
from ...model.scene import Scene
from ...model.selection import penalised
from .architecture import STRIDE, UNIT
from .convnet import ConvNet
from .windows import LARGEST_SIDE, Window

# At each cell: the heat; the way to the centre; the log of the radius; the direction; and that with its angle doubled,
# which gives the axis even when it is unclear which end is the head.
OUTPUTS = 8
OVERLAP = 2 * UNIT  # pixels along a tile's edge that are left to its neighbour
FAINT = -2.0  # the log odds of the least peak that is worth a fit


@storable("centre detector")
@dataclass(frozen=True, eq=False)
class CentreDetector:
    """Finds a model's object anywhere in an image.

    Attributes:
        mean: (n, 2) the standardised mean shape, moved so that the centre of its window is at zero.
        radius: of an object as the network sees it, in pixels. It also finds those 1.4 times as large or as small.
        radii: (2,) the small and the large end of the training objects' radii, in pixels.
        shares: (2,) the same, over the root of the image's area.
        turns: whether it says which way an object is turned.
        rotation: how many degrees either way it has learned.
        doubt: the log odds that a fit loses for each that its peak has under zero.
    """

    network: ConvNet
    mean: np.ndarray
    radius: float
    radii: np.ndarray
    shares: np.ndarray
    turns: bool
    rotation: float
    doubt: float

    def __post_init__(self) -> None:
        expect_within("the detector's outputs", self.network.outputs, OUTPUTS, OUTPUTS, int)
        expect("the detector's mean shape", self.mean, np.float64, None, 2)
        for sizes in self.radii, self.shares:
            expect("the detector's sizes", sizes, np.float64, 2)
            expect_within("each of the detector's sizes", sizes.min(), 1e-6, 1e12)
        expect_within("the detector's radius", self.radius, 1, 100)
        expect_within("the detector's rotation", self.rotation, 0, 180)
        expect_within("the detector's doubt", self.doubt, 0, 10)

    def predict(self, scenes: Sequence[Scene], fit: FitStarts, search: Search) -> list[list[Fit]]:
        peaks = [each[:2] if search.any_one else each for each in self.peaks(scenes, search.smallest)]
        mean, pairs = to_complex(self.mean), zip(scenes, peaks, strict=True)
        fits = iter(fit([Start(scene, to_points(a * mean + b)) for scene, each in pairs for _, a, b in each]))
        reason = "the detector sees too little of the object here"
        return [
            [penalised(next(fits), self.doubt * min(max(-odds, 0), 20), reason) for odds, *_ in each] for each in peaks
        ]

    def peaks(self, scenes: Sequence[Scene], smallest: float | None) -> list[list[tuple[float, complex, complex]]]:
        """For each scene, at least one peak's log odds and pose, the highest first."""
        alike = defaultdict(list)
        for number, scene in enumerate(scenes):
            for step in self._steps(scene, smallest):
                for tile, own in _tiles(scene.size, step):
                    alike[tile.width, tile.height].append((number, tile, own))
        found: list[list[tuple[float, complex, complex]]] = [[] for _ in scenes]
        for tiles in alike.values():
            outputs = self.network.run(np.array([tile.cut(scenes[number].colour) for number, tile, _ in tiles]))
            for (number, tile, own), output in zip(tiles, outputs, strict=True):
                found[number] += self._peaks_in(tile, own, output)
        ranked = (sorted(peaks, key=lambda peak: -peak[0]) for peaks in found)
        return [[first, *(peak for peak in others if peak[0] >= FAINT)] for first, *others in ranked]

    def _steps(self, scene: Scene, smallest: float | None) -> list[float]:
        """The image's pixels to one of the network's, at most an octave apart."""
        low, high = np.quantile(np.r_[self.radii, self.shares * scene.side], (0, 1)).tolist()
        low = max(smallest or low, self.radius / 2)
        octaves = math.log2(max(high / low, 1))
        count = max(math.ceil(octaves - 0.1), 1)
        return [low * 2 ** (octaves * (k + 0.5) / count) / self.radius for k in range(count)]

    def _peaks_in(self, tile: Window, own: complex, output: np.ndarray) -> Iterator[tuple[float, complex, complex]]:
        heat, cells = output[0], tile.cells
        padded = np.pad(heat, 1, constant_values=-np.inf)
        across = np.maximum(np.maximum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
        is_peak = heat >= np.maximum(np.maximum(across[:-2], across[1:-1]), across[2:])
        odds = np.where((abs(cells.real) <= own.real) & (abs(cells.imag) <= own.imag), heat.ravel(), -np.inf)
        chosen = np.union1d(np.flatnonzero(is_peak.ravel() & (odds >= FAINT)), odds.argmax())
        _, x, y, size, *turn = output.reshape(OUTPUTS, -1)[:, chosen].astype(float)
        a = self.radius * tile.step * np.exp(size.clip(-2, 2) / 2)
        if self.turns:
            axis = np.exp(0.5j * np.arctan2(turn[3], turn[2]))
            a = a * np.where(axis.real * turn[0] + axis.imag * turn[1] < 0, -axis, axis)
        b = tile.to_image(cells[chosen] + STRIDE * (x + 1j * y))
        return zip(odds[chosen].tolist(), a.tolist(), b.tolist(), strict=True)


def _tiles(size: tuple[int, int], step: float) -> Iterator[tuple[Window, complex]]:
    """Windows that cover an image, each with how far from its centre the peaks are its own, across and down."""
    counts = [math.ceil(length / step / (LARGEST_SIDE - 2 * OVERLAP)) for length in size]
    across, down = (length / step / count for length, count in zip(size, counts, strict=True))
    width, height = (
        max(math.ceil(own / UNIT), 2) * UNIT + 2 * OVERLAP * (count > 1)
        for own, count in zip((across, down), counts, strict=True)
    )
    for row in range(counts[1]):
        for column in range(counts[0]):
            centre = step * complex((column + 0.5) * across, (row + 0.5) * down) - (0.5 + 0.5j)
            yield Window(centre, complex(step), width, height), complex(across + STRIDE, down + STRIDE) / 2
