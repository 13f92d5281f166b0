"""Gradients split into eight orientations, for the cascade's descriptor and for HOG. Part of the file format."""

import numpy as np
from numba import types

from .intrinsics import maximum, minimum, on_stack
from .jit import helper
from .pairs import LARGEST, WORDS, broadcast_pair, high_product, load_pairs, pair_up, store_words
from .simd import LANES, Vector, inverse_sqrt, load, splat

UNIT = 1024  # what stands for 1 in a channel
STRONGEST = 7000  # no channel of an 8-bit picture is more
_ANGLES = np.arange(LANES).repeat(2) * 2 * np.pi / LANES
DIRECTIONS = (LARGEST * np.array([np.cos(_ANGLES), np.sin(_ANGLES)])).round().astype(np.int16)
RUN = 256  # pairs of pixels that go through each step together

_gradients = on_stack(types.int16, 3 * 2 * RUN)


@helper
def _compressed(x: Vector, y: Vector) -> tuple[Vector, Vector, Vector]:
    """A gradient, in halves of `UNIT`, and what a direction must take of it to count."""
    square = x * x + (y * y + splat(1e-12))
    strength = square * inverse_sqrt(square)
    # So that faint edges count beside strong ones: 2 * UNIT over the root of strength + 2.
    gain = inverse_sqrt(strength * splat(0.25 / (UNIT * UNIT)) + splat(0.5 / (UNIT * UNIT)))
    return x * gain, y * gain, strength * splat(0.32) * gain - splat(0.75)  # products round down


@helper
def orientation_channels(grey: np.ndarray, width: int, height: int, out: np.ndarray) -> None:
    """For each pixel of a float32 picture: its gradient, shared between the nearest directions, as int16.

    The rows go two at a time: pairs number y * width + x hold the pixel at (x + 1, 2 * y + 1) and the one below it.
    The last two of each row mean nothing. `width` is a multiple of 8, and `height` is even.
    """
    cosines, sines, zero = load_pairs(DIRECTIONS, 0), load_pairs(DIRECTIONS, WORDS), pair_up(splat(0), splat(0))
    gradients, count, upper, column = _gradients(), (height // 2 - 1) * width, width + 1, 0
    for first in range(0, count, RUN):
        run = minimum(RUN, count - first)
        for k in range(0, run, LANES):
            lower = upper + width
            across, down = load(grey, upper + 1) - load(grey, upper - 1), load(grey, lower) - load(grey, upper - width)
            x, y, least = _compressed(across, down)
            across, down = load(grey, lower + 1) - load(grey, lower - 1), load(grey, lower + width) - load(grey, upper)
            next_x, next_y, next_least = _compressed(across, down)
            store_words(gradients, 2 * k, pair_up(x, next_x))
            store_words(gradients, 2 * (RUN + k), pair_up(y, next_y))
            store_words(gradients, 2 * (2 * RUN + k), maximum(pair_up(least, next_least), zero))
            upper, column = (upper + LANES, column + LANES) if column + LANES < width else (lower + LANES, 0)
        for eight in range(0, run, LANES):
            for j in range(LANES):  # which unrolls it
                k = eight + j
                along = high_product(broadcast_pair(gradients, 2 * k), cosines)
                along = along + high_product(broadcast_pair(gradients, 2 * (RUN + k)), sines)
                share = along - broadcast_pair(gradients, 2 * (2 * RUN + k))
                store_words(out, (first + k) * WORDS, maximum(share, zero))
