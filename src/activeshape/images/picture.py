"""One picture of a file before it is decoded, and how its stored pixels become those that are shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from .grey_levels import check_size


class Layout(NamedTuple):
    """How a picture is stored.

    Attributes:
        stored_size: the width and height of the pixels in the file.
        orientation: EXIF's, from 1 (upright) to 8.
        stretch: along x and y, what makes its pixels square.
        spacing: millimetres a pixel as shown, if stated.
    """

    stored_size: tuple[int, int]
    orientation: int = 1
    stretch: tuple[float, float] = (1, 1)
    spacing: float | None = None

    @property
    def is_turned(self) -> bool:
        return self.orientation != 1

    @property
    def is_stretched(self) -> bool:
        return self.stretch != (1, 1)

    @property
    def is_changed(self) -> bool:
        """Whether the pixels shown are other than those stored."""
        return self.orientation != 1 or self.stretch != (1, 1)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height as shown."""
        width, height = round(self.stored_size[0] * self.stretch[0]), round(self.stored_size[1] * self.stretch[1])
        return (height, width) if self.orientation >= 5 else (width, height)

    @property
    def matrix(self) -> np.ndarray:
        """The 2 x 3 affine map from a point on the stored pixels to the same point on those shown."""
        stretch = np.array(self.stretch, float)
        matrix = np.column_stack([np.diag(stretch), (stretch - 1) / 2])
        matrix = matrix[::-1] if self.orientation >= 5 else matrix
        for axis, step in enumerate(self._steps):
            if step < 0:
                matrix[axis] = (0, 0, self.size[axis] - 1) - matrix[axis]
        return matrix

    def shown(self, pixels: np.ndarray) -> np.ndarray:
        """The stored pixels, made square and turned upright."""
        if self.is_stretched:
            pixels = _stretched(_stretched(pixels, 1, self.stretch[0]), 0, self.stretch[1])
        if not self.is_turned:
            return pixels
        across, down = self._steps
        return (pixels.swapaxes(0, 1) if self.orientation >= 5 else pixels)[::down, ::across]

    @property
    def _steps(self) -> tuple[int, int]:
        """-1 for each of x and y that runs backwards, once the axes have been swapped."""
        return -1 if self.orientation in (2, 3, 6, 7) else 1, -1 if self.orientation in (3, 4, 7, 8) else 1


def _stretched(pixels: np.ndarray, axis: int, factor: float) -> np.ndarray:
    """So many times as long, by linear interpolation. Whole numbers of up to 16 bits keep their type."""
    if factor == 1:
        return pixels
    length = pixels.shape[axis]
    places = ((np.arange(round(length * factor)) + 0.5) / factor - 0.5).clip(0, length - 1)
    before, after = (pixels.take(side(places).astype(int), axis).astype(np.float32) for side in (np.floor, np.ceil))
    mixed = before + (after - before) * (places % 1).astype(np.float32).reshape(-1, *[1] * (pixels.ndim - axis - 1))
    return mixed.round().astype(pixels.dtype) if pixels.dtype in (np.uint8, np.uint16, np.int16) else mixed


@dataclass(frozen=True)
class Picture:
    """What a file's header says of one of its pictures.

    Attributes:
        decode: gives the pixels as shown, but in their own depth: grey or RGB, and perhaps alpha.
        jpeg: the undecoded image, if it is a JPEG, of which less may be decoded.
    """

    layout: Layout
    decode: Callable[[], np.ndarray]
    jpeg: Image.Image | None = None

    def __post_init__(self) -> None:
        check_size(*self.layout.size)

    @classmethod
    def of(cls, pixels: np.ndarray) -> Picture:
        return cls(Layout((pixels.shape[1], pixels.shape[0])), lambda: pixels)
