"""Carrying points from one image to another with no trained model (Wang et al., section III.A).

The points that both images have give the geometry. The patch around each carried point then refines its place.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core.threads import one_blas_thread
from ..geometry import pose, to_complex, to_matrix, to_points
from ..geometry.warping import halved, warped

LEVELS = (50, 100, 200, 400)  # samples across the image, from the first search to the last
PATCH = 8  # half the side of a patch, in samples
SEARCH = 8  # how far a patch may slide, in samples
RELUCTANCE = 0.2  # the correlation that a match at the edge of the search must gain over one at its middle
SHADING = 4  # the sigma, in samples, of the blur that is taken out
COMPANY = 32  # how far apart, in samples, points still tend to move together


@one_blas_thread
def by_geometry(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`target` with each NaN point put where the shared points carry its counterpart in `source`.

    The best similarity does most of it. What that leaves at the shared points is spread smoothly to their neighbours.
    """
    z, w = to_complex(source), to_complex(target)
    shared = ~np.isnan(z + w)
    a, b = pose(source, target)
    carried = a * z + b
    if shared.sum() > 2 and (size := z[shared].std()) > 0:
        closeness = np.exp(-abs(z[:, None] - z[shared]) / size)
        among_shared = closeness[shared] + 0.01 * np.eye(shared.sum())
        carried += closeness @ np.linalg.solve(among_shared, (w - carried)[shared])
    return to_points(np.where(np.isnan(w), carried, w))


@one_blas_thread
def transfer(source_image: np.ndarray, source: np.ndarray, target_image: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`target` with each NaN point predicted from the whole shape `source`, by geometry and then appearance."""
    zoom = max(target_image.shape) / max(source_image.shape)  # all there is to go by until two points are shared
    z, guesses = to_complex(source), to_complex(by_geometry(source * zoom, target))
    free, pyramids = np.isnan(target[:, 0]), ([source_image], [target_image])
    for level in LEVELS:
        spacing = max(source_image.shape) / level
        step = spacing * zoom * complex(pose(source * zoom, to_points(guesses))[0][0])
        shifts, doubts = np.zeros_like(z), np.full(len(z), 1e-3)
        for i in np.flatnonzero(free):
            patch, area = (
                _detail(pyramids[0], z[i], spacing, PATCH),
                _detail(pyramids[1], guesses[i], step, PATCH + SEARCH),
            )
            shifts[i], correlation = _best_shift(patch, area)
            doubts[i] += 0.3 * (1 - correlation) / (correlation**2 + 1e-3)
        # A point that matches poorly follows its neighbours, and the given points hold theirs still.
        closeness = np.exp(-abs(z[:, None] - z) / (COMPANY * spacing))
        guesses = guesses + free * step * (closeness @ np.linalg.solve(closeness + np.diag(doubts), shifts))
    return to_points(guesses)


def _detail(pyramid: list[np.ndarray], centre: complex, step: complex, half: int) -> np.ndarray:
    """A square of samples, `step` apart along its rows, less its shading. The pyramid grows as levels are needed."""
    level = int(np.clip(np.log2(abs(step)), 0, 12))
    while len(pyramid) <= level:
        pyramid.append(halved(pyramid[-1]))
    step, corner = complex(step) / 2**level, (centre - step * half * (1 + 1j)) / 2**level
    side = 2 * half + 1
    samples = warped(pyramid[level], to_matrix(step, corner), (side, side)).astype(float)
    return samples - _blur(side) @ samples @ _blur(side).T


@cache
def _blur(side: int) -> np.ndarray:
    """The matrix of a Gaussian blur, with the ends mirrored."""
    weights = np.exp(-0.5 * (np.arange(-4 * SHADING, 4 * SHADING + 1) / SHADING) ** 2)
    padded = np.pad(np.eye(side), ((4 * SHADING,), (0,)), "reflect")
    return sliding_window_view(padded, len(weights), axis=0) @ (weights / weights.sum())


def _correlations(patch: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Pearson's, of a square patch with each such part of a square area."""
    side, wide = len(patch), np.zeros((len(patch), len(area)))
    wide[:, :side] = patch - patch.mean()
    # With rows of one length, a correlation in two dimensions is one along the rows laid end to end.
    products = np.correlate(np.append(area, np.zeros(len(area) - 1)), wide.ravel()).reshape(-1, len(area))
    count = len(products)
    runs = np.tri(count, len(area), side - 1) - np.tri(count, len(area), -1)  # each row sums as many as the patch has
    spreads = runs @ area**2 @ runs.T - (runs @ area @ runs.T) ** 2 / patch.size
    return products[:, :count] / np.sqrt(np.maximum(spreads * np.vdot(wide, wide), 1e-6))


def _best_shift(patch: np.ndarray, area: np.ndarray) -> tuple[complex, float]:
    """Where `patch` lies in `area`, from its middle and to a fraction of a sample, and its correlation there."""
    if min(patch.std(), area.std()) < 0.3:
        return 0, 0
    correlation = _correlations(patch, area)
    offsets = np.arange(-SEARCH, SEARCH + 1)
    shifts = offsets + 1j * offsets[:, None]
    merit = correlation - RELUCTANCE * abs(shifts / SEARCH) ** 2
    best = merit.argmax()
    weights = np.exp((merit - merit.max()) / 0.05) * (abs(shifts - shifts.flat[best]) < 1.5)
    return complex((weights * shifts).sum() / weights.sum()), float(np.clip(correlation.flat[best], 0, 1))
