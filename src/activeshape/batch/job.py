"""What is done to each image or frame. A job is picklable, and runs the same on a thread or on a far worker."""

import errno
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan, nan
from pathlib import Path

import numpy as np

from .._core.devices import device
from .._core.errors import ActiveShapeError
from ..analysis.measuring.scales import UNIT_COLUMN, Scales
from ..images import page_count, pixel_size
from ..model.fit import OK, Fit
from ..model.model import Model
from ..model.scene import Scene
from ..model.tracking.tracked import Tracked
from .columns import Columns, encoded
from .drafts import FitScales, PictureFile, Pictures
from .inputs import Input, stamp_of
from .wanted import Wanted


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
        followed: how many frames of a video have been followed, before any has its rows.
    """

    rows: bytes = b""
    counts: dict[str, int] = field(default_factory=dict)
    error: str = ""
    pictures: Sequence[PictureFile] = ()
    scales: FitScales = field(default_factory=dict)
    stamp: str = ""
    has_frames: bool = False
    share: float = 0.0
    followed: int = 0


@dataclass(frozen=True, kw_only=True)
class Job:
    """The model and the options of a batch.

    Attributes:
        search_every, steady: those of `Tracker`.
        smooth: whether to smooth the tracks of video files, and to fill their gaps of up to `longest_gap` frames.
        folder: what the inputs' names are relative to, since a worker has a current folder of its own.
    """

    model: Model
    wanted: Wanted
    scales: Scales
    columns: Columns
    pictures: Pictures
    search_every: int | None = None
    steady: bool = True
    smooth: bool = False
    longest_gap: int = 0
    folder: Path

    @property
    def is_on_gpu(self) -> bool:
        return self.model.training.method in ("network", "pretrained") and device() != "cpu"

    def run(self, items: Sequence[Input]) -> list[Outcome]:
        """A GPU takes the images as one batch. A CPU gains nothing by that, and so holds only one at a time."""
        groups = [items] if self.is_on_gpu else [[item] for item in items]
        stamps = [stamp_of(self.folder / item.name) for item in items]
        outcomes = (outcome for group in groups for outcome in self._together(group))
        return [replace(outcome, stamp=stamp) for outcome, stamp in zip(outcomes, stamps, strict=True)]

    def success(
        self,
        item: Input,
        fits: Mapping[int, Fit],
        own_scale: float | None,
        frame: int = 0,
        time: float | None = None,
        reason: str = "nothing found",
        tracked: Mapping[int, Tracked] | None = None,
    ) -> Outcome:
        """The outcome of an image or frame with these fits or, if there are none, with this reason."""
        rows, scales, objects, unsure, unscaled, overruled = [], {}, 0, 0, 0, 0
        for number, fit in fits.items():
            scale = self._scale(item, fit, own_scale) if self.columns.scale else nan
            own = tracked[number] if tracked else Tracked(fit)
            rows.append(self.columns.fit_row(item.label, frame, time, number, own, scale))
            unit = "mm" if scale == own_scale else self.scales.cells(scale).get(UNIT_COLUMN, "units")
            scales[number] = scale, unit
            objects += fit.ok
            unsure += fit.ok and fit.score < OK and not own.is_filled
            unscaled += fit.ok and self.columns.scale and isnan(scale)
            overruled += fit.ok and abs(scale - self.scales.number) > 1e-6 * scale
        counts = {"objects": objects, "empty": not fits, "doubtful": len(fits) - objects}
        counts |= {"unsure": unsure, "unscaled": unscaled, "overruled": overruled}
        rows = rows or [self.columns.empty_row(item.label, frame, time, reason)]
        return Outcome(encoded(rows), {name: int(count) for name, count in counts.items() if count}, scales=scales)

    def failure(self, item: Input, error: str, frame: int = 0, time: float | None = None) -> Outcome:
        return Outcome(encoded([self.columns.empty_row(item.label, frame, time, error)]), error=error)

    def _scale(self, item: Input, fit: Fit, own: float | None) -> float:
        """A fit that is not ok is no ruler."""
        return self.scales.of(self.folder / item.name, fit.present_points if fit.ok else fit.points * nan, own)

    def _together(self, items: Sequence[Input]) -> list[Outcome]:
        others = list(map(self._unless_an_image, items))
        images = [
            (item, Scene(self.folder / item.name)) for item, other in zip(items, others, strict=True) if not other
        ]
        try:
            found = self._fits(images)
            colours = [scene.colour if self.pictures else None for _, scene in images]
        except ActiveShapeError as error:
            if len(items) > 1:  # only the file that is at fault must fail
                return [outcome for item in items for outcome in self._together([item])]
            return [self.failure(items[0], str(error).replace(str(self.folder / items[0].name), items[0].name))]
        done = (self._image(item, *fits, each) for (item, _), fits, each in zip(images, found, colours, strict=True))
        return [other or next(done) for other in others]

    def _unless_an_image(self, item: Input) -> Outcome | None:
        path = self.folder / item.name
        if item.fault:
            return self.failure(item, item.fault)
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - they raise on no name
            return self.failure(item, f"{item.name}: expected a file, found a pipe or a device")
        return Outcome(has_frames=True) if item.is_video or page_count(path) > 1 else None

    def _fits(self, images: Sequence[tuple[Input, Scene]]) -> list[tuple[list[Fit], str]]:
        if all(item.boxes is not None for item, _ in images):
            return [self.wanted.in_boxes(self.model, scene, item.boxes or ()) for item, scene in images]
        return self.wanted.in_scenes(self.model, [scene for _, scene in images])

    def _image(self, item: Input, found: list[Fit], reason: str, image: np.ndarray | None) -> Outcome:
        fits, path = dict(enumerate(found)), self.folder / item.name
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
