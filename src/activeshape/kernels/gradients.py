"""Gradients split into eight orientations, for the cascade's descriptor and for HOG. Part of the file format."""

import numpy as np

from .jit import helper
from .simd import LANES, broadcast, load, maximum, splat, sqrt, store

_ANGLES = np.arange(LANES) * 2 * np.pi / LANES
DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@helper
def orientation_channels(grey: np.ndarray, width: int, height: int, gradients: np.ndarray, out: np.ndarray) -> None:
    """Write a vector for each pixel of a float32 picture: its gradient, shared between the nearest directions.

    The vector of the pixel at (x + 1, y + 1) is number y * width + x; the last two of each row mean nothing.
    `width` is a multiple of 8, and `gradients` is room for three rows.
    """
    cosines, sines, zero = load(DIRECTIONS, 0), load(DIRECTIONS, LANES), splat(0)
    for row in range(height - 2):
        for column in range(0, width, LANES):
            at = (row + 1) * width + column + 1
            x, y = load(grey, at + 1) - load(grey, at - 1), load(grey, at + width) - load(grey, at - width)
            strength = sqrt(x * x + y * y)
            gain = splat(1) / sqrt(strength + splat(2))  # so that faint edges count beside strong ones
            store(gradients, column, x * gain)
            store(gradients, width + column, y * gain)
            store(gradients, 2 * width + column, strength * gain * splat(0.64))
        for column in range(width - 2):
            x, y = broadcast(gradients, column), broadcast(gradients, width + column)
            share = x * cosines + (y * sines - broadcast(gradients, 2 * width + column))
            store(out, (row * width + column) * LANES, maximum(share, zero))
