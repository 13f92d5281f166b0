"""Drawn frames for the tests of tracking."""

import cv2
import numpy as np
from drawn import background, draw_fish, fish_shape

FISH = fish_shape(np.random.default_rng(3), centre=(90, 80))
OTHER = fish_shape(np.random.default_rng(4), centre=(380, 220), radius=34)


def film(scenes, noise=4):
    """A frame for each list of shapes."""
    rng, ground = np.random.default_rng(0), background(np.random.default_rng(1), 480, 300)
    for shapes in scenes:
        frame = ground.copy()
        for shape in shapes:
            draw_fish(frame, shape)
        yield (frame + rng.normal(0, noise, frame.shape)).clip(0, 255).astype(np.uint8)


def ids_along(frames, scenes, which):
    """The ids of the fits that are on one of two objects while the other is well away."""
    return {
        number
        for fits, shapes in zip(frames, scenes, strict=True)
        for number, fit in fits.items()
        if np.abs(fit.points - shapes[which]).mean() < 5 and np.abs(shapes[0] - shapes[1]).mean() > 30
    }


def marked(frame, shape, seed, contrast=60):
    """The fish gets blotches of its own."""
    inside = cv2.fillPoly(np.zeros_like(frame), [shape[:8].round().astype(np.int32)], 1)
    blotches = cv2.resize(np.random.default_rng(seed).normal(0, contrast, (40, 64)), frame.shape[::-1])
    return (frame + inside * blotches).clip(0, 255).astype(np.uint8)
