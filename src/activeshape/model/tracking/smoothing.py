"""Smoothing tracks in both directions of time: a parabola is fitted to each point's nearby frames.

References:
    Savitzky and Golay (1964), "Smoothing and differentiation of data by simplified least squares procedures".
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from .tracked import Tracked

REACH = 3  # frames either way
LEAST_WEIGHT = 0.01


def smoothed(frames: Iterable[dict[int, Tracked]]) -> Iterator[dict[int, Tracked]]:
    """Points count by their confidence. Only frames of the same stretch count, so a jump stays a jump."""
    window: deque[dict[int, Tracked]] = deque([{}] * REACH, 2 * REACH + 1)
    for frame in itertools.chain(frames, [{}] * REACH):
        window.append(frame)
        if len(window) == window.maxlen:
            yield {number: _smoothed([each.get(number) for each in window]) for number in window[REACH]}


def _smoothed(window: list[Tracked | None]) -> Tracked:
    own = window[REACH]
    assert own is not None
    fits = {k - REACH: each.fit for k, each in enumerate(window) if each and each.stretch == own.stretch}
    if own.stretch is None or len(fits) <= 3:
        return own
    powers = np.vander(list(fits), 3, increasing=True)
    weights = np.maximum([fit.confidence for fit in fits.values()], LEAST_WEIGHT)
    weighted = weights.T[:, None] * powers.T  # (points, powers, frames)
    paths = np.stack([fit.points for fit in fits.values()], 1)
    return own._replace(fit=replace(own.fit, points=np.linalg.solve(weighted @ powers, weighted @ paths)[:, 0]))
