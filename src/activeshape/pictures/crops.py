"""Cutting objects out of images."""

import numpy as np
from PIL import Image

from .._core.errors import ActiveShapeError
from ..geometry import similarity, transform
from ..geometry.warping import inverse, warped
from ..images import ImageSource, read_colour

LONGEST_SIDE = 8192


def aligned_crop(
    image: ImageSource,
    points: np.ndarray,
    mean_shape: np.ndarray,
    size: int | tuple[int, int] = 256,
    margin: float = 0.15,
) -> np.ndarray:
    """The object turned, scaled and moved onto the mean shape, as (height, width, 3) RGB; black outside the image.

    Args:
        points: (n, 2) the object's landmarks; NaN ones are skipped.
        mean_shape: (n, 2) at any position and scale, such as `model.shape_model.mean`.
        size: the side of a square, or width and height, in pixels.
        margin: the room on each side of the mean shape, as a fraction of the crop.
    """
    return resample(read_colour(image), crop_matrix(points, mean_shape, size, margin), size)


def crop_matrix(
    points: np.ndarray, mean_shape: np.ndarray, size: int | tuple[int, int] = 256, margin: float = 0.15
) -> np.ndarray:
    """The 2 x 3 matrix that takes image coordinates to those of `aligned_crop`."""
    points, mean_shape = np.asarray(points, float), np.asarray(mean_shape, float)
    if points.shape != mean_shape.shape:
        raise ActiveShapeError(f"points: expected {mean_shape.shape} like the mean shape, found {points.shape}")
    return matrix_onto(points, transform(mean_shape, framing(mean_shape, size, margin)))


def matrix_onto(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The 2 x 3 similarity that takes the points that are present nearest to their places."""
    if len(np.unique(points[np.isfinite(points).all(1)], axis=0)) < 2:
        raise ActiveShapeError("points: expected two or more distinct points to align by, found fewer")
    return similarity(points, places)


def framing(points: np.ndarray, size: int | tuple[int, int], margin: float) -> np.ndarray:
    """The 2 x 3 matrix that centres points in a picture, as large as the margin allows, without turning them."""
    if not 0 <= margin < 0.5:
        raise ActiveShapeError(f"margin: expected at least 0 and less than 0.5, found {margin}")
    sides, low, high = np.array(sides_of(size)), np.nanmin(points, 0), np.nanmax(points, 0)
    scale = (1 - 2 * margin) / (((high - low) / sides).max() or 64 / sides.min())  # a lone point gets 64 px around it
    return np.c_[scale * np.eye(2), (sides - 1) / 2 - scale * (low + high) / 2]


def resample(pixels: np.ndarray, matrix: np.ndarray, size: int | tuple[int, int]) -> np.ndarray:
    """An 8-bit picture moved by a similarity. Only the part that shows is read, and it is filtered if it shrinks."""
    width, height = sides_of(size)
    to_image = inverse(matrix)
    step = np.hypot(*to_image[0, :2])
    corners = transform(np.array([(0, 0), (width, 0), (0, height), (width, height)]), to_image)
    reach = 6 * max(step, 1)  # of the two filters together
    bounds = np.clip([corners.min(0) - reach, corners.max(0) + reach], 0, pixels.shape[1::-1]).astype(int)
    (left, top), (right, bottom) = bounds
    region = pixels[top:bottom, left:right]
    if not region.size:
        return np.zeros((height, width, *pixels.shape[2:]), np.uint8)
    extent = bounds[1] - bounds[0]
    if step > 1:
        columns, rows = np.ceil(extent / step).astype(int).tolist()
        region = np.asarray(Image.fromarray(region).resize((columns, rows), Image.Resampling.LANCZOS, reducing_gap=3))
    pitch = extent / region.shape[1::-1]
    to_region = (to_image - np.c_[np.zeros((2, 2)), bounds[0] + (pitch - 1) / 2]) / pitch[:, None]
    return warped(region, to_region, (width, height), outside=0, cubic=True)


def sides_of(size: int | tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = np.broadcast_to(np.asarray(size, float), 2).tolist()
    except (TypeError, ValueError) as error:
        raise ActiveShapeError(f"size: expected a side, or a width and a height, found {size!r:.40}") from error
    if not (1 <= width <= LONGEST_SIDE and 1 <= height <= LONGEST_SIDE):
        raise ActiveShapeError(f"size: expected sides of 1 to {LONGEST_SIDE} pixels, found {size}")
    return round(width), round(height)
