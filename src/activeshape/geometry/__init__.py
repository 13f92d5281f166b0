"""Similarity transforms and Procrustes alignment.

Points are (..., n, 2) arrays of x, y, with NaN for a missing point. As complex numbers, a similarity is `a * z + b`.
"""

import math

import numpy as np

from .._core.kernels.intrinsics import minimum
from .._core.kernels.jit import helper, kernel


def to_complex(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def to_points(numbers: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(numbers, np.complex128)[..., None].view(np.float64)


def radius(points: np.ndarray) -> np.ndarray:
    """The root mean square distance of the points from their centre: the size of a shape."""
    return np.sqrt(np.nanvar(to_complex(points), axis=-1))


def pose(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complex a and b, each (..., 1), for which `a * source + b` is nearest `target`.

    Where the shared points have no extent, the answer is a shift.
    """
    z, w = to_complex(source), to_complex(target)
    z_centre, w_centre = z.mean(-1, keepdims=True), w.mean(-1, keepdims=True)
    if np.isnan(z_centre).any() or np.isnan(w_centre).any():
        shared = ~np.isnan(z + w)
        count = np.maximum(shared.sum(-1, keepdims=True), 1)
        z, w = np.where(shared, z, 0), np.where(shared, w, 0)
        z_centre, w_centre = z.sum(-1, keepdims=True) / count, w.sum(-1, keepdims=True) / count
        z = (z - z_centre) * shared
    else:
        z = z - z_centre
    spread, product = np.vecdot(z, z).real[..., None], np.vecdot(z, w - w_centre)[..., None]
    a = np.divide(product, spread, out=np.ones_like(product), where=abs(product) > 1e-12)
    return a, w_centre - a * z_centre


def pose_of_mean(mean: np.ndarray, points: np.ndarray) -> tuple[complex, complex]:
    """`pose` of a standardised mean in one complete shape, at a fraction of the cost."""
    cosine, sine, x, y = _frame_of(mean, np.ascontiguousarray(points, np.float64))
    return complex(cosine, sine), complex(x, y)


def posed(shape: np.ndarray, a: complex, b: complex) -> np.ndarray:
    """One shape as `a * z + b`. In a fit, NumPy's arithmetic would take longer to fetch from memory than to run."""
    out = np.empty(shape.shape)
    _pose_into(shape, a.real, a.imag, b.real, b.imag, out)
    return out


@kernel
def _pose_into(shape: np.ndarray, cosine: float, sine: float, x: float, y: float, out: np.ndarray) -> None:
    for i in range(shape.shape[0]):
        out[i, 0] = cosine * shape[i, 0] - sine * shape[i, 1] + x
        out[i, 1] = sine * shape[i, 0] + cosine * shape[i, 1] + y


@kernel
def centre_and_radius(points: np.ndarray) -> tuple[complex, float]:
    """Of one complete shape."""
    count, x, y, squares = points.shape[0], 0.0, 0.0, 0.0
    for i in range(count):
        x, y = x + points[i, 0] / count, y + points[i, 1] / count
    for i in range(count):
        squares += (points[i, 0] - x) * (points[i, 0] - x) + (points[i, 1] - y) * (points[i, 1] - y)
    return complex(x, y), math.sqrt(squares / count)


@kernel
def distance(points: np.ndarray, others: np.ndarray) -> float:
    """The root mean square distance between the points of two shapes."""
    count, squares = minimum(points.shape[0], others.shape[0]), 0.0
    for i in range(count):
        dx, dy = points[i, 0] - others[i, 0], points[i, 1] - others[i, 1]
        squares += dx * dx + dy * dy
    return math.sqrt(squares / count)


def align(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`source` moved, turned and scaled onto `target`."""
    a, b = pose(source, target)
    return to_points(a * to_complex(source) + b)


def is_reflection(mean: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Whether each shape is more like the mean's mirror image than like the mean. Two points are like both."""
    own, mirrored = (np.nanmean(abs(to_complex(align(mean * (x, 1), shapes) - shapes)) ** 2, -1) for x in (1, -1))
    return np.sqrt(mirrored) < np.sqrt(own) - 1e-6 * (radius(shapes) + 1e-12)


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 2 x 3 matrix that takes one shape onto another."""
    (a,), (b,) = pose(source, target)
    return to_matrix(a, b)


def to_matrix(a: complex, b: complex) -> np.ndarray:
    """The 2 x 3 matrix of `a * z + b`."""
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(..., 2) points moved by a 2 x 3 matrix."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def in_frame(mean: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The shapes in the frame of `mean`, with the pose of each taken out."""
    a, b = pose(mean, shapes)
    return to_points((to_complex(shapes) - b) / a)


def procrustes(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Generalised Procrustes analysis of (count, n, 2) shapes.

    Returns:
        The mean shape (centred, of radius 1, and turned as the shapes are on average), and the shapes in its frame,
        which lie in its tangent space.
    """
    mean = _standardised(shapes[np.isnan(shapes).sum((1, 2)).argmin()])
    for _ in range(20):
        previous, mean = mean, _standardised(np.nanmean(align(shapes, mean), axis=0))
        if np.allclose(previous, mean, atol=1e-9):
            break
    turns = pose(mean, shapes)[0]
    mean = to_points(to_complex(mean) * np.exp(1j * np.angle((turns / abs(turns)).sum())))
    return mean, in_frame(mean, shapes)


def _standardised(points: np.ndarray) -> np.ndarray:
    return (points - np.nanmean(points, axis=0)) / (radius(points) or 1)


@helper
def frame_of(mean: np.ndarray, points: np.ndarray) -> tuple[float, float, float, float]:
    """For kernels: `pose_of_mean`, as a.real, a.imag, b.real, b.imag. A shape with no extent gets a size of 1."""
    count = minimum(mean.shape[0], points.shape[0])
    cosine = sine = x = y = 0.0
    for i in range(count):
        cosine += mean[i, 0] * points[i, 0] + mean[i, 1] * points[i, 1]
        sine += mean[i, 0] * points[i, 1] - mean[i, 1] * points[i, 0]
        x += points[i, 0]
        y += points[i, 1]
    if not cosine * cosine + sine * sine > 1e-12:
        cosine = count
    return cosine / count, sine / count, x / count, y / count


_frame_of = kernel(frame_of)


@kernel
def inflate(mean: np.ndarray, points: np.ndarray, factor: float) -> None:
    """Multiply a shape's difference from a standardised mean at its pose, in place."""
    cosine, sine, x, y = frame_of(mean, points)
    for i in range(points.shape[0] * (factor != 1)):
        points[i, 0] += (factor - 1) * (points[i, 0] - (cosine * mean[i, 0] - sine * mean[i, 1] + x))
        points[i, 1] += (factor - 1) * (points[i, 1] - (sine * mean[i, 0] + cosine * mean[i, 1] + y))
