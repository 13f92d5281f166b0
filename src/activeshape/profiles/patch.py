"""The 2-D profile: a square of filter responses, normalised and equalised (thesis, section 2.1.5)."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect_within
from .._core.errors import ActiveShapeError
from .._core.kernels.jit import allocating_kernel
from .._core.kernels.simd import LANES, broadcast, load, splat, store
from .._core.storage import storable
from .base import Profile
from .buffers import corner, normalised, padded_rows

# Figure 3.4 of the thesis. They are applied by correlation.
MASKS = {
    name: np.array(mask, np.float32)
    for name, mask in {
        "identity": [[0, 0, 0], [0, 1, 0], [0, 0, 0]],
        "x": [[0, 0, 0], [0, -1, 1], [0, 0, 0]],
        "y": [[0, 0, 0], [0, -1, 0], [0, 1, 0]],
        "gradient": [[0, 0, 0], [0, -2, 1], [0, 1, 0]],
        "laplacian4": [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
        "laplacian8": [[1, 1, 1], [1, -8, 1], [1, 1, 1]],
    }.items()
}


@storable("patch profile")
@dataclass(frozen=True, kw_only=True)
class PatchProfile(Profile):
    """Equations 2.17 to 2.19 of the thesis.

    Attributes:
        patch: the side of the square, in pixels.
        mask: a name in `MASKS`.
        sigmoid: the constant c of y / (|y| + c), applied once the mean absolute value is 1.
    """

    patch: int = 13
    mask: str = "gradient"
    sigmoid: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        expect_within("patch", self.patch, 2, 24, int)
        expect_within("sigmoid", self.sigmoid, 1e-3, 1e9)
        if self.mask not in list(MASKS):
            raise ActiveShapeError(f"expected mask to be one of {', '.join(MASKS)}, found {self.mask!r}")

    @property
    def reach(self) -> int:
        return self.patch // 2 + 1

    def prepare(self, picture: np.ndarray) -> np.ndarray:
        return _correlate(picture, MASKS[self.mask])

    def describe(self, picture: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        return patches(picture, places, self.patch, self.sigmoid / self.patch**2, 1.0)


@allocating_kernel
def _correlate(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The picture as one long row, so the outermost pixels mean nothing."""
    width, out = picture.shape[1], np.empty_like(picture)
    out[0] = out[-1] = out[1, 0] = out[-2, -1] = 0
    a, b, c = broadcast(mask, 0), broadcast(mask, 1), broadcast(mask, 2)
    d, e, f = broadcast(mask, 3), broadcast(mask, 4), broadcast(mask, 5)
    g, h, i = broadcast(mask, 6), broadcast(mask, 7), broadcast(mask, 8)
    end = picture.size - width - 1
    for start in range(width + 1, end, LANES):
        at = min(start, end - LANES)
        above = a * load(picture, at - width - 1) + b * load(picture, at - width) + c * load(picture, at - width + 1)
        level = d * load(picture, at - 1) + e * load(picture, at) + f * load(picture, at + 1)
        below = g * load(picture, at + width - 1) + h * load(picture, at + width) + i * load(picture, at + width + 1)
        store(out, at, above + level + below)
    return out


@allocating_kernel
def patches(picture: np.ndarray, places: np.ndarray, side: int, by_sum: float, by_itself: float) -> np.ndarray:
    """(m, side * side) squares of a picture, row by row, `normalised`."""
    rows, stride = padded_rows(len(places), side * side)
    width = picture.shape[1]
    for k in range(len(places)):
        # The last vector of a row reads past the square, so that must not end the picture.
        at = min(
            corner(picture, places[k, 0], places[k, 1], side), picture.size - (side - 1) * width - side - LANES + 1
        )
        for y in range(side):
            for x in range(0, side, LANES):
                store(rows, k * stride + y * side + x, load(picture, at + y * width + x))
        store(rows, k * stride + side * side, splat(0))
    return normalised(rows, len(places), side * side, by_sum, by_itself)
