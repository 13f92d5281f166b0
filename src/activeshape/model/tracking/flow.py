"""For kernels: optical flow at a point, and the spot of pixels around one. Places are complex numbers.

References:
    Lucas and Kanade (1981), "An iterative image registration technique with an application to stereo vision".
"""

import math

import numpy as np
from numba import types

from ..._core.kernels.intrinsics import maximum, minimum, on_stack
from ..._core.kernels.jit import helper
from ..._core.kernels.simd import LANES, Vector, load, splat, store, total

WINDOW = 2 * LANES  # pixels along the one that flow is measured in
STRIDE = WINDOW + LANES  # of that window with a pixel all round it
SPOT = LANES  # pixels along a spot
ITERATIONS, SETTLED = 5, 0.03  # the most; a step in pixels after which there is no other
FLAT = 0.1  # the mean squared gradient, in the weakest direction, under which a window shows no motion

_room = on_stack(types.float32, (WINDOW + 2) * STRIDE)


@helper
def _square(picture: np.ndarray, centre: complex, side: int) -> tuple[int, float, float]:
    """Where a square of pixels begins, if it is kept inside the picture: the index, and the fractions beyond it."""
    x = minimum(maximum(centre.real - (side - 1) / 2, 0.0), picture.shape[1] - side - LANES)
    y = minimum(maximum(centre.imag - (side - 1) / 2, 0.0), picture.shape[0] - side - 1)
    return math.floor(y) * picture.shape[1] + math.floor(x), x - math.floor(x), y - math.floor(y)


@helper
def _between(picture: np.ndarray, at: int, across: float, down: float) -> Vector:
    upper, lower = load(picture, at), load(picture, at + picture.shape[1])
    upper = upper + (load(picture, at + 1) - upper) * splat(across)
    lower = lower + (load(picture, at + picture.shape[1] + 1) - lower) * splat(across)
    return upper + (lower - upper) * splat(down)


@helper
def _slope(window: np.ndarray, at: int, along: int, aside: int) -> Vector:
    """By Scharr's filter."""
    ahead = load(window, at + along - aside) + load(window, at + along + aside)
    behind = load(window, at - along - aside) + load(window, at - along + aside)
    return (ahead - behind) * splat(3 / 32) + (load(window, at + along) - load(window, at - along)) * splat(10 / 32)


@helper
def flow_at(before: np.ndarray, later: np.ndarray, place: complex) -> tuple[complex, bool]:
    """How far what is at a place in one float32 picture has moved in another of its size, and whether that shows."""
    window, slopes_x, slopes_y, width = _room(), _room(), _room(), before.shape[1]
    start, across, down = _square(before, place, WINDOW + 2)
    for y in range(WINDOW + 2):
        for x in range(0, STRIDE, LANES):
            store(window, y * STRIDE + x, _between(before, start + y * width + x, across, down))
    xx = xy = yy = splat(0)
    for y in range(WINDOW):
        for x in range(0, WINDOW, LANES):
            at = (y + 1) * STRIDE + x + 1
            slope_x, slope_y = _slope(window, at, 1, STRIDE), _slope(window, at, STRIDE, 1)
            store(slopes_x, at, slope_x)
            store(slopes_y, at, slope_y)
            xx, xy, yy = xx + slope_x * slope_x, xy + slope_x * slope_y, yy + slope_y * slope_y
    a, b, c = total(xx), total(xy), total(yy)
    if not a + c - math.hypot(a - c, 2 * b) > 2 * FLAT * WINDOW * WINDOW:
        return 0j, False
    centre, flow = complex(start % width + across, start // width + down) + (WINDOW + 1) * (0.5 + 0.5j), 0j
    for _ in range(ITERATIONS):
        start, across, down = _square(later, centre + flow, WINDOW)
        along_x = along_y = splat(0)
        for y in range(WINDOW):
            for x in range(0, WINDOW, LANES):
                at = (y + 1) * STRIDE + x + 1
                change = load(window, at) - _between(later, start + y * width + x, across, down)
                along_x, along_y = along_x + change * load(slopes_x, at), along_y + change * load(slopes_y, at)
        u, v = total(along_x), total(along_y)
        step = complex(c * u - b * v, a * v - b * u) / (a * c - b * b)
        flow += step
        if abs(step) < SETTLED:
            break
    return flow, abs(flow) < WINDOW


@helper
def read_spot(picture: np.ndarray, place: complex, out: np.ndarray) -> None:
    """SPOT x SPOT pixels, less their mean."""
    start, across, down = _square(picture, place, SPOT)
    light = splat(0)
    for y in range(SPOT):
        store(out, y * SPOT, _between(picture, start + y * picture.shape[1], across, down))
        light = light + load(out, y * SPOT)
    for y in range(SPOT):
        store(out, y * SPOT, load(out, y * SPOT) - splat(total(light) / (SPOT * SPOT)))
