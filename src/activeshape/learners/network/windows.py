"""Windows: the parts of an image that a network is shown. Places are complex numbers here."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.checks import expect, expect_within
from ..._core.storage import storable
from ...geometry import to_complex
from ...geometry.warping import reduced, warped
from .architecture import GREY, STRIDE, UNIT

LARGEST_SIDE = 1024


class Window(NamedTuple):
    """A place in a window is in its pixels, from its centre.

    Attributes:
        centre: in the image.
        step: from one pixel to the next in its row, in the image.
        width, height: in pixels.
        skew: how much of its conjugate is added to a place, which stretches the picture.
        mirrored: whether it shows the image's mirror image.
    """

    centre: complex
    step: complex
    width: int
    height: int
    skew: complex = 0
    mirrored: bool = False

    @property
    def cells(self) -> np.ndarray:
        """The places of the network's answers, row by row."""
        return places(self.width // STRIDE, self.height // STRIDE) * STRIDE

    def to_image(self, z: np.ndarray) -> np.ndarray:
        z = -z.conj() if self.mirrored else z
        return self.centre + self.step * (z + self.skew * z.conj() if self.skew else z)

    def from_image(self, z: np.ndarray) -> np.ndarray:
        z = (z - self.centre) / self.step
        z = (z - self.skew * z.conj()) / (1 - abs(self.skew) ** 2)
        return -z.conj() if self.mirrored else z

    def cut(self, pixels: np.ndarray) -> np.ndarray:
        """Its picture, from a uint8 RGB image. Blocks of pixels are averaged first, so that no detail aliases."""
        corner = complex(1 - self.width, 1 - self.height) / 2
        z = self.to_image(corner + np.array([0, 1, 1j, -2 * corner.real, -2j * corner.imag, -2 * corner]))
        if (factor := int(abs(self.step) + 0.4)) > 1:
            (left, right), (top, bottom) = _span(z.real, factor, pixels.shape[1]), _span(z.imag, factor, len(pixels))
            pixels = reduced(pixels, factor, slice(top, bottom), slice(left, right))
            z = (z - complex(left, top) - (factor - 1) / 2 * (1 + 1j)) / factor
        matrix = np.array([z[1] - z[0], z[2] - z[0], z[0]])
        return warped(pixels, np.array([matrix.real, matrix.imag]), (self.width, self.height), (GREY,) * 3)


def _span(coordinates: np.ndarray, factor: int, length: int) -> tuple[int, int]:
    """Whole blocks that cover the coordinates, and at least one. They stay put as a window moves."""
    first = int(min(max(coordinates.min() - factor, 0), length - 1)) // factor * factor
    return first, min(max(math.ceil(coordinates.max() / factor + 2) * factor, first + factor), length)


@functools.lru_cache(maxsize=16)
def places(columns: int, rows: int) -> np.ndarray:
    """Of a grid's points from its centre, row by row."""
    return (np.arange(columns) - (columns - 1) / 2 + 1j * (np.c_[:rows] - (rows - 1) / 2)).ravel()


@storable("window layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """How a window is laid on an object.

    Attributes:
        mean: (n, 2) the standardised mean shape.
        turns: whether the window turns with the shape. Otherwise it is upright.
        width, height: in pixels.
        resolution: its pixels to a radius of the shape.
        middle: (2,) its centre, in radii from that of the shape.
    """

    mean: np.ndarray
    turns: bool
    width: int
    height: int
    resolution: float
    middle: np.ndarray

    def __post_init__(self) -> None:
        expect("the layout's mean shape", self.mean, np.float64, None, 2)
        expect("the layout's middle", self.middle, np.float64, 2)
        expect_within("the layout's resolution", self.resolution, 0.1, LARGEST_SIDE)
        for side in self.width, self.height:
            expect_within("a window's side", side, UNIT, LARGEST_SIDE, int)
            expect_within("what is left of a window's side", side % UNIT, 0, 0)

    def pose(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of (..., n) complete, complex shapes: the radius, turned as the window is, and the window's centre.

        That is the middle of the object. The mean of its points is often in its head, where two animals meet.
        """
        centre = shapes.mean(-1)
        offsets = shapes - centre[..., None]
        radius = np.sqrt(np.vecdot(offsets, offsets).real / len(self.mean)).clip(1, 1e6)
        a = radius * np.exp(1j * np.angle(offsets @ to_complex(self.mean).conj()) * self.turns)
        return a, centre + a * complex(*self.middle)

    def window(self, a: complex, b: complex) -> Window:
        """On an object at this pose."""
        return Window(b, a / self.resolution, self.width, self.height)
