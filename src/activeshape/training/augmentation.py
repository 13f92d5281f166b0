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
    sizes = np.sort(side / 50 / rng.uniform(0.02, 1, rng.integers(1, 120)))[::-1, None]
    count = len(sizes)
    centres = rng.integers(side, size=(count, 2))
    ends = (centres + rng.normal(0, 3 * sizes, (count, 2)) * rng.integers(0, 3, (count, 2))).astype(int)
    widths = (sizes[:, 0] * rng.random(count) ** 2).astype(int) + 1
    axes, angles = sizes * rng.uniform(1, 4, (count, 2)), rng.uniform(0, 180, count)
    columns = centres, ends, widths, axes, angles, rng.integers(256, size=count), rng.integers(3, size=count)
    for centre, end, width, axis, angle, shade, is_line in zip(*(each.tolist() for each in columns), strict=True):
        if is_line:
            cv2.line(picture, centre, end, shade, width)
        else:
            cv2.ellipse(picture, (centre, axis, angle), shade, -1)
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
    corners = pyramid.levels[:, 3:].reshape(-1, 2, 3) @ np.array([[*centre - half, 1], [*centre + half, 1]]).T
    spans = np.sort(corners, 2).round().astype(int).clip(0).tolist()
    for (start, width, height), ((left, right), (top, bottom)) in zip(
        pyramid.levels[:, :3].tolist(), spans, strict=True
    ):
        level = pixels[int(start) : int(start + width * height)].reshape(int(height), -1)
        if (part := level[top:bottom, left:right]).size:
            part[:] = cover = cv2.resize(cover, part.shape[::-1])
    return Pyramid(pixels, pyramid.levels), (abs(shape - centre) < half).all(1)
