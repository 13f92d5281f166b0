"""Polygons, as (n, 2) corners in order."""

import numpy as np

from . import to_complex, to_points


def convex_hull(points: np.ndarray) -> np.ndarray:
    """The corners of the hull of (n, 2) complete points, in order around it, by Quickhull."""
    z = np.unique(to_complex(points))
    corners, edges = [], [(z[-1], z[0], z), (z[0], z[-1], z)]
    while edges:
        start, end, others = edges.pop()
        heights = ((others - start) * (end - start).conj()).imag
        beyond = (heights > 0) & (others != end)
        if beyond.any():
            apex = others[beyond][heights[beyond].argmax()]
            edges += [(apex, end, others[beyond]), (start, apex, others[beyond])]
        else:
            corners.append(start)
    return to_points(np.array(corners))


def in_polygon(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of (k, 2) points is inside by the even-odd rule, or on the outline."""
    starts = to_complex(corners) - to_complex(points)[:, None]
    ends = np.roll(starts, -1, axis=1)
    turns = starts.conj() * ends  # real and not positive if the point is on that edge
    crossings = ((starts.imag > 0) != (ends.imag > 0)) & ((turns.imag > 0) == (ends.imag > 0))
    return (crossings.sum(1) % 2 == 1) | ((turns.imag == 0) & (turns.real <= 0)).any(1)
