"""Our own CSV, which `locate` writes: a row an object, and a row for an image with none."""

from collections.abc import Sequence

import numpy as np

from ..model.fit import Fit
from ..model.scheme import Scheme
from .tables.cells import csv_row

LEADING = ("image", "frame", "object", "ok", "score")


def header(scheme: Scheme) -> list[str]:
    """The headings that every such file has. Any others follow them."""
    points = (f"{name}_{value}" for name in scheme.names for value in ("x", "y", "confidence"))
    return [*LEADING, *points, "reason"]


def fit_row(image: str, fit: Fit, frame: int = 0, number: int = 0, more: Sequence[str] = ()) -> str:
    """The row of object `number` in an image, or in one frame of a video. An absent point has no x and y."""
    values = np.column_stack([fit.present_points, fit.confidence]).ravel().tolist()
    points = (",%.3f" * len(values) % tuple(values)).replace("nan", "")
    start = csv_row(image, str(frame), str(number), "true" if fit.ok else "false", f"{fit.score:.3f}")
    return start[:-1] + points + csv_row("", fit.reason, *more)


def empty_row(image: str, scheme: Scheme, frame: int, reason: str, more: Sequence[str] = ()) -> str:
    """The row of an image with no object, or of a file that could not be read."""
    return csv_row(image, str(frame), "", "false", "")[:-1] + ",,," * len(scheme) + csv_row("", reason, *more)
