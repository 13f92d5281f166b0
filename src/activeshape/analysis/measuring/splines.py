"""Thin-plate splines, and semilandmarks that slide to lessen their bending energy.

References:
    Bookstein (1997), Landmark methods for forms without landmarks, Medical Image Analysis 1(3).

Notes:
    As in geomorph's `gpagen`, a point slides along the chord between its neighbours, and is not put back on the curve.
    Unlike there, the slid shapes are centred and scaled anew.
"""

from collections.abc import Mapping

import numpy as np

from ...geometry import procrustes, to_complex, to_points

ROUNDS = 9  # as many as gpagen takes at most: the mean drifts along the curves, so more would not be better
SETTLED = 1e-3  # in radii: the root mean square slide of a last round
CHUNK = 2_000_000  # matrix entries solved at a time


def slid(shapes: np.ndarray, neighbours: Mapping[int, tuple[int, int]], mean: np.ndarray | None = None) -> np.ndarray:
    """(N, n, 2) complete shapes, with each key of `neighbours` slid towards `mean`, or towards their own mean."""
    sliders, (before, after) = list(neighbours), np.transpose(list(neighbours.values()))
    points = to_complex(shapes).copy()
    sizes = points.std(1, keepdims=True)
    for _ in range(ROUNDS):
        reference = procrustes(to_points(points))[0] if mean is None else mean
        energy = _inverse(to_complex(reference))[sliders, : len(reference)]
        chords = points[:, after] - points[:, before]
        tangents = chords / np.maximum(abs(chords), 1e-300)
        steps = _steps(tangents, points @ energy.T, energy[:, sliders])
        points[:, sliders] -= steps * tangents
        if np.sqrt(np.mean((steps / sizes) ** 2)) < SETTLED:
            break
    return to_points(points)


def warp(source: np.ndarray, target: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where the spline that takes the `source` points to the `target` ones takes (..., 2) other places."""
    knots = to_complex(source)
    weights = _inverse(knots)[:, : len(knots)] @ to_complex(target)
    return to_points(_basis(to_complex(places), knots) @ weights)


def _steps(tangents: np.ndarray, forces: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """How far back along its tangent each slider goes, for the least energy."""
    steps, size = np.empty(tangents.shape), CHUNK // energy.size + 1
    # Some slides bend nothing, such as that of every point along a straight line: a trace of stiffness holds them.
    ridge = (1e-9 * np.median(abs(energy.diagonal())) + 1e-12) * np.eye(len(energy))
    for start in range(0, len(tangents), size):
        rows = slice(start, start + size)
        directions = to_points(tangents[rows])
        stiffness = energy * (directions @ directions.swapaxes(1, 2)) + ridge
        steps[rows] = np.linalg.solve(stiffness, (tangents[rows].conj() * forces[rows]).real[..., None])[..., 0]
    return steps


def _basis(places: np.ndarray, knots: np.ndarray) -> np.ndarray:
    distances = abs(places[..., None] - knots)
    radial = distances**2 * np.log(np.maximum(distances, 1e-300))
    return np.concatenate([radial, np.stack([np.ones(places.shape), places.real, places.imag], -1)], -1)


def _inverse(knots: np.ndarray) -> np.ndarray:
    """Of the spline's equations. Its top left (n, n) block is the bending energy matrix. Knots may coincide."""
    rows = _basis(knots, knots)
    equations = np.vstack([rows, np.c_[rows[:, -3:].T, np.zeros((3, 3))]])
    return np.linalg.pinv(equations, 1e-12, hermitian=True)
