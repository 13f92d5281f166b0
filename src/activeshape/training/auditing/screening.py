"""Label errors that show in the coordinates alone: impossible points, swapped ones and strays."""

import numpy as np

from ..._core.errors import ActiveShapeError
from ...geometry import align, radius, to_complex, to_points
from ...geometry.sides import flipped, reflected
from ...model.dataset import Dataset
from .doubts import Doubt, mended, naming, of_points
from .settings import SETTINGS

# A shape with fewer points has no centre or pose that one error leaves standing. Fewer shapes do not say what is usual.
LEAST_POINTS, LEAST_SHAPES = 5, 4
POINTS_A_STRAY = 10  # if a larger share of the points is elsewhere, that may be a pose
SAMPLE = 200  # shapes, among which the most typical is sought


def screen(dataset: Dataset) -> list[Doubt]:
    """Each check sees the labels without those that the earlier ones have left out."""
    doubts: list[Doubt] = []
    for check in _placeholders, _outside, _out_of_reach, _odd_shapes:
        doubts += check(mended(dataset, doubts))
    return doubts


def check_units(dataset: Dataset) -> None:
    size = np.median(radius(dataset.shapes))
    if len(dataset.scheme) > 1 and size < SETTINGS.least_radius:
        raise ActiveShapeError(
            f"expected shapes in pixels, found them too small to be that (a radius of {size:.2g}): if they are in real "
            "units or shares of the image, convert them to pixels"
        )


def _placeholders(dataset: Dataset) -> list[Doubt]:
    """What people and programs write for a missing point."""
    doubts = []
    for value in -1, 0, 1:
        there = (dataset.shapes == value).all(2)
        there &= ~there.all(0)  # a point that is always there is the origin that the images were cut to
        for row in np.flatnonzero(there.any(1)).tolist():
            finding = f"a point is at {value},{value}, which usually stands for a missing point"
            doubts.append(Doubt(row, tuple(np.flatnonzero(there[row]).tolist()), finding, 0, weight=0))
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
                doubts.append(Doubt(row, (), finding, np.inf, weight=0))
            elif points := np.flatnonzero(beyond > SETTINGS.outside * size.max()).tolist():
                finding = f"{naming(dataset, points)} far outside the {width} x {height} image"
                doubts.append(Doubt(row, tuple(points), finding, np.inf, weight=0))
    return doubts


def _out_of_reach(dataset: Dataset) -> list[Doubt]:
    """Points that are further from the rest of their object than any pose could take them."""
    rows = np.flatnonzero(np.isfinite(dataset.shapes[..., 0]).sum(1) >= LEAST_POINTS)
    if len(rows) < LEAST_SHAPES:
        return []
    shapes = dataset.shapes[rows]
    distances = np.linalg.norm(shapes - np.nanmedian(shapes, axis=1, keepdims=True), axis=2)
    sizes = np.nanmedian(distances, axis=1, keepdims=True)
    # A large object reaches further. One that seems small may only be curled up, or lack its outer points.
    usual = np.ma.median(np.ma.masked_invalid(distances), axis=0).max()
    reaches = distances / (usual * np.maximum(sizes / (np.median(sizes) + 1e-9), 1) + 1e-9)
    doubts = []
    for row, reach in zip(rows.tolist(), reaches, strict=True):
        if points := np.flatnonzero(reach > SETTINGS.reach).tolist():
            finding = f"{naming(dataset, points)} far from the rest of the object"
            doubts.append(Doubt(row, tuple(points), finding, np.inf, weight=0))
    return doubts


def _odd_shapes(dataset: Dataset) -> list[Doubt]:
    """Shapes that become usual when two points change places, or without a few. Up to half may be odd alike."""
    rows = np.flatnonzero(np.isfinite(dataset.shapes).all((1, 2)) & (np.ptp(dataset.shapes, axis=1) > 0).any(1))
    if len(rows) < LEAST_SHAPES or len(dataset.scheme) < LEAST_POINTS:
        return []
    mirrored = reflected(dataset.shapes[rows])
    shapes = to_complex(flipped(dataset.shapes[rows], mirrored))
    shapes = shapes - shapes.mean(1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    # Distances are squared Procrustes distances. The usual shape is a real one, as a mean would blend two orders.
    sample = shapes[:: len(shapes) // SAMPLE + 1]
    spreads = np.sort(1 - abs(sample @ sample.conj().T) ** 2)[:, max(len(sample) // 2 - 1, 1)]
    spread = spreads.min() + 1e-6
    usual = sample[(spreads < 1.5 * spread).argmax()]  # of two orders that are equally common, the first
    odd = np.flatnonzero(1 - abs(shapes @ usual.conj()) ** 2 > SETTINGS.gain * spread)
    doubts = []
    for i in odd:
        doubt = _explained(dataset, int(rows[i]), usual.conj()) if mirrored[i] else None
        # A swap can make a shape look like a mirror image, so that is tried as the usual side too.
        if doubt := doubt or _explained(dataset, int(rows[i]), usual):
            doubts.append(doubt)
    return doubts


def _explained(dataset: Dataset, row: int, usual: np.ndarray) -> Doubt | None:
    """The swap or the stray points that make a shape unlike `usual`, which is complex, centred and of unit norm."""
    labels, count = dataset.shapes[row], len(usual)
    shape = to_complex(labels - labels.mean(0)) / (radius(labels) * np.sqrt(count))
    product = np.vdot(usual, shape)
    enough = (1 - abs(product) ** 2) / SETTINGS.gain

    swapped = 1 - abs(product - (shape - shape[:, None]) * (usual - usual[:, None]).conj()) ** 2
    if swapped.min() < enough:
        pair, expected = sorted(divmod(int(swapped.argmin()), count)), labels.copy()
        expected[pair] = labels[pair[::-1]]
        return of_points(dataset, row, pair, expected, radius(labels).item(), 1)._replace(undone=True)

    kept = np.ones(count, bool)
    for _ in range(max(count // POINTS_A_STRAY, 1)):
        lacking = _misfits_without_each(shape[kept], usual[kept])
        kept[np.flatnonzero(kept)[lacking.argmin()]] = False
        if lacking.min() < enough:
            expected = align(to_points(usual), np.where(kept[:, None], labels, np.nan))
            doubt = of_points(dataset, row, np.flatnonzero(~kept).tolist(), expected, radius(expected).item(), 1)
            return doubt._replace(weight=SETTINGS.stray / doubt.distance) if doubt.distance > SETTINGS.stray else None
    return None


def _misfits_without_each(shape: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The squared Procrustes distance of two complex shapes, with each point left out in turn."""
    z, w = shape - shape.mean(), usual - usual.mean()
    share = len(z) / (len(z) - 1)  # the centre moves too when a point is taken out
    norms = (np.vdot(z, z).real - share * abs(z) ** 2) * (np.vdot(w, w).real - share * abs(w) ** 2) + 1e-12
    return 1 - abs(np.vdot(w, z) - share * z * w.conj()) ** 2 / norms
