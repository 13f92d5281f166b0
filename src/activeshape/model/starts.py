"""Where a fit starts: in a box, or at a user's points."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import expect
from .._core.errors import ActiveShapeError
from .._core.limits import MAX_COORDINATE
from .._core.storage import storable
from ..geometry import posed, to_complex
from .scheme import Scheme


@storable("placement")
@dataclass(frozen=True, eq=False)
class Placement:
    """How the mean shape sits in a box.

    Attributes:
        in_box: (n, 2) from the box's centre, in units of its mean side.
        anchors: (k, 2) offsets in pixels of the hidden points that give a lone landmark a size and a direction.
    """

    in_box: np.ndarray
    anchors: np.ndarray

    def __post_init__(self) -> None:
        expect("the shape in its box", self.in_box, np.float64, None, 2)
        expect("the anchors", self.anchors, np.float64, None, 2)

    def place(self, box: tuple[float, float, float, float]) -> np.ndarray:
        left, top, width, height = box
        return posed(self.in_box, (width + height) / 2, complex(left + width / 2, top + height / 2))

    def anchored(self, points: np.ndarray) -> np.ndarray:
        return np.concatenate([points, points[0] + self.anchors]) if len(self.anchors) else points


def checked_box(box: Any) -> tuple[float, float, float, float]:
    try:
        left, top, width, height = map(float, box)
        if width > 0 and height > 0 and abs(left) + abs(top) + width + height < MAX_COORDINATE:
            return left, top, width, height
    except TypeError, ValueError:
        pass
    raise ActiveShapeError(f"expected a box as (left, top, width, height) with a positive size, found {box!r:.60}")


def checked_shape(points: Any, count: int) -> np.ndarray:
    """(count, 2) with enough points present, and apart, to give it a size."""
    shape = _coordinates(points, (count, 2), "the start")
    known = z = to_complex(shape)
    if z[0] != z[-1] and not np.isnan(z.sum()):  # the usual case, which a tracker meets in every frame
        return shape
    if (missing := np.isnan(z)).any():
        shape[missing], known = np.nan, z[~missing]
    if not len(known) or (count > 1 and (known == known[0]).all()):
        raise ActiveShapeError(f"expected at least {min(count, 2)} different points to start from, found fewer")
    return shape


def checked_pins(pinned: Mapping[Any, Any], scheme: Scheme, count: int) -> np.ndarray:
    """(count, 2), NaN for the points that are free."""
    if not isinstance(pinned, Mapping):
        raise ActiveShapeError(f"expected pins as {{index or name: (x, y)}}, found a {type(pinned).__name__}")
    pins = np.full((count, 2), np.nan)
    for point, place in pinned.items():
        pins[scheme.index(point)] = place = _coordinates(place, (2,), f"the pin on {point!r}")
        if np.isnan(place).any():
            raise ActiveShapeError(f"expected x and y as the pin on {point!r}, found NaN")
    return pins


def _coordinates(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ActiveShapeError(f"expected numbers as {what}: {error}") from error
    if array.shape != shape:
        raise ActiveShapeError(f"expected {what} to have the shape {shape}, found {array.shape}")
    if np.fmax.reduce(abs(array), axis=None) > MAX_COORDINATE:
        raise ActiveShapeError(f"expected {what} within {MAX_COORDINATE:,.0f} of zero, found {np.nanmax(abs(array)):g}")
    return array
