"""The first pass over a video file, on threads of its own."""

import threading
from array import array
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, wait
from contextlib import closing
from itertools import takewhile

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import scratch_database
from .._core.threads import ahead
from .inputs import Input
from .job import Job, Outcome

PROGRESS_SECONDS = 0.1


class Recording:
    """A video file. Its first pass begins at once.

    Attributes:
        clip: its fits.
        times, is_whole: of each frame so far.
        error: why the file broke off, if it did.
    """

    def __init__(self, job: Job, item: Input, pool: Executor) -> None:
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
        """Decoding, following and linking each have a thread."""
        with ahead(self._decoded(name)) as frames, ahead(self.clip.followed(frames)) as followed:
            self.clip.link(followed)

    def _decoded(self, name: str) -> Generator[np.ndarray | None]:
        from ..images.video import Video

        try:
            video = Video(name)
            self.rate, self._length = video.rate, video.length
            with closing(video.frames()) as frames:
                for _, time, pixels in takewhile(lambda _: not self._stop.is_set(), frames):
                    self.times.append(time or 0)
                    self.is_whole.append(pixels is not None)
                    yield pixels
        except ActiveShapeError as error:
            self.error = str(error)
