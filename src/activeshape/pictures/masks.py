"""Regions enclosed by a scheme's closed contours."""

import numpy as np

from .._core.errors import ActiveShapeError
from ..model.scheme import Scheme


def closed_contours(scheme: Scheme) -> list[tuple[int, ...]]:
    """The contours that enclose a region, in the scheme's order."""
    return [contour for contour in scheme.contours if len(contour) > 3 and contour[0] == contour[-1]]


def contour_masks(points: np.ndarray, scheme: Scheme, size: tuple[int, int]) -> np.ndarray:
    """(k, height, width) booleans, one layer a closed contour, for an image of `size` (width, height).

    A pixel is in a region if its centre is. A contour with a missing point is an error, since its region is unknown.
    """
    contours = closed_contours(scheme)
    if not contours:
        raise ActiveShapeError("expected a scheme with a closed contour to make masks from, found none")
    if np.shape(points) != (len(scheme), 2):
        raise ActiveShapeError(f"points: expected {(len(scheme), 2)} like the scheme, found {np.shape(points)}")
    missing = [scheme.names[index] for contour in contours for index in contour if np.isnan(points[index]).any()]
    if missing:
        raise ActiveShapeError(f"expected every point of the closed contours, found {missing[0]!r} missing")
    return np.stack([_filled(points[list(contour)], *size) for contour in contours])


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union (the Jaccard index) of (..., height, width) masks; NaN where both are empty."""
    with np.errstate(invalid="ignore"):
        return np.count_nonzero(first & second, axis=(-2, -1)) / np.sum(first | second, axis=(-2, -1))


def _filled(ring: np.ndarray, width: int, height: int) -> np.ndarray:
    """The even-odd rule along each row. A drawn polygon takes in the pixels that an edge touches, inflating areas."""
    (x0, y0), (x1, y1) = ring[:-1].T, ring[1:].T
    rows = np.arange(height)[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    x = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings, (row, np.ceil(x).clip(0, width).astype(int)), True)
    return np.logical_xor.accumulate(crossings[:, :width], axis=1)
