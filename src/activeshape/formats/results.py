"""Our own CSV, which `locate` writes: a row an object, and a row for an image with none."""

import json
import zlib
from collections.abc import Sequence

import numpy as np

from .._core.errors import ActiveShapeError
from ..model.fit import Fit
from ..model.scheme import BUILT_IN, Scheme
from .matching import completed
from .tables.cells import csv_row

LEADING = ("image", "frame", "object", "ok", "score")
SCHEME_COLUMN = "landmark_scheme"
LONGEST_CELL = 32_000  # characters: a spreadsheet cuts a longer one


def header(scheme: Scheme) -> list[str]:
    """The headings that every such file has. Any others follow them."""
    return [*LEADING, *(f"{name}_{value}" for name in scheme.names for value in ("x", "y", "confidence")), "reason"]


def fit_row(image: str, fit: Fit, frame: int = 0, number: int = 0, more: Sequence[str] = ()) -> str:
    """The row of object `number` in an image, or in one frame of a video. An absent point has no x and y."""
    values = np.column_stack([fit.present_points, fit.confidence]).ravel().tolist()
    points = (",%.3f" * len(values) % tuple(values)).replace("nan", "")
    start = csv_row(image, str(frame), str(number), "true" if fit.ok else "false", f"{fit.score:.3f}")
    return start[:-1] + points + csv_row("", fit.reason, *more)


def empty_row(image: str, scheme: Scheme, frame: int, reason: str, more: Sequence[str] = ()) -> str:
    """The row of an image with no object, or of a file that could not be read."""
    return csv_row(image, str(frame), "", "false", "")[:-1] + ",,," * len(scheme) + csv_row("", reason, *more)


def scheme_cell(scheme: Scheme) -> str:
    """As JSON, what the headings do not say of a scheme; empty if they say it all, or if it is too long for a cell.

    It stands in every row, so that it survives sorting and filtering. Points are given by index, which is short, and so
    the names are replaced by their checksum.
    """
    bare = Scheme(names=scheme.names)
    if completed(bare) == scheme:
        return ""
    base = next((known for known in map(Scheme.load, BUILT_IN) if known.names == scheme.names), bare)
    extends, usual, own = {"extends": base.name} if base.name else {}, base.to_dict(), scheme.to_dict()
    differences = {key: own.get(key, ()) for key in own | usual if own.get(key) != usual.get(key)}
    content = extends | differences | {"names": _checksum(scheme.names)}
    cell = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return cell * (len(cell) <= LONGEST_CELL)


def scheme_from_cell(cell: str, names: tuple[str, ...]) -> Scheme:
    """The inverse of `scheme_cell`, for a table with these points."""
    try:
        content = dict(json.loads(cell))
    except (ValueError, TypeError, RecursionError) as error:
        raise ActiveShapeError(f"expected a scheme in JSON, found {cell!r:.40}") from error
    if content.get("names") != _checksum(names):
        raise ActiveShapeError("the columns of the points were renamed, moved or removed after it was written")
    return Scheme.from_dict(content | {"names": names})


def _checksum(names: Sequence[str]) -> int:
    """Blind to the kind of space and to letter case, which a table's headings need not keep."""
    return zlib.crc32(" ".join(",".join(names).casefold().split()).encode())
