"""Our own CSV, which `locate` writes: a row an object, and a row for an image with none.

A streaming writer passes `header`, `fit_row` and `empty_row` to `line`. Names are made safe for spreadsheets here.
"""

from ..fit import Fit
from ..scheme import Scheme
from .tables.cells import as_text, line

__all__ = ["empty_row", "fit_row", "header", "line"]


def header(scheme: Scheme) -> list[str]:
    points = (as_text(f"{name}_{value}") for name in scheme.names for value in ("x", "y", "confidence"))
    return ["image", "frame", "object", "ok", "score", *points, "reason"]


def fit_row(image: str, fit: Fit, frame: int = 0, number: int = 0) -> list[str]:
    """The row of object `number` in an image, or in one frame of a video."""
    points = zip(fit.points.tolist(), fit.confidence.tolist(), strict=True)
    cells = ",".join([f"{x:.3f},{y:.3f},{confidence:.3f}" for (x, y), confidence in points]).replace("nan", "")
    start = [as_text(image), str(frame), str(number), "true" if fit.ok else "false", f"{fit.score:.3f}"]
    return [*start, *cells.split(","), as_text(fit.reason)]


def empty_row(image: str, scheme: Scheme, frame: int = 0, reason: str = "nothing found") -> list[str]:
    """The row of an image with no object, or of a file that could not be read."""
    return [as_text(image), str(frame), "", "false", "", *[""] * (3 * len(scheme)), as_text(reason)]
