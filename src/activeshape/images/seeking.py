"""Reading a video at many places, as a player does. `VideoFile.picture` starts afresh for every frame."""

from bisect import bisect_right
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import av
import numpy as np

from .._core.errors import ActiveShapeError
from .clips import VideoFile, _Decoder, _Screen, _video_stream, _with_dependents_spoiled

NEAR = 16  # frames; to decode so many is as quick as to seek

Numbered = Generator[tuple[int, av.VideoFrame | None]]


class VideoReader(VideoFile):
    """It keeps its place, so frames are quickest in rising order. It is for one thread at a time."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._frames: Numbered | None = None
        self._container: av.container.InputContainer | None = None
        self._next = 0
        self._screen: _Screen | None = None

    @property
    def count(self) -> int:
        """How many frames there are. If the file cannot be sought in, this is what it states, or 0."""
        return len(self._stamps) or self.length

    @cached_property
    def key_frames(self) -> list[int]:
        """The frames from which decoding can start."""
        if not self._stamps:
            return [0]
        with self._open() as container:
            packets = _Decoder(container, _video_stream(container))._packets()
            keys = {packet.pts for packet in packets if packet.is_keyframe}
        return [number for number, stamp in enumerate(self._stamps) if stamp in keys or not number]

    def read(self, number: int) -> np.ndarray:
        """The RGB pixels of a frame, numbered as by `pictures`."""
        goes_on = self._frames and self._leads_to(number)
        found, frame = self._reach(number, self._frames if goes_on else self._from(number))
        if self._stamps and goes_on and found != number:  # there was damage on the way
            found, frame = self._reach(number, self._from(number))
        if self._stamps and found > number:  # a frame just before a key frame may be stored after it
            found, frame = self._reach(number, self._from(max(number - NEAR - 1, 0)))
        if found == number and frame is not None and self._screen:
            return self._screen.show(frame)
        what = "that the video ends before it" if found < 0 and number >= self.count else "a damaged one"
        raise ActiveShapeError(f"{self._path}: expected frame {number}, found {what}")

    def _reach(self, number: int, frames: Numbered | None) -> tuple[int, av.VideoFrame | None]:
        """The first of these frames that is not before this one, or -1."""
        found, frame = next((each for each in frames or () if each[0] >= number), (-1, None))
        self._frames, self._next = frames, max(found, number) + 1
        return found, frame

    def close(self) -> None:
        self._frames = None
        if self._container:
            self._container.close()
        self._container = None

    def _leads_to(self, number: int) -> bool:
        """Whether to go on decoding is the quickest way to this frame."""
        if number < self._next + NEAR:
            return number >= self._next
        return self.key_frames[bisect_right(self.key_frames, number) - 1] <= self._next

    def _from(self, number: int) -> Numbered:
        """From the key frame before this one, up to the first damage. If the file cannot be sought in, all."""
        if not self._stamps:
            yield from self._from_start()
            return
        if not self._container:  # it stays open, since the index of a long video is slow to read
            self._container = self._open()
            (stream := _video_stream(self._container)).codec_context.thread_type = "AUTO"
            with suppress(av.FFmpegError):  # until it has decoded the start, H.264 calls some key frames corrupt
                next(self._container.decode(stream), None)
        with suppress(av.FFmpegError, IndexError):
            self._container.seek(self._stamps[number], stream=(stream := _video_stream(self._container)))
            for frame in takewhile(lambda frame: not frame.is_corrupt, self._container.decode(stream)):
                self._screen = self._screen or _Screen(frame, stream)
                if frame.pts is not None:
                    yield bisect_right(self._stamps, frame.pts) - 1, frame

    def _from_start(self) -> Numbered:
        with self._open() as container, suppress(ActiveShapeError):  # a file that is cut short ends there
            stream = _video_stream(container)
            for number, (_, frame) in enumerate(_with_dependents_spoiled(_Decoder(container, stream).frames())):
                if frame is not None:
                    self._screen = self._screen or _Screen(frame, stream)
                yield number, frame
