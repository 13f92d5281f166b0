"""The Mahalanobis distance of a profile from its landmark's training profiles (thesis, equation 2.11)."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.errors import ActiveShapeError
from .._core.kernels.jit import allocating_kernel
from .._core.kernels.simd import LANES, broadcast, load, splat, total
from .._core.storage import storable

BAND = 2 * LANES  # rows of the whitening matrix that the kernel takes at once
AT_ONCE = 5  # candidates that it takes at once: with BAND, ten of the sixteen vector registers


@storable("mahalanobis")
@dataclass(frozen=True, eq=False)
class Mahalanobis:
    """The cost of a profile g is |W (g - mean)|², and W is upper triangular, which halves the work.

    Attributes:
        length: of a profile.
        weights: (columns, BAND). Each landmark's W in bands of rows: first -W mean, then the columns that are not zero.
        bands: (n,) how many bands each landmark's W has.
    """

    length: int
    weights: np.ndarray
    bands: np.ndarray

    def __post_init__(self) -> None:
        expect_within("the profile's length", self.length, 1, 4096, int)
        expect("the whitening bands", self.bands, np.int64, None)
        for bands in self.bands.min(initial=1), self.bands.max(initial=1):
            expect_within("the whitening bands", bands, 1, -(-self.length // BAND), int)
        columns = (self.bands * (self.length + 1) - BAND * self.bands * (self.bands - 1) // 2).sum()
        expect("the whitening weights", self.weights, np.float32, int(columns), BAND)

    @classmethod
    def learn(cls, profiles: list[np.ndarray], shrinkage: float, subspace: float = 0.0) -> Mahalanobis:
        """With a `subspace`, the distance is from a profile to its reconstruction there (thesis, section 2.1.6)."""
        columns, bands = [], []
        for rows in profiles:
            mean, whitening = _whitening(rows, shrinkage, subspace)
            whitening = np.pad(whitening, ((0, -len(whitening) % BAND), (0, 0)))
            for first in range(0, len(whitening), BAND):
                band = whitening[first : first + BAND]
                columns.append(np.vstack([-band @ mean, band[:, first:].T], dtype=np.float32))
            bands.append(len(whitening) // BAND)
        return cls(profiles[0].shape[1], np.ascontiguousarray(np.concatenate(columns)), np.array(bands, np.int64))

    @property
    def point_count(self) -> int:
        return len(self.bands)

    def match(self, profiles: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, None]:
        if profiles.shape[1] != self.length:
            raise ActiveShapeError(f"expected profiles of length {self.length}, found {profiles.shape[1]}")
        return _distances(profiles, starts, self.weights, self.bands), None


def _whitening(rows: np.ndarray, shrinkage: float, subspace: float) -> tuple[np.ndarray, np.ndarray]:
    mean = rows.mean(0, dtype=np.float64)
    centred = rows - mean.astype(np.float32)
    covariance = (centred.T @ centred).astype(np.float64) / len(rows)
    # The second term stands in when the examples are all alike, or there is only one.
    floor = shrinkage * covariance.diagonal().mean() + 1e-6 * (mean**2).mean() + 1e-20
    if not subspace:
        return mean, np.linalg.cholesky(np.linalg.inv(covariance + floor * np.eye(len(mean)))).T
    variances, axes = np.linalg.eigh(covariance)
    left_out = max(int((np.cumsum(variances) <= (1 - subspace) * variances.sum()).sum()), 1)
    residual = (axes / np.sqrt(abs(variances) + floor)).T[:left_out]
    return mean, np.asarray(np.linalg.qr(residual, mode="r"))


@allocating_kernel
def _distances(profiles: np.ndarray, starts: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> np.ndarray:
    length = profiles.shape[1]
    out = np.empty(len(profiles) + AT_ONCE, np.float32)
    origin = 0
    for i in range(len(bands)):
        last = starts[i + 1] - 1
        for first in range(starts[i], last + 1, AT_ONCE):
            # A short batch repeats its last profile; the next landmark overwrites the surplus.
            a, b, c = first * length, min(first + 1, last) * length, min(first + 2, last) * length
            d, e = min(first + 3, last) * length, min(first + 4, last) * length
            sum_a = sum_b = sum_c = sum_d = sum_e = splat(0)
            at = origin
            for band in range(bands[i]):
                a0 = b0 = c0 = d0 = e0 = load(weights, at)
                a1 = b1 = c1 = d1 = e1 = load(weights, at + LANES)
                at += BAND
                for j in range(band * BAND, length):
                    upper, lower = load(weights, at), load(weights, at + LANES)
                    at += BAND
                    g = broadcast(profiles, a + j)
                    a0, a1 = a0 + upper * g, a1 + lower * g
                    g = broadcast(profiles, b + j)
                    b0, b1 = b0 + upper * g, b1 + lower * g
                    g = broadcast(profiles, c + j)
                    c0, c1 = c0 + upper * g, c1 + lower * g
                    g = broadcast(profiles, d + j)
                    d0, d1 = d0 + upper * g, d1 + lower * g
                    g = broadcast(profiles, e + j)
                    e0, e1 = e0 + upper * g, e1 + lower * g
                sum_a, sum_b, sum_c = sum_a + a0 * a0 + a1 * a1, sum_b + b0 * b0 + b1 * b1, sum_c + c0 * c0 + c1 * c1
                sum_d, sum_e = sum_d + d0 * d0 + d1 * d1, sum_e + e0 * e0 + e1 * e1
            out[first], out[first + 1], out[first + 2] = total(sum_a), total(sum_b), total(sum_c)
            out[first + 3], out[first + 4] = total(sum_d), total(sum_e)
        origin += BAND * (bands[i] * (length + 1) - BAND * bands[i] * (bands[i] - 1) // 2)
    return out[: len(profiles)]
