"""Ways to make an example harder: a poor start, something in front of the object, or no object at all."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..._core.kernels.pyramid import Pyramid
from ...geometry import radius, to_complex, to_points

CIRCLE = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)


def jittered(shapes: np.ndarray, rng: np.random.Generator, strength: float | np.ndarray = 1.0) -> np.ndarray:
    """Each shape shifted, scaled and turned at random: at strength 1, about as much as a detector errs."""
    z = to_complex(shapes)
    centre = z.mean(-1, keepdims=True)
    x, y, growth, turn = rng.normal(size=(4, *centre.shape)) * strength
    shift = 0.15 * z.std(-1, keepdims=True) * (x + 1j * y)
    return to_points((z - centre) * np.exp(0.1 * growth + 0.17j * turn) + centre + shift)


def clutter(rng: np.random.Generator, side: int = 128) -> np.ndarray:
    """A picture with no object: discs, bars and lines of every size, with the statistics of a photograph."""
    picture = Image.new("L", (side, side), int(rng.integers(256)))
    sizes = np.sort(side / 50 / rng.uniform(0.02, 1, rng.integers(1, 120)))[::-1, None]
    count = len(sizes)
    centres = rng.integers(side, size=(count, 2))
    ends = (centres + rng.normal(0, 3 * sizes, (count, 2)) * rng.integers(0, 3, (count, 2))).astype(int)
    widths = (sizes[:, 0] * rng.random(count) ** 2).astype(int) + 1
    axes, angles = sizes * rng.uniform(1, 4, (count, 2)), rng.uniform(0, 180, count)
    shades, is_line = rng.integers(256, size=count), rng.integers(3, size=(count, 1)) > 0
    way = to_complex(ends - centres)[:, None]
    lines = way * (CIRCLE.real > 0) + (widths * (widths > 1))[:, None] / 2 * CIRCLE * np.exp(1j * np.angle(way))
    discs = (axes[:, :1] * CIRCLE.real + 1j * axes[:, 1:] * CIRCLE.imag) / 2 * np.exp(1j * np.radians(angles))[:, None]
    outlines = (centres[:, None] + to_points(np.where(is_line, lines, discs))).round().reshape(count, -1)
    pen = ImageDraw.Draw(picture)
    for outline, shade in zip(outlines.tolist(), shades.tolist(), strict=True):
        pen.polygon(outline, shade)
    blurred = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2))))
    grain = rng.standard_normal(blurred.shape, np.float32) * 30 * rng.random() ** 6
    return (128 + (blurred - np.float32(128)) * rng.random() ** 2 + grain).clip(0, 255).astype(np.uint8)


def covered(
    pyramid: Pyramid, shape: np.ndarray, cover: np.ndarray, rng: np.random.Generator
) -> tuple[Pyramid, np.ndarray]:
    """A copy with the picture `cover` over part of the object, and a mask of the points under it."""
    size = radius(shape)
    centre, half = rng.choice(shape) + rng.normal(0, 0.2 * size, 2), size * rng.uniform(0.2, 0.65, 2)
    pixels, picture = pyramid.pixels.copy(), Image.fromarray(cover)
    corners = pyramid.levels[:, 3:].reshape(-1, 2, 3) @ np.array([[*centre - half, 1], [*centre + half, 1]]).T
    spans = np.sort(corners, 2).round().astype(int).clip(0).tolist()
    for (start, width, height), ((left, right), (top, bottom)) in zip(
        pyramid.levels[:, :3].tolist(), spans, strict=True
    ):
        level = pixels[int(start) : int(start + width * height)].reshape(int(height), -1)
        if (part := level[top:bottom, left:right]).size:
            picture = picture.resize(part.shape[::-1], Image.Resampling.BILINEAR)
            part[:] = np.asarray(picture)
    return Pyramid(pixels, pyramid.levels), (abs(shape - centre) < half).all(1)
