"""Windows: the parts of an image that the backbone is shown, and the grids of tokens that lie on them.

Places are complex numbers here. The numbers in this file are part of the file format.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.checks import expect, expect_within
from .._core.storage import storable
from ..geometry import pose_of_mean, to_points
from ..geometry.warping import warped
from ..model.scene import Scene
from .backbone import PATCH

OUTSIDE = (124, 116, 104)  # the colour beyond an image's edge: the one that the backbone takes for zero
LONGEST = 1.8  # of a window's sides over the other: even a line of points needs its surroundings
MOST_TOKENS = 4096


class Window(NamedTuple):
    """A grid of tokens on an image. A place in the window is in tokens from its centre.

    Attributes:
        centre: in the image.
        step: from one token to the next in its row, in the image.
        skew: how much of its conjugate is added to a place, which stretches the picture.
    """

    centre: complex
    step: complex
    rows: int
    columns: int
    skew: complex = 0

    @property
    def places(self) -> np.ndarray:
        """(rows * columns,) of the tokens in the window."""
        x, y = np.arange(self.columns) - (self.columns - 1) / 2, np.arange(self.rows) - (self.rows - 1) / 2
        return (x + 1j * y[:, None]).ravel()

    def to_image(self, places: np.ndarray) -> np.ndarray:
        return self.centre + self.step * (places + self.skew * places.conj())

    def from_image(self, places: np.ndarray) -> np.ndarray:
        skewed = (places - self.centre) / self.step
        return (skewed - self.skew * skewed.conj()) / (1 - abs(self.skew) ** 2)

    def distance(self, other: Window) -> float:
        """About how far apart the two windows' corners are, as a share of this one's side."""
        side = math.sqrt(self.rows * self.columns)
        other_side = other.step * math.sqrt(other.rows * other.columns)
        return math.hypot(abs(other.centre - self.centre), abs(other_side - self.step * side) / 2) / abs(
            self.step * side
        )

    def cut(self, scene: Scene) -> np.ndarray:
        """The pixels, as uint8 RGB."""
        width, height = self.columns * PATCH, self.rows * PATCH
        corner = complex(1 - width, 1 - height) / 2
        origin, right, down = self.to_image((corner + np.array([0, 1, 1j])) / PATCH)
        halvings = max(math.floor(math.log2(abs(self.step) / PATCH) + 0.4), 0)
        matrix = np.array([right - origin, down - origin, origin]) / 2**halvings
        return warped(scene.halved(halvings), np.array([matrix.real, matrix.imag]), (width, height), OUTSIDE)


@storable("framing")
@dataclass(frozen=True, eq=False)
class Framing:
    """How a window is laid around a shape.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        turns: whether the window turns with the shape. Otherwise it is upright.
        tokens: about how many it has.
        margin: around the points, as a share of the diagonal of their box.
    """

    mean: np.ndarray
    turns: bool
    tokens: int
    margin: float

    def __post_init__(self) -> None:
        expect("the framing's mean shape", self.mean, np.float64, None, 2)
        expect_within("a window's tokens", self.tokens, 16, MOST_TOKENS, int)
        expect_within("a window's margin", self.margin, 0.01, 10)

    def around(self, points: np.ndarray) -> Window:
        """From a complete shape."""
        turn = np.exp(1j * np.angle(pose_of_mean(self.mean, to_points(points))[0])) if self.turns else 1
        upright = points / turn
        low, high = complex(upright.real.min(), upright.imag.min()), complex(upright.real.max(), upright.imag.max())
        margins = 2 * self.margin * max(abs(high - low), PATCH)
        width, height = (high - low).real + margins, (high - low).imag + margins
        width, height = max(width, height / LONGEST), max(height, width / LONGEST)
        step = math.sqrt(width * height / self.tokens)
        return Window(turn * (low + high) / 2, turn * step, round(height / step), round(width / step))


def tiles(size: tuple[int, int], tokens: int, zoom: int) -> list[Window]:
    """Windows of about `tokens` each that cover an image, with `zoom` times as many along it as one would have."""
    width, height = size
    step = max(math.sqrt(width * height / tokens), max(size) / tokens) / zoom
    side = 1.5 * step * math.sqrt(tokens)  # a longer image is cut up, as attention costs the square of the tokens
    across, down = (max(zoom, math.floor(length / side)) for length in size)
    columns, rows = max(round(width / across / step), 1), max(round(height / down / step), 1)
    return [
        Window(complex((x + 0.5) * width / across - 0.5, (y + 0.5) * height / down - 0.5), step, rows, columns)
        for y in range(down)
        for x in range(across)
    ]
