"""What is done to each image or frame. A job is picklable, and runs the same on a thread or on a far worker."""

import errno
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from pathlib import Path

from .._core.errors import ActiveShapeError
from ..analysis.measuring.scales import UNIT_COLUMN, Scales
from ..images import page_count, pixel_size
from ..model.fit import Fit
from ..model.model import Model
from ..model.scene import Scene
from .columns import Columns, encoded
from .inputs import Input, stamp_of
from .pictures import FitScales, Picture, Pictures
from .selection import NOTHING, Selection


@dataclass
class Outcome:
    """The CSV rows of one image or frame.

    Attributes:
        counts: what it adds to the output's tally.
        error: what to tell the user of an input that could not be read.
        pictures: those whose drafts were written.
        scales: of its fits, for its overlay.
        stamp: the `stamp_of` the input before it was read.
        has_frames: whether it is a video or a stack, whose rows are still to come from `sequences.outcomes`.
        share: how much of the input is done with this.
    """

    rows: bytes = b""
    counts: dict[str, int] = field(default_factory=dict)
    error: str = ""
    pictures: Sequence[Picture] = ()
    scales: FitScales = field(default_factory=dict)
    stamp: str = ""
    has_frames: bool = False
    share: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Job:
    """The model and the options of a batch.

    Attributes:
        search_every, steady: those of `Tracker`.
        folder: what the inputs' names are relative to, since a worker has a current folder of its own.
    """

    model: Model
    selection: Selection
    scales: Scales
    columns: Columns
    pictures: Pictures
    search_every: int | None = None
    steady: bool = True
    folder: Path

    def run(self, items: Sequence[Input]) -> list[Outcome]:
        outcomes = []
        for item in items:
            stamp = stamp_of(self.folder / item.name)
            outcomes.append(self._image(item))
            outcomes[-1].stamp = stamp
        return outcomes

    def success(
        self,
        item: Input,
        fits: Mapping[int, Fit],
        own_scale: float | None,
        frame: int = 0,
        time: float | None = None,
        reason: str = NOTHING,
    ) -> Outcome:
        """The outcome of an image or frame with these fits or, if there are none, with this reason."""
        rows, scales, objects, unscaled, overruled = [], {}, 0, 0, 0
        for number, fit in fits.items():
            scale = self._scale(item, fit, own_scale) if self.columns.scale else nan
            rows.append(self.columns.fit_row(item.label, frame, time, number, fit, scale))
            unit = "mm" if scale == own_scale else self.scales.cells(scale).get(UNIT_COLUMN, "units")
            scales[number] = scale, unit
            objects += fit.ok
            unscaled += fit.ok and self.columns.scale and isnan(scale)
            overruled += fit.ok and abs(scale - self.scales.number) > 1e-6 * scale
        counts = {"objects": objects, "empty": not fits, "doubtful": len(fits) - objects}
        counts |= {"unscaled": unscaled, "overruled": overruled}
        rows = rows or [self.columns.empty_row(item.label, frame, time, reason)]
        return Outcome(encoded(rows), {name: int(count) for name, count in counts.items() if count}, scales=scales)

    def failure(self, item: Input, error: str, frame: int = 0, time: float | None = None) -> Outcome:
        return Outcome(encoded([self.columns.empty_row(item.label, frame, time, error)]), error=error)

    def _scale(self, item: Input, fit: Fit, own: float | None) -> float:
        """A fit that is not ok is no ruler."""
        return self.scales.of(self.folder / item.name, fit.present_points if fit.ok else fit.points * nan, own)

    def _image(self, item: Input) -> Outcome:
        path = self.folder / item.name
        if item.fault:
            return self.failure(item, item.fault)
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - they raise on no name
            return self.failure(item, f"{item.name}: expected a file, found a pipe or a device")
        if item.is_video or page_count(path) > 1:
            return Outcome(has_frames=True)
        scene = Scene(path)
        try:
            fits = dict(enumerate(self.selection.fits(self.model, scene, item.boxes)))
            reason = "" if fits else self.selection.why_none(self.model, scene, item.boxes is not None)
            image = scene.colour if self.pictures else None
        except ActiveShapeError as error:
            return self.failure(item, str(error).replace(str(path), item.name))
        outcome = self.success(item, fits, pixel_size(path) if self.columns.scale else None, reason=reason)
        outcome.counts["images"] = 1
        try:
            outcome.pictures = (
                () if image is None else self.pictures.save(item, image, fits, outcome.scales, self.model)
            )
        except ActiveShapeError as error:
            return self.failure(item, own_fault(item, error))
        return outcome


def own_fault(item: Input, error: ActiveShapeError) -> str:
    """The message for a picture that its input's name is to blame for. Any other, such as a full disk, ends the run."""
    if getattr(error.__cause__, "errno", None) != errno.ENAMETOOLONG:
        raise error
    return f"{item.name}: expected a name with room for the ending of its pictures, found a longer one: rename it"
