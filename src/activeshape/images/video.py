"""Frames from video files and cameras, each with its number and time."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName
from .clips import VideoFile

USUAL_RATE = 30.0  # frames a second, where a source states none


class Frame(NamedTuple):
    """One frame.

    Attributes:
        number: from 0. Damaged frames are counted too.
        time: in seconds, as a player's clock shows it; None for a page of a stack.
        pixels: (height, width, 3) RGB, as a player shows it; None if the frame is damaged or lost.
    """

    number: int
    time: float | None
    pixels: np.ndarray | None


class Video:
    """A video file, or a camera by its index. Iterating gives each frame as (height, width, 3) RGB.

    That stops with an error at a damaged frame, so that no later one is taken for it. `frames` goes on.

    Attributes:
        rate: frames a second, on average.
        length: about how many frames the file says that it has; 0 if unknown.
    """

    def __init__(self, source: PathName | int) -> None:
        self._name = f"camera {source}" if isinstance(source, int) else str(source)
        self._source = _Camera(source) if isinstance(source, int) else VideoFile(Path(source))
        self.rate, self.length = self._source.rate or USUAL_RATE, self._source.length

    def frames(self) -> Generator[Frame]:
        """Every frame, damaged ones too. A file that is cut short raises an error after the last that it has."""
        number = -1
        with closing(self._source.pictures()) as pictures:
            for number, (seconds, pixels) in enumerate(pictures):
                yield Frame(number, seconds, pixels)
        if number < 0:
            raise ActiveShapeError(f"{self._name}: expected a video, found no frame that can be decoded")

    def __iter__(self) -> Iterator[np.ndarray]:
        for frame in self.frames():
            if frame.pixels is None:
                raise ActiveShapeError(f"{self._name}: {damage(frame, frame)}: Video.frames() reads past damage")
            yield frame.pixels


def damage(first: Frame, last: Frame) -> str:
    """Where a run of damaged frames is."""
    if first.number == last.number:
        return f"frame {first.number}, at {first.time:.3f} s, is damaged"
    return f"frames {first.number} to {last.number}, from {first.time:.3f} to {last.time:.3f} s, are damaged"


class _Camera:
    length = 0

    def __init__(self, index: int) -> None:
        try:
            import cv2
        except ImportError as error:
            raise ActiveShapeError(
                f"camera {index} needs OpenCV, which is the extra `camera`: "
                "pip install --prefer-binary opencv-python-headless"
            ) from error
        level = cv2.utils.logging.setLogLevel(0)  # its lines would join our one
        self._capture = cv2.VideoCapture(index)
        cv2.utils.logging.setLogLevel(level)
        if not self._capture.isOpened():
            raise ActiveShapeError(f"camera {index}: expected a video, found none that can be opened")
        self.rate = max(self._capture.get(cv2.CAP_PROP_FPS), 0)

    def pictures(self) -> Generator[tuple[float, np.ndarray]]:
        import cv2

        start = None
        try:
            while (pixels := self._capture.read()[1]) is not None:
                now = time.perf_counter()
                start = start or now
                yield now - start, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
        finally:
            self._capture.release()
