"""Carrying points from one image to another with no trained model (Wang et al., section III.A).

The points that both images have give the geometry. The patch around each carried point then refines its place.
"""

import cv2
import numpy as np

from ..geometry import pose, to_complex, to_points

PATCH = 12  # half the side of a patch, in samples
SEARCH = 8  # how far a patch may slide, in samples
RELUCTANCE = 0.25  # the correlation that a match at the edge of the search must gain over one at its middle
WEAKEST_MATCH = 0.3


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


def transfer(source_image: np.ndarray, source: np.ndarray, target_image: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`target` with each NaN point predicted from its counterpart in `source`, by geometry and then appearance."""
    zoom = max(target_image.shape) / max(source_image.shape)  # all there is to go by until two points are shared
    guesses = to_complex(by_geometry(source * zoom, target))
    turn = zoom * complex(pose(source * zoom, target)[0][0])
    z = to_complex(source)
    shared = z[~np.isnan(z + to_complex(target))]
    extent = max(source_image.shape)
    pyramids = [source_image], [target_image]
    for i in np.flatnonzero(np.isnan(target[:, 0]) & ~np.isnan(z)):
        # Geometry is less sure the farther the nearest shared point is, so the search starts that much wider.
        reach = np.clip(abs(shared - z[i]).min(initial=extent) / 4, extent / 80, extent / 6)
        for spacing in reach / SEARCH, max(reach / SEARCH / 3, 0.5):
            patch = _sampled(pyramids[0], z[i], spacing, PATCH)
            area = _sampled(pyramids[1], guesses[i], spacing * turn, PATCH + SEARCH)
            guesses[i] += _best_shift(patch, area) * spacing * turn
    return to_points(guesses)


def _sampled(pyramid: list[np.ndarray], centre: complex, step: complex, half: int) -> np.ndarray:
    """A square of samples, `step` apart along its rows. The pyramid grows as coarser levels are needed."""
    level = int(np.clip(np.log2(abs(step)), 0, 12))
    while len(pyramid) <= level:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    step, corner = complex(step) / 2**level, (centre - step * half * (1 + 1j)) / 2**level
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pyramid[level], matrix, (2 * half + 1,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _best_shift(patch: np.ndarray, area: np.ndarray) -> complex:
    """Where `patch` lies in `area`, from its middle, to a fraction of a sample. Zero if nothing matches well."""
    if patch.std() < 0.5:
        return 0
    correlation = cv2.matchTemplate(area, patch, cv2.TM_CCOEFF_NORMED)
    offsets = np.arange(-SEARCH, SEARCH + 1)
    shifts = offsets + 1j * offsets[:, None]
    merit = correlation - RELUCTANCE * abs(shifts / SEARCH) ** 2
    best = merit.argmax()
    if correlation.flat[best] < WEAKEST_MATCH:
        return 0
    weights = np.exp((merit - merit.max()) / 0.03) * (abs(shifts - shifts.flat[best]) < 1.5)
    return complex((weights * shifts).sum() / weights.sum())
