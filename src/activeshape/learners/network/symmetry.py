"""Whether the mirror image of an example is another example. If so, a network has twice as many to learn from."""

import numpy as np

from ...geometry import pose, to_complex
from ...geometry.assignment import cheapest_pairs
from ..common.examples import Examples

# How far the mirrored points may lie from their partners. A deviation is that of a point from shape to shape.
MOST_RADII, MOST_DEVIATIONS = 0.2, 0.8
SHAPELESS = 0.45  # in radii: with a larger deviation, there is no usual shape to go by


def mirror_partners(examples: Examples, has_way_up: bool) -> list[int] | None:
    """Which point each becomes in the mirror, going by the usual shape.

    The object may be symmetric, like a fly from above. Or it may face either way with only its near side marked, like
    a rat on a treadmill. The shapes are then of two kinds, and each is the mirror image of the other.
    """
    z, mean = to_complex(examples.labels), to_complex(examples.shape_model.mean)
    if not has_way_up:  # so its long axis is stood upright
        z = z / pose(examples.shape_model.mean, examples.shapes)[0] * 1j * np.exp(-0.5j * np.angle(mean @ mean))
    counts = examples.known.sum(1)
    z = z[counts >= np.median(counts)]  # one that lacks its head has another centre and size
    z = z - np.nanmean(z, 1, keepdims=True)
    z = z / (np.nanstd(z, 1, keepdims=True) + 1e-9)
    gaps = np.isnan(z) - np.isnan(z).mean(0)
    sides = gaps @ np.linalg.svd(gaps, full_matrices=False)[2][0]
    kind = sides > (sides.min() + sides.max()) / 2  # the mean would lie within the commoner kind
    for first, second in (z, z), sorted((z[kind], z[~kind]), key=len, reverse=True):
        if partners := _partners(-first.conj(), second):
            return partners if len(partners) > 2 or partners == sorted(partners) else None  # any two are symmetric
    return None


def _partners(shapes: np.ndarray, others: np.ndarray) -> list[int] | None:
    """If the usual points of two sets of shapes lie close in pairs, and each is its partner's partner.

    `shapes` are the more numerous, and show how much the points vary.
    """
    rows, columns = (np.flatnonzero(np.isfinite(each).sum(0) > len(each) / 3) for each in (shapes, others))
    if not len(rows) == len(columns) > 0:
        return None
    one, other = np.nanmean(shapes[:, rows], 0)[:, None], np.nanmean(others[:, columns], 0)
    tilt = np.angle(np.vdot(one, other[abs(one - other).argmin(1)]))  # the axis of symmetry is only roughly upright
    squares = abs(one * np.exp(1j * tilt) - other) ** 2
    variance = np.nanvar(shapes[:, rows], 0).mean()
    limit = min(MOST_RADII**2, MOST_DEVIATIONS**2 * variance) + 1e-9
    if variance > SHAPELESS**2 or squares.min(1).mean() > limit:  # the second spares a large shape the slow matching
        return None
    nearest = list(cheapest_pairs(squares).values())
    partners = np.full(shapes.shape[1], -1)
    partners[columns[nearest]], partners[rows] = rows, columns[nearest]
    is_paired = partners.min() >= 0 and (partners[partners] == np.arange(len(partners))).all()
    return partners.tolist() if is_paired and squares[:, nearest].diagonal().mean() <= limit else None
