"""Writing a video that browsers play: H.264 in MP4, each frame at its own time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from .._core.errors import ActiveShapeError
from .._core.files import PathName, replacing

TICK = Fraction(1, 90_000)  # seconds
QUALITY = {"preset": "ultrafast", "crf": "21"}  # an overlay is for looking at, and must not hold up the tracking
BT601 = 6  # the colour matrix of OpenCV's conversion, in FFmpeg's numbering


@contextmanager
def writing_video(path: PathName, rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield `add(RGB pixels, seconds)`. The file appears when the block ends well, if a frame was added."""
    with ExitStack() as stack:
        encoder: _Encoder | None = None

        def add(pixels: np.ndarray, seconds: float) -> None:
            nonlocal encoder
            if encoder is None:
                encoder = stack.enter_context(_encoding(path, rate, pixels.shape))
            encoder.add(pixels, seconds)

        yield add


@contextmanager
def _encoding(path: PathName, rate: float, shape: tuple[int, ...]) -> Iterator["_Encoder"]:
    try:
        with replacing(path) as draft:
            encoder = _Encoder(draft, rate, *shape[:2])
            with encoder.container:
                yield encoder
                encoder.container.mux(encoder.stream.encode(None))
    except av.FFmpegError as error:
        raise ActiveShapeError(f"{path}: cannot be written as a video: {error.strerror}") from error


class _Encoder:
    def __init__(self, path: Path, rate: float, height: int, width: int) -> None:
        self.container = av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "faststart"})
        self.stream = self.container.add_stream("h264", Fraction(rate).limit_denominator(1001), QUALITY)
        self.stream.width, self.stream.height = width + width % 2, height + height % 2  # colour is stored 2 x 2
        codec = self.stream.codec_context
        codec.pix_fmt, codec.colorspace, codec.time_base, codec.thread_type = "yuv420p", BT601, TICK, "AUTO"
        self._last = -1

    def add(self, pixels: np.ndarray, seconds: float) -> None:
        below, beside = self.stream.height - pixels.shape[0], self.stream.width - pixels.shape[1]
        if below or beside:
            pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        planes = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        self._last = max(round(seconds / TICK), self._last + 1)
        frame.pts, frame.time_base = self._last, TICK
        self.container.mux(self.stream.encode(frame))
