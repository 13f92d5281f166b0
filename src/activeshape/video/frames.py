"""Frames from video files and cameras, and frames to a video file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName, replacing

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp", ".ogv")

# FFmpeg would print its own lines beside our one.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


class Video:
    """A video file, or a camera by its index. Iterating gives each frame once, as upright (height, width, 3) RGB.

    Attributes:
        rate: frames a second.
        length: how many frames the file says that it has; 0 if unknown.
    """

    def __init__(self, source: PathName | int) -> None:
        self._name = f"camera {source}" if isinstance(source, int) else str(source)
        with _quiet_opencv():
            self._capture = cv2.VideoCapture(source) if isinstance(source, int) else _open_file(Path(source))
        if not self._capture.isOpened():
            found = "none that can be opened" if isinstance(source, int) else "a damaged or other file"
            raise ActiveShapeError(f"{self._name}: expected a video, found {found}")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate <= 1000 else 30.0
        self.length = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))

    def __iter__(self) -> Iterator[np.ndarray]:
        count, seconds = 0, 0.0
        try:
            while (frame := self._capture.read()[1]) is not None:
                count, seconds = count + 1, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)
        finally:
            self._capture.release()
        if count == 0:
            raise ActiveShapeError(f"{self._name}: expected a video, found no frame that can be decoded")
        # Many containers only estimate their length, from the duration and a rate that may vary.
        if max(count, seconds * self.rate) < 0.9 * self.length - 2:
            raise ActiveShapeError(f"{self._name}: expected {self.length} frames, found {count}: is it cut short?")


@contextmanager
def writing_video(path: PathName, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds one RGB frame to an MP4 file. The file appears when the block ends well."""
    writer = cv2.VideoWriter()
    with replacing(path) as draft:

        def add(frame: np.ndarray) -> None:
            height, width = frame.shape[:2]
            if not writer.isOpened():
                with _quiet_opencv():
                    opened = writer.open(_text(draft), cv2.VideoWriter.fourcc(*"mp4v"), rate, (width, height))
                if not opened:
                    raise ActiveShapeError(f"{path}: cannot be written as a video of {width} x {height}")
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))

        try:
            yield add
        finally:
            writer.release()


def _open_file(path: Path) -> cv2.VideoCapture:
    if not path.is_file():
        raise ActiveShapeError(f"{path}: expected a video, found no such file")
    return cv2.VideoCapture(_text(path), cv2.CAP_FFMPEG)


def _text(path: Path) -> str:
    """A path as OpenCV can take it: absolute, so that FFmpeg never reads it as an address, and valid Unicode."""
    text = str(path.absolute())
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise ActiveShapeError(f"{path}: expected a video's path to be Unicode, found other bytes: rename it")
    return text


@contextmanager
def _quiet_opencv() -> Iterator[None]:
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)
