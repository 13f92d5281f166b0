"""Bending a crop, and its points with it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from activeshape.geometry import to_complex, to_points


class Pull(NamedTuple):
    """A shift and a sideways stretch, which fade around a centre as a Gaussian does. Places are complex numbers."""

    centre: complex
    deviation: float
    shift: complex
    stretch: float = 0

    def at(self, z: np.ndarray) -> np.ndarray:
        offsets = z - self.centre
        return (self.shift + self.stretch * offsets.real) * np.exp(-0.5 * (abs(offsets) / self.deviation) ** 2)


def pulled(crop: np.ndarray, points: np.ndarray, pulls: Sequence[Pull]) -> tuple[np.ndarray, np.ndarray]:
    coarse = np.arange(0, len(crop), 4) + 1.5
    moves = cv2.resize(np.float32(to_points(sum(pull.at(coarse + 1j * coarse[:, None]) for pull in pulls))), crop.shape)
    ends = starts = to_complex(points)
    for _ in range(12):  # a move is known by where it ends
        ends = starts + sum(pull.at(ends) for pull in pulls)
    sources = np.indices(crop.shape, np.float32)[::-1].transpose(1, 2, 0) - moves
    return cv2.remap(crop, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), to_points(ends)


def heights(lines: Sequence[np.ndarray], xs: np.ndarray) -> np.ndarray:
    """(lines, xs) of smooth curves through some points each. None rises above the one before it."""
    curves = [np.polyval(np.polyfit(x - x[0], y, min(len(x) - 1, 4)), xs - x[0]) for x, y in map(np.transpose, lines)]
    return np.maximum.accumulate(curves)


def respaced(
    crop: np.ndarray, points: np.ndarray, lines: Sequence[list[int]], mixing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With lines that share their ends, such as the lids of an eye, moved up or down. The skin around them follows.

    The lines are given from the top, by their points. Each one's new height is a row of `mixing` times the old ones.
    """
    left, right = points[[lines[0][0], lines[0][-1]], 0]

    def knots(xs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(xs, lines + 2) old and new heights."""
        old, skin = heights([points[line] for line in lines], xs), 0.4 * (right - left)
        apart = 1e-3 * np.arange(len(lines))[:, None]
        return tuple(np.vstack([old[0] - skin, each + apart, old[-1] + skin]).T for each in (old, mixing @ old))

    xs, ys = np.indices(crop.shape, np.float32)[::-1]
    columns = np.arange(max(int(left) + 1, 0), min(int(right) + 1, len(crop)))
    for x, old, new in zip(columns, *knots(columns), strict=True):
        ys[:, x] -= np.interp(ys[:, x], new, new - old)
    moved, between = points.copy(), np.flatnonzero((points[:, 0] > left) & (points[:, 0] < right))
    for i, old, new in zip(between, *knots(points[between, 0]), strict=True):
        moved[i, 1] += np.interp(points[i, 1], old, new - old)
    return cv2.remap(crop, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), moved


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
