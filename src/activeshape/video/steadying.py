"""Steady points without lag.

Averaging a point over time lags behind its motion. Here the last points are first carried along by the optical flow
between the two frames, which is far less noisy than a fit, and only what the new fit still disagrees by is averaged.
Flow misses a part that is small and fast, or that changes its look, as an eyelid does. So the pixels around each point
are averaged too, and where the new ones differ from them by more than noise, the new fit is taken as it is.
Points are complex numbers in this file, and a pose (a, b) takes the mean shape to the image by a * z + b.
"""

import math

import cv2
import numpy as np

from ..geometry import to_complex, to_matrix, to_points
from ..model import Model

DETAIL = 36  # pixels per radius of the patches that flow is measured on
MARGIN = 0.4  # radii around the mean shape
WINDOW = 16
LEAST_GAIN = 0.06  # of the new fit in the average

# In radii: the flow of one point against the rest, and the fit's distance from the carried point, that are no noise.
OWN_MOTION = 0.002
SURPRISE = 0.06

SPOT = np.add.outer(1j * np.arange(-3, 4), np.arange(-3, 4)).ravel().astype(np.complex64)  # offsets from a point
AVERAGE = np.full(len(SPOT), 1 / len(SPOT), np.float32)  # a product with this is quicker than `mean`
# A spot has changed when its squared difference reaches this many times the noise, plus this share of its own variance.
NOISE_MARGIN, CONTRAST_MARGIN = 4.0, 0.04
NOISE_GROWTH = 1.25  # the most that its estimate rises in a frame, since every spot may change at once
LEAST_NOISE = 1.0  # in squared grey levels


class Steadier:
    """Follows one object of a model."""

    def __init__(self, model: Model, grey: np.ndarray, points: np.ndarray) -> None:
        self._model = model
        self._corner = complex(*model.extent[0] - MARGIN)
        self._size = ((np.ptp(model.extent, axis=0) + 2 * MARGIN) * DETAIL).astype(int).tolist()
        self._points, self._gain = to_complex(points).copy(), np.ones(len(points))
        self._pose, self._patch = self._look(grey, self._points)
        self._spots, self._noise = self._spots_at(self._patch, self._pose, self._points), math.inf

    def update(self, grey: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The steadied form of the next frame's fit."""
        fitted = to_complex(points)
        (a, b), patch = self._look(grey, fitted)
        carried = self._carry(patch) * a + b
        # Each point's average starts afresh when it takes a fit whole, as the gains 1, 1/2, 1/3... of a running mean.
        least = np.maximum(self._gain / (1 + self._gain), LEAST_GAIN)
        spots = self._spots_at(patch, (a, b), carried)
        surprise = (abs(fitted - carried) / (SURPRISE * abs(a))) ** 4 + self._change(spots) ** 4
        self._gain = gain = (least + surprise) / (1 + surprise)
        self._points = carried + (fitted - carried) * gain
        self._spots += (spots - self._spots) * gain[:, None]
        self._pose, self._patch = (a, b), patch
        return to_points(self._points.copy())

    def _change(self, spots: np.ndarray) -> np.ndarray:
        """How far each point's look has left its average, where 1 is more than noise and small shifts explain."""
        differences = np.square(spots - self._spots) @ AVERAGE
        quiet = float(np.sort(differences)[len(spots) // 3]) + LEAST_NOISE
        self._noise = min(quiet, NOISE_GROWTH * self._noise)
        return differences / (NOISE_MARGIN * self._noise + CONTRAST_MARGIN * (np.square(self._spots) @ AVERAGE))

    def _spots_at(self, patch: np.ndarray, pose: tuple[complex, complex], points: np.ndarray) -> np.ndarray:
        """A row of pixels for each point, less their mean."""
        a, b = pose
        places = (((points - b) / a - self._corner) * DETAIL).astype(np.complex64)[:, None] + SPOT
        spots = cv2.remap(
            patch.astype(np.float32), places.real, places.imag, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return spots - (spots @ AVERAGE)[:, None]

    def _carry(self, patch: np.ndarray) -> np.ndarray:
        """Where the last points are in the new patch, in the frame of the mean shape."""
        a, b = self._pose
        last = (self._points - b) / a
        before = ((last - self._corner) * DETAIL).astype(np.complex64).view(np.float32).reshape(-1, 2)
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._patch,
            patch,
            before,
            before.copy(),
            winSize=(WINDOW, WINDOW),
            maxLevel=0,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.03),
        )
        flow = (after - before).view(np.complex64)[:, 0] / DETAIL
        flow = np.where(found[:, 0], flow, 0)
        shared = _shared_flow(last, flow, found[:, 0] + 1e-6)
        own = (flow - shared) * found[:, 0]
        strength = abs(own) ** 2
        return last + shared + own * strength / (strength + OWN_MOTION**2)

    def _look(self, grey: np.ndarray, points: np.ndarray) -> tuple[tuple[complex, complex], np.ndarray]:
        """The pose of a shape, and the object with that pose taken out, which leaves only small motions to measure."""
        a, b = self._model.pose(to_points(points))
        step, origin, (width, height) = a / DETAIL, a * self._corner + b, self._size
        if (shrink := round(abs(step))) > 1:  # average first, or noise and fine detail would alias
            corners = [origin + step * complex(x, y) for x in (0, width) for y in (0, height)]
            left, right = _span([corner.real for corner in corners], grey.shape[1], shrink)
            top, bottom = _span([corner.imag for corner in corners], grey.shape[0], shrink)
            if right > left and bottom > top:
                size = (right - left) // shrink, (bottom - top) // shrink
                grey = cv2.resize(grey[top:bottom, left:right], size, interpolation=cv2.INTER_AREA)
                step, origin = step / shrink, (origin - complex(left, top) + 0.5 + 0.5j) / shrink - 0.5 - 0.5j
        matrix = to_matrix(step, origin)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return (a, b), cv2.warpAffine(grey, matrix, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _shared_flow(points: np.ndarray, flow: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The part of the flow that one similarity explains."""
    weights = weights / weights.sum()
    centred = points - weights @ points
    return weights @ flow + centred * np.vdot(centred * weights, flow) / (weights @ abs(centred) ** 2 + 1e-12)


def _span(ends: list[float], length: int, multiple: int) -> tuple[int, int]:
    """The pixels of a row or column from the least to the greatest end, as a whole number of blocks."""
    start, stop = max(0, int(min(ends))), min(length, int(max(ends)) + 2 * multiple)
    return start, start + (stop - start) // multiple * multiple
