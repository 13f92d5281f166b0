"""Size and shape as numbers for statistics: centroid size, Procrustes coordinates and mode scores."""

from dataclasses import dataclass

import numpy as np

from .._core.errors import ActiveShapeError
from ..dataset import Dataset
from ..geometry import in_frame, radius
from ..shape_model import ShapeModel


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of N shapes of n points. Shape is measured at unit centroid size, in the tangent space of the mean shape.

    Attributes:
        centroid_sizes: (N,) the root of the summed squared distances of the points from their centre, in pixels.
        coordinates: (N, n, 2) each shape with its position, size and rotation removed.
        distances: (N,) the Procrustes distance from the mean shape.
        scores: (N, k) the coordinates along the modes, which are the principal components.
        variance_shares: (k,) the share of the shape model's variance along each mode.
        estimated: (N, n) which points were missing, and so estimated from the others.
    """

    centroid_sizes: np.ndarray
    coordinates: np.ndarray
    distances: np.ndarray
    scores: np.ndarray
    variance_shares: np.ndarray
    estimated: np.ndarray


def measure(dataset: Dataset, shape_model: ShapeModel | None = None) -> Measurements:
    """Measure shapes against their own mean and modes, or those of a given model. No image is read.

    A shape with fewer than two distinct points has no size or shape: all its measurements are NaN.
    """
    shapes, names, usable = dataset.shapes, dataset.scheme.names, _usable(dataset.shapes)
    shape_model = shape_model or learn_shape_model(dataset)
    if len(shape_model.mean) != len(names):
        raise ActiveShapeError(f"expected the model's {len(shape_model.mean)} points, found shapes of {len(names)}")

    def in_all_rows(values: np.ndarray) -> np.ndarray:
        spread = np.full((len(shapes), *values.shape[1:]), np.nan)
        spread[usable] = values
        return spread

    whole, unit = np.array([shape_model.complete(shape) for shape in shapes[usable]]), np.sqrt(len(names))
    coordinates = in_all_rows(in_frame(shape_model.mean, whole) / unit)
    offsets, variances = coordinates - shape_model.mean / unit, shape_model.deviations**2
    return Measurements(
        centroid_sizes=in_all_rows(radius(whole) * unit),
        coordinates=coordinates,
        distances=np.linalg.norm(offsets, axis=(1, 2)),
        scores=np.einsum("snd,knd->sk", offsets, shape_model.modes),
        variance_shares=variances / variances.sum(),
        estimated=np.isnan(shapes).any(2) & usable[:, None],
    )


def learn_shape_model(dataset: Dataset) -> ShapeModel:
    """The mean and modes of the shapes that have a size."""
    shapes = dataset.shapes[_usable(dataset.shapes)]
    if (absent := np.isnan(shapes).all((0, 2))).any():
        name = dataset.scheme.names[absent.argmax()]
        raise ActiveShapeError(f"expected every point in at least one shape, found {name!r} in none")
    return ShapeModel.learn(shapes)


def _usable(shapes: np.ndarray) -> np.ndarray:
    usable = ~np.isnan(shapes).all((1, 2))
    usable[usable] = radius(shapes[usable]) > 0
    if not usable.any():
        raise ActiveShapeError("expected a shape with two or more distinct points, found none")
    return usable
