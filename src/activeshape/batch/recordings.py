"""The first pass over video files, on threads of its own, so that several videos are tracked at once."""

import threading
from array import array
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from .._core.errors import ActiveShapeError
from .._core.files import scratch_database
from .inputs import Input
from .job import Job, Outcome

if TYPE_CHECKING:
    from ..images.video import Frame

MOST_AT_ONCE = 4  # videos: more would only wait for Python's lock, and each holds frames
DECODED_AHEAD = 3  # frames
PROGRESS_SECONDS = 0.1


class Recording:
    """A video file. Its first pass begins at once.

    Attributes:
        clip: its fits.
        times, is_whole: of each frame so far.
        error: why the file broke off, if it did.
    """

    def __init__(self, job: Job, item: Input, pool: ThreadPoolExecutor) -> None:
        from ..model.tracking.clip import Clip

        wanted, self._database = job.wanted, scratch_database()
        options = {"max_objects": wanted.most_followed, "min_score": wanted.min_score, **wanted.search}
        self.clip = Clip(job.model, self._database.__enter__(), job.steady, search_every=job.search_every, **options)
        self.times, self.is_whole, self.error = array("d"), bytearray(), ""
        self.rate, self._length = 0.0, 0
        self._stop = threading.Event()
        self._done = pool.submit(self._follow, item.name)

    def waiting(self) -> Iterator[Outcome]:
        """Its progress, until the first pass ends."""
        while wait([self._done], PROGRESS_SECONDS).not_done:
            yield Outcome(share=len(self.times) / max(self._length, len(self.times), 1), followed=len(self.times))
        self._done.result()

    def close(self) -> None:
        self._stop.set()
        wait([self._done])
        self._database.__exit__(None, None, None)

    def _follow(self, name: str) -> None:
        from ..images.video import Video

        try:
            video = Video(name)
            self.rate, self._length = video.rate, video.length
            with decoded_ahead(video.frames()) as frames:
                for _, time, pixels in frames:
                    if self._stop.is_set():
                        return
                    self.clip.add(pixels)
                    self.times.append(time or 0)
                    self.is_whole.append(pixels is not None)
        except ActiveShapeError as error:
            self.error = str(error)


def with_recordings(
    job: Job, cores: int, inputs: Iterable[tuple[Input, Outcome]]
) -> Generator[tuple[Input, Outcome, Recording | None]]:
    """Each input with its `Recording`, if it is a video file. While one is awaited, the next few have begun."""
    count = min(cores, MOST_AT_ONCE)
    queue: deque[tuple[Input, Outcome, Recording | None]] = deque()

    def oldest() -> Iterator[tuple[Input, Outcome, Recording | None]]:
        yield queue[0]
        if recording := queue.popleft()[2]:
            recording.close()

    with ThreadPoolExecutor(count) as pool:
        try:
            for item, outcome in inputs:
                is_file = outcome.has_frames and item.is_video and not item.is_camera and item.boxes is None
                queue.append((item, outcome, Recording(job, item, pool) if is_file else None))
                while queue and (len(queue) >= count or not queue[0][2]):
                    yield from oldest()
            while queue:
                yield from oldest()
        finally:
            for *_, recording in queue:
                if recording:
                    recording.close()


@contextmanager
def decoded_ahead(frames: Generator[Frame]) -> Iterator[Iterator[Frame]]:
    """The same frames, decoded on another thread while the caller works."""

    def taken(pool: ThreadPoolExecutor) -> Iterator[Frame]:
        coming = deque(pool.submit(next, frames, None) for _ in range(DECODED_AHEAD))
        while frame := coming.popleft().result():
            coming.append(pool.submit(next, frames, None))
            yield frame

    with closing(frames), ThreadPoolExecutor(1) as pool:
        yield taken(pool)
