"""Runs of a video's frames as JPEG, so that any browser plays any video, and each frame has its exact number."""

import io
import json
import threading
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from PIL import Image
from starlette.responses import Response

from .._core.errors import ActiveShapeError, printable
from .folder import fingerprint
from .marks import Plain
from .tracks import FrameNumber

if TYPE_CHECKING:
    from ..images.seeking import VideoReader

LONGEST_SIDE = 2048  # pixels; a larger frame is sent smaller


class Run(Plain, frozen=True):
    video: str
    first: FrameNumber
    count: Annotated[int, Meta(ge=1, le=100)]


class Footage:
    """It keeps the last video open, at the place where the next run will begin."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened: tuple[Path, str] | None = None
        self._reader: VideoReader

    def prepare(self, file: Path) -> None:
        """Read the video's index, which for an hour takes about as long as a browser needs to start."""
        with self._lock, suppress(ActiveShapeError):  # the first run will report it
            _ = self._reader_of(file).count

    def _reader_of(self, file: Path) -> VideoReader:
        from ..images.seeking import VideoReader

        if self._opened != (now := (file, fingerprint(file))):
            self._reader, self._opened = VideoReader(file), now
        return self._reader

    def response(self, file: Path, run: Run) -> Response:
        """The pictures end to end. The header has, for each frame, its picture's length or why there is none."""
        content, size = io.BytesIO(), (0, 0)
        frames: list[int | str] = []
        with self._lock:
            reader = self._reader_of(file)
            for number in range(run.first, run.first + run.count):
                try:
                    picture = Image.fromarray(reader.read(number))
                except ActiveShapeError as error:
                    frames.append(printable(str(error).replace(str(file), file.name)))
                    continue
                start, size = content.tell(), picture.size
                picture.reduce(ceil(max(size) / LONGEST_SIDE)).save(content, "JPEG", quality=90)
                frames.append(content.tell() - start)
        header = json.dumps({"width": size[0], "height": size[1], "frames": frames})
        return Response(content.getvalue(), headers={"X-Frames": header}, media_type="application/octet-stream")
