"""Ways to make an example harder: a poor start, something in front of the object, or no object at all."""

import cv2
import numpy as np

from ..geometry import radius, to_complex, to_points
from ..kernels.pyramid import Pyramid


def jittered(shapes: np.ndarray, rng: np.random.Generator, strength: float | np.ndarray = 1.0) -> np.ndarray:
    """Each shape shifted, scaled and turned at random: at strength 1, about as much as a finder errs."""
    z = to_complex(shapes)
    centre = z.mean(-1, keepdims=True)
    x, y, growth, turn = rng.normal(size=(4, *centre.shape)) * strength
    shift = 0.15 * z.std(-1, keepdims=True) * (x + 1j * y)
    return to_points((z - centre) * np.exp(0.1 * growth + 0.17j * turn) + centre + shift)


def clutter(rng: np.random.Generator, side: int = 128) -> np.ndarray:
    """A picture of nothing: overlapping discs, bars and lines of every size, with the statistics of a photograph."""
    picture = np.full((side, side), rng.integers(256), np.uint8)
    for size in np.sort(side / 50 / rng.uniform(0.02, 1, rng.integers(1, 120)))[::-1]:
        centre, shade, kind = rng.integers(side, size=2), int(rng.integers(256)), rng.integers(3)
        if kind:
            end = (centre + rng.normal(0, 3 * size, 2) * rng.integers(0, 3, 2)).astype(int)
            cv2.line(picture, centre.tolist(), end.tolist(), shade, int(size * rng.random() ** 2) + 1)
        else:
            cv2.ellipse(
                picture, (centre.tolist(), (size * rng.uniform(1, 4, 2)).tolist(), rng.uniform(0, 180)), shade, -1
            )
    blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2))
    grain = rng.standard_normal(picture.shape, np.float32) * 30 * rng.random() ** 6
    return (128 + (blurred - np.float32(128)) * rng.random() ** 2 + grain).clip(0, 255).astype(np.uint8)


def covered(
    pyramid: Pyramid, shape: np.ndarray, cover: np.ndarray, rng: np.random.Generator
) -> tuple[Pyramid, np.ndarray]:
    """A copy with the picture `cover` over part of the object, and a mask of the points under it."""
    size = radius(shape)
    centre, half = rng.choice(shape) + rng.normal(0, 0.2 * size, 2), size * rng.uniform(0.2, 0.65, 2)
    pixels = pyramid.pixels.copy()
    for start, width, height, *matrix in pyramid.levels:
        corners = np.c_[[centre - half, centre + half], (1, 1)] @ np.reshape(matrix, (2, 3)).T
        (left, top), (right, bottom) = np.sort(corners, 0).round().astype(int).clip(0)
        level = pixels[int(start) : int(start + width * height)].reshape(int(height), -1)
        if (part := level[top:bottom, left:right]).size:
            part[:] = cover = cv2.resize(cover, part.shape[::-1])
    return Pyramid(pixels, pyramid.levels), (abs(shape - centre) < half).all(1)
