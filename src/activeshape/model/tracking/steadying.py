"""Steady points without lag.

Averaging a point over time lags behind its motion. Here the last points are first carried along by the optical flow
between the two frames, which is far less noisy than a fit, and only what the new fit still disagrees by is averaged.
Flow misses a part that is small and fast, or that changes its look, as an eyelid does. So the pixels around each point
are averaged too, and where the new ones differ from them by more than noise, the new fit is taken as it is.
Points are complex numbers in this file.
"""

import math

import numpy as np

from ..._core.kernels.intrinsics import maximum, minimum
from ..._core.kernels.jit import allocating_helper, helper
from ..._core.kernels.pyramid import Pyramid, warp
from ..._core.kernels.simd import LANES, load, splat, store, total
from ..model import Model
from .flow import SPOT, flow_at, read_spot

DETAIL = 36  # pixels per radius of the patches that flow is measured on
MARGIN = 0.4  # radii around the mean shape
REACH = 0.5  # radii beyond the points, within which all that is read lies
LEAST_GAIN = 0.06  # of the new fit in the average

# In pixels of a patch: the flow of one point against the rest, and the fit's distance from the carried point, that
# are no noise.
OWN_MOTION = 0.002 * DETAIL
SURPRISE = 0.06 * DETAIL

# A spot has changed when its squared difference reaches this many times the noise, plus this share of its own variance.
NOISE_MARGIN, CONTRAST_MARGIN = 4.0, 0.04
NOISE_GROWTH = 1.25  # the most that its estimate rises in a frame, since every spot may change at once
LEAST_NOISE = 1.0  # in squared grey levels

# An object's patches have its pose taken out, which leaves only small motions to measure. This is where they begin at
# the unit pose, and their width and height. With no window, nothing is steadied.
Window = tuple[complex, int, int]
NO_WINDOW = 0j, 0, 0

# An object's last patch and its noise; and for each point, its place in the patch, the gain of its next fit, and how
# the spot around it usually looks.
History = tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]
NO_HISTORY = np.empty((0, 0), np.float32), math.inf, np.empty(0, complex), np.empty(0), np.empty((0, 0), np.float32)


def window_on(model: Model) -> Window:
    width, height = ((np.ptp(model.extent, axis=0) + 2 * MARGIN) * DETAIL).astype(int).tolist()
    return complex(*model.extent[0] - MARGIN), (width // LANES + 2) * LANES, height


@allocating_helper
def steadied(
    pyramid: Pyramid, window: Window, a: complex, b: complex, points: np.ndarray, history: History
) -> tuple[np.ndarray, History]:
    """For kernels: the next frame's fit, which has the pose a and b, without its jitter; and a new history."""
    (corner, width, height), count, steady = window, len(points), points.copy()
    if not width:
        return steady, history
    step, origin, patch = a * (1 / DETAIL), a * corner + b, np.empty((height, width), np.float32)
    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    warp(pyramid.pixels, pyramid.levels, matrix, width, height, patch)
    places, gains, usual = np.empty(count, np.complex128), np.empty(count), np.empty((count, SPOT * SPOT), np.float32)
    for i in range(count):
        places[i] = (complex(points[i, 0], points[i, 1]) - origin) * step.conjugate() * (1 / _squared(step))
    if len(history[2]) != count:
        for i in range(count):
            gains[i] = 1
            read_spot(patch, places[i], usual[i])
        return steady, (patch, math.inf, places, gains, usual)
    noise = _average(history, patch, places, gains, usual)
    for i in range(count):
        place = places[i] * step + origin
        steady[i, 0], steady[i, 1] = place.real, place.imag
    return steady, (patch, noise, places, gains, usual)


@allocating_helper
def _carry(before: np.ndarray, patch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The places, moved by the flow that one similarity explains, and by their own where that is no noise."""
    moved, flows, weights = np.empty_like(places), np.empty_like(places), np.empty(len(places))
    mass, centre, shift, turn, spread = 0.0, 0j, 0j, 0j, 1e-12
    for i in range(len(places)):
        flow, found = flow_at(before, patch, places[i])
        flows[i], weights[i] = flow if found else 0j, found + 1e-6
        mass, centre, shift = mass + weights[i], centre + weights[i] * places[i], shift + weights[i] * flows[i]
    centre, shift = centre / mass, shift / mass
    for i in range(len(places)):
        arm = places[i] - centre
        turn, spread = turn + weights[i] * arm.conjugate() * (flows[i] - shift), spread + weights[i] * _squared(arm)
    for i in range(len(places)):
        shared = shift + (places[i] - centre) * turn / spread
        own = (flows[i] - shared) * weights[i]
        moved[i] = places[i] + shared + own * _squared(own) / (_squared(own) + OWN_MOTION * OWN_MOTION)
    return moved


@helper
def _squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@allocating_helper
def _average(history: History, patch: np.ndarray, places: np.ndarray, gains: np.ndarray, spots: np.ndarray) -> float:
    """Average the fit's places with the history's, write the new gains and usual spots, and give the new noise."""
    before, noise, last_places, last_gains, usual = history
    (count, area), carried = usual.shape, _carry(before, patch, last_places)
    differences, variances = np.empty(count), np.empty(count)
    for i in range(count):
        read_spot(patch, carried[i], spots[i])
        difference = variance = splat(0)
        for at in range(i * area, (i + 1) * area, LANES):
            change = load(spots, at) - load(usual, at)
            difference, variance = difference + change * change, variance + load(usual, at) * load(usual, at)
        differences[i], variances[i] = total(difference) / area, total(variance) / area
    noise = minimum(_lower_third(differences) + LEAST_NOISE, NOISE_GROWTH * noise)
    for i in range(count):
        # Each is 1 where it is more than noise and small shifts explain.
        distance = _squared(places[i] - carried[i]) / (SURPRISE * SURPRISE)
        changed = differences[i] / (NOISE_MARGIN * noise + CONTRAST_MARGIN * variances[i])
        surprise = distance * distance + changed * changed * changed * changed
        # Each point's average starts afresh when it takes a fit whole, as the gains 1, 1/2, 1/3... of a running mean.
        gains[i] = (maximum(last_gains[i] / (1 + last_gains[i]), LEAST_GAIN) + surprise) / (1 + surprise)
        places[i] = carried[i] + (places[i] - carried[i]) * gains[i]
        for at in range(i * area, (i + 1) * area, LANES):
            store(spots, at, load(usual, at) + (load(spots, at) - load(usual, at)) * splat(gains[i]))
    return noise


@helper
def _lower_third(values: np.ndarray) -> float:
    """The greatest that has no more than a third of them under it. A sort would take a second to compile."""
    found = 0.0
    for value in values:
        under = 0
        for k in range(np.uint64(len(values))):
            under += values[k] < value
        found = maximum(value if under <= len(values) // 3 else 0.0, found)
    return found
