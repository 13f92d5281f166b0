"""Gabor jets, their two similarities and the displacement that their phases tell (Wang et al., section III.B).

A jet is 40 complex coefficients, 5 wavelengths by 8 orientations, kept as 40 real parts and then 40 imaginary parts.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._core.checks import expect, expect_within
from .._core.errors import ActiveShapeError
from .._core.kernels.jit import allocating_kernel, helper
from .._core.kernels.simd import LANES, Vector, broadcast, load, splat, sqrt, store, total
from .._core.storage import storable
from .base import Appearance, Matches, Profile
from .buffers import corner, run_length

WAVELENGTHS = 2 ** ((4 + np.arange(5)) / 2)  # equation 16
_ANGLES = np.arange(LANES) * np.pi / LANES
WAVE_VECTORS = 2 * np.pi / WAVELENGTHS[:, None, None] * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]  # (5, 8, 2)
RADII = np.ceil(3 * 0.75 * WAVELENGTHS).astype(np.int64)  # the kernels end at three times sigma
SIMILARITIES = ("phase", "magnitude")

_HALF, _REACH, _LONGEST_RUN = 40, int(RADII[-1]), 8
_SPAN = 88  # the longest kernel and run, in whole vectors
_WAVES = np.ascontiguousarray(WAVE_VECTORS.reshape(_HALF, 2).T, np.float32)
_FARTHEST = 4.0  # pixels: beyond it the phases of most wavelengths have wrapped


def _waves(frequencies: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(5, frequencies, offsets) one factor of each kernel: a round Gaussian times a plane wave is separable."""
    offsets, sigmas = offsets[:, None], 0.75 * WAVELENGTHS[:, None, None]
    envelope = np.exp(-0.5 * (offsets / sigmas) ** 2) * (abs(offsets) <= RADII[:, None, None])
    return envelope * np.exp(-1j * frequencies[..., None] * offsets)


def _filters() -> tuple[np.ndarray, np.ndarray]:
    # Along x, orientations 5 to 7 are the conjugates of 3 to 1, and 4 is real: nine filters serve all eight.
    # Each is symmetric or antisymmetric, so one side is kept, and the centre is halved as it is counted twice.
    x = _waves(WAVE_VECTORS[:, :5, 0], np.tile(np.arange(_REACH + 1), (5, 1)))
    x[..., 0] /= 2
    # The kernels of phase -π/4 and +π/4 are the real and imaginary parts of exp(i (π/4 - k·x)).
    y = _waves(WAVE_VECTORS[..., 1], np.arange(_SPAN) - RADII[:, None]) * np.exp(0.25j * np.pi)
    along_x, along_y = np.concatenate([x.real, x.imag[:, :4]], 1).transpose(0, 2, 1), np.stack([y.real, y.imag], 2)
    return np.ascontiguousarray(along_x, np.float32), np.ascontiguousarray(along_y, np.float32)


_FILTERS = _filters()


@storable("gabor bunch")
@dataclass(frozen=True, eq=False)
class Bunch:
    """A few typical jets for each landmark. A candidate is as good as its best match among them.

    Attributes:
        jets: (n, count, 80), each of unit length.
        phases: compare by equation 19, at the displacement of equation 20. Otherwise by magnitudes, equation 18.
    """

    jets: np.ndarray
    phases: bool

    def __post_init__(self) -> None:
        expect("the jets", self.jets, np.float32, None, None, 2 * _HALF)
        expect_within("bunch", self.jets.shape[1], 1, 1000, int)

    @property
    def point_count(self) -> int:
        return len(self.jets)

    def match(self, profiles: np.ndarray, starts: np.ndarray) -> Matches:
        if profiles.shape[1] != 2 * _HALF:
            raise ActiveShapeError(f"expected jets of length {2 * _HALF}, found {profiles.shape[1]}")
        return _match(profiles, starts, self.jets, bool(self.phases))


@storable("gabor profile")
@dataclass(frozen=True, kw_only=True)
class GaborProfile(Profile):
    """Jets of unit length.

    Attributes:
        bunch: how many jets stand for a landmark: the centres of as many clusters. 1 is the mean jet.
        similarity: which of `SIMILARITIES` chooses the best pixel. The phases then place the point between pixels.
    """

    bunch: int = 1
    similarity: str = "phase"

    def __post_init__(self) -> None:
        super().__post_init__()
        expect_within("bunch", self.bunch, 1, 1000, int)
        if self.similarity not in SIMILARITIES:
            raise ActiveShapeError(f"expected similarity to be {' or '.join(SIMILARITIES)}, found {self.similarity!r}")

    @property
    def reach(self) -> int:
        return _REACH + 1

    def prepare(self, picture: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(picture.T)  # candidates come column by column, and a vector reads along a row

    def describe(self, picture: np.ndarray, places: np.ndarray, normals: np.ndarray | None) -> np.ndarray:
        return _jets(picture, places, *_FILTERS)

    def learn(self, profiles: list[np.ndarray]) -> Appearance:
        return Bunch(np.array([_centres(jets, self.bunch) for jets in profiles]), self.similarity == "phase")


def _centres(jets: np.ndarray, count: int) -> np.ndarray:
    """k-means on the unit sphere, started from evenly spaced examples."""
    centres = jets[np.linspace(0, len(jets) - 1, count).astype(int)]
    for _ in range(8):
        members = (jets @ centres.T).argmax(1) == np.arange(count)[:, None]
        sums = members.astype(np.float32) @ jets
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.divide(sums, lengths, out=centres, where=lengths > 0)
    return centres


@helper
def _filter_x(columns: np.ndarray, at: int, count: int, radius: int, filters: np.ndarray, out: np.ndarray) -> None:
    """Write to `out`, (10, _SPAN), the nine filters' responses at `count` pixels down a column from the flat `at`."""
    for y in range(0, count, LANES):
        c0 = c1 = c2 = c3 = c4 = s0 = s1 = s2 = s3 = splat(0)
        for x in range(radius + 1):
            right, left = load(columns, at + y + x * columns.shape[1]), load(columns, at + y - x * columns.shape[1])
            even, odd, k = right + left, right - left, 9 * x
            c0, s0 = c0 + even * broadcast(filters, k), s0 + odd * broadcast(filters, k + 5)
            c1, s1 = c1 + even * broadcast(filters, k + 1), s1 + odd * broadcast(filters, k + 6)
            c2, s2 = c2 + even * broadcast(filters, k + 2), s2 + odd * broadcast(filters, k + 7)
            c3, s3 = c3 + even * broadcast(filters, k + 3), s3 + odd * broadcast(filters, k + 8)
            c4 = c4 + even * broadcast(filters, k + 4)
        for k, response in enumerate((c0, c1, c2, c3, c4, s0, s1, s2, s3)):
            store(out, k * _SPAN + y, response)


@allocating_kernel
def _jets(columns: np.ndarray, places: np.ndarray, along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    out, responses = np.empty((len(places), 2 * _HALF), np.float32), np.zeros((10, _SPAN), np.float32)
    first = 0
    while first < len(places):
        count = run_length(places, first, _LONGEST_RUN)
        for scale in range(len(RADII)):
            radius = RADII[scale]
            side, beyond = 2 * radius + 1, 2 * radius * columns.shape[1]
            at = corner(columns, places[first, 1], places[first, 0], side)
            at = min(at, columns.size - beyond - side - count - LANES + 2) + beyond // 2
            _filter_x(columns, at, side + count - 1, radius, along_x[scale], responses)
            for turn in range(LANES):
                source, sign = (turn * _SPAN, splat(1)) if turn <= 4 else ((LANES - turn) * _SPAN, splat(-1))
                filters = (scale * LANES + turn) * 2 * _SPAN
                for k in range(count):
                    pc = ps = qc = qs = splat(0)
                    for y in range(0, side, LANES):
                        p, q = load(responses, source + k + y), load(responses, source + 5 * _SPAN + k + y)
                        cosine, sine = load(along_y, filters + y), load(along_y, filters + _SPAN + y)
                        pc, ps, qc, qs = pc + p * cosine, ps + p * sine, qc + q * cosine, qs + q * sine
                    out[first + k, scale * LANES + turn] = total(pc - sign * qs)
                    out[first + k, _HALF + scale * LANES + turn] = total(ps + sign * qc)
        first += count
    for k in range(len(out)):
        squares = splat(1e-12)
        for j in range(2 * _HALF * k, 2 * _HALF * (k + 1), LANES):
            squares = squares + load(out, j) * load(out, j)
        shrink = splat(1 / math.sqrt(total(squares)))
        for j in range(2 * _HALF * k, 2 * _HALF * (k + 1), LANES):
            store(out, j, load(out, j) * shrink)
    return out


@helper
def _angle(x: Vector, y: Vector) -> Vector:
    """atan2(y, x) without branches: adding the length to x halves the angle, and a small one needs a short series."""
    for _ in range(3):
        x = x + sqrt(x * x + y * y)
    t = y / (x + splat(1e-20))
    u = t * t
    return t * (splat(8) - u * (splat(8 / 3) - u * (splat(8 / 5) - u * (splat(8 / 7) - u * splat(8 / 9)))))


@helper
def _cosine(angle: Vector) -> Vector:
    """The series of 1 - cos for a sixteenth of the angle, doubled four times."""
    u = angle * angle * splat(1 / 256)
    drop = u * (splat(1 / 2) - u * (splat(1 / 24) - u * splat(1 / 720)))
    for _ in range(4):
        drop = (drop + drop) * (splat(2) - drop)
    return splat(1) - drop


@helper
def _compare(jet: np.ndarray, model: np.ndarray, phases: bool, scratch: np.ndarray) -> tuple[float, float, float]:
    """The similarity of two unit jets, and the displacement from `jet` to `model`: equations 18 to 20."""
    magnitudes = phi_x = phi_y = gamma_xx = gamma_xy = gamma_yy = splat(0)
    for j in range(0, _HALF, LANES):
        # One times the conjugate of the other has the product of magnitudes, and the phase difference wrapped.
        a, b, c, d = load(model, j), load(model, _HALF + j), load(jet, j), load(jet, _HALF + j)
        real, imaginary = a * c + b * d, b * c - a * d
        weight, turn = sqrt(real * real + imaginary * imaginary), _angle(real, imaginary)
        store(scratch, j, weight)
        store(scratch, _HALF + j, turn)
        kx, ky = load(_WAVES, j), load(_WAVES, _HALF + j)
        magnitudes, phi_x, phi_y = magnitudes + weight, phi_x + weight * kx * turn, phi_y + weight * ky * turn
        gamma_xx, gamma_xy = gamma_xx + weight * kx * kx, gamma_xy + weight * kx * ky
        gamma_yy = gamma_yy + weight * ky * ky
    x, y, xx, xy, yy = total(phi_x), total(phi_y), total(gamma_xx), total(gamma_xy), total(gamma_yy)
    determinant, dx, dy = xx * yy - xy * xy, 0.0, 0.0
    if determinant > 1e-12:
        dx = min(max((yy * x - xy * y) / determinant, -_FARTHEST), _FARTHEST)
        dy = min(max((xx * y - xy * x) / determinant, -_FARTHEST), _FARTHEST)
    if not phases:
        return total(magnitudes), dx, dy
    sums = splat(0)
    for j in range(0, _HALF, LANES):
        left = load(scratch, _HALF + j) - splat(dx) * load(_WAVES, j) - splat(dy) * load(_WAVES, _HALF + j)
        sums = sums + load(scratch, j) * _cosine(left)
    return total(sums), dx, dy


@allocating_kernel
def _match(jets: np.ndarray, starts: np.ndarray, bunches: np.ndarray, phases: bool) -> tuple[np.ndarray, np.ndarray]:
    costs, shifts = np.empty(len(jets), np.float32), np.empty((len(jets), 2), np.float32)
    scratch = np.empty(2 * _HALF, np.float32)
    for i in range(len(bunches)):
        for row in range(starts[i], starts[i + 1]):
            for k in range(bunches.shape[1]):
                similarity, dx, dy = _compare(jets[row], bunches[i, k], phases, scratch)
                if k == 0 or 1 - similarity < costs[row]:
                    costs[row], shifts[row, 0], shifts[row, 1] = 1 - similarity, dx, dy
    return costs, shifts
