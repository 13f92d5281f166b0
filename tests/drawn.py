"""Drawn objects with known landmarks: a lopsided fish with an eye and a stripe."""

import numpy as np
from PIL import Image

import activeshape as asm

OUTLINE = [(-1.5, 0), (-0.7, -0.7), (0.3, -0.9), (0.8, -0.2), (1.5, -0.7), (1.4, 0.5), (0.7, 0.25), (-0.4, 0.65)]
FISH = np.array([*OUTLINE, (-0.85, -0.15)])
NAMES = ("snout", "brow", "fin", "back", "tail_top", "tail_bottom", "vent", "belly", "eye")


def fish_shape(rng, centre=(120, 100), radius=40, degrees=0):
    points = (FISH * rng.normal(1, 0.05, 2) + rng.normal(0, 0.04, FISH.shape)) @ [1, 1j]
    points = points * radius * np.exp(1j * np.radians(degrees)) + complex(*centre)
    return np.c_[points.real, points.imag]


def background(rng, width=240, height=200):
    clouds = np.asarray(Image.fromarray(rng.normal(70, 12, (8, 8))).resize((width, height), Image.Resampling.BICUBIC))
    return (clouds + rng.normal(0, 2, clouds.shape)).clip(0, 255).astype(np.uint8)


def draw_fish(image, shape):
    """Draw in place, with smooth edges."""
    size = np.linalg.norm(shape[0] - shape[4])
    (left, top), (right, bottom) = np.array([shape.min(0) - size / 10, shape.max(0) + size / 10], int).clip(0)
    part = np.atleast_3d(image)[top : bottom + 2, left : right + 2]
    # From each pixel to each point.
    z = (shape @ [1, 1j])[:, None, None] - (left + np.arange(part.shape[1])) - 1j * (top + np.c_[: part.shape[0]])
    z = z.astype(np.complex64)
    starts, ends = z[:8], np.roll(z[:8], 1, axis=0)
    inside = abs(np.angle(ends * starts.conj()).sum(0)) > np.pi
    body, stripe = np.where(inside, 0, _distance(starts, ends).min(0)), _distance(z[2], z[7]) - size / 60
    for distance, shade in (body, 190), (stripe, 120), (abs(z[8]) - size * 0.0375, 20):
        cover = (1 - distance).clip(0, 1)[..., None]
        part[:] = (cover * shade + (1 - cover) * part).round()
    return image


def _distance(start, end):
    """From 0 to a segment."""
    way = end - start
    return abs(start - (start / (way + 1e-9)).real.clip(-1, 0) * way)


def drawn_dataset(count, seed=0):
    """Fish near the middle of 240 x 200 images, without boxes."""
    rng = np.random.default_rng(seed)
    shapes = [
        fish_shape(rng, rng.normal((120, 100), 6), rng.uniform(36, 44), rng.uniform(-10, 10)) for _ in range(count)
    ]
    images = [draw_fish(background(rng), shape) for shape in shapes]
    return asm.Dataset.from_arrays(images, shapes, scheme=asm.Scheme(names=NAMES, contours=((*range(8), 0),)))
