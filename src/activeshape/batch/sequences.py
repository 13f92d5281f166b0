"""Inputs with frames: videos, cameras and stacks of pages. Their rows stream, and their objects keep their ids."""

import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby, takewhile

from .._core.errors import ActiveShapeError
from ..images import page_count, pixel_size, read_pages
from ..images.video import Frame, Video, damage
from ..model.scene import Scene
from ..model.tracking.identities import Identities
from ..model.tracking.tracker import PATIENCE, Tracker
from .inputs import Input
from .job import Job, Outcome, own_fault


def outcomes(job: Job, item: Input) -> Generator[Outcome]:
    """One for each frame, and a last one with the error if the input breaks off."""
    try:
        if item.boxes is not None:
            raise ActiveShapeError(f"{item.name}: expected one image to go with --boxes, found frames")
        video = Video(int(item.name) if item.is_camera else item.name) if item.is_video else None
    except ActiveShapeError as error:
        yield job.failure(item, str(error))
        return
    try:
        yield from _of_video(job, item, video) if video else _of_stack(job, item)
    except ActiveShapeError as error:
        yield job.failure(item, own_fault(item, error))


class _UntilBroken:
    """Frames that end, rather than raise, where their file breaks off. That is then `error`."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames, self.error, self.count = frames, "", 0
        self.time: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            for frame in self._frames:
                self.count, self.time = frame.number + 1, frame.time
                yield frame
        except ActiveShapeError as error:
            self.error = str(error)


def _of_video(job: Job, item: Input, video: Video) -> Iterator[Outcome]:
    wanted = job.selection
    tracker = Tracker(job.model, wanted.limit, search_every=job.search_every, steady=job.steady, **wanted.search)
    with ExitStack() as stack:
        source = stack.enter_context(closing(video.frames()))
        frames = _UntilBroken(stack.enter_context(_until_interrupted(source)) if item.is_camera else source)
        if overlay := job.pictures.overlay(item):
            from ..images.encoding import writing_video

            record = stack.enter_context(writing_video(job.pictures.draft(overlay), video.rate))
        for _, run in groupby(frames, lambda frame: frame.pixels is None):
            first = None
            for frame in run:
                if frame.pixels is None:
                    first, last = first or frame, frame
                    tracker.skip()
                    yield Outcome(job.failure(item, "the frame is damaged", frame.number, frame.time).rows)
                    continue
                fits = {number: wanted.judged(fit) for number, fit in tracker.update(frame.pixels).items()}
                fits = {number: fit for number, fit in fits.items() if fit.ok or wanted.one}
                outcome = job.success(item, fits, None, frame.number, frame.time)
                outcome.pictures = job.pictures.save(item, frame.pixels, fits, outcome.scales, job.model, frame.number)
                if overlay:
                    record(job.pictures.overlaid(frame.pixels, fits, outcome.scales, True), frame.time or 0)
                yield _as_frame(outcome, frame.number, video.length)
            if first:
                yield Outcome(error=f"{item.name}: {damage(first, last)}")
    if overlay and job.pictures.draft(overlay).exists():
        yield Outcome(pictures=[overlay])
    if frames.error:
        time = None if frames.time is None else frames.time + 1 / video.rate
        yield job.failure(item, frames.error, frames.count, time)


def _of_stack(job: Job, item: Input) -> Iterator[Outcome]:
    """Pages may show a motion or unrelated specimens, so each is searched by itself, and nothing is steadied."""
    identities, length, scale = Identities(job.model, PATIENCE), page_count(item.name), pixel_size(item.name)
    pages = _UntilBroken(Frame(number, None, pixels) for number, pixels in enumerate(read_pages(item.name)))
    for number, _, pixels in pages:
        assert pixels is not None
        found = job.selection.fits(job.model, Scene(pixels), None)
        ids = [0] if job.selection.one else identities.assign(pixels, found)
        fits = dict(sorted(zip(ids, found, strict=True)))
        outcome = job.success(item, fits, scale, number)
        outcome.pictures = job.pictures.save(item, pixels, fits, outcome.scales, job.model, number)
        yield _as_frame(outcome, number, length)
    if pages.error:
        yield job.failure(item, pages.error, pages.count)


def _as_frame(outcome: Outcome, number: int, length: int) -> Outcome:
    outcome.counts["frames"], outcome.share = 1, (number + 1) / max(length, number + 1)
    return outcome


@contextmanager
def _until_interrupted(frames: Iterable[Frame]) -> Iterator[Iterator[Frame]]:
    """Ctrl-C is how a camera's video ends, so it ends the frames and not the run."""
    stop = threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield takewhile(lambda _: not stop.is_set(), frames)
    finally:
        signal.signal(signal.SIGINT, before)
