"""What is done to each image or frame. A job is picklable, and runs the same on a thread or on a far worker."""

import signal
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from .._core.errors import ActiveShapeError
from ..fit import Fit
from ..formats import results
from ..images import read_colour, read_image
from ..model import Model
from ..pictures.drawing import draw_fits
from ..video.frames import Video, writing_video
from ..video.tracking import Tracker
from .inputs import Input
from .pictures import Pictures


@dataclass(frozen=True)
class Outcome:
    """The CSV rows of one image or frame.

    Attributes:
        objects: how many are ok.
        error: why the input could not be read.
        share: how much of the input is done with this.
    """

    name: str
    rows: bytes
    objects: int = 0
    error: str = ""
    share: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Job:
    """The model and the options of a batch.

    Attributes:
        folder: what the inputs' names are relative to, since a worker has a current folder of its own.
    """

    model: Model
    max_objects: int | None = None
    search_every: int | None = None
    pictures: Pictures
    folder: Path

    def header(self) -> bytes:
        return _encoded([results.header(self.model.scheme)])

    def run(self, items: Sequence[Input]) -> list[Outcome]:
        return [self._image(item) for item in items]

    def track(self, item: Input) -> Generator[Outcome, None, None]:
        """An outcome for each frame of a video."""
        tracker = Tracker(self.model, self.max_objects, search_every=self.search_every)
        try:
            if item.boxes is not None:
                raise ActiveShapeError(f"{item.name}: expected an image to go with --boxes, found a video")
            video = Video(int(item.name) if item.is_camera else item.name)
        except ActiveShapeError as error:
            yield self._failure(item, str(error))
            return
        with ExitStack() as stack:
            overlay = self.pictures.overlay_path(item)
            record = overlay and stack.enter_context(writing_video(overlay, video.rate))
            frames = stack.enter_context(_until_interrupted(video)) if item.is_camera else iter(video)
            for frame in count():
                try:
                    image = next(frames)
                except StopIteration:
                    return
                except ActiveShapeError as error:
                    yield self._failure(item, str(error), frame)
                    return
                fits = tracker.update(image)
                if record:
                    record(draw_fits(image, list(fits.values()), list(map(str, fits))))
                self.pictures.save_crops(item, image, fits, self._mean_shape, frame)
                yield replace(self._success(item, fits, frame), share=(frame + 1) / max(video.length, frame + 1))

    @property
    def _mean_shape(self) -> np.ndarray:
        return self.model.mean_shape

    def _image(self, item: Input) -> Outcome:
        if item.fault:
            return self._failure(item, item.fault)
        path = self.folder / item.name
        try:
            fits = dict(enumerate(self._fits(path, item.boxes)))
            image = read_colour(path) if self.pictures else None
        except ActiveShapeError as error:
            return self._failure(item, str(error).replace(str(path), item.name))
        # Outside the guard: a picture that cannot be written is no fault of the image, and stops the run.
        if image is not None:
            self.pictures.save_overlay(item, image, fits)
            self.pictures.save_crops(item, image, fits, self._mean_shape)
        return self._success(item, fits)

    def _fits(self, path: Path, boxes: Sequence[Sequence[float]] | None) -> list[Fit]:
        if boxes is None:
            return self.model.locate(path, self.max_objects)
        grey = read_image(path)
        return [self.model.fit(grey, box=box) for box in boxes[: self.max_objects]]

    def _success(self, item: Input, fits: Mapping[int, Fit], frame: int = 0) -> Outcome:
        rows = [results.fit_row(item.label, fit, frame, number) for number, fit in fits.items()]
        reason = "nothing found" if item.boxes is None else "no box was given"
        rows = rows or [results.empty_row(item.label, self.model.scheme, frame, reason)]
        return Outcome(item.name, _encoded(rows), objects=sum(fit.ok for fit in fits.values()))

    def _failure(self, item: Input, error: str, frame: int = 0) -> Outcome:
        return Outcome(item.name, _encoded([results.empty_row(item.label, self.model.scheme, frame, error)]), 0, error)


def _encoded(rows: Iterable[list[str]]) -> bytes:
    return "".join(map(results.line, rows)).encode(errors="backslashreplace")  # a file's name need not be Unicode


@contextmanager
def _until_interrupted(frames: Iterable[np.ndarray]) -> Iterator[Iterator[np.ndarray]]:
    """Ctrl-C is how a camera's video ends, so it ends the frames and not the run."""
    stop = threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield takewhile(lambda _: not stop.is_set(), frames)
    finally:
        signal.signal(signal.SIGINT, before)
