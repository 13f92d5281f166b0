"""Bending a crop, and its points with it, into what FairFace or its teacher seldom shows: shut eyes and profiles."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

EYES = ([36, 37, 38, 39], [36, 41, 40, 39]), ([42, 43, 44, 45], [42, 47, 46, 45])  # each one's upper and lower lid


def lid_lowered(crop: np.ndarray, points: np.ndarray, eye: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The skin above an eye stretched down over this share of it. A negative share widens the eye."""
    lids = [points[lid] for lid in EYES[eye]]
    if (np.diff(lids, axis=1)[..., 0] < 2).any():  # the far eye of a turned head
        return crop, points
    left, right = lids[0][[0, -1], 0]
    upper, lower = (np.polynomial.Polynomial.fit(*lid.T, 3) for lid in lids)

    def rows(x: float) -> tuple[np.ndarray, np.ndarray]:
        """The heights that bound the skin and the eye in one column, and how far each moves."""
        top = upper(x)
        gap = max(lower(x) - top, 0.01)
        return top + np.array([-0.3 * (right - left), 0, gap]), np.array([0, share * gap, 0])

    pixels = np.arange(len(crop), dtype=np.float32)
    xs, ys = np.meshgrid(pixels, pixels)
    for x in range(max(int(left) + 1, 0), min(int(right) + 1, len(crop))):
        heights, moves = rows(x)
        ys[:, x] -= np.interp(pixels, heights + moves, moves)
    drops = [np.interp(y, *rows(x)) if left < x < right else 0 for x, y in points]
    return cv2.remap(crop, xs, ys, cv2.INTER_LINEAR), points + np.outer(drops, (0, 1))


def turned(
    crop: np.ndarray, mesh: np.ndarray, points: np.ndarray, angle: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A crop, its 3-D mesh and its 3-D points as they would look with the head turned to the right by so many radians.

    This is face profiling (Zhu and others 2016), a row at a time.
    """
    pixels, pivot = np.arange(len(crop)), mesh.mean(0)

    def moved(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        return pivot[0] + (x - pivot[0]) * np.cos(angle) - (z - pivot[2]) * np.sin(angle)

    sources = []
    for row in moved(pixels, _depths(mesh, len(crop))):
        # The far side goes behind the near one.
        seen = row == (np.maximum.accumulate(row) if angle > 0 else np.minimum.accumulate(row[::-1])[::-1])
        sources.append(np.interp(pixels, row[seen], pixels[seen]))
    xs, ys = np.float32(sources), np.float32(np.broadcast_to(pixels[:, None], crop.shape))
    flat_mesh, flat_points = (np.c_[moved(each[:, 0], each[:, 2]), each[:, 1]] for each in (mesh, points))
    return cv2.remap(crop, xs, ys, cv2.INTER_LINEAR), flat_mesh, flat_points


def _depths(mesh: np.ndarray, side: int) -> np.ndarray:
    """Of the nearest surface at each pixel. What surrounds the mesh goes with its edge."""
    depths = np.full((side, side), np.nan, np.float32)
    for x, y, z in mesh[np.argsort(-mesh[:, 2])].tolist():
        cv2.circle(depths, (round(x), round(y)), 5, z, -1)
    nearest = distance_transform_edt(np.isnan(depths), return_distances=False, return_indices=True)
    return cv2.GaussianBlur(depths[tuple(nearest)], (0, 0), sigmaX=2.5, sigmaY=5)
