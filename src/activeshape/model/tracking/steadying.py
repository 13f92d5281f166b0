"""Steady points without lag.

Averaging a point over time lags behind its motion. Here the last points are first carried along by the optical flow
between the two frames, which is far less noisy than a fit, and only what the new fit still disagrees by is averaged.
Flow misses a part that is small and fast, or that changes its look, as an eyelid does. So the pixels around each point
are averaged too, and where the new ones differ from them by more than noise, the new fit is taken as it is.
Points are complex numbers in this file.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.kernels.intrinsics import maximum, minimum
from ..._core.kernels.jit import allocating_helper, allocating_kernel, helper
from ..._core.kernels.pyramid import Pyramid, warp
from ..._core.kernels.simd import LANES, load, splat, store, total
from ..fit import Fit
from ..model import Model
from ..scene import Scene
from .flow import SPOT, flow_at, read_spot
from .stretches import Stretch

DETAIL = 36  # pixels per radius of the patches that flow is measured on
MARGIN = 0.4  # radii around the mean shape
LEAST_GAIN = 0.06  # of the new fit in the average

# In pixels of a patch: the flow of one point against the rest, and the fit's distance from the carried point, that
# are no noise.
OWN_MOTION = 0.002 * DETAIL
SURPRISE = 0.06 * DETAIL

# A spot has changed when its squared difference reaches this many times the noise, plus this share of its own variance.
NOISE_MARGIN, CONTRAST_MARGIN = 4.0, 0.04
NOISE_GROWTH = 1.25  # the most that its estimate rises in a frame, since every spot may change at once
LEAST_NOISE = 1.0  # in squared grey levels


class Steadying:
    """Steadies each stretch by itself, unless it is turned off."""

    def __init__(self, model: Model, is_on: bool = True) -> None:
        self._model, self._is_on = model, is_on
        self._steadiers: dict[Stretch, Steadier] = {}

    def update(self, scene: Scene, stretches: Sequence[Stretch], fits: Sequence[Fit]) -> list[Fit]:
        """The next frame's fits, with points that the caller may edit."""
        earlier, self._steadiers, steadied = self._steadiers, {}, []
        for stretch, fit in zip(stretches, fits, strict=True):
            steadier = earlier.get(stretch)
            steadied.append(replace(fit, points=steadier.update(scene, fit.points) if steadier else fit.points.copy()))
            if self._is_on:
                self._steadiers[stretch] = steadier or Steadier(self._model, scene, fit.points)
        return steadied


class Steadier:
    """Follows one object of a model, in patches with its pose taken out, which leaves only small motions to measure."""

    def __init__(self, model: Model, scene: Scene, points: np.ndarray) -> None:
        self._model = model
        self._corner = complex(*model.extent[0] - MARGIN)
        width, height = ((np.ptp(model.extent, axis=0) + 2 * MARGIN) * DETAIL).astype(int).tolist()
        self._size = (width // LANES + 2) * LANES, height
        self._patch, self._noise, count = np.empty((0, 0), np.float32), math.inf, len(points)
        self._averages = _Averages(np.empty(count, complex), np.ones(count), np.empty((count, SPOT**2), np.float32))
        self.update(scene, points)

    def update(self, scene: Scene, points: np.ndarray) -> np.ndarray:
        """The steadied form of the next frame's fit."""
        a, b = self._model.pose(points)
        window = a / DETAIL, a * self._corner + b, *self._size
        points, self._patch, self._noise = _update(
            scene.showing(*window), *window, points, self._patch, self._noise, self._averages
        )
        return points


class _Averages(NamedTuple):
    """For each point: its place in the patch, the gain of its next fit, and how the spot around it usually looks."""

    places: np.ndarray
    gains: np.ndarray
    spots: np.ndarray


@allocating_kernel
def _update(
    pyramid: Pyramid,
    step: complex,
    origin: complex,
    width: int,
    height: int,
    points: np.ndarray,
    before: np.ndarray,
    noise: float,
    averages: _Averages,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The steadied points, the patch and the noise. Pixel z of a patch is the image at `step * z + origin`."""
    patch, steadied, fitted = np.empty((height, width), np.float32), points.copy(), np.empty_like(averages.places)
    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    warp(pyramid.pixels, pyramid.levels, matrix, width, height, patch)
    for i in range(len(fitted)):
        fitted[i] = (complex(points[i, 0], points[i, 1]) - origin) * step.conjugate() * (1 / _squared(step))
    if before.size:
        noise = _steady(before, patch, fitted, noise, averages.places, averages.gains, averages.spots)
    for i in range(len(fitted)):
        if not before.size:
            averages.places[i] = fitted[i]
            read_spot(patch, fitted[i], averages.spots[i])
        place = averages.places[i] * step + origin
        steadied[i, 0], steadied[i, 1] = place.real, place.imag
    return steadied, patch, noise


@allocating_helper
def _carry(before: np.ndarray, patch: np.ndarray, places: np.ndarray) -> None:
    """Move the places by the flow that one similarity explains, and by their own where that is no noise."""
    flows, weights = np.empty_like(places), np.empty(len(places))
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
        places[i] += shared + own * _squared(own) / (_squared(own) + OWN_MOTION * OWN_MOTION)


@helper
def _squared(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@allocating_helper
def _steady(
    before: np.ndarray,
    patch: np.ndarray,
    fitted: np.ndarray,
    noise: float,
    places: np.ndarray,
    gains: np.ndarray,
    usual: np.ndarray,
) -> float:
    """Bring the places, their gains and their `usual` spots up to date, and give the new estimate of the noise."""
    count, area = usual.shape
    _carry(before, patch, places)
    spots, differences, variances = np.empty_like(usual), np.empty(count), np.empty(count)
    for i in range(count):
        read_spot(patch, places[i], spots[i])
        difference = variance = splat(0)
        for at in range(i * area, (i + 1) * area, LANES):
            change = load(spots, at) - load(usual, at)
            difference, variance = difference + change * change, variance + load(usual, at) * load(usual, at)
        differences[i], variances[i] = total(difference) / area, total(variance) / area
    noise = minimum(_lower_third(differences) + LEAST_NOISE, NOISE_GROWTH * noise)
    for i in range(count):
        # Each is 1 where it is more than noise and small shifts explain.
        distance = _squared(fitted[i] - places[i]) / (SURPRISE * SURPRISE)
        changed = differences[i] / (NOISE_MARGIN * noise + CONTRAST_MARGIN * variances[i])
        surprise = distance * distance + changed * changed * changed * changed
        # Each point's average starts afresh when it takes a fit whole, as the gains 1, 1/2, 1/3... of a running mean.
        gains[i] = (maximum(gains[i] / (1 + gains[i]), LEAST_GAIN) + surprise) / (1 + surprise)
        places[i] += (fitted[i] - places[i]) * gains[i]
        for at in range(i * area, (i + 1) * area, LANES):
            store(usual, at, load(usual, at) + (load(spots, at) - load(usual, at)) * splat(gains[i]))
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
