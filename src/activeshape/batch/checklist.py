"""The list of what to check by eye, worst first."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from .._core.files import replacing
from ..formats.lookup.namer import ImageNamer
from ..formats.tables.cells import csv_row
from ..model.accuracy import doubt
from ..model.model import Model
from .delivery import Row
from .inputs import Input

HEADINGS = ("image", "frame", "object", "ok", "score", "least_sure_point", "its_confidence", "reason")


def write_checklist(rows: Iterable[tuple[Input, Iterable[Row]]], model: Model, path: Path) -> None:
    """First the rows that are not ok, and then the others by their likely error."""
    name_of, ranked = ImageNamer(path.parent), []
    for item, own in rows:
        image = item.name if item.is_camera or Path(item.name).is_absolute() else name_of(item.name)
        for row in own:
            values, least_sure = row.values, ["", ""]
            if (present := np.isfinite(values).all(1)).any():
                point = int(np.where(present, values[:, 2], np.inf).argmin())
                least_sure = [model.scheme.names[point], f"{values[point, 2]:.3f}"]
            cells = image, str(row.frame), row.number, str(row.ok).lower(), row.score, *least_sure, row.more["reason"]
            rank = _rank(model, values, float(row.score)) if present.any() else -math.inf
            ranked.append(((row.ok, rank), csv_row(*cells)))
    ranked.sort(key=lambda each: each[0])
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines([csv_row(*HEADINGS), *(line for _, line in ranked)])


def is_checklist(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.readline(200) == csv_row(*HEADINGS).encode()
    return False


def _rank(model: Model, values: np.ndarray, score: float) -> float:
    """With a limit on the error, the score has the doubt in it already."""
    if model.error_model and model.error_model.limit:
        return score
    return -doubt(model, values[:, :2], np.nan_to_num(values[:, 2]), score)
