"""The direction across the contour at each landmark."""

from itertools import pairwise

import numpy as np

from ...geometry import to_complex, to_points
from ...model.scheme import Scheme


def neighbours_of(scheme: Scheme, mean: np.ndarray) -> np.ndarray:
    """(n, 2) the two points whose chord is each landmark's tangent.

    They are its neighbours on a contour, with itself at an open end. A point on no contour takes the two that are
    nearest in the mean shape, which finds an outline that the scheme does not state.
    """
    z = to_complex(mean)
    nearest = np.argsort(abs(z[:, None] - z), axis=1, kind="stable")
    neighbours = nearest[:, [1, 2] if len(z) > 2 else [0, -1]]
    for contour in scheme.contours:
        neighbours[list(contour)] = np.array(contour)[:, None]
        for before, after in pairwise(contour):
            neighbours[before, 1], neighbours[after, 0] = after, before
    return np.ascontiguousarray(neighbours, np.int64)


def normals_at(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(n, 2) unit vectors. Where the neighbours coincide, the normal is vertical."""
    ends = to_complex(points)[neighbours]
    chords = ends[:, 1] - ends[:, 0] + 1e-9
    return to_points(1j * chords / abs(chords))
