"""The compressed DCT profile (thesis, chapter 3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.checks import expect_within
from .._core.kernels.jit import allocating_kernel
from .._core.kernels.simd import LANES, broadcast, load, splat, store
from .._core.storage import storable
from .._core.threads import one_blas_thread
from .buffers import corner, normalised, padded_rows, run_length
from .dct_basis import dct_basis, zigzag
from .patch import PatchProfile, patches

_BASIS = dct_basis(LANES).astype(np.float32)
_ACROSS = np.ascontiguousarray(_BASIS.T)
_LONGEST_RUN = 16


@storable("dct profile")
@dataclass(frozen=True, kw_only=True)
class DctProfile(PatchProfile):
    """The first `coefficients` of a filtered patch's DCT in zig-zag order, normalised and equalised."""

    patch: int = 8
    coefficients: int = 25

    def __post_init__(self) -> None:
        super().__post_init__()
        name = f"coefficients of a patch of {self.patch} x {self.patch}"
        expect_within(name, self.coefficients, 2, self.patch**2, int)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """(coefficients, 2) where each element of the profile lies in the DCT.

        The zig-zag chooses them, and they are kept row by row: a Mahalanobis distance does not depend on the order.
        """
        return np.unique(zigzag(self.patch)[: self.coefficients], axis=0)

    @cached_property
    def _row_starts(self) -> np.ndarray:
        return np.searchsorted(self.frequencies[:, 0], np.arange(self.patch + 1))

    @cached_property
    def _basis_images(self) -> np.ndarray:
        down, across = dct_basis(self.patch).astype(np.float32)[self.frequencies.T]
        return (down[:, :, None] * across[:, None]).reshape(self.coefficients, -1)

    def describe(self, picture: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        if self.patch == LANES:
            return _describe(picture, places, self._row_starts, self.sigmoid / self.coefficients)
        with one_blas_thread:
            y = patches(picture, places, self.patch, 1.0, 0.0) @ self._basis_images.T
        return y / (abs(y) + self.sigmoid * abs(y).mean(1, keepdims=True) + 1e-12)


@allocating_kernel
def _describe(picture: np.ndarray, places: np.ndarray, row_starts: np.ndarray, by_sum: float) -> np.ndarray:
    """The thesis's 8 x 8 patch: a vector holds the eight horizontal frequencies of one row."""
    length, width = row_starts[LANES], picture.shape[1]
    rows, stride = padded_rows(len(places), length)
    across = np.empty((_LONGEST_RUN + LANES, LANES), np.float32)
    first = 0
    while first < len(places):
        at = corner(picture, places[first, 0], places[first, 1], LANES)
        count = run_length(places, first, _LONGEST_RUN)
        at = min(at, picture.size - (count + LANES - 2) * width - LANES)
        for y in range(count + LANES - 1):
            left = right = splat(0)
            for x in range(LANES // 2):
                left = left + broadcast(picture, at + y * width + x) * load(_ACROSS, x * LANES)
                right = right + broadcast(picture, at + y * width + x + 4) * load(_ACROSS, (x + 4) * LANES)
            store(across, y * LANES, left + right)
        for y in range(count):
            top, out = y * LANES, (first + y) * stride
            r0, r1, r2, r3 = load(across, top), load(across, top + 8), load(across, top + 16), load(across, top + 24)
            r4, r5 = load(across, top + 32), load(across, top + 40)
            r6, r7 = load(across, top + 48), load(across, top + 56)
            # Even basis functions are symmetric and odd ones antisymmetric, which halves the products.
            folded = (r0 + r7, r1 + r6, r2 + r5, r3 + r4), (r0 - r7, r1 - r6, r2 - r5, r3 - r4)
            for v in range(LANES):
                a, b, c, d = folded[0] if v % 2 == 0 else folded[1]
                outer = a * splat(_BASIS[v, 0]) + b * splat(_BASIS[v, 1])
                # Each row overwrites the frequencies that the row before does not keep.
                store(rows, out + row_starts[v], outer + c * splat(_BASIS[v, 2]) + d * splat(_BASIS[v, 3]))
            store(rows, out + length, splat(0))
        first += count
    return normalised(rows, len(places), length, by_sum, 1.0)
