"""Drawn objects with known landmarks: a lopsided fish with an eye and a stripe."""

import cv2
import numpy as np

import activeshape as asm

OUTLINE = [(-1.5, 0), (-0.7, -0.7), (0.3, -0.9), (0.8, -0.2), (1.5, -0.7), (1.4, 0.5), (0.7, 0.25), (-0.4, 0.65)]
FISH = np.array([*OUTLINE, (-0.85, -0.15)])
NAMES = ("snout", "brow", "fin", "back", "tail_top", "tail_bottom", "vent", "belly", "eye")


def fish_shape(rng, centre=(120, 100), radius=40, degrees=0):
    points = (FISH * rng.normal(1, 0.05, 2) + rng.normal(0, 0.04, FISH.shape)) @ [1, 1j]
    points = points * radius * np.exp(1j * np.radians(degrees)) + complex(*centre)
    return np.c_[points.real, points.imag]


def background(rng, width=240, height=200):
    clouds = cv2.resize(rng.normal(70, 12, (8, 8)), (width, height), interpolation=cv2.INTER_CUBIC)
    return (clouds + rng.normal(0, 2, clouds.shape)).clip(0, 255).astype(np.uint8)


def draw_fish(image, shape):
    """Draw in place, to a sixteenth of a pixel."""
    fixed, size = (shape * 16).round().astype(np.int32), np.linalg.norm(shape[0] - shape[4])
    cv2.fillPoly(image, [fixed[:8]], 190, cv2.LINE_AA, 4)
    cv2.line(image, fixed[2].tolist(), fixed[7].tolist(), 120, max(1, round(size / 40)), cv2.LINE_AA, 4)
    cv2.circle(image, fixed[8].tolist(), round(size * 0.6), 20, -1, cv2.LINE_AA, 4)
    return image


def drawn_dataset(count, seed=0):
    """Fish near the middle of 240 x 200 images, without boxes."""
    rng = np.random.default_rng(seed)
    shapes = [
        fish_shape(rng, rng.normal((120, 100), 6), rng.uniform(36, 44), rng.uniform(-10, 10)) for _ in range(count)
    ]
    images = [draw_fish(background(rng), shape) for shape in shapes]
    return asm.Dataset.from_arrays(images, shapes, scheme=asm.Scheme(names=NAMES, contours=((*range(8), 0),)))
