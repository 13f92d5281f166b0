"""Telling left specimens from right ones by their shapes."""

import numpy as np

from ..geometry import is_reflection, misfits, procrustes

CLEAR = 0.5  # a shape is clearly of one side if that side's mean misses it by under this share of what the other's does
CLEAR_SHARE = 0.9  # of the shapes, or the sides are only the two ends of one range of movement


def reflected(shapes: np.ndarray, expected: bool = False) -> np.ndarray:
    """A mask of the shapes that are mirror images of the majority.

    Args:
        expected: both sides are known to be there. Otherwise they must be two clear groups, and a triangle has none:
            its tip may as well have swung across.
    """
    flipped = np.zeros(len(shapes), bool)
    if shapes.shape[1] < (3 if expected else 4):
        return flipped
    mean = shapes[np.isnan(shapes).sum((1, 2)).argmin()]
    for _ in range(3):
        flipped = is_reflection(mean, shapes)
        if not flipped.any():
            return flipped
        if 2 * flipped.sum() > len(shapes):
            flipped = ~flipped & is_reflection(mean * (-1, 1), shapes)
        mean = procrustes(np.where(flipped[:, None, None], shapes * (-1, 1), shapes))[0]
    if expected:
        return flipped
    own, mirrored = misfits(mean, shapes)
    clear = np.minimum(own, mirrored) < CLEAR * np.maximum(own, mirrored)
    return flipped & clear if clear.mean() >= CLEAR_SHARE else np.zeros_like(flipped)
