"""Size and shape as numbers for statistics: centroid size, Procrustes coordinates and mode scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ..._core.errors import ActiveShapeError, warn
from ..._core.threads import one_blas_thread
from ...geometry import in_frame, to_complex
from ...geometry.shape_model import ShapeModel
from ...geometry.sides import flipped, reflected
from ...model.dataset import Dataset
from ...model.model import Model
from ...model.scheme import Scheme
from .named import Named, measure_dataset
from .naming import some_of
from .splines import slid

CORNER = 60  # degrees that a contour turns by. There, the chord between a point's neighbours is no tangent


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of N shapes of n points. Shape is measured at unit centroid size, in the tangent space of the mean shape.

    Attributes:
        centroid_sizes: (N,) the root of the summed squared distances of the points from their centre, in pixels.
        coordinates: (N, n, 2) each shape with its position, size and rotation removed.
        distances: (N,) the Procrustes distance from the mean shape.
        scores: (N, k) the coordinates along the modes, which are the principal components.
        variance_shares: (k,) the share of these shapes' variance along each mode.
        estimated: (N, n) which points were missing, and so estimated from the others.
        reflected: (N,) which shapes were mirror images, and so flipped.
        named: the scheme's own measurements, of the points as they were given.
        scheme: of the n points; its semilandmarks are those that slid.
        shape_model: the mean and the modes.
    """

    centroid_sizes: np.ndarray
    coordinates: np.ndarray
    distances: np.ndarray
    scores: np.ndarray
    variance_shares: np.ndarray
    estimated: np.ndarray
    reflected: np.ndarray
    named: Named
    scheme: Scheme
    shape_model: ShapeModel


@one_blas_thread
def measure(
    dataset: Dataset,
    shape_model: ShapeModel | None = None,
    *,
    reflect: bool = True,
    slide: bool | None = None,
    without: Sequence[str | int] = (),
    located_by: Model | None = None,
) -> Measurements:
    """Measure shapes against their own mean and modes, or those of a given model. No image is read.

    A shape with fewer than two distinct points has no size or shape: those measurements are NaN.

    Args:
        reflect: flip the shapes that are mirror images of the rest, with a warning that names them.
        slide: whether semilandmarks slide. By default the scheme's do. If it names none, True slides every point that
            lies inside a contour and is no corner.
        without: points that are no part of the shape, such as the ends of a ruler.
        located_by: the model that made these fits. It gives uncertainties to measurements that `locate` did not make.
    """
    kept = sorted(set(range(len(dataset.scheme))) - {dataset.scheme.index(point) for point in without})
    if not kept:
        raise ActiveShapeError("expected some points to be left for the shape, found none")
    scheme = _of_points(dataset.scheme, kept)
    if shape_model and len(shape_model.mean) != len(scheme):
        raise ActiveShapeError(f"expected the model's {len(shape_model.mean)} points, found shapes of {len(scheme)}")
    shapes = dataset.shapes.take(kept, 1)
    usable, given_mean = _usable(shapes), shape_model.mean if shape_model else None
    shapes = shapes[usable]

    def in_all_rows(values: np.ndarray, filler: float = np.nan) -> np.ndarray:
        spread = np.full((len(dataset), *values.shape[1:]), filler)
        spread[usable] = values
        return spread

    has_sides = "mirrored" in dataset.columns.get("side", ())  # as `locate` says
    mirrored = reflected(shapes, has_sides, given_mean) if reflect else np.zeros(len(shapes), bool)
    if mirrored.any():
        warn(f"reflected {some_of(dataset, in_all_rows(mirrored, False))}: each is a mirror image of the mean shape")
    shapes, missing = flipped(shapes, mirrored), np.isnan(shapes[..., 0])
    model = shape_model or _learned(shapes, scheme)
    shapes = model.complete_all(shapes)
    unit = np.sqrt(len(scheme))
    sizes = to_complex(shapes).std(1) * unit
    scheme = _with_sliders(scheme, slide, shapes)
    if scheme.semilandmarks:
        neighbours = scheme.neighbours()
        shapes = slid(shapes, {point: neighbours[point] for point in scheme.semilandmarks}, given_mean)
        model = shape_model or ShapeModel.learn(shapes)

    coordinates = in_all_rows(in_frame(model.mean, shapes) / unit)
    offsets = (coordinates - model.mean / unit).reshape(len(dataset), -1)
    distances, scores = np.linalg.norm(offsets, axis=1), offsets @ model.modes.reshape(-1, model.mean.size).T
    return Measurements(
        centroid_sizes=in_all_rows(sizes),
        coordinates=coordinates,
        distances=distances,
        scores=scores,
        variance_shares=scores[usable].var(0) / (offsets[usable].var(0).sum() or np.nan),
        estimated=in_all_rows(missing, False),
        reflected=in_all_rows(mirrored, False),
        named=measure_dataset(dataset, located_by),
        scheme=scheme,
        shape_model=model,
    )


def learn_shape_model(dataset: Dataset) -> ShapeModel:
    """The mean and modes of the shapes that have a size, all taken as of one side."""
    shapes = dataset.shapes[_usable(dataset.shapes)]
    return _learned(flipped(shapes, reflected(shapes)), dataset.scheme)


def _learned(shapes: np.ndarray, scheme: Scheme) -> ShapeModel:
    if (absent := np.isnan(shapes[..., 0]).all(0)).any():
        raise ActiveShapeError(
            f"expected every point in at least one shape, found {scheme.names[absent.argmax()]!r} in none"
        )
    return ShapeModel.learn(shapes)


def _of_points(scheme: Scheme, kept: list[int]) -> Scheme:
    """The names, contours and semilandmarks of some of a scheme's points. A contour breaks where it loses one."""
    if len(kept) == len(scheme):
        return scheme
    places = {point: index for index, point in enumerate(kept)}
    runs = [list(run) for contour in scheme.contours for inside, run in groupby(contour, places.__contains__) if inside]
    contours = tuple(tuple(places[point] for point in run) for run in runs if len(set(run)) > 1)
    part = Scheme(names=tuple(scheme.names[point] for point in kept), contours=contours)
    sliders = {places.get(point) for point in scheme.semilandmarks}
    return replace(part, semilandmarks=tuple(point for point in part.neighbours() if point in sliders))


def _with_sliders(scheme: Scheme, slide: bool | None, shapes: np.ndarray) -> Scheme:
    if not slide:
        return scheme if slide is None else replace(scheme, semilandmarks=())
    if scheme.semilandmarks:
        return scheme
    starts = {contour[0] for contour in scheme.contours}  # a closed contour needs one fixed point
    points, sliders = to_complex(shapes), []
    for point, (before, after) in scheme.neighbours().items():
        turns = np.angle((points[:, after] - points[:, point]) * (points[:, point] - points[:, before]).conj(), True)
        if point not in starts and np.median(abs(turns)) < CORNER:
            sliders.append(point)
    if not sliders:
        raise ActiveShapeError("expected a contour to slide along, found none or only corners: see --scheme")
    return replace(scheme, semilandmarks=tuple(sliders))


def _usable(shapes: np.ndarray) -> np.ndarray:
    points = to_complex(shapes)
    known = ~np.isnan(points)
    first = np.take_along_axis(points, known.argmax(1)[:, None], 1)
    usable = (known & (points != first)).any(1)
    if not usable.any():
        raise ActiveShapeError("expected a shape with two or more distinct points, found none")
    return usable
