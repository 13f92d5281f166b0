"""The point distribution model: which shapes are plausible (Cootes et al. 1995)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.checks import expect
from .._core.kernels.jit import allocating_kernel
from .._core.storage import storable
from .._core.threads import one_blas_thread
from . import in_frame, pose, procrustes, to_complex, to_points

PIN_WEIGHT = 20.0


@storable("shape model")
@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape and its principal modes of variation.

    Attributes:
        mean: (n, 2), centred, with a root mean square radius of 1.
        modes: (k, n, 2), orthonormal, largest first.
        deviations: (k,) the standard deviation along each mode.
        examples: how many shapes it was learned from.
    """

    mean: np.ndarray
    modes: np.ndarray
    deviations: np.ndarray
    examples: int

    def __post_init__(self) -> None:
        expect("the mean shape", self.mean, np.float64, None, 2)
        expect("the modes", self.modes, np.float64, None, len(self.mean), 2)
        expect("the modes' deviations", self.deviations, np.float64, len(self.modes))

    @classmethod
    @one_blas_thread
    def learn(cls, shapes: np.ndarray) -> ShapeModel:
        """From (count, n, 2) shapes. Missing points are filled in from the model, which is then learned again."""
        shapes = np.asarray(shapes, np.float64)
        mean, aligned = procrustes(shapes)
        model = cls._of_aligned(mean, np.where(np.isnan(aligned), mean, aligned))
        for _ in range(3 * bool(np.isnan(shapes).any())):
            model = cls._of_aligned(*procrustes(model.complete_all(shapes)))
        return model

    @classmethod
    def _of_aligned(cls, mean: np.ndarray, aligned: np.ndarray) -> ShapeModel:
        count = len(aligned)
        _, lengths, modes = np.linalg.svd((aligned - aligned.mean(0)).reshape(count, -1), full_matrices=False)
        deviations = lengths / np.sqrt(max(count - 1, 1))
        modes = modes[deviations > 1e-6]
        modes *= np.sign(modes[np.arange(len(modes)), abs(modes).argmax(1)])[:, None]  # the same on every machine
        return cls(mean, np.ascontiguousarray(modes.reshape(-1, *mean.shape)), deviations[: len(modes)], count)

    def mode_count(self, variance: float) -> int:
        """How many modes explain this share of the variance."""
        explained = np.cumsum(self.deviations**2)
        return int(np.searchsorted(explained, min(variance, 1) * explained[-1])) + 1 if len(explained) else 0

    @one_blas_thread
    def scores(self, points: np.ndarray) -> np.ndarray:
        """The (k,) coordinates of a shape along the modes, in the units of `deviations`."""
        return np.tensordot(self.modes, in_frame(self.mean, self.complete(points)) - self.mean)

    def distance(self, points: np.ndarray) -> float:
        """A shape's Mahalanobis distance from the mean. Every direction has a little variance, for what is unseen."""
        offsets = (in_frame(self.mean, self.complete(points)) - self.mean).ravel()
        squares = np.vecdot(self.modes.reshape(-1, offsets.size), offsets) ** 2
        least = max((self.deviations**2).sum() / offsets.size, 1e-6) * (0.05 + 2 / self.examples)
        beyond = max(np.vdot(offsets, offsets) - squares.sum(), 0)
        return math.sqrt((squares / (self.deviations**2 + least)).sum() + beyond / least)

    def nearest(
        self,
        points: np.ndarray,
        weights: np.ndarray | None = None,
        pinned: Mapping[int, tuple[float, float]] | None = None,
        bound: float = 3.0,
        variance: float = 0.98,
    ) -> np.ndarray:
        """The plausible shape nearest `points`.

        Args:
            points: (n, 2); missing points count for nothing.
            weights: (n,) how much each point counts.
            pinned: points that the answer keeps exactly, by index.
            bound: how many standard deviations each mode may take.
            variance: the share of the variance whose modes are used.
        """
        points = np.array(points, np.float64)
        weights = np.ones(len(points)) if weights is None else np.array(weights, np.float64)
        pins = list(pinned or {})
        points[pins], weights[pins] = np.reshape(list((pinned or {}).values()), (-1, 2)), PIN_WEIGHT * weights.max()
        weights[np.isnan(points).any(1)] = 0
        count = self.mode_count(variance)
        result = np.empty_like(points)
        limits = bound * self.deviations[:count]
        conform(np.nan_to_num(points), weights, self.mean, self.modes[:count], limits, 200, result)
        result[pins] = points[pins]
        return result

    def bounded(self, offsets: np.ndarray) -> np.ndarray:
        """Complex offsets from the mean, kept to the main modes and to three deviations along each."""
        modes, limits = self._main_modes
        scores = np.minimum(np.maximum(np.vecdot(modes, offsets.view(np.float64)), -limits), limits)
        return np.einsum("k,kn->n", scores, modes).view(np.complex128)  # `@` would wake the threads of BLAS

    @cached_property
    def _main_modes(self) -> tuple[np.ndarray, np.ndarray]:
        count = self.mode_count(0.98)
        return self.modes[:count].reshape(count, self.mean.size), 3 * self.deviations[:count]

    @cached_property
    def closeness(self) -> np.ndarray:
        """(n, n) covariance of a smooth random warp of unit size: neighbours move together."""
        distances = abs(to_complex(self.mean)[:, None] - to_complex(self.mean))
        return (np.exp(-0.5 * (distances / 0.6) ** 2) + 0.3 * np.exp(-0.5 * (distances / 0.15) ** 2)) / 1.3

    @cached_property
    @one_blas_thread
    def covariance(self) -> np.ndarray:
        """(2n, 2n) of a new shape in the mean's frame: the modes, and smooth warps for what few examples miss."""
        modes = self.modes.reshape(len(self.modes), self.mean.size)
        typical = (self.deviations**2).sum() / self.mean.size or 0.05**2
        unseen = typical * (2 / self.examples + 0.002) * (self.closeness + 0.05 * np.eye(len(self.mean)))
        return (modes.T * self.deviations**2) @ modes + np.kron(unseen, np.eye(2))

    @cached_property
    def covariance_with_pose(self) -> np.ndarray:
        """For guessing a whole shape from a part. Their poses differ, so it leaves the pose free."""
        z = to_complex(self.mean)
        motions = to_points(np.array([z, 1j * z, np.ones_like(z), 1j * np.ones_like(z)])).reshape(4, -1)
        return self.covariance + np.einsum("ki,kj->ij", motions, motions)

    def complete(self, points: np.ndarray) -> np.ndarray:
        """The shape, or several that lack the same points, with each missing point in its likeliest place."""
        return self._filled(points) if math.isnan(points.sum()) else points

    @one_blas_thread
    def _filled(self, points: np.ndarray) -> np.ndarray:
        known = ~np.isnan(to_complex(points)).reshape(-1, len(self.mean))[0]
        a, b = pose(self.mean, points)
        offsets = (to_points((to_complex(points) - b) / a) - self.mean).reshape(-1, self.mean.size)
        covariance, seen = self.covariance_with_pose, np.repeat(known, 2)
        offsets = covariance[:, seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], offsets.T[seen])
        estimates = a * to_complex(self.mean + offsets.T.reshape(np.shape(points))) + b
        return np.where(known[:, None], points, to_points(estimates))

    def complete_all(self, shapes: np.ndarray) -> np.ndarray:
        """`complete` for (count, n, 2) shapes that may each lack other points."""
        whole, gaps = shapes.copy(), np.isnan(to_complex(shapes))
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(gaps.any(1)).tolist():
            alike.setdefault(gaps[row].tobytes(), []).append(row)
        for rows in alike.values():
            whole[rows] = self.complete(shapes[rows])
        return whole

    @one_blas_thread
    def bend(self, points: np.ndarray, pins: np.ndarray, reach: float) -> np.ndarray:
        """Move the pinned points (those not NaN in `pins`) into place, and the rest with them.

        At a `reach` of 1 the whole shape follows; near 0, only the closest neighbours.
        """
        held = np.isfinite(pins[:, 0])
        pull = self.closeness[:, held] + reach**2 + 0.3 * np.eye(len(points))[:, held]
        bent = points + pull @ np.linalg.solve(pull[held], pins[held] - points[held])
        return np.where(held[:, None], pins, bent)


@allocating_kernel
def conform(
    points: np.ndarray,
    weights: np.ndarray,
    mean: np.ndarray,
    modes: np.ndarray,
    limits: np.ndarray,
    sweeps: int,
    out: np.ndarray,
) -> None:
    """Write to `out` the posed model shape with the least weighted distance to `points`, each mode within its limit.

    A sweep fits the pose and then each mode in turn. With equal weights three sweeps are enough.
    """
    count = len(points)
    shape, scores = np.empty(2 * count), np.zeros(len(modes))
    residual, weight = np.empty(2 * count), np.empty(2 * count)
    flat_modes = modes.reshape(len(modes), 2 * count)
    for i in range(count):
        shape[2 * i], shape[2 * i + 1] = mean[i, 0], mean[i, 1]
        weight[2 * i] = weight[2 * i + 1] = weights[i]
    for sweep in range(sweeps + 1):
        mass, x, y, u, v, cosine, sine, spread = 1e-300, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(count):
            w = weights[i]
            mass, x, y = mass + w, x + w * shape[2 * i], y + w * shape[2 * i + 1]
            u, v = u + w * points[i, 0], v + w * points[i, 1]
        x, y, u, v = x / mass, y / mass, u / mass, v / mass
        for i in range(count):
            w, dx, dy, du, dv = weights[i], shape[2 * i] - x, shape[2 * i + 1] - y, points[i, 0] - u, points[i, 1] - v
            cosine, sine = cosine + w * (dx * du + dy * dv), sine + w * (dx * dv - dy * du)
            spread += w * (dx * dx + dy * dy)
        cosine, sine = (cosine / spread, sine / spread) if cosine * cosine + sine * sine > 1e-24 else (1.0, 0.0)
        area = cosine * cosine + sine * sine
        for i in range(count):
            dx, dy = shape[2 * i] - x, shape[2 * i + 1] - y
            out[i, 0], out[i, 1] = u + cosine * dx - sine * dy, v + sine * dx + cosine * dy
            du, dv = points[i, 0] - out[i, 0], points[i, 1] - out[i, 1]
            residual[2 * i], residual[2 * i + 1] = (cosine * du + sine * dv) / area, (cosine * dv - sine * du) / area
        if sweep == sweeps:
            return
        for k in range(len(modes)):
            mode, pull, stiffness = flat_modes[k], 0.0, 1e-300
            for j in range(2 * count):
                pull += weight[j] * mode[j] * residual[j]
                stiffness += weight[j] * mode[j] * mode[j]
            change = min(max(scores[k] + pull / stiffness, -limits[k]), limits[k]) - scores[k]
            scores[k] += change
            for j in range(2 * count):
                shape[j] += change * mode[j]
                residual[j] -= change * mode[j]
