"""The geometry of each kind of measurement. Points are complex, and y runs down: positive turns are clockwise."""

from collections.abc import Callable, Iterable

import numpy as np

from ...model.measurement import Measurement

PERIODS = {"signed_angle": 360, "angle_to_vertical": 180, "angle_to_horizontal": 180}  # where a value wraps round


def values_of(measurements: Iterable[Measurement], points: np.ndarray) -> dict[str, np.ndarray]:
    """For (..., m, n) points, which are m variants of each shape, the (..., m) values in pixels and degrees.

    A midpoint's value is its place. An angle that wraps round is kept within half a period of the first variant's.
    """
    values: dict[str, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for name, kind, arguments in measurements:
            parts = np.array([values[each] if isinstance(each, str) else points[..., each] for each in arguments])
            values[name] = value = _KINDS[kind](parts)
            if kind in PERIODS:
                value[..., 1:] = value[..., :1] + wrapped(value[..., 1:] - value[..., :1], PERIODS[kind])
    return values


def wrapped(degrees: np.ndarray, period: float) -> np.ndarray:
    """The same angles, above minus half the period and up to half of it."""
    return period / 2 - (period / 2 - degrees) % period


def points_of(measurements: Iterable[Measurement]) -> dict[str, list[int]]:
    """The landmarks that each measurement depends on."""
    points: dict[str, list[int]] = {}
    for name, _, arguments in measurements:
        points[name] = sorted({point for each in arguments for point in points.get(each, [each])})
    return points


def lines_of(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two directions of an angle: from the middle one of three points, or along two pairs."""
    return z[0] - z[1] if len(z) == 3 else z[1] - z[0], z[-1] - z[-2]


def _turn(first: np.ndarray | complex, second: np.ndarray) -> np.ndarray:
    return np.where(first * second != 0, np.angle(second * np.conj(first), deg=True), np.nan)


def _length(z: np.ndarray) -> np.ndarray:
    return abs(z[1:] - z[:-1]).sum(0)


def _signed_distance(z: np.ndarray) -> np.ndarray:
    """From the first point to the second. It is negative if that runs against the way from the third to the fourth."""
    step = z[1] - z[0]
    along = (step / (z[3] - z[2])).real
    return np.where(np.isfinite(along), np.where(along < 0, -abs(step), abs(step)), np.nan)


def _distance_from_line(z: np.ndarray) -> np.ndarray:
    """Of the first point from the line through the next two. It is negative on the side of a fourth point."""
    line = z[2] - z[1]
    across = ((z - z[1]) * line.conj()).imag / abs(line)
    return abs(across[0]) if len(z) == 3 else -across[0] * across[3] / abs(across[3])


def _area(z: np.ndarray) -> np.ndarray:
    """The shoelace formula, with the last point joined to the first."""
    z = z - z[0]
    return abs((z[:-1].conj() * z[1:]).imag.sum(0)) / 2


_KINDS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "distance": _length,
    "signed_distance": _signed_distance,
    "angle": lambda z: abs(_turn(*lines_of(z))),
    "signed_angle": lambda z: _turn(*lines_of(z)),
    "angle_to_vertical": lambda z: wrapped(_turn(1j, z[1] - z[0]), 180),
    "angle_to_horizontal": lambda z: wrapped(_turn(1, z[1] - z[0]), 180),
    "distance_from_line": _distance_from_line,
    "length": _length,
    "area": _area,
    "midpoint": lambda z: z.mean(0),
    "ratio": lambda parts: np.where(parts[1] != 0, parts[0] / parts[1], np.nan),
    "difference": lambda parts: parts[0] - parts[1],
    "sum": lambda parts: parts.sum(0),
    "largest": lambda parts: parts.max(0),
    "smallest": lambda parts: parts.min(0),
}
