"""Smooth lines and dots. Pillow's have jagged edges, and lie only on whole pixels."""

import math

import numpy as np

from .._core.kernels.jit import helper, kernel


def draw_strokes(picture: np.ndarray, ends: np.ndarray, radius: float, colours: tuple[int, ...] | np.ndarray) -> None:
    """Paint RGB in place within `radius` of (k, 2, 2) segments, leaving out those with a missing end."""
    known = np.isfinite(ends).all((1, 2))
    paints = np.broadcast_to(colours, (len(ends), 3))[known]
    rows = np.column_stack([ends[known].reshape(-1, 4).clip(-1e9, 1e9), paints])
    _paint(picture, np.ascontiguousarray(rows, float), float(radius))


@helper
def _within(value: float, most: float) -> float:
    """From 0 to `most`, even if it is NaN."""
    return most if value > most else value if value > 0 else 0.0


@kernel
def _paint(picture: np.ndarray, strokes: np.ndarray, radius: float) -> None:
    height, width, reach = float(picture.shape[0]), float(picture.shape[1]), radius + 0.5
    for k in range(strokes.shape[0]):
        x0, y0 = strokes[k, 0], strokes[k, 1]
        dx, dy = strokes[k, 2] - x0, strokes[k, 3] - y0
        middle, half = y0 + dy / 2, abs(dy) / 2 + reach
        for y in range(int(_within(middle - half + 1, height)), int(_within(middle + half + 1, height))):
            # Only the part of the segment that is near this row, so that a slanting line costs no more than its area.
            start, end = _within((y - reach - y0) / dy, 1.0), _within((y + reach - y0) / dy, 1.0)
            centre, spread = x0 + dx * (start + end) / 2, abs(dx * (end - start)) / 2 + reach
            for x in range(int(_within(centre - spread + 1, width)), int(_within(centre + spread + 1, width))):
                along = _within(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 1.0)
                u, v = x - x0 - along * dx, y - y0 - along * dy
                cover = _within(reach - math.sqrt(u * u + v * v), 1.0)
                for c in range(3):
                    picture[y, x, c] = int(cover * strokes[k, 4 + c] + (1 - cover) * picture[y, x, c] + 0.5)
