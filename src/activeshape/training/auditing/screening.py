"""Labels that are wrong whatever the pixels show: placeholders, points far outside the image, and gross outliers."""

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import align, pose, procrustes, radius, to_complex, to_points
from ...geometry.sides import reflected
from ...model.dataset import Dataset
from .doubts import Doubt, naming, of_points, without
from .settings import SETTINGS


def screen(dataset: Dataset) -> list[Doubt]:
    """All that it finds is left out."""
    doubts: list[Doubt] = []
    for check in _placeholders, _outside, _outliers:
        doubts += check(without(dataset, doubts))
    return doubts


def check_units(dataset: Dataset) -> None:
    size = np.median(radius(dataset.shapes))
    if len(dataset.scheme) > 1 and size < SETTINGS.least_radius:
        raise ActiveShapeError(
            f"expected shapes in pixels, found them too small to be that (a radius of {size:.2g}): if they are in real "
            "units or shares of the image, convert them to pixels"
        )


def _placeholders(dataset: Dataset) -> list[Doubt]:
    doubts = []
    for x, y in SETTINGS.placeholders:
        there = (dataset.shapes == (x, y)).all(2)
        there &= ~there.all(0)  # a point that is always there is the origin that the images were cut to
        if there.sum() > 1:
            for row in np.flatnonzero(there.any(1)).tolist():
                points = np.flatnonzero(there[row]).tolist()
                finding = f"{naming(dataset, points)} at {x},{y}, which is taken as missing"
                doubts.append(Doubt(row, tuple(points), finding, 0.0, left_out=True))
    return doubts


def _outside(dataset: Dataset) -> list[Doubt]:
    doubts = []
    for objects in dataset.by_image():
        try:
            width, height = size = np.array(dataset.size(objects[0]))
        except ActiveShapeError:  # whoever needs the pixels will say so
            continue
        for row in objects:
            beyond = np.maximum(-dataset.shapes[row], dataset.shapes[row] - (size - 1)).max(1)
            if (beyond >= 1).any() and not (beyond < 1).any():
                finding = f"no point is in the {width} x {height} image"
                doubts.append(Doubt(row, (), finding, np.inf, left_out=True))
            elif points := np.flatnonzero(beyond > SETTINGS.outside * size.max()).tolist():
                finding = f"{naming(dataset, points)} far outside the {width} x {height} image"
                doubts.append(Doubt(row, tuple(points), finding, np.inf, left_out=True))
    return doubts


def _outliers(dataset: Dataset) -> list[Doubt]:
    """A shape needs three points to hold its pose while others stray, and a few shapes to say what is usual."""
    rows = np.flatnonzero(np.isfinite(dataset.shapes[..., 0]).sum(1) >= 5)
    rows = rows[radius(dataset.shapes[rows]) > 0] if len(rows) else rows
    if len(rows) < 4 or np.isnan(dataset.shapes[rows, :, 0]).all(0).any():
        return []
    signs = np.where(reflected(dataset.shapes[rows])[:, None, None], (-1, 1), 1)
    offsets, expected = _from_usual(dataset.shapes[rows] * signs)
    usual = np.nanmedian(abs(offsets), axis=0) + np.nanquantile(abs(offsets), 0.9)
    gross = abs(offsets) > SETTINGS.gross + SETTINGS.gross_deviations * usual
    for i, point in np.argwhere(gross):
        gross[i, point] = (
            abs(offsets[:, point] - offsets[i, point]) < abs(offsets[i, point]) / 2
        ).sum() <= SETTINGS.company
    return [
        of_points(
            dataset,
            int(rows[i]),
            np.flatnonzero(gross[i]).tolist(),
            expected[i] * signs[i],
            radius(expected[i]).item(),
            True,
        )
        for i in np.flatnonzero(gross.any(1))
    ]


def _from_usual(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's complex offset from the median shape, in radii, and that shape on each: by least trimmed squares."""
    usual = np.nanmedian(align(shapes, procrustes(shapes)[0]), axis=0)
    usual /= radius(usual)
    z = to_complex(shapes)
    # A wild point drags a first pose anywhere, so begin without those that are furthest from the rest.
    distances = abs(z - to_complex(np.nanmedian(shapes, axis=1, keepdims=True)))
    trusted = distances <= 4 * np.nanmedian(distances, axis=1, keepdims=True)
    kept = np.ceil(0.7 * np.isfinite(z).sum(1, keepdims=True)).astype(int) - 1
    for _ in range(5):
        a, b = pose(usual, np.where(trusted[..., None], shapes, np.nan))
        offsets = (z - b) / a - to_complex(usual)
        trusted = abs(offsets) <= np.take_along_axis(np.sort(abs(offsets), axis=1), kept, axis=1)
    return offsets, to_points(a * to_complex(usual) + b)
