"""The rows of a batch, with the columns that only some batches have."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .. import faces
from ..analysis.measuring.named import fit_cells, fit_headings
from ..formats import results
from ..formats.tables.cells import csv_row
from ..model.fit import Fit
from ..model.model import Model


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns follow `reason`. A model of both sides adds `side`, and its scheme the measurements."""

    model: Model
    time: bool = False
    scale: bool = False
    face: bool = False

    def header(self) -> bytes:
        names = [*self._chosen("time", "side", "scale"), *fit_headings(self.model.scheme)]
        return encoded([csv_row(*results.header(self.model.scheme), *names, *(faces.COLUMNS if self.face else ()))])

    def fit_row(self, image: str, frame: int, time: float | None, number: int, fit: Fit, scale: float) -> str:
        cells = self._chosen(
            _seconds(time), "mirrored" if fit.mirrored else "original", f"{scale:.10g}".replace("nan", "")
        )
        if fit.ok:
            tolerance = self.model.tolerance * self.model.radius(fit.points)
            cells += fit_cells(self.model.scheme, fit, tolerance, scale if self.scale else None)
        if fit.ok and self.face:
            cells += ["" if math.isnan(value) else f"{value:.3f}" for value in faces.columns(fit).values()]
        return results.fit_row(image, fit, frame, number, self._padded(cells))

    def empty_row(self, image: str, frame: int, time: float | None, reason: str) -> str:
        cells = self._chosen(_seconds(time), "", "")
        return results.empty_row(image, self.model.scheme, frame, reason, self._padded(cells))

    def _chosen(self, time: str, side: str, scale: str) -> list[str]:
        return [time] * self.time + [side] * self.model.both_sides + [scale] * self.scale

    def _padded(self, cells: list[str]) -> list[str]:
        count = len(self._chosen("", "", "")) + len(fit_headings(self.model.scheme)) + len(faces.COLUMNS) * self.face
        return cells + [""] * (count - len(cells))


def encoded(rows: Iterable[str]) -> bytes:
    return "".join(rows).encode(errors="backslashreplace")  # a file's name need not be Unicode


def _seconds(time: float | None) -> str:
    return "" if time is None else f"{time:.6f}"
