"""Inputs with frames: video files, cameras and stacks of pages. Their objects keep their ids."""

import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, groupby, repeat, takewhile

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.threads import ahead
from ..images import page_count, pixel_sizes, read_pages
from ..images.video import Frame, Video, damage
from ..model.scene import Scene
from ..model.tracking.following import held_to
from ..model.tracking.identities import Identities
from ..model.tracking.observing import Observer
from ..model.tracking.smoothing import smoothed
from ..model.tracking.stretches import Linker
from ..model.tracking.tracked import Tracked
from ..model.tracking.tracker import Tracker
from .inputs import Input
from .job import Job, Outcome, own_fault
from .recordings import Recording


def outcomes(job: Job, item: Input, recording: Recording | None) -> Generator[Outcome]:
    """One for each frame, and a last one with the error if the input breaks off."""
    if item.boxes is not None:
        yield job.failure(item, f"{item.name}: expected one image to go with --boxes, found frames")
        return
    try:
        yield from (
            _of_file(job, item, recording) if recording else (_of_camera if item.is_camera else _of_stack)(job, item)
        )
    except ActiveShapeError as error:
        yield job.failure(item, own_fault(item, error))


class _UntilBroken:
    """Frames that end, rather than raise, where their source breaks off. That is then `error`."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames, self.error, self.count = frames, "", 0

    def __iter__(self) -> Iterator[Frame]:
        try:
            for frame in self._frames:
                self.count = frame.number + 1
                yield frame
        except ActiveShapeError as error:
            self.error = str(error)


def _of_file(job: Job, item: Input, recording: Recording) -> Iterator[Outcome]:
    """The ids are known only after the first pass, so pictures need the file to be decoded again."""
    yield from recording.waiting()
    times = recording.times
    tracks = recording.clip.tracks(job.wanted.known_count, job.longest_gap if job.smooth else 0)
    with ExitStack() as stack:
        pictures: Iterable[np.ndarray | None] = repeat(None)
        if job.pictures and times:
            again = _UntilBroken(stack.enter_context(ahead(Video(item.name).frames())))
            pictures = chain((frame.pixels for frame in again), pictures)
        outcome_of = stack.enter_context(_showing(job, item, recording.rate))
        shown = map(Frame, range(len(times)), times, pictures, strict=False)
        frames = zip(shown, smoothed(tracks) if job.smooth else tracks, strict=True)
        for is_whole, run in groupby(frames, lambda pair: recording.is_whole[pair[0].number]):
            first = None
            for frame, tracked in run:
                first = first or frame
                if is_whole:
                    yield outcome_of(frame, tracked)
                else:
                    yield Outcome(job.failure(item, "the frame is damaged", frame.number, frame.time).rows)
            if first and not is_whole:
                yield Outcome(error=f"{item.name}: {damage(first, frame)}")
    yield from _overlay(job, item)
    if recording.error:
        yield job.failure(item, recording.error, len(times), times[-1] + 1 / recording.rate if times else None)


def _of_camera(job: Job, item: Input) -> Iterator[Outcome]:
    """Its rows are written as the frames come."""
    try:
        video, wanted = Video(int(item.name)), job.wanted
    except ActiveShapeError as error:
        yield job.failure(item, str(error))
        return
    tracker = Tracker(job.model, wanted.limit, search_every=job.search_every, steady=job.steady, **wanted.search)
    with closing(video.frames()) as source, _until_interrupted(source) as live, _showing(job, item, video.rate) as show:
        for frame in (frames := _UntilBroken(live)):
            assert frame.pixels is not None
            fits = {number: held_to(wanted.min_score, fit) for number, fit in tracker.update(frame.pixels).items()}
            yield show(frame, {number: Tracked(fit) for number, fit in fits.items() if fit.ok or wanted.one})
    yield from _overlay(job, item)
    if frames.error:
        yield job.failure(item, frames.error, frames.count)


@contextmanager
def _showing(job: Job, item: Input, rate: float) -> Iterator[Callable[[Frame, dict[int, Tracked]], Outcome]]:
    """A function that gives the outcome of a video's frame, and draws the frame's pictures."""

    def outcome_of(frame: Frame, tracked: dict[int, Tracked]) -> Outcome:
        fits = {number: each.fit for number, each in tracked.items()}
        outcome = job.success(item, fits, None, frame.number, frame.time, tracked=tracked)
        outcome.counts["frames"], outcome.share = 1, 1
        if frame.pixels is not None and job.pictures:
            fits = {number: fit for number, fit in fits.items() if np.isfinite(fit.points).all()}
            outcome.pictures = job.pictures.save(item, frame.pixels, fits, outcome.scales, job.model, frame.number)
            if overlay:
                record(job.pictures.overlaid(frame.pixels, fits, outcome.scales, True), frame.time or 0)
        return outcome

    with ExitStack() as stack:
        if overlay := rate and job.pictures.overlay(item):
            from ..images.encoding import writing_video

            record = stack.enter_context(writing_video(job.pictures.draft(overlay), rate))
        yield outcome_of


def _overlay(job: Job, item: Input) -> Iterator[Outcome]:
    if (overlay := job.pictures.overlay(item)) and job.pictures.draft(overlay).exists():
        yield Outcome(pictures=[overlay])


def _of_stack(job: Job, item: Input) -> Iterator[Outcome]:
    """Pages may show a motion or unrelated specimens, so each is searched by itself, and nothing is steadied."""
    observer = Observer(job.model, steady=False)
    linker, identities, wanted = Linker(observer.grid), Identities(), replace(job.wanted, explain=False)
    length, scales = page_count(item.name), pixel_sizes(item.name)
    pages = _UntilBroken(Frame(number, None, pixels) for number, pixels in enumerate(read_pages(item.name)))
    for number, _, pixels in pages:
        assert pixels is not None
        [(found, reason)] = wanted.in_scenes(job.model, [scene := Scene(pixels)])
        objects = (observer.watch(scene).end(fit)[0] for fit in found)
        ids = [0] if wanted.one else identities.assign(linker.link(scene, [*objects]))
        fits = dict(sorted(zip(ids, found, strict=True)))
        outcome = job.success(item, fits, next(scales, None), number, reason=reason)
        outcome.pictures = job.pictures.save(item, pixels, fits, outcome.scales, job.model, number)
        outcome.counts["frames"], outcome.share = 1, (number + 1) / max(length, number + 1)
        yield outcome
    if pages.error:
        yield job.failure(item, pages.error, pages.count)


@contextmanager
def _until_interrupted(frames: Iterable[Frame]) -> Iterator[Iterator[Frame]]:
    """Ctrl-C is how a camera's video ends, so it ends the frames and not the run."""
    stop = threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield takewhile(lambda _: not stop.is_set(), frames)
    finally:
        signal.signal(signal.SIGINT, before)
