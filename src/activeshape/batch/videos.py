"""Tracking several video files at once: on threads, and in processes as soon as there is work enough to start them."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from .._core.errors import ActiveShapeError
from .inputs import Input
from .job import Job, Outcome
from .processes import MOST_PROCESSES, new_process
from .recordings import PROGRESS_SECONDS, Recording

MOST_THREADS = 4  # videos: more would only wait for Python's lock, and each holds frames
MANY_FRAMES = 3000  # in the videos so far: fewer would be done before a process has paid for its start

Frames = Generator[Outcome]  # the outcomes of an input's frames

_frames: Frames  # in a worker process


class _Begun(NamedTuple):
    item: Input
    outcome: Outcome
    frames: Frames | None
    process: Executor | None

    @property
    def is_file(self) -> bool:
        return _is_file(self.item, self.outcome)


def with_frames(
    job: Job, cores: int, inputs: Iterable[tuple[Input, Outcome]]
) -> Generator[tuple[Input, Outcome, Frames | None]]:
    """Each input with the outcomes of its frames, if it has any. While one video is awaited, the next have begun."""
    count, frames_so_far = min(cores, 1 + MOST_PROCESSES), 0
    queue: deque[_Begun] = deque()
    idle: list[Executor] = []

    def oldest() -> Iterator[tuple[Input, Outcome, Frames | None]]:
        item, outcome, frames, process = queue[0]
        yield item, outcome, frames
        queue.popleft()
        if frames:
            frames.close()
        if process:
            idle.append(process)

    with ExitStack() as cleanup, ThreadPoolExecutor(min(cores, MOST_THREADS)) as threads:
        try:
            for item, outcome in inputs:
                frames = process = None
                if _is_file(item, outcome):
                    frames_so_far += _length(item) if count > 1 and frames_so_far < MANY_FRAMES else 0
                    is_busy = any(each.is_file and not each.process for each in queue)
                    # This process takes one video itself, and all of them if they share a GPU.
                    if frames_so_far >= MANY_FRAMES and not job.is_on_gpu and is_busy:
                        process = idle.pop() if idle else new_process(cleanup)
                    next(frames := _in_process(job, item, process, threads) if process else _here(job, item, threads))
                elif outcome.has_frames:
                    from .sequences import outcomes

                    frames = outcomes(job, item, None)
                queue.append(_Begun(item, outcome, frames, process))
                while queue and (len(queue) >= count or not queue[0].is_file):
                    yield from oldest()
            while queue:
                yield from oldest()
        finally:
            for each in queue:
                if each.frames:
                    each.frames.close()


def _is_file(item: Input, outcome: Outcome) -> bool:
    return outcome.has_frames and item.is_video and not item.is_camera and item.boxes is None


def _length(item: Input) -> int:
    from ..images.video import Video

    with suppress(ActiveShapeError):  # which its row will tell
        return Video(item.name).length
    return 0


def _here(job: Job, item: Input, threads: Executor) -> Frames:
    """Its first outcome is empty, and begins the work."""
    from .sequences import outcomes

    with closing(Recording(job, item, threads)) as recording:
        yield Outcome()
        yield from outcomes(job, item, recording)


def _in_process(job: Job, item: Input, process: Executor, threads: Executor) -> Frames:
    """As `_here`, which takes over if the process dies before it has given a row."""
    has_rows = False
    try:
        beginning = process.submit(_begin, job, item)
        yield Outcome()
        beginning.result()
        while batch := process.submit(_more).result():
            has_rows |= any(outcome.rows for outcome in batch)
            yield from batch
    except BrokenExecutor:
        if has_rows:
            yield job.failure(item, f"{item.name}: the process that tracked it was ended, perhaps for lack of memory")
        else:
            yield from _here(job, item, threads)


def _begin(job: Job, item: Input) -> None:
    global _frames
    next(_frames := _here(job, item, ThreadPoolExecutor(1)))


def _more() -> list[Outcome]:
    batch, end = [], time.monotonic() + PROGRESS_SECONDS
    for outcome in _frames:
        batch.append(outcome)
        if time.monotonic() > end:
            break
    return batch
