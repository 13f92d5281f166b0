"""The rows of a batch, with the columns that only some batches have."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from .. import faces
from ..analysis.measuring.named import fit_cells, fit_headings
from ..analysis.measuring.scales import Scales
from ..faces.measures import face_cells
from ..formats import results
from ..formats.tables.cells import csv_row
from ..model.model import Model
from ..model.tracking.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns follow `reason`.

    A batch with a video has `time`, `encounter` and `filled`. A model of both sides adds `side`, and its scheme the
    measurements and itself.
    """

    model: Model
    time: bool = False
    scale: bool = False
    scales: Scales = field(default_factory=Scales)
    face: bool = False

    def header(self) -> bytes:
        return encoded([csv_row(*results.header(self.model.scheme), *self._headings)])

    def fit_row(self, image: str, frame: int, time: float | None, number: int, tracked: Tracked, scale: float) -> str:
        model, fit, side = self.model, tracked.fit, "mirrored" if tracked.fit.mirrored else "original"
        cells = self._chosen(_seconds(time), side, f"{scale:.10g}".replace("nan", ""))
        if fit.ok:
            tolerance = model.tolerance * model.radius(fit.points)
            cells += fit_cells(model.scheme, fit, tolerance, scale if self.scale else None, model)
        if fit.ok and self.face:
            cells += face_cells(fit).values()
        last = [*self.scales.cells(scale).values(), *self._scheme.values()]
        last += [" ".join(map(str, tracked.encounter)), "true" * tracked.is_filled] * self.time
        return results.fit_row(image, fit, frame, number, self._padded(cells, last))

    def empty_row(self, image: str, frame: int, time: float | None, reason: str) -> str:
        cells = self._chosen(_seconds(time), "", "")
        return results.empty_row(image, self.model.scheme, frame, reason, self._padded(cells, []))

    @cached_property
    def _headings(self) -> list[str]:
        measured = [*fit_headings(self.model.scheme), *(faces.COLUMNS if self.face else ())]
        last = [*self.scales.cells(math.nan), *self._scheme, *["encounter", "filled"] * self.time]
        return [*self._chosen("time", "side", "scale"), *measured, *last]

    @cached_property
    def _scheme(self) -> dict[str, str]:
        return {results.SCHEME_COLUMN: cell} if (cell := results.scheme_cell(self.model.scheme)) else {}

    def _chosen(self, time: str, side: str, scale: str) -> list[str]:
        return [time] * self.time + [side] * self.model.both_sides + [scale] * self.scale

    def _padded(self, first: list[str], last: list[str]) -> list[str]:
        return first + [""] * (len(self._headings) - len(first) - len(last)) + last


def encoded(rows: Iterable[str]) -> bytes:
    return "".join(rows).encode(errors="backslashreplace")  # a file's name need not be Unicode


def _seconds(time: float | None) -> str:
    return "" if time is None else f"{time:.6f}"
